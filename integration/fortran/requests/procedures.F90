! Results of functions, and procedures that are internal, passed, recursive or elemental.
! The plain copy of `area` still has a trampoline on the stack.
! RUN: %check-fortran %s -- -Wl,-z,execstack
#include "check.inc"

module procedures
  use enzyme
  implicit none

  type :: pair
    real(8) :: a, b
  end type

  abstract interface
    real(8) function curve(x)
      real(8), intent(in) :: x
    end function
  end interface
contains
  real(8) function cube(x)
    real(8), intent(in) :: x
    cube = x**3
  end function

  real(8) function twice(x)
    real(8), intent(in) :: x
    twice = 2 * x
  end function

  complex(8) function squared(z)
    complex(8) :: z
    squared = z * z
  end function

  complex(4) function turned(z)
    complex(4), value :: z
    turned = z * (0, 1)
  end function

  function products(x) result(y)
    real(8) :: x(:), y(size(x) - 1)
    integer :: i
    do i = 1, size(y)
      y(i) = x(i) * x(i + 1)
    end do
  end function

  function powers(x, n) result(y)
    real(8) :: x
    integer :: n, i
    real(8), allocatable :: y(:)
    allocate(y(n))
    do i = 1, n
      y(i) = x**i
    end do
  end function

  type(pair) function both(x)
    real(8) :: x
    both%a = x * x
    both%b = 3 * x
  end function

  recursive real(8) function power(x, n) result(p)
    real(8) :: x
    integer :: n
    p = 1
    if (n > 0) p = x * power(x, n - 1)
  end function

  elemental real(8) function bump(x)
    real(8), intent(in) :: x
    bump = x * (1 - x)
  end function

  real(8) function bumps(x)
    real(8) :: x(2), y(2)
    y = bump(x)
    bumps = y(1) + 2 * y(2)
  end function

  real(8) function trapezoid(g, b)
    procedure(curve) :: g
    real(8) :: b
    trapezoid = b * (g(0d0) + g(b)) / 2
  end function

  real(8) function area(k)
    real(8), intent(in) :: k
    area = trapezoid(parabola, 2d0)
  contains
    real(8) function parabola(x)
      real(8), intent(in) :: x
      parabola = k * k * x * x
    end function
  end function

  real(8) function slope(f, x)
    procedure(curve) :: f
    real(8) :: x
    call enzyme_fwddiff(f, x, 1d0, tangent=slope)
  end function

  subroutine gradient(x, g)
    real(8) :: x(:), g(:), y(2)
    call enzyme_autodiff(products, x, g, result=y, seed=[1d0, 1d0])
  end subroutine
end module

program main
  use check
  use procedures
  implicit none
  call results
  call callees
  call directions
  call halves
  call internal(opaque(5d0))
contains
  subroutine results
    real(8) :: x(3), dx(3), y(2), dy(2), d
    complex(8) :: w, dw
    complex(4) :: dz
    type(pair) :: p, dp
    call enzyme_fwddiff(squared, (1d0, 2d0), (1d0, 0d0), result=w, tangent=dw)
    EXPECT_ALL(([w%re, w%im, dw%re, dw%im]), ([-3d0, 4d0, 2d0, 4d0]))
    dz = 0
    call enzyme_autodiff(turned, (1.0, 2.0), dz, seed=(1.0, 0.0))
    EXPECT_ALL(real([dz%re, dz%im], 8), ([0d0, -1d0]))
    x = [1, 2, 3]
    dx = 0
    dy = [1, 10]
    call enzyme_autodiff(products, x, dx, result=y, seed=dy)
    EXPECT_ALL(([y, dx, dy]), ([2d0, 6d0, 2d0, 31d0, 20d0, 1d0, 10d0]))
    call enzyme_fwddiff(powers, 3d0, 1d0, 2, result=y, tangent=dy)
    EXPECT_ALL(([y, dy]), ([3d0, 9d0, 1d0, 6d0]))
    d = 0
    call enzyme_autodiff(powers, 3d0, d, 2, result=y, seed=[1d0, 2d0])
    EXPECT(d, 13)
    call enzyme_fwddiff(both, 2d0, 1d0, result=p, tangent=dp)
    EXPECT_ALL(([p%a, p%b, dp%a, dp%b]), ([4d0, 6d0, 4d0, 3d0]))
  end subroutine

  subroutine callees
    procedure(curve), pointer :: chosen
    real(8) :: d, dx(2)
    d = 0
    call enzyme_autodiff(power, 2d0, d, 4)
    EXPECT(d, 32)
    dx = 0
    call enzyme_autodiff(bumps, [1d0, 3d0], dx)
    EXPECT_ALL(dx, ([-1d0, -10d0]))
    d = 0
    call enzyme_autodiff(trapezoid, c_funloc(cube), 2d0, d)
    EXPECT(d, 16)
    d = 0
    call enzyme_autodiff(area, 3d0, d)
    EXPECT(d, 24)
    EXPECT(slope(area, 3d0), 24)
    EXPECT(slope(cube, 2d0), 12)
    chosen => cube
    if (opaque(1d0) > 0) chosen => twice
    call enzyme_fwddiff(chosen, 2d0, 1d0, tangent=d)
    EXPECT(d, 2)
  end subroutine

  subroutine directions
    integer, parameter :: width = 2
    real(8) :: x(3), y(2), dx(3, width), dy(2, width), d(width), g(3), dg(3)
    x = [1, 2, 3]
    call enzyme_fwddiff(cube, enzyme_width, 2, 2d0, 1d0, 3d0, tangent=d)
    EXPECT_ALL(d, ([12d0, 36d0]))
    dx = 0
    dy = reshape([1, 0, 0, 1], [2, 2])
    call enzyme_autodiff(products, enzyme_width, width, enzyme_dupv, x, dx, result=y, seed=dy)
    EXPECT_ALL([dx], ([2d0, 1d0, 0d0, 0d0, 3d0, 2d0]))
    g = 0
    dg = 0
    call enzyme_fwddiff(gradient, x, [0d0, 1d0, 5d0], g, dg)
    EXPECT_ALL(([g, dg]), ([2d0, 4d0, 2d0, 1d0, 5d0, 1d0]))
  end subroutine

  subroutine halves
    type(c_ptr) :: tape
    real(8) :: x(3), dx(3), y(2), d, r
    d = 0
    call enzyme_augmentfwd(cube, 2d0, d, result=r, tape=tape)
    call enzyme_reverse(cube, 2d0, d, seed=r, tape=tape)
    EXPECT(d, 96)
    x = [1, 2, 3]
    dx = 0
    call enzyme_augmentfwd(products, x, dx, result=y, tape=tape)
    x = 0
    call enzyme_reverse(products, enzyme_nofree, x, dx, result=y, seed=[0d0, 1d0], tape=tape)
    EXPECT_ALL(dx, ([0d0, 3d0, 2d0]))
    call enzyme_free_tape(tape)
  end subroutine
end program

subroutine internal(scale)
  use check
  use enzyme
  implicit none
  real(8) :: scale, passed, d, dscale
  d = 0
  call enzyme_autodiff(through_host, 3d0, d)
  EXPECT(d, 30)
  call enzyme_fwddiff(through_host, 3d0, 1d0, tangent=d)
  EXPECT(d, 30)
  dscale = 0
  call enzyme_autodiff(through_host, enzyme_const, 3d0, enzyme_global, scale, dscale)
  EXPECT(dscale, 9)
contains
  real(8) function through_host(x)
    real(8) :: x
    passed = x
    through_host = scale * squared()
  end function

  real(8) function squared()
    squared = passed**2
  end function
end subroutine
