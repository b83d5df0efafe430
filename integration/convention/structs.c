// Structs by value: split over registers, packed into one, or in memory.
// RUN: %check-c %s

#include "check.h"

extern int enzyme_const_return;

struct Pair {
  double a, b;
};
struct Floats {
  float a, b, c;
};
struct Big {
  double a, b, c;
};
struct Weighted {
  int count;
  float weight;
};
struct Span {
  double *data;
  long begin, end;
};
struct TwoPairs {
  struct Pair first, second;
};
struct TwoBigs {
  struct Big first, second;
};
struct ValueAndFloats {
  float value;
  struct Floats gradient;
};

struct Pair __enzyme_autodiff_pair(void *, ...);
struct Big __enzyme_autodiff_big(void *, ...);
struct TwoBigs __enzyme_autodiff_bigs(void *, ...);
struct ValueAndFloats __enzyme_autodiff_floats(void *, ...);
struct Pair __enzyme_fwddiff_pair(void *, ...);
struct TwoPairs __enzyme_fwddiff_pairs(void *, ...);
struct Big __enzyme_fwddiff_big(void *, ...);
struct TwoBigs __enzyme_fwddiff_bigs(void *, ...);

static double area(struct Pair p) { return p.a * p.b; }
static float volume(struct Floats f) { return f.a * f.b * f.c; }
static double weigh(struct Weighted w, double x) {
  return w.count * w.weight * x;
}
static double late(double a, double b, double c, double d, struct Pair p) {
  return a + b + c + d + p.a * p.b;
}

static void checkInRegisters(void) {
  struct Pair p = {2, 3};
  struct Pair dp = __enzyme_autodiff_pair(area, p);
  EXPECT(dp.a, 3);
  EXPECT(dp.b, 2);
  EXPECT(__enzyme_fwddiff(area, p.a, 1.0, p.b, 10.0), 23);

  struct ValueAndFloats f = __enzyme_autodiff_floats(
      volume, enzyme_primal_return, (struct Floats){2, 3, 5});
  EXPECT(f.value, 30);
  EXPECT(f.gradient.a, 15);
  EXPECT(f.gradient.b, 10);
  EXPECT(f.gradient.c, 6);

  EXPECT(__enzyme_autodiff(weigh, (struct Weighted){3, 0.5F}, 1.0), 1.5);

  // The request runs out of registers before the struct; `late` does not.
  EXPECT(__enzyme_fwddiff(late, 0.0, 1.0, 0.0, 1.0, 0.0, 1.0, 0.0, 1.0,
                          (struct Pair){2, 1}, (struct Pair){3, 10}),
         27);
}

static double overwrite(struct Big s) {
  s.a *= s.b;
  return s.a * s.c;
}
static double squares(struct Span span) {
  double sum = 0;
  for (long i = span.begin; i < span.end; ++i)
    sum += span.data[i] * span.data[i];
  return sum;
}

static void checkInMemory(void) {
  struct Big s = {2, 3, 5}, ds = {100, 0, 0};
  __enzyme_autodiff(overwrite, &s, &ds);
  EXPECT(s.a, 2);
  EXPECT(ds.a, 115);
  __enzyme_autodiff(overwrite, s, &ds);
  EXPECT(ds.b, 20);

  ds = __enzyme_autodiff_big(overwrite, s);
  EXPECT(ds.a, 15);
  EXPECT(ds.c, 6);
  EXPECT(__enzyme_autodiff_big(overwrite, enzyme_out, s).b, 10);
  EXPECT(__enzyme_fwddiff(overwrite, s, ds), 361);
  EXPECT(ds.a, 15);

  double x[] = {1, 2, 3}, dx[3] = {0};
  __enzyme_autodiff(squares, (struct Span){x, 1, 3}, (struct Span){dx, 0, 0});
  EXPECT(dx[0], 0);
  EXPECT(dx[2], 6);
}

static struct Pair twoPowers(double x) { return (struct Pair){x, x * x}; }
static struct Big threePowers(double x) {
  return (struct Big){x, x * x, x * x * x};
}

static void checkReturned(void) {
  EXPECT(__enzyme_autodiff(twoPowers, 3.0), 7);
  EXPECT(__enzyme_fwddiff_pair(twoPowers, 3.0, 1.0).b, 6);
  struct TwoPairs pairs =
      __enzyme_fwddiff_pairs(twoPowers, enzyme_primal_return, 3.0, 1.0);
  EXPECT(pairs.first.b, 9);
  EXPECT(pairs.second.b, 6);

  struct Big seed = {100, 10, 1};
  EXPECT(__enzyme_autodiff(threePowers, &seed, 2.0), 152);
  EXPECT(seed.a, 0);
  EXPECT(__enzyme_autodiff(threePowers, enzyme_const_return, 2.0), 0);
  seed.c = 1;
  struct TwoBigs bigs =
      __enzyme_autodiff_bigs(threePowers, &seed, enzyme_primal_return, 2.0);
  EXPECT(bigs.first.c, 8);
  EXPECT(bigs.second.a, 12);

  EXPECT(__enzyme_fwddiff_big(threePowers, 2.0, 1.0).c, 12);
  bigs = __enzyme_fwddiff_bigs(threePowers, enzyme_primal_return, 2.0, 1.0);
  EXPECT(bigs.first.c, 8);
  EXPECT(bigs.second.b, 4);
}

int main(void) {
  checkInRegisters();
  checkInMemory();
  checkReturned();
}
