// The models of Elemental.c for the type `Real`.

#define RUNTIME(symbol, name, ...)                                             \
  INLINED MODEL("_FortranA" symbol, Real, F(name), __VA_ARGS__)

RUNTIME("ModReal" KIND, modelMod, Real a, Real p, SOURCE) {
  REQUIRE(p != 0, "MOD with P==0");
  return F(fmod)(a, p);
}

RUNTIME("ModuloReal" KIND, modelModulo, Real a, Real p, SOURCE) {
  REQUIRE(p != 0, "MODULO with P==0");
  Real rest = F(fmod)(a, p);
  return rest != 0 && (rest < 0) != (p < 0) ? rest + p : rest;
}

RUNTIME("Scale" KIND, modelScale, Real x, int64_t by) {
  return F(scalbn)(x, by > 65000 ? 65000 : by < -65000 ? -65000 : (int)by);
}

RUNTIME("Fraction" KIND, modelFraction, Real x) {
  if (!isfinite(x))
    return NAN;
  return F(scalbn)(x, x == 0 ? 0 : -1 - F(ilogb)(x));
}

RUNTIME("SetExponent" KIND, modelSetExponent, Real x, int64_t exponent) {
  return F(modelScale)(F(modelFraction)(x), exponent);
}

RUNTIME("RRSpacing" KIND, modelReciprocalSpacing, Real x) {
  return F(scalbn)(F(fabs)(F(modelFraction)(x)), DIGITS);
}

RUNTIME("Nearest" KIND, modelNearest, Real x, bool isUpwards) {
  return F(nextafter)(x, isUpwards ? INFINITY : -INFINITY);
}

RUNTIME("FPow" KIND "i", modelPower, Real x, int32_t n) {
  return F(__builtin_powi)(x, n);
}

RUNTIME("FPow" KIND "k", modelLongPower, Real x, int64_t n) {
  return F(pow)(x, n);
}

/// The product overflows and its slope cancels for a large `x`, where the
/// asymptotic series takes over.
RUNTIME("ErfcScaled" KIND, modelScaledErfc, Real x) {
  Wide wide = x, series = 1;
  if (x < 10)
    return W(exp)(wide * wide) * W(erfc)(wide);
  Wide step = 1 / (2 * wide * wide);
  for (int odd = 31; odd > 0; odd -= 2)
    series = 1 - odd * step * series;
  return series / (wide * W(sqrt)(W(acos)(-1)));
}

// The runtime would go on by recurrence from the two values that it is given.
#define BESSEL(symbol, name, function)                                         \
  INLINED MODEL("_FortranA" symbol KIND, void, F(name),                        \
                struct Descriptor *result, int first, int last, Real x, Real,  \
                Real, SOURCE, Form resultForm) {                               \
    int64_t count = last < first ? 0 : last - first + 1;                       \
    result->dimensions[0].extent = count;                                      \
    Real *to = (Real *)allocateResult(PASS(result));                           \
    UP_TO(i, count)                                                            \
    to[i] = F(function)(first + i, x);                                         \
  }

BESSEL("BesselJn_", modelBesselJ, jn)
BESSEL("BesselYn_", modelBesselY, yn)

#undef BESSEL
#undef RUNTIME
#undef Real
#undef Wide
#undef F
#undef W
#undef KIND
#undef DIGITS
