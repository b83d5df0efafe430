! Each way in which a procedure takes an argument, through the module.
! RUN: %check-fortran %s
#include "check.inc"

module procedures
  implicit none

  type :: spring
    real(8) :: k
    real(8), allocatable :: rest(:)
  contains
    procedure :: energy
  end type
contains
  real(8) function explicit(n, x)
    integer :: n
    real(8) :: x(n)
    explicit = x(1) * x(n)
  end function

  subroutine square(x, y)
    real(8), intent(in) :: x(:)
    real(8), intent(out) :: y(:)
    integer :: i
    do i = 1, size(x)
      y(i) = x(i)**2
    end do
  end subroutine

  real(8) function corners(a)
    real(8), contiguous :: a(:, :)
    corners = a(1, 1) * a(size(a, 1), size(a, 2))
  end function

  real(8) function two(x, y)
    real(8), intent(in) :: x(2), y(2)
    two = x(2) * y(1) + y(2)
  end function

  real(4) function by_value(x, n, z)
    real(4), value :: x
    integer, value :: n
    complex(8), value :: z
    by_value = x * x * n + real(z%re * z%im)
  end function

  real(8) function options(name, x, twice, scale, shift)
    character(*) :: name
    real(8) :: x
    logical :: twice
    real(8), optional :: scale, shift(:)
    options = x * len(name)
    if (twice) options = 2 * options
    if (present(scale)) options = options * scale
    if (present(shift)) options = options + x * shift(2)
  end function

  subroutine first(x, y)
    real(8), allocatable :: x(:)
    real(8) :: y
    y = x(lbound(x, 1)) * lbound(x, 1)
  end subroutine

  subroutine make(x, y)
    real(8) :: x
    real(8), allocatable, intent(out) :: y(:)
    allocate(y(2))
    y(1) = x * x
    y(2) = 5 * x
  end subroutine

  real(8) function pointed(p)
    real(8), pointer :: p(:)
    pointed = p(1) * p(2)
  end function

  real(8) function energy(self, x)
    class(spring) :: self
    real(8) :: x
    energy = self%k * (x - self%rest(2))**2
  end function

  real(8) function plain(s, x)
    type(spring) :: s
    real(8) :: x
    plain = s%k * s%rest(1) * x
  end function
end module

program main
  use check
  use enzyme
  use procedures
  implicit none
  call arrays
  call sections
  call table([1d0, 2d0, 3d0])
  call scalars
  call allocatables
  call records
