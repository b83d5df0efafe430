! Compares both modes with MINPACK's own Jacobians, on each problem, size and starting point that
! problems.txt lists. The requests do without the module `enzyme`.
#include "check.inc"

module markers
  use iso_c_binding
  integer(c_int), bind(c, name="enzyme_const") :: enzyme_const
end module

#ifdef SQUARES
#define FCN ssqfcn
#define JAC ssqjac
#define SIZES m, n
#define LISTED_SIZES n, m
#define MARKED_SIZES enzyme_const, m, enzyme_const, n
#else
#define FCN vecfcn
#define JAC vecjac
#define SIZES n
#define LISTED_SIZES n
#define MARKED_SIZES enzyme_const, n
#endif

program main
  use check
  use markers
  implicit none
  external :: FCN
  integer :: problem, n, m, tries, try, unit

  open(newunit=unit, file="problems.txt", action="read")
  do
    read(unit, *) problem, LISTED_SIZES, tries
    if (problem == 0) exit
#ifndef SQUARES
    m = n
#endif
    do try = 0, tries - 1
      call compare(10d0**try)
    end do
  end do

contains

  subroutine compare(factor)
    real(8), intent(in) :: factor
    real(8) :: x(n), dx(n), f(m), df(m), expected(m, n), rows(m, n), columns(m, n), scale
    integer :: i
    call initpt(n, x, problem, factor)
    call JAC(SIZES, x, expected, m, problem)
    do i = 1, m
      dx = 0
      df = 0
      df(i) = 1
      call f__enzyme_autodiff(FCN, MARKED_SIZES, x, dx, f, df, enzyme_const, problem)
      rows(i, :) = dx
    end do
    do i = 1, n
      dx = 0
      dx(i) = 1
      call f__enzyme_fwddiff(FCN, MARKED_SIZES, x, dx, f, df, enzyme_const, problem)
      columns(:, i) = df
    end do
    do i = 1, m
      scale = max(maxval(abs(expected(i, :))), tiny(scale))
      EXPECT_ALL(rows(i, :) / scale, expected(i, :) / scale)
      EXPECT_ALL(columns(i, :) / scale, expected(i, :) / scale)
    end do
  end subroutine
end program
