// Memory that another thread changes after a barrier is not read again.
// RUN: %check-c %s

#include "check.h"

#include <pthread.h>

static pthread_barrier_t barrier;
static double rates[4] = {2, 2, 2, 2};

static void *changeRates(void *unused) {
  pthread_barrier_wait(&barrier);
  for (int i = 0; i < 4; ++i)
    rates[i] = 100;
  pthread_barrier_wait(&barrier);
  return unused;
}

static double weighted(double x, int n) {
  double total = 0;
  for (int i = 0; i < n; ++i)
    total = total * rates[i] + x;
  pthread_barrier_wait(&barrier);
  pthread_barrier_wait(&barrier);
  return total;
}

int main(void) {
  pthread_t other;
  pthread_barrier_init(&barrier, NULL, 2);
  pthread_create(&other, NULL, changeRates, NULL);
  EXPECT(__enzyme_autodiff(weighted, 1.0, opaqueInt(4)), 15);
  pthread_join(other, NULL);
}
