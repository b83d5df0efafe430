// Dual numbers, with the operations that the generated programs use.

#ifndef ENZYMEMLIR_BENCHMARKS_DUAL_H
#define ENZYMEMLIR_BENCHMARKS_DUAL_H

#include <math.h>

struct Dual {
  Dual(double value = 0, double slope = 0) : value(value), slope(slope) {}
  double value, slope;
};

inline Dual operator+(Dual a, Dual b) {
  return {a.value + b.value, a.slope + b.slope};
}
inline Dual operator-(Dual a, Dual b) {
  return {a.value - b.value, a.slope - b.slope};
}
inline Dual operator*(Dual a, Dual b) {
  return {a.value * b.value, a.slope * b.value + a.value * b.slope};
}
inline Dual operator/(Dual a, Dual b) {
  double quotient = a.value / b.value;
  return {quotient, (a.slope - quotient * b.slope) / b.value};
}

inline Dual &operator+=(Dual &a, Dual b) { return a = a + b; }
inline Dual &operator-=(Dual &a, Dual b) { return a = a - b; }
inline Dual &operator/=(Dual &a, Dual b) { return a = a / b; }
inline bool operator<(Dual a, Dual b) { return a.value < b.value; }

inline Dual exp(Dual a) { return {exp(a.value), a.slope * exp(a.value)}; }
inline Dual log(Dual a) { return {log(a.value), a.slope / a.value}; }
inline Dual sqrt(Dual a) {
  return {sqrt(a.value), a.slope / (2 * sqrt(a.value))};
}
inline Dual tanh(Dual a) {
  double result = tanh(a.value);
  return {result, a.slope * (1 - result * result)};
}

#endif // ENZYMEMLIR_BENCHMARKS_DUAL_H
