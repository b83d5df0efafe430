! State in allocatables: checkpointed, in several directions, and as an argument.
! RUN: %check-fortran --skip O1 --skip O3 %s
! RUN: %t/O2 2>&1 | FileCheck %s --implicit-check-not=warning
#include "check.inc"

module programs
  use enzyme
  implicit none

  type state
    real(8), allocatable :: u(:), rate(:)
  end type

  type, abstract :: scheme
  contains
    procedure(stepping), deferred, nopass :: step
  end type

  abstract interface
    subroutine stepping(s)
      import
      type(state), intent(inout) :: s
    end subroutine
  end interface

  type, extends(scheme) :: euler
  contains
    procedure, nopass :: step => advance
  end type

  real(8), allocatable :: work(:)
contains
  type(state) function slope(s)
    type(state), intent(in) :: s
    slope%u = sin(s%u(size(s%u):1:-1)) * s%rate
  end function

  subroutine advance(s)
    type(state), intent(inout) :: s
    type(state) :: k
    k = slope(s)
    s%u = s%u + k%u / 4
    s%u(2:) = s%u(:size(s%u) - 1)
  end subroutine

  real(8) function checkpointed(x, n)
    integer, value :: n
    real(8) :: x(n)
    type(state) :: s, last
    class(scheme), allocatable :: method
    real(8), allocatable :: history(:), previous(:)
    real(8), pointer :: scratch(:)
    integer :: t
    allocate (euler :: method)
    s = state(x, x**2)
    history = x(1:1)
    work = x
    do t = 1, 11
      call enzyme_checkpoint(3)
      last = s
      call method%step(s)
      allocate (scratch(n))
      scratch = s%u * last%u
      work = cos(work) + scratch
      deallocate (scratch)
      call move_alloc(history, previous)
      history = [previous, work(2) * previous(t)]
    end do
    checkpointed = history(12) + history(5) + s%u(2)
  end function

  subroutine evolve(s)
    type(state), intent(inout) :: s
    type(state) :: next
    integer :: t
    do t = 1, 5
      call enzyme_checkpoint(2)
      work = s%u
      call advance(s)
      s%u = s%u * work
    end do
    next = s
    s = next
  end subroutine

  subroutine shrink(s)
    type(state), intent(inout) :: s
    ! CHECK: warning: this replaces memory of argument {{.*}} give allocatables their final shape
    s%u = s%u(2:)**2
  end subroutine

  ! The derivatives of u(i) after `evolve` in the first u, by central differences.
  function differences(start, i) result(row)
    type(state), intent(in) :: start
    integer, intent(in) :: i
    type(state) :: up, down
    real(8) :: row(size(start%u))
    integer :: j
    do j = 1, size(row)
      up = start
      down = start
      up%u(j) = up%u(j) + 1d-6
      down%u(j) = down%u(j) - 1d-6
      call evolve(up)
      call evolve(down)
      row(j) = (up%u(i) - down%u(i)) / 2d-6
    end do
  end function
end module

program main
  use check
  use programs
  implicit none
  type(state) :: start, s, a, b
  real(8) :: rows(3, 3)
  integer :: j
  allocate (work(3))
  CHECK_DERIVATIVES(checkpointed, 3)

  start = state([0.9d0, 1.1d0, 0.7d0], [0.3d0, -0.2d0, 0.5d0])
  do j = 1, 3
    rows(j, :) = differences(start, j)
  end do
  s = start
  a = state([0, 1, 0], [0, 0, 0])
  b = state([0, 0, 1], [0, 0, 0])
  call enzyme_autodiff(evolve, enzyme_width, 2, s, a, b)
  do j = 1, 3
    EXPECT_NEAR(a%u(j), rows(2, j), 1d-7)
    EXPECT_NEAR(b%u(j), rows(3, j), 1d-7)
  end do

  s = start
  a = state([0, 1, 0], [0, 0, 0])
  b = state([0, 0, 1], [0, 0, 0])
  call enzyme_fwddiff(evolve, enzyme_width, 2, s, a, b)
  do j = 1, 3
    EXPECT_NEAR(a%u(j), rows(j, 2), 1d-7)
    EXPECT_NEAR(b%u(j), rows(j, 3), 1d-7)
  end do

  call enzyme_autodiff(shrink, s, a)
  EXPECT(size(a%u), 2)
end program
