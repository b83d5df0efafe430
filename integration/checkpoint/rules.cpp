// Rules and enzyme::fixed_point in steps, with containers, exceptions, output
// and several directions. The sanitizer checks that each tape is released.
// RUN: %check-c --skip O0 --skip O1 --skip O3 --skip fast-math --skip unplanned \
// RUN:   --skip unoptimized %s -- -I%S/../../include -lstdc++

#include "check.h"

#include <enzyme/fixed_point.h>

#include <cmath>
#include <cstdio>
#include <stdexcept>
#include <vector>

using Vector = std::vector<double>;

static int steps, snapshots;
static FILE *journal;
constexpr double h = 0.125;

// Solves y + h y^3 = u in each cell.
static void solve(double *y, const double *u, int n) {
  for (int i = 0; i < n; ++i) {
    double root = u[i];
    for (int round = 0; round < 8; ++round)
      root -=
          (root + h * root * root * root - u[i]) / (1 + 3 * h * root * root);
    if (std::isnan(root))
      throw std::domain_error("diverged");
    y[i] = root;
  }
}

int one = 1;
NOINLINE static int opaqueOne() { return one; }

static Vector *solveForward(double *y, double *, const double *u, double *,
                            int n) {
  // The first step of the first request initializes this, and no replay does.
  static const Vector weights(opaqueOne(), h);
  Vector solution(n);
  solve(solution.data(), u, n);
  std::fputc('.', journal);
  auto *slopes = new Vector;
  for (int i = 0; i < n; ++i) {
    y[i] = solution[i];
    slopes->push_back(1 / (1 + 3 * weights[0] * solution[i] * solution[i]));
  }
  return slopes;
}

static void solveReverse(double *, double *dy, const double *, double *du,
                         int n, Vector *slopes) {
  for (int i = 0; i < n; ++i) {
    du[i] += dy[i] * (*slopes)[i];
    dy[i] = 0;
  }
  delete slopes;
}
ENZYME_REGISTER_GRADIENT(solve, solveForward, solveReverse);

static double ruled(double *x, int n) {
  Vector u(x, x + n);
  for (int t = 0; t < steps; ++t) {
    __enzyme_checkpoint(snapshots);
    Vector next(n);
    solve(next.data(), u.data(), n);
    next[t % n] += 0.1 * std::sin(u[(t + 1) % n]);
    u = std::move(next);
  }
  return u[0] * u[1] + u[2];
}

// Its tape is one float, so it can run once for each direction.
static double cube(double x) { return x * x * x; }
struct Cubed {
  double slope, value;
};
static Cubed cubeForward(double x) { return {3 * x * x, cube(x)}; }
static double cubeReverse(double, double seed, double slope) {
  return seed * slope;
}
ENZYME_REGISTER_GRADIENT(cube, cubeForward, cubeReverse);

// The number of steps is not known when the loop starts.
static double implicit(double *x, int n) {
  Vector old(n);
  double time = 0;
  do {
    __enzyme_checkpoint(snapshots);
    old.assign(x, x + n);
    enzyme::fixed_point(
        x, n,
        [&](double *y) {
          Vector next(n);
          for (int round = 0; round < 40; ++round) {
            for (int i = 0; i < n; ++i)
              next[i] = old[i] - h * std::sin(y[i] * y[(i + 1) % n]);
            std::copy(next.begin(), next.end(), y);
          }
        },
        [&](double *r, const double *y) {
          for (int i = 0; i < n; ++i)
            r[i] = y[i] + h * std::sin(y[i] * y[(i + 1) % n]) - old[i];
        });
    x[0] -= h * cube(x[1]);
    time += h;
  } while (time < h * steps);
  return x[0] * x[1] + x[2];
}

static void checkDirections() {
  double x[3] = {0.7, -0.4, 0.9}, y[3] = {0.7, -0.4, 0.9};
  double one[3] = {}, first[3] = {}, second[3] = {0, 1, 0}, both[3] = {0, 1, 0};
  __enzyme_autodiff((void *)implicit, enzyme_width, 2, x, first, second, 3);
  for (double *seed : {one, both}) {
    std::copy(y, y + 3, x);
    __enzyme_autodiff((void *)implicit, x, seed, 3);
  }
  for (int i = 0; i < 3; ++i) {
    EXPECT(first[i], one[i]);
    EXPECT(second[i], both[i]);
  }
}

static bool throws() {
  double x[3] = {opaque(NAN), 1, 1}, dx[3] = {};
  try {
    __enzyme_autodiff((void *)ruled, x, dx, 3);
  } catch (const std::domain_error &) {
    return true;
  }
  return false;
}

int main() {
  steps = 11;
  for (int limit : {1, 3, 50}) {
    snapshots = limit;
    journal = std::tmpfile();
    CHECK_DERIVATIVES(ruled, 3);
    EXPECT(std::ftell(journal), steps);
    EXPECT(throws(), true);
    std::fclose(journal);
    CHECK_DERIVATIVES(implicit, 3);
    checkDirections();
  }
}
