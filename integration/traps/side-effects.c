// Input, output, random draws and volatile accesses happen exactly once.
// RUN: %check-c %s

#include "check.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static double logs(double x, FILE *file, int n) {
  double p = 1;
  for (int i = 0; i < n; ++i) {
    p *= x;
    fprintf(file, "%g;", p);
  }
  return p;
}

static void checkOutput(void) {
  FILE *file = tmpfile();
  EXPECT(__enzyme_autodiff(logs, 2.0, enzyme_const, file, opaqueInt(3)), 12);
  EXPECT(__enzyme_fwddiff(logs, 3.0, 1.0, enzyme_const, file, opaqueInt(2)), 6);
  char text[64] = "";
  rewind(file);
  fgets(text, sizeof(text), file);
  EXPECT(strcmp(text, "2;4;8;3;9;"), 0);
  fclose(file);
}

static double reads(double x, FILE *file, int n) {
  double v = 1;
  for (int i = 0; i < n; ++i)
    v *= x * (fgetc(file) - '0');
  return v;
}

static void checkInput(void) {
  FILE *file = tmpfile();
  fputs("23579", file);
  rewind(file);
  EXPECT(__enzyme_autodiff(reads, 1.0, enzyme_const, file, opaqueInt(2)), 12);
  EXPECT(__enzyme_fwddiff(reads, 1.0, 1.0, enzyme_const, file, opaqueInt(2)),
         70);
  EXPECT(fgetc(file), '9');
  fclose(file);
}

/// Linear, so that its slope is its value at 1.
static double draws(double x, int n) {
  double total = 0;
  for (int i = 0; i < n; ++i) {
    total += x * (rand() % 100);
    // This draw does not matter to the result.
    rand();
  }
  return total;
}

static void checkRandomDraws(int n) {
  srand(1);
  double slope = draws(1, n);
  int next = rand();
  srand(1);
  EXPECT(__enzyme_autodiff(draws, 2.0, n), slope);
  EXPECT(rand(), next);
  srand(1);
  EXPECT(__enzyme_fwddiff(draws, 2.0, 1.0, n), slope);
  EXPECT(rand(), next);
}

static volatile int ticks;
static _Atomic int atomicTicks;
static int calls;

static double counts(double x) {
  double total = 0;
  ++calls;
  for (int i = 0; i < 3; ++i) {
    ticks = ticks + 1;
    total += x * ticks * ++atomicTicks;
  }
  return total;
}

static void checkCounters(void) {
  EXPECT(__enzyme_autodiff(counts, 2.0), 1 + 4 + 9);
  EXPECT(__enzyme_fwddiff(counts, 2.0, 1.0), 16 + 25 + 36);
  // An unused derivative still runs its function.
  __enzyme_autodiff(counts, 2.0);
  EXPECT(ticks, 9);
  EXPECT(atomicTicks, 9);
  EXPECT(calls, 3);
}

static double throughVolatile(double x) {
  volatile double v = x;
  v = v * x;
  return v * v;
}

int main(void) {
  checkOutput();
  checkInput();
  checkRandomDraws(opaqueInt(5));
  checkCounters();
  EXPECT_SLOPE(throughVolatile, 2, 32);
}
