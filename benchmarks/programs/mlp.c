// The cross-entropy of a classifier with two hidden layers over many samples,
// and its gradient in the weights.

#include "harness.h"

#include <math.h>

enum { Classes = 10 };

/// A layer holds a row of weights for each output, and then the biases.
static int layerSize(int inputs, int outputs) { return (inputs + 1) * outputs; }

static void dense(int inputs, int outputs, const real *restrict layer,
                  const real *restrict in, real *restrict out) {
  for (int i = 0; i < outputs; ++i) {
    real total = layer[inputs * outputs + i];
    for (int j = 0; j < inputs; ++j)
      total += layer[i * inputs + j] * in[j];
    out[i] = total;
  }
}

static void relu(int n, real *x) {
  for (int i = 0; i < n; ++i)
    if (x[i] < 0)
      x[i] = 0;
}

static void squash(int n, real *x) {
  for (int i = 0; i < n; ++i)
    x[i] = tanh(x[i]);
}

static real crossEntropy(const real *scores, int label) {
  real total = 0;
  for (int i = 0; i < Classes; ++i)
    total += exp(scores[i]);
  return log(total) - scores[label];
}

real loss(int samples, int features, int width, const real *restrict weights,
          const double *restrict data, const int *restrict labels) {
  const real *second = weights + layerSize(features, width);
  const real *third = second + layerSize(width, width);
  real *input = NEW_ARRAY(real, features);
  real *hidden1 = NEW_ARRAY(real, width), *hidden2 = NEW_ARRAY(real, width);
  real scores[Classes];
  real total = 0;
  for (int s = 0; s < samples; ++s) {
    for (int i = 0; i < features; ++i)
      input[i] = 2 * data[s * features + i] - 1;
    dense(features, width, weights, input, hidden1);
    relu(width, hidden1);
    dense(width, width, second, hidden1, hidden2);
    squash(width, hidden2);
    dense(width, Classes, third, hidden2, scores);
    total += crossEntropy(scores, labels[s]);
  }
  DELETE_ARRAY(input);
  DELETE_ARRAY(hidden1);
  DELETE_ARRAY(hidden2);
  return total / samples;
}

enum { Samples, Features, Width };

void setUp(struct Problem *p) {
  expectSizes(p, 3, "samples features width");
  int samples = p->sizes[Samples], features = p->sizes[Features],
      width = p->sizes[Width];
  uint64_t random = 1;
  allocateProblem(p,
                  layerSize(features, width) + layerSize(width, width) +
                      layerSize(width, Classes),
                  1);
  fillUniform(&random, p->x, p->inputs, -0.3, 0.3);
  p->constants = uniformReals(&random, (size_t)samples * features, 0, 1);
  p->indices = (int *)allocate(samples, sizeof(int));
  for (int s = 0; s < samples; ++s)
    p->indices[s] = (int)uniform(&random, 0, Classes);
}

void objective(const struct Problem *p, const real *x, real *y) {
  *y = loss(p->sizes[Samples], p->sizes[Features], p->sizes[Width], x,
            p->constants, p->indices);
}

#ifndef NO_REQUEST
void gradient(struct Problem *p) {
  resetShadows(p);
  __enzyme_autodiff((void *)loss, enzyme_const, p->sizes[Samples], enzyme_const,
                    p->sizes[Features], enzyme_const, p->sizes[Width],
                    enzyme_dup, p->x, p->dx, enzyme_const, p->constants,
                    enzyme_const, p->indices);
}
#endif
