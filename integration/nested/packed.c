// A small struct passes its float and its integers in one register, on which
// the optimizer then computes as a whole.
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned %s

#include "Inputs/orders.h"

/// Defines `name(x)` as 5 x^4, by way of a struct with the given members.
#define DEFINE_QUARTIC(name, ...)                                              \
  struct name {                                                                \
    __VA_ARGS__                                                                \
  };                                                                           \
  NOINLINE static struct name name##Make(double x, int one) {                  \
    return (struct name){.a = one, .b = -2 * one, .f = x, .n = 7};             \
  }                                                                            \
  NOINLINE static struct name name##Count(struct name s) {                     \
    ++s.a;                                                                     \
    s.b *= 3;                                                                  \
    return s;                                                                  \
  }                                                                            \
  NOINLINE static double name##Square(struct name s, int times) {              \
    if (times == 0)                                                            \
      return s.f * (s.a + s.b + s.n);                                          \
    s.f *= s.f;                                                                \
    s.a += 1;                                                                  \
    return name##Square(s, times - 1);                                         \
  }                                                                            \
  static double name(double x) {                                               \
    return name##Square(name##Count(name##Make(x, opaqueInt(1))),              \
                        opaqueInt(2));                                         \
  }                                                                            \
  DEFINE_ORDERS(name)

DEFINE_QUARTIC(bytesFirst, signed char a, b; float f; int n;)
DEFINE_QUARTIC(floatFirst, float f; short a; signed char b; int n;)
DEFINE_QUARTIC(wholeHalf, float f; int b, a, n;)
DEFINE_QUARTIC(bitFields, unsigned a : 3; int b : 9; float f; long n;)

int main(void) {
  EXPECT_ORDERS(bytesFirst, 2, 60 * 4, 120 * 2);
  EXPECT_ORDERS(floatFirst, 2, 60 * 4, 120 * 2);
  EXPECT_ORDERS(wholeHalf, 2, 60 * 4, 120 * 2);
  EXPECT_ORDERS(bitFields, 2, 60 * 4, 120 * 2);
}
