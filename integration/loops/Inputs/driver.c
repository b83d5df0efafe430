// Compares the derivatives that run.py lists in cases.h with finite
// differences.

#include "../../Inputs/check.h"

#include <math.h>
#include <stdio.h>

enum { maxLength = 24, maxSize = 2 * maxLength + 1 };

/// The arrays x and y of `length` elements each, and then s.
typedef struct {
  double at[maxSize];
} State;

#define ARRAY_TYPE double *, double *, long, long, long
#define STATE_TYPE ARRAY_TYPE, ARRAY_TYPE, ARRAY_TYPE
#define ARRAY(start, length) start, start, 0, length, 1
#define STATE(state, length)                                                   \
  ARRAY((state).at, length), ARRAY((state).at + (length), length),             \
      ARRAY((state).at + 2 * (length), 1)

typedef void Map(STATE_TYPE);
typedef void Derivative(STATE_TYPE, STATE_TYPE, STATE_TYPE);
enum Mode { forward, reverse };

/// Distinct numbers between 0.5 and 1.5.
static State spread(int seed) {
  State state;
  for (int i = 0; i < maxSize; ++i)
    state.at[i] = 0.5 + fmod((i + 1) * (0.6180339887 + 0.1234567 * seed), 1);
  return state;
}

static State difference(Map *map, long length, State direction) {
  const double step = 0x1p-18;
  State above = spread(0), below = above;
  for (int i = 0; i < maxSize; ++i) {
    above.at[i] += step * direction.at[i];
    below.at[i] -= step * direction.at[i];
  }
  map(STATE(above, length));
  map(STATE(below, length));
  for (int i = 0; i < maxSize; ++i)
    above.at[i] = (above.at[i] - below.at[i]) / (2 * step);
  return above;
}

static double dot(State a, State b, long size) {
  double sum = 0;
  for (long i = 0; i < size; ++i)
    sum += a.at[i] * b.at[i];
  return sum;
}

static void check(const char *name, Map *map, Derivative *derivative,
                  enum Mode mode, int width, long length) {
  const double tolerance = 1e-6;
  long size = 2 * length + 1;
  State plain = spread(0), primal = plain, shadows[] = {spread(1), spread(2)};
  map(STATE(plain, length));
  derivative(STATE(primal, length), STATE(shadows[0], length),
             STATE(shadows[1], length));
  for (long i = 0; i < size; ++i)
    expectNear(0, name, primal.at[i], plain.at[i], 1e-12);
  for (int lane = 0; lane < width; ++lane) {
    State seed = spread(1 + lane);
    if (mode == forward) {
      State expected = difference(map, length, seed);
      for (long i = 0; i < size; ++i)
        expectNear(0, name, shadows[lane].at[i], expected.at[i], tolerance);
      continue;
    }
    // A wrong entry of the gradient shows in its product with any direction.
    for (int trial = 3; trial < 5; ++trial)
      expectNear(0, name, dot(shadows[lane], spread(trial), size),
                 dot(seed, difference(map, length, spread(trial)), size),
                 tolerance);
  }
}

int main(void) {
#define CASE(map, derivative, mode, width)                                     \
  {                                                                            \
    extern Map map;                                                            \
    extern Derivative derivative;                                              \
    check(#derivative, map, derivative, mode, width, maxLength / 2);           \
    check(#derivative, map, derivative, mode, width, maxLength);               \
  }
#include "cases.h"
}
