// The Gaussian mixture of gmm.c, with its points shared out among threads.

#define NO_REQUEST
#define objective serialObjective
#include "gmm.c"
#undef objective

double gmmOnThreads(int d, int k, int n, const double *restrict weights,
                    const double *restrict means, const double *restrict rows,
                    const double *restrict points, double gamma, int m) {
  double *diagonals = NEW_ARRAY(double, k *d);
  double *logDets = NEW_ARRAY(double, k);
  for (int c = 0; c < k; ++c) {
    const double *q = &rows[c * rowSize(d)];
    logDets[c] = sum(d, q);
    for (int j = 0; j < d; ++j)
      diagonals[c * d + j] = exp(q[j]);
  }

  double total = 0;
#pragma omp parallel reduction(+ : total)
  {
    double *centered = NEW_ARRAY(double, d);
    double *product = NEW_ARRAY(double, d);
    double *terms = NEW_ARRAY(double, k);
#pragma omp for nowait
    for (int i = 0; i < n; ++i) {
      for (int c = 0; c < k; ++c) {
        subtract(d, &points[i * d], &means[c * d], centered);
        multiplyByQ(d, &diagonals[c * d], &rows[c * rowSize(d) + d], centered,
                    product);
        terms[c] = weights[c] + logDets[c] - 0.5 * squaredNorm(d, product);
      }
      total += logSumExp(k, terms);
    }
    DELETE_ARRAY(centered);
    DELETE_ARRAY(product);
    DELETE_ARRAY(terms);
  }
  total -= 0.5 * n * d * log(2 * M_PI) + n * logSumExp(k, weights);
  total += logPrior(d, k, gamma, m, rows, diagonals, logDets);

  DELETE_ARRAY(diagonals);
  DELETE_ARRAY(logDets);
  return total;
}

void objective(const struct Problem *p, const double *x, double *y) {
  int d = p->sizes[Dimension], k = p->sizes[Components], n = p->sizes[Points];
  *y = gmmOnThreads(d, k, n, x, x + k, x + k + k * d, p->constants,
                    p->constants[n * d], p->sizes[PriorM]);
}

void gradient(struct Problem *p) {
  int d = p->sizes[Dimension], k = p->sizes[Components], n = p->sizes[Points];
  int means = k, rows = k + k * d;
  resetShadows(p);
  __enzyme_autodiff((void *)gmmOnThreads, enzyme_const, d, enzyme_const, k,
                    enzyme_const, n, enzyme_dup, p->x, p->dx, enzyme_dup,
                    p->x + means, p->dx + means, enzyme_dup, p->x + rows,
                    p->dx + rows, enzyme_const, p->constants, enzyme_const,
                    p->constants[n * d], enzyme_const, p->sizes[PriorM]);
}
