! The checks of check.h for Fortran tests, which use them through check.inc.
module check
  use iso_c_binding
  implicit none
  private :: probe, begin_c_probe

  type, bind(c) :: duals
    real(c_double) :: value, tangents(3)
  end type

  type, bind(c) :: probe
    type(c_ptr) :: x, dx(3)
    integer(c_int) :: n
  end type

  integer(c_int), bind(c, name="enzyme_primal_return") :: probe_primal_return

  ! The probe under way, and the arguments of its next request.
  type(c_ptr) :: current
  real(8), pointer, contiguous :: probe_x(:), probe_dx(:)
  character(:), allocatable :: probe_name

  abstract interface
    real(8) function objective(x, n)
      integer, value :: n
      real(8) :: x(n)
    end function
  end interface

  interface
    real(8) function probe__enzyme_autodiff(f, marker, x, dx, n)
      import
      procedure(objective) :: f
      integer(c_int) :: marker
      real(8) :: x(*), dx(*)
      integer, value :: n
    end function

    type(duals) function probe__enzyme_fwddiff(f, marker, x, dx, n) bind(c)
      import
      type(c_funptr), value :: f
      integer(c_int) :: marker
      real(c_double) :: x(*), dx(*)
      integer(c_int), value :: n
    end function

    ! Returns its argument, which the optimizer cannot know.
    pure real(c_double) function opaque(value) bind(c)
      import
      real(c_double), value :: value
    end function

    pure integer(c_int) function opaque_int(value) bind(c, name="opaqueInt")
      import
      integer(c_int), value :: value
    end function

    subroutine expect_near(line, what, actual, expected, tolerance) bind(c, name="expectNear")
      import
      integer(c_int), value :: line
      character(c_char) :: what(*)
      real(c_double), value :: actual, expected, tolerance
    end subroutine

    type(c_ptr) function begin_c_probe(line, name, f, point, n, width) bind(c, name="beginProbe")
      import
      integer(c_int), value :: line, n, width
      character(c_char) :: name(*)
      type(c_funptr), value :: f
      type(c_ptr), value :: point
    end function

    subroutine check_reverse(handle, result) bind(c, name="checkReverse")
      import
      type(c_ptr), value :: handle
      real(c_double), value :: result
    end subroutine

    integer(c_int) function next_direction(handle) bind(c, name="nextDirection")
      import
      type(c_ptr), value :: handle
    end function

    subroutine check_forward(handle, result) bind(c, name="checkForward")
      import
      type(c_ptr), value :: handle
      type(duals), value :: result
    end subroutine

    subroutine end_probe(handle) bind(c, name="endProbe")
      import
      type(c_ptr), value :: handle
    end subroutine
  end interface

contains

  subroutine begin_probe(line, name, f, n)
    integer, intent(in) :: line, n
    character(*), intent(in) :: name
    procedure(objective) :: f
    type(probe), pointer :: arguments
    probe_name = name // c_null_char
    current = begin_c_probe(line, probe_name, c_funloc(f), c_null_ptr, n, 1)
    call c_f_pointer(current, arguments)
    call c_f_pointer(arguments%x, probe_x, [n])
    call c_f_pointer(arguments%dx(1), probe_dx, [n])
  end subroutine

  subroutine expect_all(line, what, actual, expected)
    integer, intent(in) :: line
    character(*), intent(in) :: what
    real(8), intent(in) :: actual(:), expected(:)
    integer :: i
    if (size(actual) /= size(expected)) error stop "EXPECT_ALL: the sizes differ"
    do i = 1, size(actual)
      call expect_near(line, what // c_null_char, actual(i), expected(i), 1d-12)
    end do
  end subroutine
end module
