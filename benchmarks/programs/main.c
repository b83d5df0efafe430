// Times the objective or the gradient of a benchmark program:
//
//     PROGRAM objective|gradient SECONDS [SIZE...]
//
// Prints the seconds of the first call, those of the quickest later call, the
// bytes by which the calls raised the peak resident memory, and the results.

#include "harness.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

typedef void Function(struct Problem *);

static void runObjective(struct Problem *p) { objective(p, p->x, p->y); }

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

/// The peak of getrusage() would start at that of the parent process.
static double peakBytes(void) {
  FILE *status = fopen("/proc/self/status", "r");
  double kilobytes = NAN;
  if (!status)
    return NAN;
  for (char line[256]; fgets(line, sizeof(line), status);)
    sscanf(line, "VmHWM: %lf", &kilobytes);
  fclose(status);
  return 1024 * kilobytes;
}

/// Repeats a quick function for `least` seconds, to rise above the clock's
/// cost.
static double timeOneCall(Function *run, struct Problem *p, double least) {
  double start = now(), elapsed;
  long calls = 0, batch = 1;
  do {
    for (long i = 0; i < batch; ++i)
      run(p);
    calls += batch;
    batch *= 2;
    elapsed = now() - start;
  } while (elapsed < least);
  return elapsed / calls;
}

static void printCosts(Function *run, struct Problem *p, double seconds) {
  double before = peakBytes();
  double first = timeOneCall(run, p, 0);
  double end = now() + seconds;
  double best = timeOneCall(run, p, 0);
  // After two calls, so that a leak does not make it depend on `seconds`.
  double growth = peakBytes() - before;
  while (now() + best < end)
    best = fmin(best, timeOneCall(run, p, 1e-3));
  printReals((double[]){first, best, growth}, 3);
}

static int usage(const char *program) {
  fprintf(stderr, "usage: %s objective|gradient SECONDS [SIZE...]\n", program);
  return 1;
}

int main(int argc, char **argv) {
  if (argc < 3 || argc > 3 + MostSizes)
    return usage(argv[0]);
  int timesGradient = strcmp(argv[1], "gradient") == 0;
  if (!timesGradient && strcmp(argv[1], "objective") != 0)
    return usage(argv[0]);
  struct Problem p = {.sizeCount = argc - 3, .printResults = printProjections};
  for (int i = 0; i < p.sizeCount; ++i)
    if ((p.sizes[i] = atoi(argv[3 + i])) < 1)
      return usage(argv[0]);

  setUp(&p);
  printCosts(timesGradient ? gradient : runObjective, &p, atof(argv[2]));
  (timesGradient ? runObjective : gradient)(&p);
  p.printResults(&p);
}
