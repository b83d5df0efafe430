// Input, output and timing for the benchmark programs.

#include "harness.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static void fail(const char *message) {
  fprintf(stderr, "error: %s\n", message);
  exit(1);
}

double readReal(void) {
  double value;
  if (scanf("%lf", &value) != 1)
    fail("expected a number on standard input");
  return value;
}

int readInteger(void) { return (int)readReal(); }

void *allocate(size_t count, size_t size) {
  void *memory = calloc(count, size);
  if (!memory)
    fail("out of memory");
  return memory;
}

double *zeros(size_t count) { return allocate(count, sizeof(double)); }

double *readReals(size_t count) {
  double *values = zeros(count);
  for (size_t i = 0; i < count; ++i)
    values[i] = readReal();
  return values;
}

void printReals(const double *values, size_t count) {
  for (size_t i = 0; i < count; ++i)
    printf("%.17g\n", values[i]);
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

/// Repeats a quick function for a millisecond, to rise above the clock's cost.
static double timeOneCall(void (*run)(void *), void *problem) {
  double start = now(), elapsed = 0;
  long calls = 0;
  for (long batch = 1; elapsed < 1e-3; batch *= 2) {
    for (long i = 0; i < batch; ++i)
      run(problem);
    calls += batch;
    elapsed = now() - start;
  }
  return elapsed / calls;
}

void printTimes(int argc, char **argv, void (*objective)(void *),
                void (*gradient)(void *), void *problem) {
  double end = now() + (argc > 1 ? strtod(argv[1], NULL) : 0);
  double best[2] = {INFINITY, INFINITY};
  // Taking turns exposes both functions to the same changes of machine load.
  for (int round = 0; round < 3 || now() < end; ++round) {
    best[0] = fmin(best[0], timeOneCall(objective, problem));
    best[1] = fmin(best[1], timeOneCall(gradient, problem));
  }
  printReals(best, 2);
}
