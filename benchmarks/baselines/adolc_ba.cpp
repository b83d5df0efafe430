// The Jacobian of bundle adjustment by ADOL-C: a tape for each observation,
// swept in reverse once for each row.

#include <adolc/adouble.h>
#include <adolc/interfaces.h>
#include <adolc/taping.h>

#define REAL adouble
#define NO_REQUEST
#include "../programs/ba.c" // NOLINT(bugprone-suspicious-include)

constexpr short tape = 1;

static void observe(const Problem *p, int observation, const double *x,
                    double *y) {
  Places at = placesOf(p, observation);
  adouble camera[CameraSize], point[3], weight, out[2];
  for (int i = 0; i < CameraSize; ++i)
    camera[i] <<= x[at.camera + i];
  for (int i = 0; i < 3; ++i)
    point[i] <<= x[at.point + i];
  weight <<= x[at.weight];
  residual(camera, point, &weight, &p->constants[2 * observation], out);
  for (int i = 0; i < 2; ++i)
    out[i] >>= y[2 * observation + i];
}

void objective(const Problem *p, const double *x, double *y) {
  for (int i = 0; i < p->sizes[Observations]; ++i)
    observe(p, i, x, y);
}

void gradient(Problem *p) {
  for (int i = 0; i < p->sizes[Observations]; ++i) {
    trace_on(tape, /*keepTaylors=*/1);
    observe(p, i, p->x, p->y);
    trace_off();
    double seeds[2][2] = {{1, 0}, {0, 1}};
    for (int r = 0; r < 2; ++r)
      fos_reverse(tape, 2, RowSize, seeds[r],
                  &p->dx[BlockSize * i + RowSize * r]);
  }
}
