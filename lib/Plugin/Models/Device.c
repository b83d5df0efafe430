// The functions of libdevice that libm lacks, once for each floating-point
// type.

#include "Model.h"

#include <math.h>
#include <stdint.h>

#define DEVICE(name, Result, ...)                                              \
  MODEL("__nv_" #name, Result, device_##name, __VA_ARGS__)

// `f` is the suffix of libm's names for `Real`, and `p` starts those of its
// arithmetic.
#define FUNCTIONS(Real, f, p)                                                  \
  Real __nv_rsqrt##f(Real);                                                    \
  DEVICE(p##add_rn, Real, Real x, Real y) { return x + y; }                    \
  DEVICE(p##sub_rn, Real, Real x, Real y) { return x - y; }                    \
  DEVICE(p##mul_rn, Real, Real x, Real y) { return x * y; }                    \
  DEVICE(p##div_rn, Real, Real x, Real y) { return x / y; }                    \
  DEVICE(p##rcp_rn, Real, Real x) { return 1 / x; }                            \
  DEVICE(p##sqrt_rn, Real, Real x) { return sqrt##f(x); }                      \
  DEVICE(fma##f##_rn, Real, Real x, Real y, Real z) {                          \
    return fma##f(x, y, z);                                                    \
  }                                                                            \
  DEVICE(powi##f, Real, Real x, int n) { return __builtin_powi##f(x, n); }     \
  DEVICE(rcbrt##f, Real, Real x) { return 1 / cbrt##f(x); }                    \
  DEVICE(rhypot##f, Real, Real x, Real y) { return 1 / hypot##f(x, y); }       \
  DEVICE(norm3d##f, Real, Real x, Real y, Real z) {                            \
    return hypot##f(hypot##f(x, y), z);                                        \
  }                                                                            \
  DEVICE(rnorm3d##f, Real, Real x, Real y, Real z) {                           \
    return 1 / hypot##f(hypot##f(x, y), z);                                    \
  }                                                                            \
  DEVICE(normcdf##f, Real, Real x) {                                           \
    return erfc##f(x * (Real) - M_SQRT1_2) / 2;                                \
  }                                                                            \
  DEVICE(sinpi##f, Real, Real x) {                                             \
    Real turns = rint##f(x), sine = sin##f((Real)M_PI * (x - turns));          \
    return fmod##f(turns, 2) == 0 ? sine : -sine;                              \
  }                                                                            \
  DEVICE(cospi##f, Real, Real x) {                                             \
    return device_sinpi##f((Real)0.5 - (x - 2 * rint##f(x / 2)));              \
  }                                                                            \
  DEVICE(sincospi##f, void, Real x, Real *sine, Real *cosine) {                \
    *sine = device_sinpi##f(x);                                                \
    *cosine = device_cospi##f(x);                                              \
  }

FUNCTIONS(float, f, f)
FUNCTIONS(double, , d)

DEVICE(frsqrt_rn, float, float x) { return __nv_rsqrtf(x); }
DEVICE(fast_fdividef, float, float x, float y) { return x / y; }
DEVICE(saturatef, float, float x) { return fminf(fmaxf(x, 0), 1); }
DEVICE(double2float_rn, float, double x) { return x; }

union Halves {
  double whole;
  uint64_t bits;
};

DEVICE(double2loint, int, double x) { return (union Halves){x}.bits; }
DEVICE(double2hiint, int, double x) { return (union Halves){x}.bits >> 32; }
DEVICE(hiloint2double, double, uint32_t high, uint32_t low) {
  return (union Halves){.bits = (uint64_t)high << 32 | low}.whole;
}
