! RUN: %check-fortran --skip O1 %s
#include "check.inc"
#include "Inputs/weights.inc"

module programs
  use weights
  implicit none
contains
  real(8) function numeric(x, n)
    integer, value :: n
    real(8) :: x(n), a, b
    a = 2 + sin(x(1))
    b = cos(x(2)) / 3 - 1
    numeric = a**n + b**(-n) + b**int(n, 8) + a**b + n**b + abs(b) * sign(a, b) + dim(a, b) &
      + dim(b, a) + mod(7 * a, b) + modulo(7 * a, b) * modulo(b, a) + max(a, b, x(3)) &
      + min(a, b) + a * (aint(5 * b) + anint(5 * a) + nint(b) + floor(b) + ceiling(a)) &
      + fraction(b) * scale(a, n) + set_exponent(b, n) * exponent(a) + a * spacing(a) * 1d15 &
      + rrspacing(b) * 1d-15 + nearest(a, b)**2 + a * mod(n, 2) * modulo(-n, 5)
  end function

  real(8) function special(x, n)
    integer, value :: n
    real(8) :: x(n), a, b
    a = 2 + sin(x(1))
    b = cos(x(2)) / 2
    special = hypot(a, b) + erf(b) * erfc(a) + erfc_scaled(b) + 50 * erfc_scaled(9 + a) &
      + 99 * erfc_scaled(30 * a) + gamma(a) + log_gamma(a) + bessel_j0(a) * bessel_j1(b) &
      + bessel_jn(n, a) + bessel_y0(a) * bessel_y1(a) + bessel_yn(2, a) &
      + weight(bessel_jn(1, n, a)) + weight(bessel_yn(0, 2, a)) + sind(40 * a) * cosd(b) + tand(a) &
      + (asind(b) + acosd(b) * b + atand(a) + atan2d(a, b)) / 50 + sinpi(a) * cospi(b) &
      + tanpi(b / 2) + asinpi(b) * acospi(b) + atanpi(a) + atan2pi(a, b) + log10(a) &
      + asinh(b) * acosh(a + 1) + atanh(b) + sinh(b) * cosh(b) * tanh(a)
  end function

  real(8) function complexes(x, n)
    integer, value :: n
    real(8) :: x(n)
    complex(8) :: z, w
    z = cmplx(1 + sin(x(1)) / 2, cos(x(2)), 8)
    w = cmplx(x(3), sin(x(4)) - 2, 8) / 3
    complexes = abs(z) + both(z / w + z**n + w**(-n) / 99 + z**int(n + 1, 8) + z**2 + z**(n - 4) &
      + z**w + z**x(3) + 2**w + conjg(z) * sqrt(w) + exp(z) * log(w) + sin(z) * cos(w) + tan(w) &
      + sinh(z) + cosh(w) * tanh(z) + asin(w) + acos(w) * atan(w) + asinh(z) + acosh(w) + atanh(w))
  end function

  ! This looks like Flang's code for the real axis, but must keep its value.
  real(8) function guarded(x, n)
    integer, value :: n
    real(8) :: x(n), zero
    zero = aint(x(1) / 100)
    guarded = x(1) + merge(0d0, sin(zero) * log(zero), zero == 0)
  end function

  ! Where a part is zero, special cases must not drop its derivative.
  real(8) function on_axes(x, n)
    integer, value :: n
    real(8) :: x(n), zero, one
    complex(8) :: z, w, unit
    integer, save :: calls = 0
    real(8), save :: origin(2)
    if (calls == 0) origin = x(:2)
    calls = 1
    zero = x(1) - origin(1)
    one = 1 + (x(2) - origin(2))
    z = cmplx(2 * one, zero, 8)
    w = cmplx(zero, one / 2, 8)
    unit = cmplx(one, zero, 8)
    on_axes = abs(z) + abs(w) + both(sqrt(z) + 2 * sqrt(w) + log(z) + exp(z) * exp(w) + z / w + w / z &
      + tanh(z) + tan(w) + sin(z) + z**w + 3 * z**z + z**unit + 5 * unit**z + z**(unit - 1) &
      + (unit - 1)**n + 7 * (unit - 1)**(n - 1)) + weight(bessel_jn(0, 2, zero)) + nearest(zero, one)
  end function

  real(8) function ieee(x, n)
    use ieee_arithmetic
    integer, value :: n
    real(8) :: x(n), a, b
    logical :: overflows
    a = 2 + sin(x(1))
    b = cos(x(2)) / 3 - 1
    call ieee_set_flag(ieee_overflow, .false.)
    ieee = ieee_copy_sign(a, b) * ieee_max(a, b) + ieee_min_mag(a, b) * ieee_max_num(a, b) &
      + ieee_rem(7 * a, b) + ieee_scalb(a, n) + ieee_fma(a, b, a) + ieee_next_after(a, b)**2 &
      + ieee_next_up(b) + a * (ieee_rint(5 * a) + ieee_logb(9 * b))
    call ieee_get_flag(ieee_overflow, overflows)
    if (ieee_is_nan(a) .or. .not. ieee_is_finite(b) .or. overflows) ieee = ieee_value(a, ieee_quiet_nan)
    if (ieee_class(b) == ieee_negative_normal .and. ieee_is_negative(b)) ieee = ieee * a
  end function

  real function singles(x, n)
    real :: x(2)
    integer, value :: n
    singles = modulo(x(1), x(2)) + aimag(cmplx(x(1), x(2))**n) + fraction(x(1)) + erfc_scaled(x(2) - 2)
  end function
end module

program main
  use check
  use programs
  implicit none
  interface
    subroutine singles__enzyme_autodiff(f, x, dx, n)
      import
      procedure(singles) :: f
      real :: x(2), dx(2)
      integer, value :: n
    end subroutine
  end interface
  real :: s(2), ds(2)
  CHECK_DERIVATIVES(numeric, 3)
  CHECK_DERIVATIVES(special, 3)
  CHECK_DERIVATIVES(complexes, 4)
  CHECK_DERIVATIVES(on_axes, 2)
  CHECK_DERIVATIVES(guarded, 1)
  CHECK_DERIVATIVES(ieee, 2)
  s = [-3, 2]
  ds = 0
  call singles__enzyme_autodiff(singles, s, ds, 3)
  EXPECT_NEAR(ds(1), 1 - 36 + 0.25, 1d-6)
  EXPECT_NEAR(ds(2), 2 + 15 - 2 / sqrt(acos(-1.)), 1d-6)
end program
