module chain
  use springs
  implicit none
contains
  ! The energy of masses at the positions x, each tied to the next.
  real(8) function energy(wire, x)
    class(material), intent(in) :: wire
    real(8), intent(in) :: x(:)
    integer :: i
    energy = 0
    do i = 1, size(x) - 1
      energy = energy + spring_energy(wire, i, x(i + 1) - x(i))
    end do
  end function
end module
