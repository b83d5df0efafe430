! Each check also compares the value with that of Flang's own runtime.
! RUN: %check-fortran --skip O1 %s
#include "check.inc"
#include "Inputs/weights.inc"

module programs
  use check, only: opaque_int
  use weights
  implicit none
  interface
    ! Flang calls it only where it fuses the two intrinsics, but inlines neither.
    subroutine matmul_transpose(c, a, b, file, line) &
        bind(c, name="_FortranAMatmulTransposeReal8Real8")
      real(8), allocatable :: c(:, :)
      real(8) :: a(:, :), b(:, :)
      character :: file(*)
      integer, value :: line
    end subroutine
  end interface
contains
  real(8) function whole(flat, n)
    integer, value :: n
    real(8) :: flat(n), x(2, 3, n / 6)
    x = reshape(flat, shape(x))
    whole = sum(x) * product(x(:, 3:1:-2, :)) + maxval(x(2, :, :)) * minval(x) &
      + norm2(x(:, 2:, :)) + sum(x, x > x(1, 2, 1)) + product(x, mask=n > 3) &
      + maxval(x, x < x(1, 2, 1)) + minval(x(1, 1:0, :)) / huge(1d0) &
      + maxval(x, n < 3) / huge(1d0) + product(x(:, :, n:)) + norm2(x(:, :, n:))
  end function

  real(8) function along(flat, n)
    integer, value :: n
    real(8) :: flat(n), x(2, 3, n / 6)
    integer :: d
    x = reshape(flat, shape(x))
    along = weight(sum(x, 2)) + weight(norm2(x(:, :, 1), 1)) + weight(sum(x(:, 1:0, :), 2))
    do d = 1, n / 4
      along = along + weight(sum(x, d, x > x(1, 2, 1))) + weight(product(x(:, ::2, :), d)) &
        + weight(maxval(x, d)) + weight(minval(x, d, n > 3)) + weight(norm2(x, d))
    end do
  end function

  real(8) function products(flat, n)
    integer, value :: n
    real(8) :: flat(n), x(n / 4, 4)
    real(8), allocatable :: fused(:, :)
    integer :: k(3)
    x = reshape(flat, shape(x))
    k = [2, -1, n]
    call matmul_transpose(fused, x, x(:, ::2), "", 0)
    products = weight(fused) + dot_product(x(:, 1), x(3:1:-1, 2)) * dot_product(k, x(:, 3)) &
      + weight(matmul(x, transpose(x(:2, :)))) + weight(matmul(transpose(x), x(:, 1))) &
      + weight(matmul(x, x(1, :))) + weight(matmul(k, x)) + weight(matmul(x(:, 1:0), x(1:0, :)))
  end function

  real(8) function complexes(flat, n)
    integer, value :: n
    real(8) :: flat(n), x(2, 3, n / 6)
    complex(8) :: z(2, 3), v(2)
    x = reshape(flat, shape(x))
    z = cmplx(x(:, :, 1), x(:, :, 2), 8)
    v = matmul(z, x(1, :, 1)) + product(z, n / 6) + matmul(z, z(2, :))
    complexes = both(sum(z, x(:, :, 1) > x(1, 1, 2)) * product(z) + v(1) * v(2) &
      + dot_product(z(1, :), z(2, :)) + dot_product(x(:, 1, 1), v))
  end function

  ! Those without a derivative, on active data.
  real(8) function discrete(flat, n)
    integer, value :: n
    real(8) :: flat(n), x(3, n / 3)
    integer :: k(2), m(3), d, table(2, 2)
    x = reshape(flat, shape(x))
    d = n / 6
    k = maxloc(x)
    m = minloc(x, d, back=.true.) + count(x > x(2, 2), d)
    table = reshape([k, findloc(x, x(2, 3))], [2, 2])
    table = matmul(table, cshift(table, 1, d))
    discrete = x(k(1), k(2)) * x(1, 1) * sum(m) + x(2, 1) * sum(sum(table, d)) &
      + x(3, 1) * count(any(x > x(2, 2), d) .neqv. all(x > x(1, 3), d)) &
      + merge(x(1, 2), x(2, 2)**2, any(x > 9)) * maxval(table) + dot_product(k, k)
  end function

  real(8) function masked(x, mask)
    real(8) :: x(:, :, :, :, :)
    logical, optional :: mask(:, :, :, :, :)
    masked = sum(x**2, mask) + sum(maxval(x, opaque_int(4), mask))
  end function

  ! A high rank, and a mask that may be absent.
  real(8) function forwarded(flat, n)
    integer, value :: n
    real(8) :: flat(n), x(2, 1, 3, 2, n / 12)
    x = reshape(flat, shape(x))
    forwarded = masked(x(2:1:-1, :, ::2, :, :)) * masked(x, x > -9)
  end function

  pure real(8) function blend(a, b)
    real(8), intent(in) :: a, b
    blend = a * b + sin(a)
  end function

  real(8) function reduced(flat, n)
    integer, value :: n
    real(8) :: flat(n), x(3, n / 3)
    x = reshape(flat, shape(x))
    reduced = reduce(x, blend, ordered=.true.) + weight(reduce(x, blend, 2, x > x(2, 2), 1d0))
  end function

  real(8) function corners(x)
    real(8) :: x(4, 4)
    corners = maxval(x(:, 1)) + norm2(x(:, 2)) + norm2(x(:, 3)) * 1d-200 + product(x(:, 4))
  end function

  real function singles(x)
    real :: x(2, 2)
    complex :: z(2)
    z = cmplx(x(:, 1), x(:, 2))
    singles = sum(matmul(x, real(x(:, 1), 8))) + norm2(x(:, 2)) + maxval(sum(x, opaque_int(1))) &
      + aimag(product(z)) + dot_product(x(1, :), x(2, :))
  end function
