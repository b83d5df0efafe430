// The gradient of the Gaussian mixture, written by hand. Each point's reverse
// pass follows its forward pass, so nothing grows with the number of points.

#define NO_REQUEST
#include "../programs/gmm.c"

/// What the passes over the points share. Each array has a part for each
/// component.
struct Work {
  double *diagonals, *offsets, *centered, *products, *shares;
  /// Sums over the points: of the shares, of the adjoints of the products, and
  /// of those adjoints times the centered points, laid out as the rows are.
  double *dTerms, *dProducts, *dRows;
};

/// Leaves each component's share of the point in `shares`.
static void forward(int d, int k, const double *means, const double *rows,
                    const double *point, const struct Work *w) {
  for (int c = 0; c < k; ++c) {
    double *centered = &w->centered[c * d], *product = &w->products[c * d];
    subtract(d, point, &means[c * d], centered);
    multiplyByQ(d, &w->diagonals[c * d], &rows[c * rowSize(d) + d], centered,
                product);
    w->shares[c] = w->offsets[c] - 0.5 * squaredNorm(d, product);
  }
  double largest = w->shares[0];
  for (int c = 1; c < k; ++c)
    largest = w->shares[c] > largest ? w->shares[c] : largest;
  for (int c = 0; c < k; ++c)
    w->shares[c] = exp(w->shares[c] - largest);
  double scale = 1 / sum(k, w->shares);
  for (int c = 0; c < k; ++c)
    w->shares[c] *= scale;
}

static void reverse(int d, double share, const double *restrict centered,
                    double *restrict product, double *restrict dProduct,
                    double *restrict dRow) {
  for (int i = 0; i < d; ++i) {
    product[i] *= -share;
    dProduct[i] += product[i];
    dRow[i] += product[i] * centered[i];
  }
  int next = d;
  for (int column = 0; column < d; ++column)
    for (int row = column + 1; row < d; ++row)
      dRow[next++] += product[row] * centered[column];
}

/// Adds the prior. Q's transpose is applied once, to the sum over the points.
static void finish(int d, double gamma, double dLogDet, const double *diagonal,
                   const double *q, const double *dProduct, double *dMean,
                   double *dRow) {
  int next = d;
  for (int column = 0; column < d; ++column) {
    double entry = diagonal[column];
    dRow[column] = (dRow[column] + gamma * gamma * entry) * entry + dLogDet;
    dMean[column] = -entry * dProduct[column];
    for (int row = column + 1; row < d; ++row, ++next) {
      dRow[next] += gamma * gamma * q[next];
      dMean[column] -= q[next] * dProduct[row];
    }
  }
}

void gradient(struct Problem *p) {
  int d = p->sizes[Dimension], k = p->sizes[Components], n = p->sizes[Points];
  int size = rowSize(d);
  const double *weights = p->x, *means = weights + k, *rows = means + k * d;
  double *vectors = calloc((size_t)k * (4 * d + 2), sizeof(double));
  struct Work w = {.diagonals = vectors,
                   .centered = vectors + k * d,
                   .products = vectors + 2 * k * d,
                   .dProducts = vectors + 3 * k * d,
                   .offsets = vectors + 4 * k * d,
                   .shares = vectors + 4 * k * d + k,
                   .dTerms = p->dx,
                   .dRows = p->dx + k + k * d};
  resetShadows(p);
  for (int c = 0; c < k; ++c) {
    w.offsets[c] = weights[c] + sum(d, &rows[c * size]);
    for (int j = 0; j < d; ++j)
      w.diagonals[c * d + j] = exp(rows[c * size + j]);
  }

  for (int i = 0; i < n; ++i) {
    forward(d, k, means, rows, &p->constants[i * d], &w);
    for (int c = 0; c < k; ++c) {
      w.dTerms[c] += w.shares[c];
      reverse(d, w.shares[c], &w.centered[c * d], &w.products[c * d],
              &w.dProducts[c * d], &w.dRows[c * size]);
    }
  }

  double normalizer = logSumExp(k, weights);
  for (int c = 0; c < k; ++c) {
    finish(d, p->constants[n * d], w.dTerms[c] - p->sizes[PriorM],
           &w.diagonals[c * d], &rows[c * size], &w.dProducts[c * d],
           &p->dx[k + c * d], &w.dRows[c * size]);
    p->dx[c] = w.dTerms[c] - n * exp(weights[c] - normalizer);
  }
  free(vectors);
}
