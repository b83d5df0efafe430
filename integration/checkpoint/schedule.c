// How often steps run, against the least that any schedule can achieve.
// RUN: clang -c %S/../../benchmarks/programs/forcing.c -o %t.o
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned --skip unoptimized \
// RUN:   --skip asan --skip O0 %s -- %t.o

#include "check.h"

#include <math.h>
#include <stddef.h>

void __enzyme_checkpoint(size_t);
void __enzyme_checkpoint_bytes(size_t);

extern volatile long stepRuns;
__attribute__((const)) double forcing(long step);

static double counted(double y, long steps, long snapshots) {
  for (long t = 0; t < steps; ++t) {
    __enzyme_checkpoint(snapshots);
    y = sin(y + forcing(t));
  }
  return y;
}

static double uncounted(double y, long steps, long snapshots) {
  long t = 0;
  do {
    __enzyme_checkpoint(snapshots);
    y = sin(y + forcing(t));
  } while (++t < steps && y < 2);
  return y;
}

enum { cells = 1000 };

// The state has its full size only after the second step.
static double budgeted(double y, long steps, long bytes) {
  double u[2][cells];
  for (int i = 0; i < cells; ++i)
    u[0][i] = y;
  for (long t = 0; t < steps; ++t) {
    __enzyme_checkpoint_bytes(bytes);
    double push = forcing(t);
    for (int i = 0; i < cells; ++i)
      u[(t + 1) % 2][i] = 0.5 * u[t % 2][i] * (u[t % 2][i] - push);
  }
  return u[steps % 2][0];
}

static long binomial(long n, long k) {
  return k == 0 ? 1 : binomial(n - 1, k - 1) * n / k;
}

/// How often a step must run at most, besides once with a tape.
static long repeats(long steps, long snapshots) {
  long r = 1;
  while (binomial(snapshots + r, r) < steps)
    ++r;
  return r;
}

/// Griewank and Walther's least number of untaped steps, and the taped ones.
static long optimum(long steps, long snapshots) {
  long r = repeats(steps, snapshots);
  return r * steps - binomial(snapshots + r, r - 1) + steps;
}

#define RUNS(f, steps, limit)                                                  \
  ({                                                                           \
    stepRuns = 0;                                                              \
    opaque(__enzyme_autodiff(f, 0.5, (long)(steps), (long)(limit)));           \
    (double)stepRuns;                                                          \
  })

/// The first sweep goes on to the end, so the steps after its last snapshot run
/// once more than they must.
static void checkCounted(long steps, long snapshots) {
  double extra = RUNS(counted, steps, snapshots) - optimum(steps, snapshots);
  EXPECT(extra, fmin(fmax(extra, 1), repeats(steps, snapshots) + 1));
}

int main(void) {
  for (long snapshots = 1; snapshots <= 7; ++snapshots)
    for (long steps = 1; steps <= 130; ++steps)
      checkCounted(steps, snapshots);
  checkCounted(100000, 50);
  EXPECT(RUNS(counted, 10, 1000000000), 10 + 10);
  EXPECT(RUNS(counted, 0, 3), 0);

  for (long snapshots = 1; snapshots <= 50; snapshots += 7)
    for (long steps = 10; steps <= 3000; steps = steps * 3 / 2 + 1)
      EXPECT_NEAR(RUNS(uncounted, steps, snapshots), optimum(steps, snapshots),
                  0.3);

  for (long snapshots = 1; snapshots <= 6; ++snapshots)
    EXPECT_NEAR(RUNS(budgeted, 200, snapshots * 16 * cells + 8000),
                optimum(200, snapshots), 0.05);
}
