program main
  use chain
  use enzyme
  implicit none
  type(material) :: wire, dwire
  real(8) :: x(3), dx(3), total

  wire = material(stiffness=[2d0, 4d0])
  x = [0, 2, 5]

  dwire = wire
  call enzyme_zero(dwire)
  dx = 0
  call enzyme_autodiff(energy, wire, dwire, x, dx, result=total)

  print '(a, *(f7.2))', "energy:            ", total
  print '(a, *(f7.2))', "forces:            ", -dx
  print '(a, *(f7.2))', "d energy/stiffness:", dwire%stiffness
end program
