// The attributes in C, with the plugin also named as a front-end plugin.
// RUN: clang -c %S/../Inputs/elsewhere.c -o %t.o
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned --skip unoptimized --skip asan %s -- %t.o -Werror=all -Werror=attributes -fplugin=%plugin

#include "check.h"

double remoteSquare(double);
static double early(double x) { return x * remoteSquare(x); }
__attribute__((enzyme_inactive)) double remoteSquare(double);

__attribute__((enzyme_function_like("log1p"))) double remoteDouble(double);
__attribute__((enzyme_nofree)) int remoteCount(int);
static double counted(double x) { return remoteCount(7) * remoteDouble(x); }

[[enzyme::inactive]] extern double lastSeen;
[[enzyme_inactive]] double tentative;
static double kept(double x) { return x; }
static void *const __enzyme_inactivefn = kept;

static double globals(double x) {
  lastSeen = tentative = x;
  return x * (lastSeen + tentative + kept(x));
}

int main(void) {
  EXPECT_SLOPE(early, 3, 9);
  EXPECT_SLOPE(counted, 3, 2);
  EXPECT_SLOPE(globals, 3, 9);
}
