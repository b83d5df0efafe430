// The log-likelihood of a Gaussian mixture with a Wishart prior, and its
// gradient.

#include "harness.h"

#include <math.h>

/// A row holds the logarithms of Q's diagonal, then its strictly lower triangle
/// column by column.
static int rowSize(int d) { return d * (d + 1) / 2; }

static real sum(int n, const real *x) {
  real total = 0;
  for (int i = 0; i < n; ++i)
    total += x[i];
  return total;
}

static real squaredNorm(int n, const real *x) {
  real total = 0;
  for (int i = 0; i < n; ++i)
    total += x[i] * x[i];
  return total;
}

static real logSumExp(int n, const real *x) {
  real largest = x[0];
  for (int i = 1; i < n; ++i)
    if (x[i] > largest)
      largest = x[i];
  real total = 0;
  for (int i = 0; i < n; ++i)
    total += exp(x[i] - largest);
  return largest + log(total);
}

static void subtract(int n, const double *x, const real *y, real *out) {
  for (int i = 0; i < n; ++i)
    out[i] = x[i] - y[i];
}

static void multiplyByQ(int d, const real *diagonal, const real *lower,
                        const real *x, real *out) {
  for (int i = 0; i < d; ++i)
    out[i] = diagonal[i] * x[i];
  int next = 0;
  for (int column = 0; column < d; ++column)
    for (int row = column + 1; row < d; ++row)
      out[row] += lower[next++] * x[column];
}

static double wishartConstant(int d, double gamma, int m) {
  int w = d + m + 1;
  double c = w * d * (log(gamma) - 0.5 * log(2));
  c -= 0.25 * d * (d - 1) * log(M_PI);
  for (int j = 0; j < d; ++j)
    c -= lgamma(0.5 * (w - j));
  return c;
}

static real logPrior(int d, int k, double gamma, int m, const real *rows,
                     const real *diagonals, const real *logDets) {
  real total = 0;
  for (int c = 0; c < k; ++c) {
    real frobenius = squaredNorm(d, &diagonals[c * d]) +
                     squaredNorm(rowSize(d) - d, &rows[c * rowSize(d) + d]);
    total += 0.5 * gamma * gamma * frobenius - m * logDets[c];
  }
  return total - k * wishartConstant(d, gamma, m);
}

real gmm(int d, int k, int n, const real *restrict weights,
         const real *restrict means, const real *restrict rows,
         const double *restrict points, double gamma, int m) {
  real *diagonals = NEW_ARRAY(real, k * d);
  real *logDets = NEW_ARRAY(real, k);
  real *centered = NEW_ARRAY(real, d);
  real *product = NEW_ARRAY(real, d);
  real *terms = NEW_ARRAY(real, k);

  for (int c = 0; c < k; ++c) {
    const real *q = &rows[c * rowSize(d)];
    logDets[c] = sum(d, q);
    for (int j = 0; j < d; ++j)
      diagonals[c * d + j] = exp(q[j]);
  }

  real total = 0;
  for (int i = 0; i < n; ++i) {
    for (int c = 0; c < k; ++c) {
      subtract(d, &points[i * d], &means[c * d], centered);
      multiplyByQ(d, &diagonals[c * d], &rows[c * rowSize(d) + d], centered,
                  product);
      terms[c] = weights[c] + logDets[c] - 0.5 * squaredNorm(d, product);
    }
    total += logSumExp(k, terms);
  }
  total -= 0.5 * n * d * log(2 * M_PI) + n * logSumExp(k, weights);
  total += logPrior(d, k, gamma, m, rows, diagonals, logDets);

  DELETE_ARRAY(diagonals);
  DELETE_ARRAY(logDets);
  DELETE_ARRAY(centered);
  DELETE_ARRAY(product);
  DELETE_ARRAY(terms);
  return total;
}

enum { Dimension, Components, Points, PriorM };

/// The inputs are the weights, the means and the rows. The constants are the
/// points and gamma.
void setUp(struct Problem *p) {
  int d = p->sizes[Dimension] = readInteger();
  int k = p->sizes[Components] = readInteger();
  int n = p->sizes[Points] = readInteger();
  allocateProblem(p, k * (1 + d + rowSize(d)), 1);
  readInto(p->x, p->inputs);
  p->constants = readReals(n * d + 1);
  p->sizes[PriorM] = readInteger();
  p->printResults = printEverything;
}

void objective(const struct Problem *p, const real *x, real *y) {
  int d = p->sizes[Dimension], k = p->sizes[Components], n = p->sizes[Points];
  *y = gmm(d, k, n, x, x + k, x + k + k * d, p->constants, p->constants[n * d],
           p->sizes[PriorM]);
}

#ifndef NO_REQUEST
void gradient(struct Problem *p) {
  int d = p->sizes[Dimension], k = p->sizes[Components], n = p->sizes[Points];
  int means = k, rows = k + k * d;
  resetShadows(p);
  __enzyme_autodiff((void *)gmm, enzyme_const, d, enzyme_const, k, enzyme_const,
                    n, enzyme_dup, p->x, p->dx, enzyme_dup, p->x + means,
                    p->dx + means, enzyme_dup, p->x + rows, p->dx + rows,
                    enzyme_const, p->constants, enzyme_const,
                    p->constants[n * d], enzyme_const, p->sizes[PriorM]);
}
#endif
