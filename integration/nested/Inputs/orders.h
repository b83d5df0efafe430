// Checks the second and third derivatives of `double f(double x)`, with the
// modes in every order.

#ifndef ENZYMEMLIR_INTEGRATION_NESTED_ORDERS_H
#define ENZYMEMLIR_INTEGRATION_NESTED_ORDERS_H

#include "check.h"

/// Defines the slope of `f` as `fF` in forward mode and as `fR` in reverse
/// mode.
#define DEFINE_SLOPES(f)                                                       \
  static double f##F(double x) {                                               \
    return __enzyme_fwddiff((void *)(f), x, 1.0);                              \
  }                                                                            \
  static double f##R(double x) { return __enzyme_autodiff((void *)(f), x); }

#define DEFINE_ORDERS(f)                                                       \
  DEFINE_SLOPES(f) DEFINE_SLOPES(f##F) DEFINE_SLOPES(f##R)

#define EXPECT_BOTH(f, x, expected)                                            \
  do {                                                                         \
    EXPECT(__enzyme_autodiff((void *)(f), opaque(x)), expected);               \
    EXPECT(__enzyme_fwddiff((void *)(f), opaque(x), 1.0), expected);           \
  } while (0)

/// Needs `DEFINE_ORDERS(f)`.
#define EXPECT_ORDERS(f, x, second, third)                                     \
  do {                                                                         \
    EXPECT(f##FF(opaque(x)), second);                                          \
    EXPECT(f##FR(opaque(x)), second);                                          \
    EXPECT(f##RF(opaque(x)), second);                                          \
    EXPECT(f##RR(opaque(x)), second);                                          \
    EXPECT_BOTH(f##FF, x, third);                                              \
    EXPECT_BOTH(f##FR, x, third);                                              \
    EXPECT_BOTH(f##RF, x, third);                                              \
    EXPECT_BOTH(f##RR, x, third);                                              \
  } while (0)

#endif // ENZYMEMLIR_INTEGRATION_NESTED_ORDERS_H
