// Memory that the function reaches through global pointers.
// RUN: %check-c %s

#include "check.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static double *work, **grid;

static double allocatedBefore(double *x, int n) {
  memcpy(work, x, n * sizeof(double));
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < n; ++j)
      grid[i][j] = sin(work[i]) * x[j];
  memset(work, 0, n * sizeof(double));
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < n; ++j)
      work[j] += grid[i][j] * grid[j][i];
  return work[0] * work[n - 1];
}

static double allocatedOnFirstUse(double *x, int n) {
  static double *scratch;
  static int capacity;
  if (capacity < n)
    scratch = realloc(scratch, (capacity = n) * sizeof(double));
  for (int i = 0; i < n; ++i)
    scratch[i] = x[i] * x[n - 1 - i];
  return scratch[0] * scratch[1];
}

static double front[4], back[4], *current = front, *next = back;

static double swappedBuffers(double *x, int n) {
  for (int i = 0; i < n; ++i)
    current[i] = x[i];
  for (int step = 0; step < 3; ++step) {
    for (int i = 0; i < n; ++i)
      next[i] = current[i] * cos(current[(i + 1) % n]);
    double *old = current;
    current = next;
    next = old;
  }
  return current[0];
}

double named[4], *namedEnd = named + 4;
struct Settings {
  double *rows[2];
  double weights[2];
} theSettings = {{named, named + 2}, {2, 3}}, *settings = &theSettings;

static double byNameAndByPointer(double *x, int n) {
  for (int i = 0; i < n; ++i)
    named[i] = x[i] * x[i];
  double total = namedEnd[-1];
  for (int i = 0; i < n / 2; ++i)
    total *= settings->rows[i][i] * settings->weights[i];
  settings->rows[0][1] = total;
  return named[1] * x[1];
}

static double **slot;
int opaqueIndex;

static double argumentKeptInTheHeap(double *x, int n) {
  slot[n - 4] = x + 1;
  return slot[opaqueIndex][0] * slot[opaqueIndex][1];
}

int main(void) {
  work = malloc(4 * sizeof(double));
  grid = malloc(4 * sizeof(double *));
  for (int i = 0; i < 4; ++i)
    grid[i] = malloc(4 * sizeof(double));
  slot = malloc(sizeof(double *));
  CHECK_DERIVATIVES(allocatedBefore, 4);
  CHECK_DERIVATIVES(allocatedOnFirstUse, 3);
  CHECK_DERIVATIVES(allocatedOnFirstUse, 4);
  CHECK_DERIVATIVES(swappedBuffers, 4);
  CHECK_DERIVATIVES(byNameAndByPointer, 4);
  CHECK_DERIVATIVES(argumentKeptInTheHeap, 4);
}
