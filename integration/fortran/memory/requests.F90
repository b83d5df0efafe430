! Allocatables in nested and split requests, swapped in an argument, and passed twice.
! RUN: %check-fortran --skip O1 --skip O2 --skip O3 %s
#include "check.inc"

module programs
  use enzyme
  use iso_c_binding
  implicit none
  type state
    real(8), allocatable :: u(:), c(:)
  end type

  type, extends(state) :: more
    real(8), allocatable :: w(:)
  end type

  real(8), allocatable :: coef(:)
contains
  real(8) function inner(x)
    real(8) :: x(:)
    type(state) :: s, t
    class(state), allocatable :: p
    real(8), pointer :: q(:)
    s%u = x**2; s%c = [x, x(1)]
    t = s
    p = more(t%u, t%c, x)
    allocate (q, source=p%u)
    q(2:) = q(:size(q)-1)
    inner = sum(q * p%c(2:))
    deallocate (q)
  end function

  real(8) function squared_gradient(x, n)
    integer, value :: n
    real(8) :: x(n), dx(n)
    dx = 0
    call enzyme_autodiff(inner, x, dx)
    squared_gradient = sum(dx**2)
  end function

  subroutine update(s)
    type(state) :: s
    s%u = s%u**2 * s%c
  end subroutine

  real(8) function gradient_of_state(x, n)
    integer, value :: n
    real(8) :: x(n)
    type(state) :: s, ds
    s = state(x, x); ds = state(x, 0*x)
    call enzyme_autodiff(update, s, ds)
    gradient_of_state = sum(ds%u * ds%c)
  end function

  subroutine swap(s)
    type(state) :: s
    real(8), allocatable :: t(:)
    integer :: i
    do i = 1, 4
      s%c = sin(s%u) * s%u
      call move_alloc(s%u, t); call move_alloc(s%c, s%u); call move_alloc(t, s%c)
    end do
  end subroutine

  real(8) function scaled(x)
    real(8) :: x(:)
    coef = coef * x
    scaled = sum(coef**2)
  end function

  real(8) function crossed(a, b)
    type(state) :: a, b
    crossed = sum(a%u * b%u * a%c)
  end function
end module

program main
  use check
  use programs
  implicit none
  type(state) :: s, ds
  type(c_ptr) :: tape
  real(8) :: v, d, x(2), dx(2)
  real(8), allocatable :: dc(:)
  integer :: i
  CHECK_DERIVATIVES(squared_gradient, 3)
  CHECK_DERIVATIVES(gradient_of_state, 3)

  s = state([1.2d0], [0d0]); ds = state([1d0], [0d0])
  call enzyme_autodiff(swap, s, ds)
  v = 1.2d0; d = 1
  do i = 1, 4
    d = d * (cos(v) * v + sin(v)); v = sin(v) * v
  end do
  EXPECT(ds%u(1), d)

  s = state([3d0], [2d0]); ds = state([0d0], [0d0])
  call enzyme_augmentfwd(update, s, ds, tape=tape)
  ds%u = 1
  call enzyme_reverse(update, s, ds, tape=tape)
  EXPECT(ds%u(1), 12)
  EXPECT(ds%c(1), 9)

  s = state([3d0], [2d0]); ds = state([0d0], [0d0])
  call enzyme_autodiff(crossed, s, ds, s, ds)
  EXPECT(ds%u(1), 12)

  coef = [2, 3]; dc = [0, 0]; x = [1, 2]; dx = 0
  call enzyme_autodiff(scaled, x, dx, enzyme_global, coef, dc)
  EXPECT(dc(2), 24)
  EXPECT(dx(2), 36)
end program
