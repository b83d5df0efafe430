// A program's gradient together with a Hessian-vector product, by forward mode
// over reverse, or with OVER_FORWARD the other way round. The first call checks
// the product by a central difference.

#define NO_REQUEST
#ifndef PROGRAM
#define PROGRAM "../programs/stencil.c"
#endif
#include PROGRAM // NOLINT(bugprone-suspicious-include)

#include <cmath>
#include <cstdio>
#include <vector>

extern "C" void __enzyme_fwddiff(void *, ...);

using Vector = std::vector<double>;

#ifdef OVER_FORWARD
static void forward(const Problem *p, const double *x, const double *v,
                    double *y, double *ty) {
  __enzyme_fwddiff((void *)objective, enzyme_const, p, x, v, y, ty);
}

/// The derivative of the tangent in its direction is the gradient.
static void multiply(Problem *p, const double *v, double *product) {
  Vector dy(p->outputs), ty(p->outputs);
  __enzyme_autodiff((void *)forward, enzyme_const, p, p->x, product, v, p->dx,
                    p->y, dy.data(), ty.data(), p->dy);
}
#else
static void reverse(const Problem *p, const double *x, double *dx, double *y,
                    double *dy) {
  __enzyme_autodiff((void *)objective, enzyme_const, p, x, dx, y, dy);
}

static void multiply(Problem *p, const double *v, double *product) {
  Vector ty(p->outputs), tdy(p->outputs);
  __enzyme_fwddiff((void *)reverse, enzyme_const, p, p->x, v, p->dx, product,
                   p->y, ty.data(), p->dy, tdy.data());
}
#endif

static Vector shiftedGradient(const Problem *p, const Vector &v, double step) {
  Vector x(p->x, p->x + p->inputs), dx(p->inputs), y(p->outputs);
  Vector dy(p->seed, p->seed + p->outputs);
  for (size_t i = 0; i < x.size(); ++i)
    x[i] += step * v[i];
  __enzyme_autodiff((void *)objective, enzyme_const, p, x.data(), dx.data(),
                    y.data(), dy.data());
  return dx;
}

static void check(const Problem *p, const Vector &v, const Vector &product) {
  // So short a step is unlikely to cross a kink.
  constexpr double step = 1e-8, tolerance = 1e-5;
  Vector up = shiftedGradient(p, v, step), down = shiftedGradient(p, v, -step);
  double error = 0, size = 0;
  for (size_t i = 0; i < v.size(); ++i) {
    error = std::hypot(error, (up[i] - down[i]) / (2 * step) - product[i]);
    size = std::hypot(size, product[i]);
  }
  if (error < tolerance * size)
    return;
  fprintf(stderr, "the product of size %g is off by %g\n", size, error);
  exit(1);
}

void gradient(Problem *p) {
  bool isFirst = !p->workspace;
  if (isFirst) {
    uint64_t state = directionSeed(0);
    p->workspace = uniformReals(&state, p->inputs, -1, 1);
  }
  resetShadows(p);
  Vector product(p->inputs);
  multiply(p, p->workspace, product.data());
  if (isFirst)
    check(p, Vector(p->workspace, p->workspace + p->inputs), product);
}
