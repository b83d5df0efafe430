! Condenses an array into a number that depends on each element and its place.
module weights
  implicit none
  interface weight
    module procedure of_vector, of_matrix, of_cube
  end interface
contains
  pure real(8) function of_vector(a)
    real(8), intent(in), contiguous :: a(:)
    of_vector = weigh(a, size(a))
  end function

  pure real(8) function of_matrix(a)
    real(8), intent(in), contiguous :: a(:, :)
    of_matrix = weigh(a, size(a)) + size(a, 1)
  end function

  pure real(8) function of_cube(a)
    real(8), intent(in), contiguous :: a(:, :, :)
    of_cube = weigh(a, size(a)) + size(a, 1) - size(a, 2)
  end function

  pure real(8) function weigh(a, n)
    integer, intent(in) :: n
    real(8), intent(in) :: a(n)
    integer :: i
    weigh = n
    do i = 1, n
      weigh = weigh + a(i) * (a(i) + i) / (i + 2)
    end do
  end function

  pure real(8) function both(z)
    complex(8), intent(in) :: z
    both = z%re + 0.3d0 * z%im
  end function
end module
