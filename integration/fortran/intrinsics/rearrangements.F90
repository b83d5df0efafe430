! RUN: %check-fortran --skip O1 %s
#include "check.inc"
#include "Inputs/weights.inc"

module programs
  use weights
  implicit none
  type particle
    real(8) :: mass
    integer :: id
    real(8) :: speed
  end type
  type path
    real(8), allocatable :: stops(:)
  end type
contains
  real(8) function reshaped(flat, n)
    integer, value :: n
    real(8) :: flat(n), x(2, 3, n / 6)
    integer :: order(3)
    x = reshape(flat, shape(x))
    order = [n / 6, 3, 1]
    reshaped = weight(reshape(x(:, ::2, :), [n / 2])) + weight(transpose(x(2, 3:1:-1, :))) &
      + weight(reshape(x, [3, 2, n / 4], x(:, :2, 1), order)) + weight(reshape(x, [0, n])) &
      + weight(spread(x(1, 1, 1), 1, 3)) + weight(spread(x(:, 2, :), 2, n / 4)) &
      + weight(spread(x(1, :, 2), n / 6, 2)) + weight(spread(x(1, :, 2), 1, -n))
  end function

  real(8) function shifted(flat, n)
    integer, value :: n
    real(8) :: flat(n), x(3, n / 3)
    integer :: by, d
    integer(8) :: each(3)
    x = reshape(flat, shape(x))
    each = [1, -n, 2]
    d = n / 6
    shifted = weight(cshift(x, each, d)) + weight(eoshift(x, each, x(:, 1), d))
    do by = -5, 5, 2
      shifted = shifted * 0.9d0 + weight(cshift(x(2, :), by)) + weight(cshift(x, by, d - 1)) &
        + weight(eoshift(x(1, :), by, x(3, 3))) + weight(eoshift(x, by, dim=d)) + weight(cshift(x(1, n:), by))
    end do
  end function

  real(8) function packed(flat, n)
    integer, value :: n
    real(8) :: flat(n), x(3, n / 3)
    logical(1) :: mask(3, n / 3)
    x = reshape(flat, shape(x))
    mask = x > x(2, 2)
    packed = weight(pack(x, mask)) + weight(pack(x(:, 2:), n > 3)) + weight(pack(x, n < 3)) &
      + weight(pack(x(1, :3), mask(1, :3), x(2, :))) + weight(unpack(x(3, :), mask(:2, :2), x(2:, 3:))) &
      + weight(unpack(x(3, :), mask(2, :), x(1, 1))) + weight(merge(x, -2 * x, mask))
  end function

  real(8) function other_types(x, n)
    integer, value :: n
    real(8) :: x(n)
    complex(8) :: z(3)
    type(particle) :: crowd(3), few(2)
    character(2) :: names(3)
    integer :: i
    z = cmplx(x(:3), x(4:), 8)
    z = eoshift(z, n / 6) * sum(spread(z, 1, 2), 1) + pack(z, x(:3) > x(2), z)
    do i = 1, 3
      crowd(i) = particle(x(i), i, x(i + 3))
    end do
    few = pack(cshift(crowd, 1), crowd%id /= n / 3)
    names = ["ab", "cd", "ef"]
    names = eoshift(names, n / 6)
    other_types = both(z(1) * z(2) + z(3)) + few(1)%mass * few(2)%speed * few(2)%id &
      + x(1) * (ichar(names(1)(2:2)) - ichar(names(3)(1:1))) + x(2) * sum(pack([1, 2, 4], x(:3) > x(2)))
  end function

  ! The copies own their components.
  real(8) function owners(x, n)
    integer, value :: n
    real(8) :: x(n)
    type(path) :: paths(2), turned(2)
    paths(1)%stops = x(:1)
    paths(2)%stops = x(2:)
    turned = cshift(paths, n / 3)
    paths(2)%stops(1) = x(1)**2
    owners = turned(1)%stops(1) * turned(2)%stops(1) * paths(2)%stops(1)
  end function

  ! Flang's inline `cshift` adds a negative offset, which it marks as unsigned.
  real(8) function rotated(x, n)
    integer, value :: n
    integer :: i
    real(8) :: x(n)
    type atom
      character(2) :: element = 'H'
      real(8) :: r(3)
    end type
    type(atom) :: all(4)
    type(atom), allocatable :: some(:)
    do i = 1, 4
      all(i)%r = x(i:i + 2)
    end do
    some = pack(all, x(:4) /= maxval(x(:4)))
    some = cshift(some, 1)
    rotated = sum(some%r(1) * some%r(3) * x(:3))
  end function

  real function singles(x)
    real :: x(3)
    singles = dot_product(pack(spread(x, 1, 2), .true.), [1., 2., 3., 4., 5., 6.])
  end function
end module

program main
  use check
  use programs
  implicit none
  real :: s(3), ds(3)
  CHECK_DERIVATIVES(reshaped, 12)
  CHECK_DERIVATIVES(shifted, 12)
  CHECK_DERIVATIVES(packed, 12)
  CHECK_DERIVATIVES(other_types, 6)
  CHECK_DERIVATIVES(owners, 3)
  CHECK_DERIVATIVES(rotated, 6)
  s = 1
  ds = 0
  call singles__enzyme_autodiff(singles, s, ds)
  EXPECT_ALL(real(ds, 8), ([3d0, 7d0, 11d0]))
end program
