// When an allocation in or after a loop throws, memory is as a plain call
// leaves it. The sanitizer would end the program instead of throwing.
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip asan %s -- -lstdc++
// RUN: clang -O2 -fpass-plugin=%plugin -Rpass=enzyme -I%S/../Inputs -c %s \
// RUN:   -o %t.o 2>&1 | FileCheck %s

#include "check.h"

#include <cmath>
#include <cstddef>
#include <new>
#include <vector>

constexpr size_t tooMuch = size_t(1) << 60;

static double failsInTheLoop(const double *__restrict x, int n, size_t bytes,
                             void **__restrict blocks, int *__restrict done) {
  double sum = 0;
  for (int i = 0; i < n; ++i) {
    blocks[i] = operator new(bytes);
    sum += std::exp(x[i]);
  }
  *done = 1;
  return sum;
}

static double failsAfterTheLoop(const double *__restrict x, int n, size_t bytes,
                                void **__restrict block, int *__restrict done) {
  double sum = 0;
  for (int i = 0; i < n; ++i) {
    done[i] = 1;
    sum += std::exp(x[i]);
  }
  *block = operator new(bytes);
  return sum;
}

static double hasAVector(double *x, int n) {
  double sum = 0;
  // CHECK: fused-exceptions.cpp:[[@LINE+1]]:{{.*}} loop fused
  for (int i = 0; i < n; ++i) {
    std::vector<double> t(n);
    for (int j = 0; j < n; ++j)
      t[j] = std::exp(x[i] * x[j]);
    sum += t[i] * t[0];
  }
  return sum / n;
}

template <auto f>
static void expectDone(int expected) {
  double x[] = {0.5}, dx[] = {0};
  void *block = nullptr;
  int done = 0, caught = 0;
  auto differentiate = [&](size_t bytes) {
    __enzyme_autodiff((void *)f, x, dx, opaqueInt(1), bytes * opaqueInt(1),
                      enzyme_const, &block, enzyme_const, &done);
  };
  try {
    differentiate(tooMuch);
  } catch (const std::bad_alloc &) {
    caught = 1;
  }
  EXPECT(caught, 1);
  EXPECT(done, expected);

  dx[0] = 0;
  differentiate(8);
  EXPECT(dx[0], std::exp(0.5));
  operator delete(block);
}

int main() {
  CHECK_DERIVATIVES(hasAVector, 3);
  expectDone<failsInTheLoop>(0);
  expectDone<failsAfterTheLoop>(1);
}