contains
  subroutine arrays
    real(8) :: x(3), dx(3), y(3), dy(3), r, dr
    integer :: dn
    x = [1, 2, 3]
    dx = 0
    call enzyme_autodiff(explicit, 3, x, dx, result=r)
    EXPECT(r, 3)
    EXPECT_ALL(dx, ([3d0, 0d0, 1d0]))
    call enzyme_autodiff(explicit, 3, dn, x, dx, seed=2d0)
    EXPECT_ALL(dx, ([9d0, 0d0, 3d0]))
    call enzyme_fwddiff(explicit, enzyme_const, 2, enzyme_dup, x, [1d0, 10d0, 0d0], tangent=dr)
    EXPECT(dr, 12)
    dx = 0
    dy = [1, 1, 2]
    call enzyme_autodiff(square, x, dx, y, dy)
    EXPECT_ALL(y, x**2)
    EXPECT_ALL(dx, ([2d0, 4d0, 12d0]))
    EXPECT_ALL(dy, 0 * x)
  end subroutine

  subroutine sections
    real(8) :: x(5), dx(5), y(6), dy(3), a(3, 3), da(2, 2)
    x = [1, 2, 3, 4, 5]
    dx = 0
    y = 0
    dy = 1
    call enzyme_autodiff(square, x(1:5:2), dx(3:1:-1), y(2::2), dy)
    EXPECT_ALL(y, ([0d0, 1d0, 0d0, 9d0, 0d0, 25d0]))
    EXPECT_ALL(dx, ([10d0, 6d0, 2d0, 0d0, 0d0]))
    dx = 0
    call enzyme_autodiff(two, x(1:3:2), dx(1:3:2), x(3:5:2), dx(3:5:2))
    EXPECT_ALL(dx, ([0d0, 0d0, 6d0, 0d0, 1d0]))
    a = 2
    a(3, 3) = 7
    da = 0
    call enzyme_autodiff(corners, a(2:, 2:), da)
    EXPECT_ALL([da], ([7d0, 0d0, 0d0, 2d0]))
  end subroutine

  ! Its argument is in read-only memory.
  subroutine table(x)
    real(8), intent(in) :: x(3)
    real(8) :: dx(2)
    dx = 0
    call enzyme_autodiff(explicit, 2, x(::2), dx)
    EXPECT_ALL(dx, ([3d0, 1d0]))
  end subroutine

  subroutine scalars
    real(4) :: dx
    complex(8) :: dz
    real(8) :: d, dscale, shift(2), dshift(2)
    real(8), allocatable :: none(:), dnone(:)
    dx = 0
    dz = 0
    call enzyme_autodiff(by_value, 3.0, dx, 2, (4d0, 5d0), dz)
    EXPECT(dx, 12)
    EXPECT_ALL(([dz%re, dz%im]), ([5d0, 4d0]))
    call enzyme_fwddiff(options, "abc", 2d0, 1d0, .true., tangent=d)
    EXPECT(d, 6)
    d = 0
    dscale = 0
    call enzyme_autodiff(options, enzyme_const, "ab", 3d0, d, .false., 5d0, dscale, none, dnone)
    EXPECT_ALL(([d, dscale]), ([10d0, 6d0]))
    shift = 7
    dshift = 0
    d = 0
    call enzyme_autodiff(options, "a", 3d0, d, .false., enzyme_absent, shift, dshift)
    EXPECT_ALL(([d, dshift]), ([8d0, 0d0, 3d0]))
  end subroutine

  subroutine allocatables
    real(8), allocatable :: x(:), dx(:), y(:), dy(:)
    real(8), target :: t(4), dt(4)
    real(8), pointer :: p(:), dp(:)
    real(8) :: s, ds
    allocate(x(5:7), dx(3))
    x = 2
    dx = 0
    ds = 1
    call enzyme_autodiff(first, x, dx, s, ds)
    EXPECT_ALL(([dx, s, ds]), ([5d0, 0d0, 0d0, 10d0, 0d0]))
    dx = 0
    call enzyme_autodiff(explicit, 3, x, dx)
    EXPECT_ALL(dx, ([2d0, 0d0, 2d0]))

    call enzyme_fwddiff(make, 3d0, 1d0, y, dy)
    EXPECT_ALL(([y, dy]), ([9d0, 15d0, 6d0, 5d0]))
    dy = [1, 2]
    call enzyme_autodiff(make, 4d0, ds, y, dy)
    EXPECT_ALL(([y, dy, ds]), ([16d0, 20d0, 0d0, 0d0, 18d0]))

    t = [1, 2, 3, 4]
    dt = 0
    p => t(2::2)
    dp => dt(1::2)
    call enzyme_autodiff(pointed, p, dp)
    EXPECT_ALL(dt, ([4d0, 0d0, 2d0, 0d0]))
  end subroutine

  subroutine records
    type(spring) :: s, ds
    class(spring), allocatable :: c, dc
    real(8) :: dx
    s = spring(3, [2d0, 1d0])
    ds = s
    call enzyme_zero(ds)
    dx = 0
    call enzyme_autodiff(energy, s, ds, 5d0, dx)
    EXPECT_ALL(([ds%k, ds%rest, dx]), ([16d0, 0d0, -24d0, 24d0]))
    allocate(c, dc, source=s)
    call enzyme_zero(dc)
    call enzyme_autodiff(energy, c, dc, enzyme_const, 2d0)
    call enzyme_autodiff(plain, c, dc, enzyme_const, 5d0)
    EXPECT_ALL(([dc%k, dc%rest]), ([11d0, 15d0, -6d0]))
  end subroutine
end program
