// Stands in for some ops of MLIR's complex dialect; see
// _languages/mlir/complex_ops.py. Each function takes the parts of two
// operands, and gives one part of its result.

using Complex = _Complex double;

extern "C" {
Complex cexp(Complex), clog(Complex), csqrt(Complex), ctan(Complex),
    ctanh(Complex), cpow(Complex, Complex);
}

static Complex expm1Of(Complex z) {
  double x = __real__ z, y = __imag__ z, half = __builtin_sin(y / 2);
  return Complex{__builtin_expm1(x) * __builtin_cos(y) - 2 * half * half,
                 __builtin_exp(x) * __builtin_sin(y)};
}

static Complex atan2Of(Complex z, Complex w) {
  Complex i{0, 1};
  return -i * clog((w + i * z) / csqrt(z * z + w * w));
}

#define DEFINE(name, value)                                                    \
  extern "C" double enzyme_mlir_complex_##name(double a, double b, double c,   \
                                               double d, int part) {           \
    [[maybe_unused]] Complex z{a, b}, w{c, d}, result = value;                 \
    return part ? __imag__ result : __real__ result;                           \
  }

DEFINE(exp, cexp(z))
DEFINE(expm1, expm1Of(z))
DEFINE(sqrt, csqrt(z))
DEFINE(tan, ctan(z))
DEFINE(tanh, ctanh(z))
DEFINE(pow, cpow(z, w))
DEFINE(atan2, atan2Of(z, w))
