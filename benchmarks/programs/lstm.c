// The loss of an LSTM with diagonal weights that predicts the next character,
// and its gradient.

#include "harness.h"

#include <math.h>

static real sigmoid(real x) { return 1 / (1 + exp(-x)); }

static real logNormalizer(int b, const real *y) {
  real total = 2;
  for (int i = 0; i < b; ++i)
    total += exp(y[i]);
  return log(total);
}

/// Advances one layer. `w` and `bias` have four rows, one for each gate.
static void stepLayer(int b, const real *restrict w, const real *restrict bias,
                      const real *restrict x, real *restrict hidden,
                      real *restrict cell) {
  for (int i = 0; i < b; ++i) {
    real forget = sigmoid(x[i] * w[i] + bias[i]);
    real admit = sigmoid(hidden[i] * w[b + i] + bias[b + i]);
    real emit = sigmoid(x[i] * w[2 * b + i] + bias[2 * b + i]);
    real change = tanh(hidden[i] * w[3 * b + i] + bias[3 * b + i]);
    cell[i] = cell[i] * forget + admit * change;
    hidden[i] = emit * tanh(cell[i]);
  }
}

static void predict(int l, int b, const real *layers, const real *extra,
                    real *state, const double *character, real *y) {
  for (int i = 0; i < b; ++i)
    y[i] = character[i] * extra[i];
  const real *x = y;
  for (int layer = 0; layer < l; ++layer) {
    const real *w = &layers[8 * b * layer];
    real *hidden = &state[2 * b * layer];
    stepLayer(b, w, w + 4 * b, x, hidden, hidden + b);
    x = hidden;
  }
  for (int i = 0; i < b; ++i)
    y[i] = x[i] * extra[b + i] + extra[2 * b + i];
}

/// Overwrites `state`, which holds each layer's hidden and cell vectors.
real lstm(int l, int c, int b, const real *restrict layers,
          const real *restrict extra, real *restrict state,
          const double *restrict text) {
  real *y = NEW_ARRAY(real, b);
  real total = 0;
  for (int t = 0; t < c - 1; ++t) {
    predict(l, b, layers, extra, state, &text[t * b], y);
    real normalizer = logNormalizer(b, y);
    for (int i = 0; i < b; ++i)
      total += text[(t + 1) * b + i] * (y[i] - normalizer);
  }
  DELETE_ARRAY(y);
  return -total / ((c - 1) * b);
}

enum { Layers, Characters, Bits };

/// The inputs are the layers and the extra vectors. The constants are the
/// initial state and the text.
void setUp(struct Problem *p) {
  int l = p->sizes[Layers] = readInteger();
  int c = p->sizes[Characters] = readInteger();
  int b = p->sizes[Bits] = readInteger();
  allocateProblem(p, (8 * l + 3) * b, 1);
  readInto(p->x, p->inputs);
  p->constants = readReals((2 * l + c) * b);
  p->printResults = printEverything;
}

static real *initialState(const struct Problem *p) {
  int size = 2 * p->sizes[Layers] * p->sizes[Bits];
  real *state = NEW_ARRAY(real, size);
  for (int i = 0; i < size; ++i)
    state[i] = p->constants[i];
  return state;
}

void objective(const struct Problem *p, const real *x, real *y) {
  int l = p->sizes[Layers], c = p->sizes[Characters], b = p->sizes[Bits];
  real *state = initialState(p);
  *y = lstm(l, c, b, x, x + 8 * l * b, state, p->constants + 2 * l * b);
  DELETE_ARRAY(state);
}

#ifndef NO_REQUEST
void gradient(struct Problem *p) {
  int l = p->sizes[Layers], c = p->sizes[Characters], b = p->sizes[Bits];
  int extra = 8 * l * b, stateSize = 2 * l * b;
  double *state = initialState(p);
  double *dState = calloc(stateSize, sizeof(double));
  resetShadows(p);
  __enzyme_autodiff((void *)lstm, enzyme_const, l, enzyme_const, c,
                    enzyme_const, b, enzyme_dup, p->x, p->dx, enzyme_dup,
                    p->x + extra, p->dx + extra, enzyme_dup, state, dState,
                    enzyme_const, p->constants + stateSize);
  free(state);
  free(dState);
}
#endif
