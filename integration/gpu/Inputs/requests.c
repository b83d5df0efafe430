// Judges the programs of requests.py. Tangents must match central differences
// along an irregular direction, and so must the gradient's part along it.

#include "check.h"

#include <math.h>
#include <stdio.h>

enum Run { Above, Below, Forward, Reverse, Runs };
enum { Length = 128, Count = 2 * Length };

static const double step = 1e-6;
static int run;
static double *values[2], *shadows[2];
static double above[Count], middle[Count], slopes[Count];

static double irregular(int i, double rate) {
  return 0.5 + fmod(0.37 + (i + 1) * (i + 1) * rate, 1);
}
static double point(int i) { return irregular(i, 0.6180339887498949); }
static double direction(int i) { return irregular(i, 0.4142135623730951); }
static double seed(int i) { return irregular(i, 0.7320508075688772) - 0.9; }

void prepare(double *x, double *dx, double *y, double *dy) {
  values[0] = x, values[1] = y, shadows[0] = dx, shadows[1] = dy;
  enum Run kind = run % Runs;
  double shift = kind == Above ? step : kind == Below ? -step : 0;
  for (int i = 0; i < Count; ++i) {
    values[i / Length][i % Length] = point(i) + shift * direction(i);
    shadows[i / Length][i % Length] = kind == Reverse ? seed(i) : direction(i);
  }
}

static void compare(const char *quantity, int i, double actual,
                    double expected) {
  char what[64];
  snprintf(what, sizeof(what), "function %d: %s %d", run / Runs + 1, quantity,
           i);
  expectNear(0, what, actual, expected, 1e-6);
}

void judge(void) {
  enum Run kind = run % Runs;
  double along = 0, expected = 0;
  for (int i = 0; i < Count; ++i) {
    double value = values[i / Length][i % Length];
    double shadow = shadows[i / Length][i % Length];
    if (kind == Above) {
      above[i] = value;
    } else if (kind == Below) {
      slopes[i] = (above[i] - value) / (2 * step);
      middle[i] = (above[i] + value) / 2;
    } else {
      compare("value", i, value, middle[i]);
    }
    if (kind == Forward)
      compare("tangent", i, shadow, slopes[i]);
    along += shadow * direction(i);
    expected += seed(i) * slopes[i];
  }
  if (kind == Reverse)
    compare("gradient along direction", 0, along, expected);
  ++run;
}
