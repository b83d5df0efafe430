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
    character(20) :: message
    n = command_argument_count()
    ! STOP: ERROR STOP: 2 are too many
    if (n > 1) then
      write (message, "(i0, a)") n, " are too many"
      error stop trim(message)
    end if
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
