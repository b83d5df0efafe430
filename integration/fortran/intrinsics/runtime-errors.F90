! A model stops the program where Flang's runtime would.
! RUN: rm -rf %t && mkdir %t
! RUN: flang -module-dir %t -fpass-plugin=%plugin %s -o %t/program
! RUN: not --crash %t/program 2>&1 | FileCheck %s --check-prefix=MATMUL
! RUN: not --crash %t/program 1 2>&1 | FileCheck %s --check-prefix=DIM
! RUN: not %t/program 1 2 2>&1 | FileCheck %s --check-prefix=STOP

module programs
  implicit none
contains
  subroutine fails(x)
    real(8) :: x(2, 2)
    integer :: n
    n = command_argument_count()
    ! STOP: ERROR STOP: too many
    if (n > 1) error stop "too many"
    ! DIM: runtime-errors.F90:[[@LINE+1]]): DIM= is not a dimension of ARRAY=
    x(1, :) = sum(x, 2 + n)
    ! MATMUL: runtime-errors.F90:[[@LINE+1]]): MATMUL of factors whose shapes do not fit
    x(2, :) = matmul(x, x(:n, 1))
  end subroutine
end module

program main
  use programs
  implicit none
  real(8) :: x(2, 2) = 1, dx(2, 2) = 1
  call fails__enzyme_autodiff(fails, x, dx)
end program
