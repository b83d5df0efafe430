// The reprojection residuals of bundle adjustment, and their Jacobian.

#include "harness.h"

#include <math.h>
#include <string.h>

/// Where a camera keeps its parameters.
enum { Rotation = 0, Centre = 3, Focal = 6, Principal = 7, Kappa = 9 };
enum { CameraSize = 11, RowSize = CameraSize + 3 + 1, BlockSize = 2 * RowSize };

static real dot(int n, const real *a, const real *b) {
  real total = 0;
  for (int i = 0; i < n; ++i)
    total += a[i] * b[i];
  return total;
}

static void cross(const real *a, const real *b, real *out) {
  out[0] = a[1] * b[2] - a[2] * b[1];
  out[1] = a[2] * b[0] - a[0] * b[2];
  out[2] = a[0] * b[1] - a[1] * b[0];
}

/// Rodrigues' formula.
static void rotate(const real *r, const real *x, real *out) {
  real normal[3];
  real squaredAngle = dot(3, r, r);
  if (squaredAngle == 0) {
    cross(r, x, normal);
    for (int i = 0; i < 3; ++i)
      out[i] = x[i] + normal[i];
    return;
  }
  real angle = sqrt(squaredAngle), axis[3];
  real cosine = cos(angle), sine = sin(angle), inverse = 1 / angle;
  for (int i = 0; i < 3; ++i)
    axis[i] = r[i] * inverse;
  cross(axis, x, normal);
  real along = dot(3, axis, x) * (1 - cosine);
  for (int i = 0; i < 3; ++i)
    out[i] = x[i] * cosine + normal[i] * sine + axis[i] * along;
}

static void project(const real *camera, const real *point, real *out) {
  real relative[3], z[3];
  for (int i = 0; i < 3; ++i)
    relative[i] = point[i] - camera[Centre + i];
  rotate(&camera[Rotation], relative, z);
  real u[2] = {z[0] / z[2], z[1] / z[2]};
  real s = dot(2, u, u);
  real distortion = 1 + camera[Kappa] * s + camera[Kappa + 1] * s * s;
  for (int i = 0; i < 2; ++i)
    out[i] = camera[Focal] * distortion * u[i] + camera[Principal + i];
}

void residual(const real *restrict camera, const real *restrict point,
              const real *restrict weight, const double *restrict feature,
              real *restrict out) {
  real projection[2];
  project(camera, point, projection);
  for (int i = 0; i < 2; ++i)
    out[i] = *weight * (projection[i] - feature[i]);
}

enum { Cameras, Points, Observations };

/// Where the camera, the point and the weight of an observation are among the
/// inputs.
struct Places {
  size_t camera, point, weight;
};

static struct Places placesOf(const struct Problem *p, size_t observation) {
  size_t points = (size_t)CameraSize * p->sizes[Cameras];
  size_t weights = points + (size_t)3 * p->sizes[Points];
  const int *observed = &p->indices[2 * observation];
  struct Places places = {(size_t)CameraSize * observed[0],
                          points + (size_t)3 * observed[1],
                          weights + observation};
  return places;
}

/// Returns the end of the copies.
static double *readRepeated(double *to, size_t size, size_t copies) {
  readInto(to, size);
  for (size_t i = 1; i < copies; ++i)
    memcpy(&to[size * i], to, sizeof(double) * size);
  return to + size * copies;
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

static void printBothExtremes(const struct Problem *p) {
  for (int sign = -1; sign <= 1; sign += 2) {
    printExtremes(p->y, 2, p->sizes[Observations], sign);
    printExtremes(p->dx, BlockSize, p->sizes[Observations], sign);
  }
}

/// The constants are the features, and the indices the camera and the point of
/// each observation. `dx` gets a block of the Jacobian for each observation.
void setUp(struct Problem *p) {
  size_t n = p->sizes[Cameras] = readInteger();
  size_t m = p->sizes[Points] = readInteger();
  size_t count = p->sizes[Observations] = readInteger();
  p->derivatives = BlockSize * count;
  allocateProblem(p, CameraSize * n + 3 * m + count, 2 * count);
  double *points = readRepeated(p->x, CameraSize, n);
  double *weights = readRepeated(points, 3, m);
  readRepeated(weights, 1, count);
  p->constants = (double *)allocate(2 * count, sizeof(double));
  readRepeated(p->constants, 2, count);
  p->indices = (int *)allocate(2 * count, sizeof(int));
  for (size_t i = 0; i < count; ++i) {
    p->indices[2 * i] = i % n;
    p->indices[2 * i + 1] = i % m;
  }
  p->printResults = printBothExtremes;
}

void objective(const struct Problem *p, const real *x, real *y) {
  for (int i = 0; i < p->sizes[Observations]; ++i) {
    struct Places at = placesOf(p, i);
    residual(&x[at.camera], &x[at.point], &x[at.weight], &p->constants[2 * i],
             &y[2 * i]);
  }
}

#ifndef NO_REQUEST
void gradient(struct Problem *p) {
  for (int i = 0; i < p->sizes[Observations]; ++i) {
    struct Places at = placesOf(p, i);
    for (int r = 0; r < 2; ++r) {
      double *row = &p->dx[(size_t)BlockSize * i + RowSize * r];
      memset(row, 0, sizeof(double) * RowSize);
      double out[2], seed[2] = {r == 0, r == 1};
      __enzyme_autodiff((void *)residual, enzyme_dup, &p->x[at.camera], row,
                        enzyme_dup, &p->x[at.point], row + CameraSize,
                        enzyme_dup, &p->x[at.weight], row + CameraSize + 3,
                        enzyme_const, &p->constants[2 * i], enzyme_dup, out,
                        seed);
    }
  }
}
#endif
