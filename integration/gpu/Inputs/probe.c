// Checks both derivatives of a function of three arrays, which it may all
// overwrite, against finite differences along a few directions.

#include "check.h"

#include <math.h>
#include <stdint.h>

enum { Capacity = 1024, Directions = 2 };
static const double step = 0x1p-18, tolerance = 1e-7;

/// The three arrays, one after the other.
struct State {
  double at[Capacity];
};

struct MemRef {
  double *allocated, *aligned;
  int64_t offset, size, stride;
};

typedef void Derivative(struct MemRef *, struct MemRef *, struct MemRef *,
                        struct MemRef *, struct MemRef *, struct MemRef *);
Derivative _mlir_ciface_tangent, _mlir_ciface_gradient;
void _mlir_ciface_primal(struct MemRef *, struct MemRef *, struct MemRef *);

static void split(struct State *state, const int *sizes, struct MemRef *parts) {
  double *start = state->at;
  for (int i = 0; i < 3; start += sizes[i++])
    parts[i] = (struct MemRef){start, start, 0, sizes[i], 1};
}

/// Distinct values between 0.5 and 1.5.
static struct State spread(int stream) {
  struct State state;
  for (int i = 0; i < Capacity; ++i)
    state.at[i] =
        0.5 + fmod((i + 1) * (i + 7.0 * stream + 3) * 0.6180339887, 1);
  return state;
}

static struct State evaluate(const int *sizes, const struct State *direction,
                             double distance) {
  struct State x = spread(0);
  for (int i = 0; i < Capacity; ++i)
    x.at[i] += distance * direction->at[i];
  struct MemRef p[3];
  split(&x, sizes, p);
  _mlir_ciface_primal(p, p + 1, p + 2);
  return x;
}

/// Also checks that `derivative` leaves the primal `outputs`.
static struct State derive(Derivative *derivative, const int *sizes,
                           struct State shadow, const struct State *outputs) {
  struct State x = spread(0);
  struct MemRef p[3], d[3];
  split(&x, sizes, p);
  split(&shadow, sizes, d);
  derivative(p, p + 1, p + 2, d, d + 1, d + 2);
  for (int i = 0; i < Capacity; ++i)
    EXPECT(x.at[i], outputs->at[i]);
  return shadow;
}

int probe(int a, int b, int y) {
  const int sizes[] = {a, b, y}, count = a + b + y;
  if (count > Capacity)
    return 1;
  const struct State seed = spread(1), outputs = evaluate(sizes, &seed, 0);
  struct State gradient = derive(_mlir_ciface_gradient, sizes, seed, &outputs);
  for (int k = 0; k < Directions; ++k) {
    struct State direction = spread(2 + k);
    struct State above = evaluate(sizes, &direction, step);
    struct State below = evaluate(sizes, &direction, -step);
    struct State tangent =
        derive(_mlir_ciface_tangent, sizes, direction, &outputs);
    double forward = 0, reverse = 0;
    for (int i = 0; i < count; ++i) {
      EXPECT_NEAR(tangent.at[i], (above.at[i] - below.at[i]) / (2 * step),
                  tolerance);
      forward += seed.at[i] * tangent.at[i];
      reverse += gradient.at[i] * direction.at[i];
    }
    EXPECT_NEAR(reverse, forward, 1e-11);
  }
  return 0;
}
