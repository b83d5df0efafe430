module model
  use iso_c_binding
  implicit none
  interface
    real(c_double) function slope(f, x) bind(c, name="__enzyme_autodiff")
      import
      type(c_funptr), value :: f
      real(c_double), value :: x
    end function
  end interface
contains
  real(c_double) function cube(x) bind(c)
    real(c_double), value :: x
    cube = x * x * x
  end function
end module

program main
  use model
  implicit none
  if (slope(c_funloc(cube), 2d0) /= 12d0) error stop "wrong derivative"
end program
