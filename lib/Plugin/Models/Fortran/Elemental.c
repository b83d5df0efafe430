// The elemental intrinsics that Flang leaves to its runtime.

#include "Lines.h"

#include <float.h>
#include <math.h>

// `F` adds the suffix of `Real` to a name, and `W` that of `Wide`.
#define Real float
#define Wide double
#define F(name) name##f
#define W(name) name
#define KIND "4"
#define DIGITS FLT_MANT_DIG
#include "Elemental.h"

#define Real double
#define Wide double
#define F(name) name
#define W(name) name
#define KIND "8"
#define DIGITS DBL_MANT_DIG
#include "Elemental.h"

#define Real long double
#define Wide long double
#define F(name) name##l
#define W(name) name##l
#define KIND "10"
#define DIGITS LDBL_MANT_DIG
#include "Elemental.h"

// A complex number to an integer power, by squaring. The loop is counted, so a
// small constant power leaves just its products.
#define COMPLEX_POWER(letter, Real, divide)                                    \
  Real _Complex letter##Divide(Real, Real, Real,                               \
                               Real) __asm__("model." divide);                 \
  HELPER Real _Complex letter##Power(Real _Complex z, int64_t n) {             \
    if (n == 0)                                                                \
      return 1;                                                                \
    uint64_t bits = n < 0 ? -(uint64_t)n : (uint64_t)n;                        \
    Real x = __real__ z, y = __imag__ z, re = x, im = y;                       \
    for (int bit = 62 - __builtin_clzll(bits); bit >= 0; --bit) {              \
      Real a = re * re - im * im, b = 2 * re * im;                             \
      re = bits >> bit & 1 ? a * x - b * y : a;                                \
      im = bits >> bit & 1 ? a * y + b * x : b;                                \
    }                                                                          \
    return n < 0 ? letter##Divide(1, 0, re, im) : __builtin_complex(re, im);   \
  }                                                                            \
  INLINED MODEL("_FortranA" #letter "powi", Real _Complex, letter##ToInteger,  \
                Real _Complex z, int32_t n) {                                  \
    return letter##Power(z, n);                                                \
  }                                                                            \
  INLINED MODEL("_FortranA" #letter "powk", Real _Complex, letter##ToLong,     \
                Real _Complex z, int64_t n) {                                  \
    return letter##Power(z, n);                                                \
  }

COMPLEX_POWER(c, float, "__divsc3")
COMPLEX_POWER(z, double, "__divdc3")
