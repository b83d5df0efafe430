! What a reverse rule finds in its dummies: outputs, temporaries, and arrays that are used again.
! RUN: %check-fortran %s
#include "check.inc"

module model
  use enzyme
  implicit none
  integer :: uses = 0
  real(8), allocatable :: field(:)
  real(8), parameter :: table(2, 3) = reshape([1, 2, 3, 4, 5, 6], [2, 3])
contains
  subroutine declare
    call enzyme_register_gradient(root, root_reverse)
    call enzyme_register_gradient(roots, roots_reverse)
    call enzyme_register_derivative(roots, roots_tangent)
    call enzyme_register_gradient(old_roots, old_roots_reverse)
    call enzyme_register_gradient(pick, pick_reverse)
  end subroutine

  subroutine root(a, x)
    real(8) :: a, x
    call start(x)
    do while (abs(x * x - a) > 1d-14 * a)
      x = (x + a / x) / 2
    end do
  end subroutine

  subroutine start(x)
    real(8) :: x
    x = 1
  end subroutine

  subroutine root_reverse(a, da, x, dx)
    real(8) :: a, da, x, dx
    da = da + dx / (2 * x)
    dx = 0
    uses = uses + 1
  end subroutine

  subroutine roots(a, x)
    real(8) :: a(:), x(:)
    x = sqrt(a)
  end subroutine

  subroutine roots_reverse(a, da, x, dx)
    real(8) :: a(:), da(:), x(:), dx(:)
    da = da + dx * x / (2 * a)
    dx = 0
    uses = uses + 1
  end subroutine

  subroutine roots_tangent(a, da, x, dx)
    real(8) :: a(:), da(:), x(:), dx(:)
    x = sqrt(a)
    dx = da / (2 * x)
    uses = uses + 1
  end subroutine

  subroutine old_roots(job, n, a, x)
    character(*) :: job
    integer :: n
    real(8) :: a(n), x(n)
    if (job == 'all') x = sqrt(a)
  end subroutine

  ! It has a shadow for each dummy, as it would need for a library's routine.
  subroutine old_roots_reverse(job, djob, n, dn, a, da, x, dx)
    character(*) :: job, djob
    integer :: n, dn
    real(8) :: a(n), da(n), x(n), dx(n)
    if (job == 'all') da = da + dx * x / (2 * a)
    dx = 0
    uses = uses + 1
  end subroutine

  real(8) function pick(a, at, weight)
    real(8) :: a(:, :)
    integer :: at(:)
    real(8), optional :: weight(:)
    pick = a(at(1), at(2))**2
    if (present(weight)) pick = pick * weight(1)
  end function

  subroutine pick_reverse(a, da, at, weight, dweight, seed)
    real(8) :: a(:, :), da(:, :), seed, factor
    integer :: at(:)
    real(8), optional :: weight(:), dweight(:)
    factor = 1
    if (present(weight)) then
      factor = weight(1)
      dweight(1) = dweight(1) + a(at(1), at(2))**2 * seed
    end if
    da(at(1), at(2)) = da(at(1), at(2)) + 2 * a(at(1), at(2)) * factor * seed
    uses = uses + 1
  end subroutine

  real(8) function steps(x, n) result(y)
    integer :: n, t, at(2)
    real(8) :: x(n), r(n), s, grid(3, n), large(600)
    real(8), allocatable :: u(:), v(:), w(:)
    u = x
    v = x
    y = 0
    large = 1
    do t = 1, 3
      call root(x(t) + y, s)
      call roots(u**2 + s, r)
      field = r * x
      call roots(field(n:1:-1), u)
      call old_roots('all', n, u, v)
      call old_roots('all', n, v, r)
      large(:n) = r + t
      call old_roots('all', n, large, large(n + 1))
      grid = spread(large(n + 1:2 * n), 1, 3) * t
      at = [2, t]
      y = y + pick(grid(::2, :), at) + pick(grid, at, v)
      y = y + pick(table, at, r)
      w = grid(2, :)
      call roots(w, r)
      grid(3, :) = r
      call roots(grid(3, :), x)
    end do
  end function

  real(8) function tangents(x)
    real(8) :: x(3), r(3)
    field = x
    call roots(field(3:1:-1), r)
    field = r
    call roots(x * field, r)
    tangents = r(1)
  end function

  function differences(x) result(g)
    real(8) :: x(3), g(3), above(3), below(3)
    integer :: i
    do i = 1, 3
      above = x
      below = x
      above(i) = x(i) + 1d-5
      below(i) = x(i) - 1d-5
      g(i) = (steps(above, 3) - steps(below, 3)) / 2d-5
    end do
  end function
end module

program main
  use check
  use model
  real(8), parameter :: point(3) = [0.7d0, 1.3d0, 1.9d0]
  real(8) :: x(3), dx(3), dy

  x = point
  dx = 0
  call enzyme_autodiff(steps, x, dx, 3)
  EXPECT_NEAR(maxval(abs(dx / differences(point) - 1)), 0, 1d-7)
  EXPECT(uses, 33)

  ! The result is x(1)**0.5 * x(3)**0.25.
  call enzyme_fwddiff(tangents, [4d0, 1d0, 16d0], [1d0, 0d0, 1d0], tangent=dy)
  EXPECT(dy, 0.5d0 + 0.0625d0)
  EXPECT(uses, 35)
end program
