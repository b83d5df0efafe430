! Requests in the source take the same route, with the installed tool too.

! RUN: rm -rf %t && mkdir %t && cd %t && %checks
! RUN: %cmake --install %build --prefix prefix > /dev/null
! RUN: %fc1 -emit-fir %S/../../../include/enzyme/enzyme.f90 -o enzyme.fir
! RUN: %fc1 -emit-fir %s -o main.fir
! RUN: %t/prefix/bin/enzyme-mlir-opt main.fir --autodiff-pipeline --emit-llvm -o fir.ll
! RUN: flang -fuse-ld=lld -w fir.ll check.o expect.o -o fir && ./fir
! RUN: %fc1 -emit-hlfir %s -o main.hlfir
! RUN: enzyme-mlir-opt main.hlfir enzyme.fir --autodiff-pipeline --emit-llvm -O2 -o hlfir.ll
! RUN: flang -fuse-ld=lld -w hlfir.ll check.o expect.o -o hlfir && ./hlfir

#include "check.inc"
module functions
  implicit none
  type :: grid
    real(8), allocatable :: cells(:, :)
  end type
contains
  real(8) function smooth(x, n)
    integer, value :: n
    real(8) :: x(n)
    type(grid) :: old, new
    old%cells = reshape(x, [2, n / 2])
    new = old
    where (new%cells > 0.5d0) new%cells = sin(new%cells)
    smooth = norm2(matmul(new%cells, transpose(old%cells))) + maxval(x)
  end function

  subroutine square(y, x)
    real(8), intent(out) :: y(:)
    real(8), intent(in) :: x(:)
    y = x**2
  end subroutine
end module

program main
  use check
  use enzyme
  use functions
  implicit none
  real(8) :: x(3) = [3, 0, 4], dx(2) = 0, y(2), dy(2) = [1, 2]

  CHECK_DERIVATIVES(smooth, 6)
  call enzyme_autodiff(square, y, dy, x(::2), dx)
  EXPECT_ALL(dx, ([6d0, 16d0]))
  call enzyme_fwddiff(square, y, dy, x(::2), dx)
  EXPECT_ALL(dy, ([36d0, 128d0]))
end program
