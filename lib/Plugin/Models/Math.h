// The models of Math.c for the type `Real`. No formula takes the absolute value
// of a part that may be zero, since its derivative would be lost there.

#define Complex Real _Complex
#define COMPLEX(re, im) __builtin_complex((Real)(re), (Real)(im))
#define UNARY(symbol, name) MODEL(symbol SUFFIX, Complex, F(name), Complex z)
#define X (__real__ z)
#define Y (__imag__ z)

MODEL("__mul" MODE "c3", Complex, F(multiply), Real a, Real b, Real c, Real d) {
  return COMPLEX(a * c - b * d, a * d + b * c);
}

/// Divides through by the larger part of the divisor, to avoid overflow.
MODEL("__div" MODE "c3", Complex, F(divide), Real a, Real b, Real c, Real d) {
  if (F(fabs)(c) < F(fabs)(d)) {
    Real ratio = c / d, scale = c * ratio + d;
    return COMPLEX((a * ratio + b) / scale, (b * ratio - a) / scale);
  }
  // Both parts of the divisor are zero, or both are infinite.
  if (c == 0 || isinf(d))
    return COMPLEX(a / c, b / c);
  Real ratio = d / c, scale = d * ratio + c;
  return COMPLEX((b * ratio + a) / scale, (b - a * ratio) / scale);
}

static Complex F(timesI)(Complex z) { return COMPLEX(-Y, X); }
static Complex F(overI)(Complex z) { return COMPLEX(Y, -X); }

MODEL("creal" SUFFIX, Real, F(realPart), Complex z) { return X; }
MODEL("cimag" SUFFIX, Real, F(imaginaryPart), Complex z) { return Y; }
MODEL("cabs" SUFFIX, Real, F(modulus), Complex z) { return F(hypot)(X, Y); }
MODEL("carg" SUFFIX, Real, F(argument), Complex z) { return F(atan2)(Y, X); }
UNARY("conj", conjugate) { return COMPLEX(X, -Y); }

UNARY("cproj", project) {
  return isinf(X) || isinf(Y) ? COMPLEX(INFINITY, F(copysign)(0, Y)) : z;
}

UNARY("cexp", complexExp) {
  Real length = F(exp)(X);
  if (isinf(length) && Y == 0)
    return COMPLEX(length, Y);
  if (length == 0 && !isfinite(Y))
    return 0;
  return COMPLEX(length * F(cos)(Y), length * F(sin)(Y));
}

UNARY("clog", complexLog) {
  Real length = F(hypot)(X, Y);
  // The logarithm of a rounded length loses its digits near 1.
  if (length > (Real)0.75 && length < (Real)1.25) {
    bool isFlat = F(fabs)(X) > F(fabs)(Y);
    Real large = isFlat ? X : Y, small = isFlat ? Y : X;
    return COMPLEX(F(log1p)((large - 1) * (large + 1) + small * small) / 2,
                   F(atan2)(Y, X));
  }
  return COMPLEX(F(log)(length), F(atan2)(Y, X));
}

UNARY("clog10", complexLog10) { return F(complexLog)(z) / F(log)(10); }

UNARY("csqrt", complexSqrt) {
  if (isinf(Y))
    return COMPLEX(INFINITY, Y);
  Real length = F(hypot)(X, Y);
  if (length == 0)
    return COMPLEX(F(sqrt)(X + 0), Y);
  if (X >= 0) {
    Real root = F(sqrt)(length / 2 + X / 2);
    return COMPLEX(root, Y / (2 * root));
  }
  Real root = F(sqrt)(length / 2 - X / 2) * (signbit(Y) ? -1 : 1);
  return COMPLEX(Y / (2 * root), root);
}

MODEL("cpow" SUFFIX, Complex, F(complexPow), Complex z, Complex w) {
  // The logarithm is singular at zero, though these powers are not.
  if (z == 0 && __real__ w >= 1)
    return w == 1 ? z : w == 2 ? F(multiply)(X, Y, X, Y) : 0;
  Complex logarithm = F(complexLog)(z);
  return F(complexExp)(F(multiply)(__real__ w, __imag__ w, __real__ logarithm,
                                   __imag__ logarithm));
}

UNARY("csinh", complexSinh) {
  return COMPLEX(F(sinh)(X) * F(cos)(Y), F(cosh)(X) * F(sin)(Y));
}

UNARY("ccosh", complexCosh) {
  return COMPLEX(F(cosh)(X) * F(cos)(Y), F(sinh)(X) * F(sin)(Y));
}

