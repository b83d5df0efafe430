! Flang passes the length of each option as a hidden argument.
! REQUIRES: blas
! RUN: %check-fortran --skip O1 %s -- -lopenblas
#include "check.inc"
#include "Inputs/weights.inc"

module programs
  use weights
  implicit none
  real(8), external :: ddot, dnrm2, dasum, dlamch
  integer, external :: idamax
contains
  real(8) function products(flat, n)
    integer, value :: n
    real(8) :: flat(n), x(3, n / 3), c(3, 3), v(3)
    x = reshape(flat, shape(x))
    c = 1
    v = x(:, 4)
    call dgemm("No transpose", "T", 3, 3, 2, x(1, 4), x, 3, x(1, 3), 3, 0.5d0, c, 3)
    call dgemv("t", 3, 3, 2d0, c, 3, x(2, 1), 3, x(3, 3), v, 1)
    call daxpy(3, v(1) / 9, x(1, :), 1, c(2, :), 1)
    call dtrmv("U", "N", "N", 3, x, 3, v, -1)
    products = ddot(3, v, 1, c, 4) + dnrm2(n, x, 1) * dasum(3, c, 1) &
      + x(idamax(3, x, 1), 2) + dlamch("Epsilon")
  end function

  real(8) function solves(flat, n)
    integer, value :: n
    real(8) :: flat(n), x(3, n / 3), b(3)
    real(8), allocatable :: a(:, :)
    integer :: pivots(3), info, i
    x = reshape(flat, shape(x))
    allocate (a(3, 3))
    call dsyrk("L", "N", 3, 3, 1d0, x, 3, 0d0, a, 3)
    do i = 1, 3
      a(i, i) = a(i, i) + 2
      x(i, i) = x(i, i) + 5
    end do
    b = x(:, 4)
    call dpotrf("Lower", 3, a, 3, info)
    if (info /= 0) error stop "dpotrf"
    call dpotrs("Lower", 3, 1, a, 3, b, 3, info)
    call dgesv(3, 1, x, 3, pivots, b, 3, info)
    solves = weight(b) + log(a(1, 1) * a(2, 2) * a(3, 3))
  end function
end module

program main
  use check
  use programs
  implicit none
  CHECK_DERIVATIVES(products, 12)
  CHECK_DERIVATIVES(solves, 12)
end program
