// Both rows of an observation's Jacobian from one request in vector mode: in
// reverse, or with FORWARD, in one direction for each input.

#define NO_REQUEST
#include PROGRAM

void __enzyme_fwddiff(void *, ...);
extern int enzyme_width;

#ifndef FORWARD
static void differentiate(const struct Problem *p, struct Places at,
                          const double *feature, double *block) {
  memset(block, 0, sizeof(double) * BlockSize);
  double *other = block + RowSize;
  double out[2], first[2] = {1, 0}, second[2] = {0, 1};
  __enzyme_autodiff((void *)residual, enzyme_width, 2, enzyme_dup,
                    &p->x[at.camera], block, other, enzyme_dup, &p->x[at.point],
                    block + CameraSize, other + CameraSize, enzyme_dup,
                    &p->x[at.weight], block + CameraSize + 3,
                    other + CameraSize + 3, enzyme_const, feature, enzyme_dup,
                    out, first, second);
}
#else
extern int enzyme_dupv;

static void differentiate(const struct Problem *p, struct Places at,
                          const double *feature, double *block) {
  // Row k of the identity starts k places before the one.
  static const double unit[2 * RowSize] = {[RowSize] = 1};
  const double *row = &unit[RowSize];
  long back = -(long)sizeof(double);
  double out[2], columns[RowSize][2];
  __enzyme_fwddiff((void *)residual, enzyme_width, RowSize, enzyme_dupv, back,
                   &p->x[at.camera], row, enzyme_dupv, back, &p->x[at.point],
                   row + CameraSize, enzyme_dupv, back, &p->x[at.weight],
                   row + CameraSize + 3, enzyme_const, feature, enzyme_dupv,
                   sizeof(out), out, columns);
  for (int r = 0; r < 2; ++r)
    for (int k = 0; k < RowSize; ++k)
      block[RowSize * r + k] = columns[k][r];
}
#endif

void gradient(struct Problem *p) {
  for (int i = 0; i < p->sizes[Observations]; ++i)
    differentiate(p, placesOf(p, i), &p->constants[2 * i],
                  &p->dx[(size_t)BlockSize * i]);
}
