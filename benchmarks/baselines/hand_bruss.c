// The Brusselator's vector-Jacobian product, written by hand. The Laplacian
// with clamped edges is symmetric, so the adjoint applies it to the seeds.

#define NO_REQUEST
#include "../programs/bruss.c"

/// The edges are apart so that the loop between them is vectorized.
static void laplacianRow(int n, const double *restrict field, int i,
                         double *restrict out) {
  const double *row = &field[i * n];
  const double *above = &field[clamp(i - 1, n) * n],
               *below = &field[clamp(i + 1, n) * n];
  out[0] = laplacian(n, field, i, 0);
  for (int j = 1; j < n - 1; ++j)
    out[j] = above[j] + below[j] + row[j - 1] + row[j + 1] - 4 * row[j];
  out[n - 1] = laplacian(n, field, i, n - 1);
}

/// `sums` gets a sum for each parameter and column, which can be vectorized
/// where one sum for each parameter cannot.
static void adjoint(int n, const double *restrict u, const double *restrict v,
                    double a, double alpha, const double *restrict uSeed,
                    const double *restrict vSeed, double *restrict du,
                    double *restrict dv, double *restrict sums) {
  for (int i = 0; i < n; ++i) {
    laplacianRow(n, uSeed, i, &du[i * n]);
    laplacianRow(n, vSeed, i, &dv[i * n]);
    for (int j = 0; j < n; ++j) {
      int at = i * n + j;
      double dReaction = uSeed[at] - vSeed[at];
      sums[FeedA * n + j] -= dReaction * u[at];
      sums[FeedB * n + j] += uSeed[at];
      sums[Diffusion * n + j] += du[at] * u[at] + dv[at] * v[at];
      du[at] = alpha * du[at] + dReaction * (2 * u[at] * v[at] - a) - uSeed[at];
      dv[at] = alpha * dv[at] + dReaction * u[at] * u[at];
    }
  }
}

void gradient(struct Problem *p) {
  int n = p->sizes[0], cells = n * n;
  const double *parameters = p->x + 2 * cells;
  double *dParameters = p->dx + 2 * cells;
  double *sums = calloc((size_t)ParameterCount * n, sizeof(double));
  // The request that this stands for also writes the outputs.
  objective(p, p->x, p->y);
  resetShadows(p);
  adjoint(n, p->x, p->x + cells, parameters[FeedA],
          parameters[Diffusion] * cells, p->dy, p->dy + cells, p->dx,
          p->dx + cells, sums);
  for (int k = 0; k < ParameterCount; ++k)
    for (int j = 0; j < n; ++j)
      dParameters[k] += sums[k * n + j];
  dParameters[Diffusion] *= cells;
  free(sums);
}
