// Times forward mode at widths 1 and 8 on a kernel that stays in registers: two
// coupled, damped Duffing oscillators. Takes the number of steps. Prints the
// two times, and then for each input its derivative at both widths and by a
// central difference.

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { Inputs = 8, Repeats = 20 };

struct Tangents {
  double of[Inputs];
};

double __enzyme_fwddiff(void *, ...);
struct Tangents __enzyme_fwddiff_all(void *, ...);
extern int enzyme_width, enzyme_dupv;

static double energy(const double *p, int steps) {
  double x = p[0], y = p[1], u = p[2], v = p[3];
  double stiffness = p[4], cubic = p[5], coupling = p[6], damping = p[7];
  double dt = 10.0 / steps;
  for (int step = 0; step < steps; ++step) {
    double pull = coupling * (y - x);
    u += dt * (pull - x * (stiffness + cubic * x * x) - damping * u);
    v += dt * (-pull - y * (stiffness + cubic * y * y) - damping * v);
    x += dt * u;
    y += dt * v;
  }
  return u * u + v * v + stiffness * (x * x + y * y);
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

// The compiler must take the clock to read and write these.
double point[Inputs] = {1, -0.5, 0.25, 0, 1.5, 0.3, 0.4, 0.05};
double unit[Inputs][Inputs];
struct Tangents narrow, wide;

static double difference(int input, int steps) {
  double h = 1e-5, start = point[input];
  point[input] = start + h;
  double up = energy(point, steps);
  point[input] = start - h;
  double down = energy(point, steps);
  point[input] = start;
  return (up - down) / (2 * h);
}

int main(int count, char **arguments) {
  int steps = count > 1 ? atoi(arguments[1]) : 1000;
  for (int k = 0; k < Inputs; ++k)
    unit[k][k] = 1;
  double one = 1e9, all = 1e9;
  for (int repeat = 0; repeat < Repeats; ++repeat) {
    int k = repeat % Inputs;
    double start = now();
    narrow.of[k] = __enzyme_fwddiff(energy, point, unit[k], steps);
    double middle = now();
    wide = __enzyme_fwddiff_all(energy, enzyme_width, Inputs, enzyme_dupv,
                                sizeof(unit[0]), point, unit, steps);
    double end = now();
    one = middle - start < one ? middle - start : one;
    all = end - middle < all ? end - middle : all;
  }
  printf("%g %g\n", one, all);
  for (int k = 0; k < Inputs; ++k)
    printf("%.17g %.17g %.17g\n", narrow.of[k], wide.of[k],
           difference(k, steps));
}
