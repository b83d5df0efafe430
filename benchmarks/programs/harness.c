// Makes the inputs of a benchmark program, and prints its results.

#include "harness.h"

#include <stdio.h>
#include <string.h>

static void fail(const char *message, const char *detail) {
  fprintf(stderr, "error: %s%s\n", message, detail);
  exit(1);
}

void expectSizes(const struct Problem *p, int count, const char *names) {
  if (p->sizeCount != count)
    fail("expected these sizes: ", names);
}

void *allocate(size_t count, size_t size) {
  volatile char *memory = calloc(count, size);
  if (!memory)
    fail("out of memory", "");
  // Made resident now, the pages do not count against the first call.
  for (size_t i = 0; i < count * size; i += 4096)
    memory[i] = 0;
  return (void *)memory;
}

static double *zeros(size_t count) { return allocate(count, sizeof(double)); }

void allocateProblem(struct Problem *p, size_t inputs, size_t outputs) {
  p->inputs = inputs;
  p->outputs = outputs;
  if (!p->derivatives)
    p->derivatives = inputs;
  p->x = zeros(inputs);
  p->y = zeros(outputs);
  p->dx = zeros(p->derivatives);
  p->dy = zeros(outputs);
  p->seed = zeros(outputs);
  for (size_t i = 0; i < outputs; ++i)
    p->seed[i] = 1;
}

void resetShadows(const struct Problem *p) {
  memset(p->dx, 0, sizeof(double) * p->derivatives);
  memcpy(p->dy, p->seed, sizeof(double) * p->outputs);
}

void readInto(double *values, size_t count) {
  for (size_t i = 0; i < count; ++i)
    if (scanf("%lf", &values[i]) != 1)
      fail("expected a number on standard input", "");
}

int readInteger(void) {
  double value;
  readInto(&value, 1);
  return (int)value;
}

double *readReals(size_t count) {
  double *values = zeros(count);
  readInto(values, count);
  return values;
}

double uniform(uint64_t *state, double low, double high) {
  // Knuth's linear congruential generator; its high bits are the good ones.
  *state = *state * 6364136223846793005u + 1442695040888963407u;
  return low + (high - low) * 0x1p-53 * (*state >> 11);
}

void fillUniform(uint64_t *state, double *values, size_t count, double low,
                 double high) {
  for (size_t i = 0; i < count; ++i)
    values[i] = uniform(state, low, high);
}

double *uniformReals(uint64_t *state, size_t count, double low, double high) {
  double *values = zeros(count);
  fillUniform(state, values, count, low, high);
  return values;
}

uint64_t directionSeed(int direction) { return 1000 + direction; }

void printReals(const double *values, size_t count) {
  for (size_t i = 0; i < count; ++i)
    printf("%.17g\n", values[i]);
}

void printEverything(const struct Problem *p) {
  printReals(p->y, p->outputs);
  printReals(p->dx, p->derivatives);
}

void printProjections(const struct Problem *p) {
  double value = 0;
  for (size_t i = 0; i < p->outputs; ++i)
    value += p->seed[i] * p->y[i];
  printReals(&value, 1);
  for (int direction = 0; direction < Directions; ++direction) {
    uint64_t random = directionSeed(direction);
    double slope = 0;
    for (size_t i = 0; i < p->derivatives; ++i)
      slope += uniform(&random, -1, 1) * p->dx[i];
    printReals(&slope, 1);
  }
}
