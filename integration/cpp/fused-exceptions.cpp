// When an allocation in or after a loop throws, memory is as a plain call
// leaves it. The sanitizer would end the program instead of throwing.
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip asan %s -- -lstdc++

#include "check.h"

#include <cmath>
#include <cstddef>
#include <new>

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
  expectDone<failsInTheLoop>(0);
  expectDone<failsAfterTheLoop>(1);
}
