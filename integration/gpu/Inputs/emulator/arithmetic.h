// The intrinsics that libdevice computes with, and its functions that libm
// lacks. Approximate ones are exact here. One that is missing fails to link.

#pragma once

#include "emulator.h"

#include <fenv.h>
#include <math.h>

#define UNARY(name, Result, Type, value)                                       \
  INTRINSIC(Result, name, Type x) { return value; }
#define BINARY(name, Type, value)                                              \
  INTRINSIC(Type, name, Type x, Type y) { return value; }
#define TERNARY(name, Type, value)                                             \
  INTRINSIC(Type, name, Type x, Type y, Type z) { return value; }

#define ROUNDED(mode, Type, value)                                             \
  ({                                                                           \
    fesetround(mode);                                                          \
    volatile Type result = value;                                              \
    fesetround(FE_TONEAREST);                                                  \
    result;                                                                    \
  })
#define IN_MODE(suffix, mode, Type, fused, root)                               \
  BINARY("add." suffix, Type, ROUNDED(mode, Type, x + y))                      \
  BINARY("mul." suffix, Type, ROUNDED(mode, Type, y *x))                       \
  BINARY("div." suffix, Type, ROUNDED(mode, Type, x / y))                      \
  UNARY("rcp." suffix, Type, Type, ROUNDED(mode, Type, 1 / x))                 \
  UNARY("sqrt." suffix, Type, Type, ROUNDED(mode, Type, root(x)))              \
  TERNARY("fma." suffix, Type, ROUNDED(mode, Type, fused(x, y, z)))
#define ROUNDING(name, mode)                                                   \
  IN_MODE(name ".f", mode, float, fmaf, sqrtf)                                 \
  IN_MODE(name ".d", mode, double, fma, sqrt)
ROUNDING("rn", FE_TONEAREST)
ROUNDING("rz", FE_TOWARDZERO)
ROUNDING("rm", FE_DOWNWARD)
ROUNDING("rp", FE_UPWARD)

#define APPROXIMATE(name, suffix, value)                                       \
  UNARY(name ".approx." suffix, float, float, value)                           \
  UNARY(name ".approx.ftz." suffix, float, float, value)
APPROXIMATE("ex2", "f32", exp2f(x))
APPROXIMATE("lg2", "f", log2f(x))
APPROXIMATE("sin", "f", sinf(x))
APPROXIMATE("cos", "f", cosf(x))
APPROXIMATE("sqrt", "f", sqrtf(x))
APPROXIMATE("rsqrt", "f", 1 / sqrtf(x))
APPROXIMATE("rcp", "f", 1 / x)
UNARY("rcp.approx.ftz.d", double, double, 1 / x)
UNARY("rsqrt.approx.d", double, double, 1 / sqrt(x))
BINARY("div.approx.f", float, x / y)
BINARY("div.approx.ftz.f", float, x / y)

UNARY("sqrt.f", float, float, sqrtf(x))
UNARY("fabs.f32", float, float, fabsf(x))
UNARY("fabs.f64", double, double, fabs(x))
UNARY("round.f", float, float, rintf(x))
UNARY("round.d", double, double, rint(x))
UNARY("saturate.f", float, float, fminf(fmaxf(x, 0), 1))
UNARY("f2i.rn", int, float, lrintf(x))
UNARY("d2i.rn", int, double, lrint(x))
UNARY("d2f.rn", float, double, x)
BINARY("mulhi.ui", uint32_t, (uint64_t)y *x >> 32)

union Halves {
  double whole;
  uint32_t halves[2];
};
UNARY("d2i.lo", uint32_t, double, (union Halves){x}.halves[0])
UNARY("d2i.hi", uint32_t, double, (union Halves){x}.halves[1])
INTRINSIC(double, "lohi.i2d", uint32_t low, uint32_t high) {
  return (union Halves){.halves = {low, high}}.whole;
}

double rsqrt(double x) { return 1 / sqrt(x); }
float rsqrtf(float x) { return 1 / sqrtf(x); }

UNARY("asm.rcp.approx.ftz.f32", float, float, 1 / x)
UNARY("asm.rsqrt.approx.ftz.f64", double, double, 1 / sqrt(x))
INTRINSIC(double, "asm.setp.equ.f64", double x, double y, double yes,
          double no) {
  return islessgreater(x, y) ? no : yes;
}
INTRINSIC(void, "asm", void) { FAIL("cannot run inline PTX"); }
