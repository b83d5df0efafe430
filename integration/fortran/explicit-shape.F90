! RUN: %check-fortran %s
#include "check.inc"

module programs
  implicit none
contains
  real(8) function product_of(x, n)
    integer, value :: n
    real(8) :: x(n)
    integer :: i
    product_of = 1
    do i = 1, n
      product_of = product_of * x(i)
    end do
  end function

  real(8) function in_place(x, n)
    integer, value :: n
    real(8) :: x(n)
    integer :: i
    do i = 2, n
      x(i) = sin(x(i - 1)) * x(i)
    end do
    in_place = x(n)**2
  end function
end module

program main
  use check
  use programs
  implicit none
  CHECK_DERIVATIVES(product_of, 5)
  CHECK_DERIVATIVES(in_place, 5)
end program
