module springs
  use iso_c_binding, only: c_double
  implicit none

  type :: material
    real(8), allocatable :: stiffness(:)
    real(8) :: length = 1
  end type

  interface
    real(c_double) function bond_energy(stiffness, stretch) bind(c)
      import
      real(c_double), value :: stiffness, stretch
    end function
  end interface
contains
  real(8) function spring_energy(wire, i, distance)
    class(material), intent(in) :: wire
    integer, intent(in) :: i
    real(8), intent(in) :: distance
    spring_energy = bond_energy(wire%stiffness(i), distance - wire%length)
  end function
end module