end module

program main
  use check
  use programs
  implicit none
  real(8) :: x(4, 4), dx(4, 4)
  real :: s(2, 2), ds(2, 2)
  CHECK_DERIVATIVES(whole, 12)
  CHECK_DERIVATIVES(along, 12)
  CHECK_DERIVATIVES(products, 12)
  CHECK_DERIVATIVES(complexes, 12)
  CHECK_DERIVATIVES(discrete, 12)
  CHECK_DERIVATIVES(forwarded, 12)
  CHECK_DERIVATIVES(reduced, 12)

  ! A tie, the origin, squares that overflow, and a factor of zero.
  x(:, 1) = [1, 5, 5, 2]
  x(:, 2) = 0
  x(:, 3) = [3d200, 0d0, 4d200, 0d0]
  x(:, 4) = [2, 0, 3, 4]
  dx = 0
  call corners__enzyme_autodiff(corners, x, dx)
  EXPECT(dx(2, 1) + dx(3, 1), 1)
  EXPECT(dx(1, 1) + dx(4, 1), 0)
  EXPECT_ALL(dx(:, 2), ([0d0, 0d0, 0d0, 0d0]))
  EXPECT_ALL(dx(:, 3) * opaque(1d200), ([0.6d0, 0d0, 0.8d0, 0d0]))
  EXPECT_ALL(dx(:, 4), ([0d0, 24d0, 0d0, 0d0]))

  s = reshape([1, 2, 3, 4], [2, 2])
  ds = 0
  call singles__enzyme_autodiff(singles, s, ds)
  EXPECT_NEAR(ds(1, 1), 4 + 4 + 2, 1d-6)
  EXPECT_NEAR(ds(2, 1), 8 + 3 + 1, 1d-6)
  EXPECT_NEAR(ds(1, 2), 2 + 0.6 + 1 + 2 + 4, 1d-6)
  EXPECT_NEAR(ds(2, 2), 2 + 0.8 + 1 + 1 + 3, 1d-6)
end program