/// The addition theorem, in terms that stay finite for a large real part.
UNARY("ctanh", complexTanh) {
  Real t = F(tanh)(X), s = F(tan)(Y), scale = 1 + t * t * s * s;
  Real decay = F(exp)(X < 0 ? 2 * X : -2 * X);
  Real sechSquared = 4 * decay / ((1 + decay) * (1 + decay));
  return COMPLEX(t * (1 + s * s) / scale, s * sechSquared / scale);
}

UNARY("csin", complexSin) { return F(overI)(F(complexSinh)(F(timesI)(z))); }
UNARY("ccos", complexCos) { return F(complexCosh)(F(timesI)(z)); }
UNARY("ctan", complexTan) { return F(overI)(F(complexTanh)(F(timesI)(z))); }

// Kahan's forms of the inverse functions, which keep the branch cuts in place.

UNARY("casin", complexAsin) {
  Complex a = F(complexSqrt)(COMPLEX(1 - X, -Y));
  Complex b = F(complexSqrt)(COMPLEX(1 + X, Y));
  return COMPLEX(F(atan2)(X, __real__ a * __real__ b - __imag__ a * __imag__ b),
                 F(asinh)(__real__ a * __imag__ b - __imag__ a * __real__ b));
}

UNARY("cacos", complexAcos) {
  Complex a = F(complexSqrt)(COMPLEX(1 - X, -Y));
  Complex b = F(complexSqrt)(COMPLEX(1 + X, Y));
  return COMPLEX(2 * F(atan2)(__real__ a, __real__ b),
                 F(asinh)(__imag__ a * __real__ b - __real__ a * __imag__ b));
}

UNARY("cacosh", complexAcosh) {
  Complex a = F(complexSqrt)(COMPLEX(X - 1, Y));
  Complex b = F(complexSqrt)(COMPLEX(X + 1, Y));
  return COMPLEX(F(asinh)(__real__ a * __real__ b + __imag__ a * __imag__ b),
                 2 * F(atan2)(__imag__ a, __real__ b));
}

UNARY("catanh", complexAtanh) {
  Real sign = X < 0 ? -1 : 1, x = sign * X;
  return COMPLEX(sign * F(log1p)(4 * x / ((1 - x) * (1 - x) + Y * Y)) / 4,
                 F(atan2)(2 * Y, (1 - x) * (1 + x) - Y * Y) / 2);
}

UNARY("casinh", complexAsinh) { return F(overI)(F(complexAsin)(F(timesI)(z))); }
UNARY("catan", complexAtan) { return F(overI)(F(complexAtanh)(F(timesI)(z))); }

MODEL("sincos" SUFFIX, void, F(sineAndCosine), Real x, Real *sine,
      Real *cosine) {
  *sine = F(sin)(x);
  *cosine = F(cos)(x);
}

MODEL("modf" SUFFIX, Real, F(splitFraction), Real x, Real *whole) {
  *whole = F(trunc)(x);
  if (isinf(x))
    return F(copysign)(0, x);
  // A fraction of zero has the sign of x.
  return signbit(x) ? -(-x + *whole) : x - *whole;
}

MODEL("frexp" SUFFIX, Real, F(splitExponent), Real x, int *exponent) {
  *exponent = x == 0 || !isfinite(x) ? 0 : F(ilogb)(x) + 1;
  return F(scalbn)(x, -*exponent);
}

MODEL("significand" SUFFIX, Real, F(mantissa), Real x) {
  int exponent;
  return 2 * F(splitExponent)(x, &exponent);
}

MODEL("scalb" SUFFIX, Real, F(scaleByWhole), Real x, Real exponent) {
  if (exponent != F(trunc)(exponent))
    return NAN;
  return F(scalbn)(x, (int)F(fmin)(F(fmax)(exponent, -65000), 65000));
}

MODEL("canonicalize" SUFFIX, int, F(makeCanonical), Real *to,
      const Real *from) {
  *to = *from;
  return 0;
}

/// Only the sign and the lowest three bits of the quotient are specified.
MODEL("remquo" SUFFIX, Real, F(divideToNearest), Real x, Real y,
      int *quotient) {
  Real reduced = F(fmod)(x, 8 * y);
  *quotient = (int)F(lrint)(reduced / y - F(remainder)(reduced, y) / y);
  return F(remainder)(x, y);
}

MODEL("lgamma" SUFFIX "_r", Real, F(logGamma), Real x, int *sign) {
  Real below = F(floor)(x);
  bool isNegative =
      x == 0 ? signbit(x) : x < 0 && x != below && F(fmod)(below, 2) != 0;
  *sign = isNegative ? -1 : 1;
  return F(lgamma)(x);
}

#undef Complex
#undef COMPLEX
#undef UNARY
#undef X
#undef Y
#undef Real
#undef F
#undef SUFFIX
#undef MODE
