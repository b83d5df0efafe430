// Complex arithmetic and the functions of libm with two results, once for each
// floating-point type.

#include "Model.h"

#include <math.h>

// `F` adds the type's suffix to a name. `MODE` is its letter in the names of
// the compiler's support routines.
#define Real float
#define F(name) name##f
#define SUFFIX "f"
#define MODE "s"
#include "Math.h"

#define Real double
#define F(name) name
#define SUFFIX ""
#define MODE "d"
#include "Math.h"

#define Real long double
#define F(name) name##l
#define SUFFIX "l"
#if __LDBL_MANT_DIG__ == 64
#define MODE "x"
#else
#define MODE "t"
#endif
#include "Math.h"

// Arithmetic that rounds its result to a narrower type.
#define NARROWING(to, Narrow, suffix, Wide)                                    \
  MODEL(#to "add" #suffix, Narrow, to##Add##suffix, Wide a, Wide b) {          \
    return a + b;                                                              \
  }                                                                            \
  MODEL(#to "sub" #suffix, Narrow, to##Sub##suffix, Wide a, Wide b) {          \
    return a - b;                                                              \
  }                                                                            \
  MODEL(#to "mul" #suffix, Narrow, to##Mul##suffix, Wide a, Wide b) {          \
    return a * b;                                                              \
  }                                                                            \
  MODEL(#to "div" #suffix, Narrow, to##Div##suffix, Wide a, Wide b) {          \
    return a / b;                                                              \
  }                                                                            \
  MODEL(#to "fma" #suffix, Narrow, to##Fma##suffix, Wide a, Wide b, Wide c) {  \
    return fma##suffix(a, b, c);                                               \
  }                                                                            \
  MODEL(#to "sqrt" #suffix, Narrow, to##Sqrt##suffix, Wide a) {                \
    return sqrt##suffix(a);                                                    \
  }

NARROWING(f, float, , double)
NARROWING(f, float, l, long double)
NARROWING(d, double, l, long double)
