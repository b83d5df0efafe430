// The loss of an LSTM with diagonal weights that predicts the next character,
// and its gradient.

#include "harness.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static double sigmoid(double x) { return 1 / (1 + exp(-x)); }

static double logNormalizer(int b, const double *y) {
  double total = 2;
  for (int i = 0; i < b; ++i)
    total += exp(y[i]);
  return log(total);
}

/// Advances one layer. `w` and `bias` have four rows, one for each gate.
static void stepLayer(int b, const double *restrict w,
                      const double *restrict bias, const double *restrict x,
                      double *restrict hidden, double *restrict cell) {
  for (int i = 0; i < b; ++i) {
    double forget = sigmoid(x[i] * w[i] + bias[i]);
    double admit = sigmoid(hidden[i] * w[b + i] + bias[b + i]);
    double emit = sigmoid(x[i] * w[2 * b + i] + bias[2 * b + i]);
    double change = tanh(hidden[i] * w[3 * b + i] + bias[3 * b + i]);
    cell[i] = cell[i] * forget + admit * change;
    hidden[i] = emit * tanh(cell[i]);
  }
}

static void predict(int l, int b, const double *layers, const double *extra,
                    double *state, const double *character, double *y) {
  for (int i = 0; i < b; ++i)
    y[i] = character[i] * extra[i];
  const double *x = y;
  for (int layer = 0; layer < l; ++layer) {
    const double *w = &layers[8 * b * layer];
    double *hidden = &state[2 * b * layer];
    stepLayer(b, w, w + 4 * b, x, hidden, hidden + b);
    x = hidden;
  }
  for (int i = 0; i < b; ++i)
    y[i] = x[i] * extra[b + i] + extra[2 * b + i];
}

/// Overwrites `state`, which holds each layer's hidden and cell vectors.
double lstm(int l, int c, int b, const double *restrict layers,
            const double *restrict extra, double *restrict state,
            const double *restrict text) {
  double *y = malloc(sizeof(double) * b);
  double total = 0;
  for (int t = 0; t < c - 1; ++t) {
    predict(l, b, layers, extra, state, &text[t * b], y);
    double normalizer = logNormalizer(b, y);
    for (int i = 0; i < b; ++i)
      total += text[(t + 1) * b + i] * (y[i] - normalizer);
  }
  free(y);
  return -total / ((c - 1) * b);
}

struct Problem {
  int l, c, b;
  double value;
  double *layers, *extra, *initialState, *state, *dState, *text, *gradient;
};

static int stateSize(const struct Problem *p) { return 2 * p->l * p->b; }
static int layersSize(const struct Problem *p) { return 8 * p->l * p->b; }
static int parameterCount(const struct Problem *p) {
  return layersSize(p) + 3 * p->b;
}

static void objective(void *problem) {
  struct Problem *p = problem;
  memcpy(p->state, p->initialState, sizeof(double) * stateSize(p));
  p->value = lstm(p->l, p->c, p->b, p->layers, p->extra, p->state, p->text);
}

static void gradient(void *problem) {
  struct Problem *p = problem;
  memcpy(p->state, p->initialState, sizeof(double) * stateSize(p));
  memset(p->dState, 0, sizeof(double) * stateSize(p));
  memset(p->gradient, 0, sizeof(double) * parameterCount(p));
  __enzyme_autodiff(lstm, p->l, p->c, p->b, p->layers, p->gradient, p->extra,
                    p->gradient + layersSize(p), p->state, p->dState,
                    enzyme_const, p->text);
}

int main(int argc, char **argv) {
  struct Problem p;
  p.l = readInteger();
  p.c = readInteger();
  p.b = readInteger();
  p.layers = readReals(layersSize(&p));
  p.extra = readReals(3 * p.b);
  p.initialState = readReals(stateSize(&p));
  p.text = readReals(p.c * p.b);
  p.state = zeros(stateSize(&p));
  p.dState = zeros(stateSize(&p));
  p.gradient = zeros(parameterCount(&p));

  printTimes(argc, argv, objective, gradient, &p);
  printReals(&p.value, 1);
  printReals(p.gradient, parameterCount(&p));
}
