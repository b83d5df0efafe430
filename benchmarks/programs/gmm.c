// The log-likelihood of a Gaussian mixture with a Wishart prior, and its
// gradient.

#include "harness.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/// A row holds the logarithms of Q's diagonal, then its strictly lower triangle
/// column by column.
static int rowSize(int d) { return d * (d + 1) / 2; }

static double sum(int n, const double *x) {
  double total = 0;
  for (int i = 0; i < n; ++i)
    total += x[i];
  return total;
}

static double squaredNorm(int n, const double *x) {
  double total = 0;
  for (int i = 0; i < n; ++i)
    total += x[i] * x[i];
  return total;
}

static double logSumExp(int n, const double *x) {
  double largest = x[0];
  for (int i = 1; i < n; ++i)
    if (x[i] > largest)
      largest = x[i];
  double total = 0;
  for (int i = 0; i < n; ++i)
    total += exp(x[i] - largest);
  return largest + log(total);
}

static void subtract(int n, const double *x, const double *y, double *out) {
  for (int i = 0; i < n; ++i)
    out[i] = x[i] - y[i];
}

static void multiplyByQ(int d, const double *diagonal, const double *lower,
                        const double *x, double *out) {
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

static double logPrior(int d, int k, double gamma, int m, const double *rows,
                       const double *diagonals, const double *logDets) {
  double total = 0;
  for (int c = 0; c < k; ++c) {
    double frobenius = squaredNorm(d, &diagonals[c * d]) +
                       squaredNorm(rowSize(d) - d, &rows[c * rowSize(d) + d]);
    total += 0.5 * gamma * gamma * frobenius - m * logDets[c];
  }
  return total - k * wishartConstant(d, gamma, m);
}

double gmm(int d, int k, int n, const double *restrict weights,
           const double *restrict means, const double *restrict rows,
           const double *restrict points, double gamma, int m) {
  double *diagonals = malloc(sizeof(double) * k * d);
  double *logDets = malloc(sizeof(double) * k);
  double *centered = malloc(sizeof(double) * d);
  double *product = malloc(sizeof(double) * d);
  double *terms = malloc(sizeof(double) * k);

  for (int c = 0; c < k; ++c) {
    const double *q = &rows[c * rowSize(d)];
    logDets[c] = sum(d, q);
    for (int j = 0; j < d; ++j)
      diagonals[c * d + j] = exp(q[j]);
  }

  double total = 0;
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

  free(diagonals);
  free(logDets);
  free(centered);
  free(product);
  free(terms);
  return total;
}

struct Problem {
  int d, k, n, m;
  double gamma, value;
  double *weights, *means, *rows, *points, *gradient;
};

static int parameterCount(const struct Problem *p) {
  return p->k * (1 + p->d + rowSize(p->d));
}

static void objective(void *problem) {
  struct Problem *p = problem;
  p->value = gmm(p->d, p->k, p->n, p->weights, p->means, p->rows, p->points,
                 p->gamma, p->m);
}

static void gradient(void *problem) {
  struct Problem *p = problem;
  memset(p->gradient, 0, sizeof(double) * parameterCount(p));
  double *dWeights = p->gradient;
  double *dMeans = dWeights + p->k;
  double *dRows = dMeans + p->k * p->d;
  __enzyme_autodiff(gmm, p->d, p->k, p->n, p->weights, dWeights, p->means,
                    dMeans, p->rows, dRows, enzyme_const, p->points,
                    enzyme_const, p->gamma, p->m);
}

int main(int argc, char **argv) {
  struct Problem p;
  p.d = readInteger();
  p.k = readInteger();
  p.n = readInteger();
  p.weights = readReals(p.k);
  p.means = readReals(p.k * p.d);
  p.rows = readReals(p.k * rowSize(p.d));
  p.points = readReals(p.n * p.d);
  p.gamma = readReal();
  p.m = readInteger();
  p.gradient = zeros(parameterCount(&p));

  printTimes(argc, argv, objective, gradient, &p);
  printReals(&p.value, 1);
  printReals(p.gradient, parameterCount(&p));
}
