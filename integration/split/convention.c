// The arguments and results of the halves.
// RUN: %check-c --skip O1 --skip O3 --skip fast-math %s

#include "Inputs/split.h"

struct Pair {
  double a, b;
};
struct Triple {
  double a, b, c;
};
struct Mixed {
  float value;
  int count;
};
struct Pair __enzyme_reverse_pair(void *, ...);
struct Triple __enzyme_reverse_triple(void *, ...);

static double product(double x, double y) { return x * x * y; }
static float single(float x) { return x * x; }
static struct Pair powers(double x) { return (struct Pair){x * x, x * x * x}; }
static struct Mixed counted(double x) { return (struct Mixed){x * x, 7}; }
static struct Triple spread(double x) { return (struct Triple){x, x * x, 1}; }
static double volume(struct Triple t) { return t.a * t.b * t.c; }

static void byValue(void) {
  struct TapeAndValue first = __enzyme_augmentfwd_value(product, 3.0, 5.0);
  EXPECT(first.value, 45);
  struct Pair slopes =
      __enzyme_reverse_pair(product, 3.0, 5.0, 2.0, first.tape);
  EXPECT(slopes.a, 60);
  EXPECT(slopes.b, 18);

  struct {
    double value;
    void *tape;
  } __enzyme_augmentfwd_swapped(void *, ...),
      swapped = __enzyme_augmentfwd_swapped(product, 2.0, enzyme_const, 5.0);
  EXPECT(swapped.value, 20);
  EXPECT(__enzyme_reverse(product, 2.0, enzyme_const, 5.0, 1.0, swapped.tape),
         20);

  void *tape = __enzyme_augmentfwd(single, enzyme_noret, 3.0F);
  float __enzyme_reverse_single(void *, ...);
  EXPECT(__enzyme_reverse_single(single, 3.0F, 0.5F, tape), 3);

  tape = __enzyme_augmentfwd(powers, 2.0);
  EXPECT(__enzyme_reverse(powers, 2.0, (struct Pair){1, 10}, tape), 124);

  tape = __enzyme_augmentfwd(counted, 2.0);
  EXPECT(__enzyme_reverse(counted, 2.0, (struct Mixed){3, 0}, tape), 12);
}

static void inMemory(void) {
  struct {
    void *tape;
    struct Triple result;
  } __enzyme_augmentfwd_triple(void *, ...),
      first = __enzyme_augmentfwd_triple(spread, NULL, 3.0);
  EXPECT(first.result.b, 9);
  EXPECT(__enzyme_reverse(spread, &(struct Triple){1, 2, 3}, 3.0, first.tape),
         13);

  struct Triple box = {2, 3, 5};
  void *tape = __enzyme_augmentfwd(volume, enzyme_out, box);
  box = __enzyme_reverse_triple(volume, enzyme_out, box, 2.0, tape);
  EXPECT(box.a, 30);
  EXPECT(box.c, 12);
}

static double *squares(const double *x, int n) {
  double *y = malloc(n * sizeof(double));
  for (int i = 0; i < n; ++i)
    y[i] = x[i] * x[i];
  return y;
}

static void pointerResult(void) {
  double x[] = {2, 3}, dx[] = {0, 0};
  struct {
    void *tape;
    double *y, *dy;
  } __enzyme_augmentfwd_array(void *, ...),
      first = __enzyme_augmentfwd_array(squares, x, dx, opaqueInt(2));
  EXPECT(first.y[1], 9);
  free(first.y);
  first.dy[1] = 10;
  __enzyme_reverse(squares, x, dx, 2, first.tape);
  free(first.dy);
  EXPECT(dx[0], 0);
  EXPECT(dx[1], 60);
}

static void cube(const double *restrict x, double *restrict y) {
  *y = *x * *x * *x;
}

// A buffer needs no alignment, and may move.
static void buffers(void) {
  double x = 2, dx = 0, y, dy = 1;
  size_t size = __enzyme_augmentsize(cube, enzyme_dup, enzyme_dup);
  char *buffer = malloc(size + 1), moved[64];
  __enzyme_augmentfwd(cube, enzyme_allocated, size, enzyme_tape, buffer + 1,
                      enzyme_not_overwritten, &x, &dx, &y, &dy);
  memcpy(moved, buffer + 1, size);
  free(buffer);
  __enzyme_reverse(cube, enzyme_allocated, sizeof moved, enzyme_tape, moved, &x,
                   &dx, &y, &dy);
  EXPECT(y, 8);
  EXPECT(dx, 12);
  __enzyme_free_tape(moved, enzyme_allocated);

  __enzyme_augmentfwd(cube, enzyme_allocated, 64, &x, &dx, &y, &dy, moved);
  __enzyme_free_tape(moved, enzyme_allocated);
  __enzyme_free_tape(NULL);
}

static void directions(void) {
  double x = 2, y, dx[] = {0, 0}, dy[] = {1, 10};
  void *tape = __enzyme_augmentfwd(cube, enzyme_width, 2, &x, NULL, NULL, &y,
                                   NULL, NULL);
  x = 100;
  __enzyme_reverse(cube, enzyme_width, 2, &x, dx, dx + 1, &y, dy, dy + 1, tape);
  EXPECT(dx[0], 12);
  EXPECT(dx[1], 120);

  tape = __enzyme_augmentfwd(product, enzyme_width, 2, 3.0, enzyme_const, 5.0);
  struct Pair slopes = __enzyme_reverse_pair(
      product, enzyme_width, 2, 3.0, enzyme_const, 5.0, 1.0, -2.0, tape);
  EXPECT(slopes.a, 30);
  EXPECT(slopes.b, -60);
}

static void tangents(void) {
  void *tape = __enzyme_augmentfwd(product, 3.0, 5.0);
  EXPECT(__enzyme_fwdsplit(product, enzyme_nofree, 3.0, 1.0, 5.0, 0.0, tape),
         30);
  EXPECT(__enzyme_fwdsplit(product, 3.0, 0.0, 5.0, 1.0, tape), 9);

  double x = 2, dx = 1, y, dy = 0;
  tape = __enzyme_augmentfwd(cube, &x, &dx, &y, &dy);
  y = -1;
  __enzyme_fwdsplit(cube, enzyme_not_overwritten, &x, &dx, &y, &dy, tape);
  EXPECT(dy, 12);
  EXPECT(y, -1);
}

static double scaled(const double *x, const double *k) { return *x * *x * *k; }

static void constantAtRunTime(void) {
  extern int enzyme_runtime_activity;
  double x = 2, k = 5, dx = 0;
  void *tape =
      __enzyme_augmentfwd(scaled, enzyme_runtime_activity, &x, &dx, &k, &k);
  __enzyme_reverse(scaled, enzyme_runtime_activity, &x, &dx, &k, &k, 1.0, tape);
  EXPECT(dx, 20);
  EXPECT(k, 5);
}

static double slopeOfProduct(double x) {
  return __enzyme_autodiff(product, x, enzyme_const, x);
}

static void aroundRequest(void) {
  void *tape = __enzyme_augmentfwd(slopeOfProduct, 3.0);
  EXPECT(__enzyme_reverse(slopeOfProduct, 3.0, 1.0, tape), 12);
}

int main(void) {
  byValue();
  inMemory();
  pointerResult();
  buffers();
  directions();
  tangents();
  constantAtRunTime();
  aroundRequest();
}
