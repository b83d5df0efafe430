// The reprojection residuals of bundle adjustment, and their Jacobian.

#include "harness.h"

#include <math.h>
#include <string.h>

/// Where a camera keeps its parameters.
enum { Rotation = 0, Centre = 3, Focal = 6, Principal = 7, Kappa = 9 };
enum { CameraSize = 11, RowSize = CameraSize + 3 + 1, BlockSize = 2 * RowSize };

static double dot(int n, const double *a, const double *b) {
  double total = 0;
  for (int i = 0; i < n; ++i)
    total += a[i] * b[i];
  return total;
}

static void cross(const double *a, const double *b, double *out) {
  out[0] = a[1] * b[2] - a[2] * b[1];
  out[1] = a[2] * b[0] - a[0] * b[2];
  out[2] = a[0] * b[1] - a[1] * b[0];
}

/// Rodrigues' formula.
static void rotate(const double *r, const double *x, double *out) {
  double normal[3];
  double squaredAngle = dot(3, r, r);
  if (squaredAngle == 0) {
    cross(r, x, normal);
    for (int i = 0; i < 3; ++i)
      out[i] = x[i] + normal[i];
    return;
  }
  double angle = sqrt(squaredAngle), axis[3];
  double cosine = cos(angle), sine = sin(angle), inverse = 1 / angle;
  for (int i = 0; i < 3; ++i)
    axis[i] = r[i] * inverse;
  cross(axis, x, normal);
  double along = dot(3, axis, x) * (1 - cosine);
  for (int i = 0; i < 3; ++i)
    out[i] = x[i] * cosine + normal[i] * sine + axis[i] * along;
}

static void project(const double *camera, const double *point, double *out) {
  double relative[3], z[3];
  for (int i = 0; i < 3; ++i)
    relative[i] = point[i] - camera[Centre + i];
  rotate(&camera[Rotation], relative, z);
  double u[2] = {z[0] / z[2], z[1] / z[2]};
  double s = dot(2, u, u);
  double distortion = 1 + camera[Kappa] * s + camera[Kappa + 1] * s * s;
  for (int i = 0; i < 2; ++i)
    out[i] = camera[Focal] * distortion * u[i] + camera[Principal + i];
}

void residual(const double *restrict camera, const double *restrict point,
              const double *restrict weight, const double *restrict feature,
              double *restrict out) {
  double projection[2];
  project(camera, point, projection);
  for (int i = 0; i < 2; ++i)
    out[i] = *weight * (projection[i] - feature[i]);
}

struct Problem {
  size_t n, m, p;
  double *cameras, *points, *weights, *features, *residuals, *blocks;
  /// The camera and the point of each observation.
  int (*observed)[2];
};

static void objective(void *problem) {
  struct Problem *p = problem;
  for (size_t i = 0; i < p->p; ++i)
    residual(&p->cameras[CameraSize * p->observed[i][0]],
             &p->points[3 * p->observed[i][1]], &p->weights[i],
             &p->features[2 * i], &p->residuals[2 * i]);
}

static void jacobian(void *problem) {
  struct Problem *p = problem;
  for (size_t i = 0; i < p->p; ++i) {
    for (int r = 0; r < 2; ++r) {
      double *row = &p->blocks[BlockSize * i + RowSize * r];
      memset(row, 0, sizeof(double) * RowSize);
      double out[2], seed[2] = {r == 0, r == 1};
      __enzyme_autodiff(residual, &p->cameras[CameraSize * p->observed[i][0]],
                        row, &p->points[3 * p->observed[i][1]],
                        row + CameraSize, &p->weights[i], row + CameraSize + 3,
                        enzyme_const, &p->features[2 * i], out, seed);
    }
  }
}

static double *readRepeated(size_t size, size_t copies) {
  double *one = readReals(size), *all = zeros(size * copies);
  for (size_t i = 0; i < copies; ++i)
    memcpy(&all[size * i], one, sizeof(double) * size);
  return all;
}

/// All records should be equal. Prints the least of each entry if `sign` is -1,
/// and the greatest if it is 1, so that two calls check them all.
static void printExtremes(const double *records, size_t size, size_t count,
                          int sign) {
  for (size_t j = 0; j < size; ++j) {
    double extreme = records[j];
    for (size_t i = 1; i < count; ++i) {
      double value = records[size * i + j];
      if (isnan(value) || sign * value > sign * extreme)
        extreme = value;
    }
    printReals(&extreme, 1);
  }
}

int main(int argc, char **argv) {
  struct Problem p;
  p.n = readInteger();
  p.m = readInteger();
  p.p = readInteger();
  p.cameras = readRepeated(CameraSize, p.n);
  p.points = readRepeated(3, p.m);
  p.weights = readRepeated(1, p.p);
  p.features = readRepeated(2, p.p);
  p.residuals = zeros(2 * p.p);
  p.blocks = zeros(BlockSize * p.p);
  p.observed = allocate(p.p, sizeof(*p.observed));
  for (size_t i = 0; i < p.p; ++i) {
    p.observed[i][0] = i % p.n;
    p.observed[i][1] = i % p.m;
  }

  printTimes(argc, argv, objective, jacobian, &p);
  for (int sign = -1; sign <= 1; sign += 2) {
    printExtremes(p.residuals, 2, p.p, sign);
    printExtremes(p.blocks, BlockSize, p.p, sign);
  }
}
