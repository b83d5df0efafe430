! Seeds and gradients follow the components that a procedure reallocates or moves.
! RUN: %check-fortran --skip O1 --skip O3 %s
! RUN: %t/O2 2>&1 | FileCheck %s --allow-empty
! CHECK-NOT: warning
#include "check.inc"

module states
  use enzyme
  implicit none
  type state
    real(8), allocatable :: u(:), v(:)
    integer, allocatable :: counts(:)
  contains
    procedure :: rotate
    procedure :: assign
    generic :: assignment(=) => assign
  end type

  type, extends(state) :: forced
    real(8) :: force
  end type

  type level
    real(8), allocatable, dimension(:, :) :: p, q, r, s, t, u
  end type

  ! Too large to be inlined wherever it is assigned.
  type fields
    type(level) :: old, older
    real(8), allocatable :: a(:, :), b(:, :), c(:, :), d(:, :), e(:, :, :), f(:, :, :)
  end type

  type view
    real(8), allocatable :: u(:), work(:)
    real(8), pointer :: first
  end type
contains
  subroutine assign(to, from)
    class(state), intent(out) :: to
    type(state), intent(in) :: from
    to%u = from%u; to%v = from%v; to%counts = from%counts
  end subroutine

  subroutine rotate(s)
    class(state) :: s
    real(8), allocatable :: t(:)
    s%v = s%u**2
    call move_alloc(s%u, t); call move_alloc(s%v, s%u); call move_alloc(t, s%v)
  end subroutine

  ! u becomes u**8, and v u**4.
  subroutine steps(s)
    type(state) :: s
    integer :: t
    do t = 1, 3
      call enzyme_checkpoint(2)
      call s%rotate()
    end do
  end subroutine

  type(state) function squared(s)
    type(state), intent(in) :: s
    squared%u = s%u**2; squared%v = s%u; squared%counts = s%counts + 1
  end function

  subroutine reassign(s)
    type(state) :: s(:)
    s(2) = squared(s(1))
  end subroutine

  subroutine renew(s, x)
    type(state), allocatable, intent(out) :: s
    real(8) :: x
    allocate (s)
    s%u = [x**3]; s%v = [x]; s%counts = [7]
  end subroutine

  subroutine there_and_back(s)
    type(fields) :: s, next
    next = s
    next%a = next%a**2
    s = next
  end subroutine

  ! On a copy, `first` would miss the assignment.
  real(8) function through_pointer(s)
    type(view) :: s
    s%u = s%u**2
    through_pointer = s%first
    deallocate (s%work)
  end function

  subroutine prepare(s, ds)
    class(state) :: s, ds
    s%u = [2d0]; s%v = [5d0]; s%counts = [1]
    ds%u = [1d0]; ds%v = [10d0]; ds%counts = [0]
  end subroutine
end module

program main
  use check
  use iso_c_binding
  use states
  implicit none
  type(state) :: s, ds, pair(2), dpair(2)
  type(state), allocatable :: a, da
  class(state), allocatable :: p, dp
  type(view), target :: w, dw
  type(fields) :: big, dbig
  type(c_ptr) :: tape
  real(8) :: dx, y

  call prepare(s, ds)
  call enzyme_autodiff(steps, s, ds)
  EXPECT_ALL(([s%u, s%v, ds%u, ds%v]), ([256d0, 16d0, 1344d0, 0d0]))

  allocate (forced :: p, dp)
  call prepare(p, dp)
  call enzyme_autodiff(rotate, p, dp)
  EXPECT_ALL(([p%u, p%v, dp%u, dp%v]), ([4d0, 2d0, 14d0, 0d0]))

  call prepare(s, ds)
  call enzyme_augmentfwd(rotate, s, ds, tape=tape)
  ds%u = 2
  call enzyme_reverse(rotate, s, ds, tape=tape)
  EXPECT_ALL(([s%u, ds%u, ds%v]), ([4d0, 18d0, 0d0]))

  call prepare(pair(1), dpair(1)); call prepare(pair(2), dpair(2))
  call enzyme_autodiff(reassign, pair, dpair)
  EXPECT_ALL(([dpair(1)%u, dpair(1)%v, dpair(2)%u]), ([15d0, 10d0, 0d0]))
  EXPECT(pair(2)%counts(1), 2)

  allocate (a, da)
  call prepare(a, da)
  dx = 0
  call enzyme_autodiff(renew, a, da, 3d0, dx)
  EXPECT_ALL(([a%u, dx]), ([27d0, 37d0]))

  allocate (big%a(1, 1), dbig%a(1, 1), source=3d0)
  call enzyme_autodiff(there_and_back, big, dbig)
  EXPECT(dbig%a(1, 1), 18)

  w%u = [3d0]; w%work = [0d0]; w%first => w%u(1)
  dw%u = [0d0]; dw%work = [0d0]; dw%first => dw%u(1)
  call enzyme_autodiff(through_pointer, w, dw, result=y)
  EXPECT_ALL(([y, dw%u]), ([9d0, 6d0]))
end program
