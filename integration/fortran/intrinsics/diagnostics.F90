! RUN: rm -rf %t && mkdir %t
! DEFINE: %{flang} = flang -g -module-dir %t -fpass-plugin=%plugin -c %s -o %t/object.o
! RUN: not %{flang} -DERRORS 2>&1 | FileCheck %s --check-prefix=ERROR --implicit-check-not=error:
! RUN: %{flang} 2>&1 | FileCheck %s --implicit-check-not=warning:

module programs
  implicit none
  type cell
    real(8) :: level
  contains
    procedure :: read_cell
    generic :: read(formatted) => read_cell
  end type
contains
  subroutine read_cell(self, unit, form, sizes, status, message)
    class(cell), intent(inout) :: self
    integer, intent(in) :: unit, sizes(:)
    character(*), intent(in) :: form
    integer, intent(out) :: status
    character(*), intent(inout) :: message
    read (unit, *, iostat=status) self%level
  end subroutine

  subroutine refused(x)
    real(8) :: x(3)
    real(10) :: wide(3)
    type(cell) :: one
    wide = x
    ! ERROR: error: {{.*}}diagnostics.F90:[[@LINE+1]]:{{.*}}cannot differentiate this array intrinsic on reals of this kind; use kind 4 or 8, or write a loop
    one%level = norm2(wide)
    ! ERROR: error: {{.*}}diagnostics.F90:[[@LINE+1]]:{{.*}}cannot differentiate this input into active memory; read into plain variables, and assign those
    read *, one
    x(1) = one%level
  end subroutine

  subroutine through_file(x)
    real(8) :: x(3)
    write (11) x**2
    rewind (11)
    ! CHECK: warning: {{.*}}diagnostics.F90:[[@LINE+2]]:{{.*}}if this reads back active data that was written out, the derivative is lost
    ! CHECK: diagnostics.F90:[[@LINE-3]]:{{.*}}note: active data is written here
    read (11) x
  end subroutine

  subroutine through_text(x)
    real(8) :: x(3)
    character(20) :: text
    write (text, "(f9.3)") x(1)
    ! CHECK: warning: {{.*}}diagnostics.F90:[[@LINE+1]]:{{.*}}if this reads back active data
    read (text, *) x(2)
  end subroutine

  subroutine unrelated(x)
    real(8) :: x(3), scale
    rewind (11)
    read (11, *) scale
    write (11, *) scale
    x = x * scale
    write (12, *) x
    print *, x
  end subroutine

  subroutine requests(x, dx)
    real(8) :: x(3), dx(3)
#ifdef ERRORS
    call a__enzyme_autodiff(refused, x, dx)
#else
    call a__enzyme_autodiff(through_file, x, dx)
    call a__enzyme_autodiff(through_text, x, dx)
    call a__enzyme_autodiff(unrelated, x, dx)
#endif
  end subroutine
end module
