// Many tapes are alive at once, and are swept or released in any order, on
// other threads.
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unoptimized %s -- -pthread
// Small tapes take little memory.
// RUN: sh -c 'ulimit -v 400000; exec %t/O2'

#include "Inputs/split.h"

#include <pthread.h>

enum { Tapes = 20000, Threads = 2 };

static double power(double x, int n) {
  double *factors = malloc(n * sizeof(double)), result = 1;
  for (int i = 0; i < n; ++i)
    factors[i] = x;
  for (int i = 0; i < n; ++i)
    result *= factors[i];
  free(factors);
  return result;
}

static void *tapes[Tapes];
static double slopes[Tapes];

static double baseOf(int i) { return 1 + 1e-8 * i; }
static int exponentOf(int i) { return i % 5000 == 1 ? 100000 : 1 + i % 7; }

static void *sweepShare(void *share) {
  for (int k = *(int *)share; k < Tapes; k += Threads) {
    int i = k * 7919 % Tapes;
    if (i % 3 == 0)
      __enzyme_free_tape(tapes[i]);
    else
      slopes[i] = __enzyme_reverse(power, 0.0, 0, 1.0, tapes[i]);
    tapes[i] = NULL;
  }
  return NULL;
}

int main(void) {
  for (int i = 0; i < Tapes; ++i)
    tapes[i] = __enzyme_augmentfwd(power, baseOf(i), exponentOf(i));
  EXPECT(__enzyme_autodiff(power, 2.0, opaqueInt(10)), 5120);
  pthread_t threads[Threads];
  int shares[] = {0, 1};
  for (int t = 0; t < Threads; ++t)
    pthread_create(&threads[t], NULL, sweepShare, &shares[t]);
  for (int t = 0; t < Threads; ++t)
    pthread_join(threads[t], NULL);
  for (int i = 0; i < Tapes; ++i)
    if (i % 3 != 0)
      EXPECT_NEAR(slopes[i], exponentOf(i) * pow(baseOf(i), exponentOf(i) - 1),
                  1e-9);
}
