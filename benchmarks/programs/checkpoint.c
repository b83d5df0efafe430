// A long simulation of reaction and diffusion on a ring. Its tape would take 8
// bytes or more for each cell and step.
//
// Takes the cells, steps and snapshots. Prints the seconds of the simulation
// and of its gradient, how often the gradient has run a step, the peak resident
// bytes, and one directional derivative from each mode.

#include <enzyme/enzyme.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// In another file, where it counts its calls.
__attribute__((const)) double forcing(long step);
extern volatile long stepRuns;

static double simulate(const double *start, long cells, long steps,
                       long snapshots) {
  double *u = malloc(cells * sizeof(double));
  double *next = malloc(cells * sizeof(double));
  memcpy(u, start, cells * sizeof(double));
  for (long t = 0; t < steps; ++t) {
    __enzyme_checkpoint(snapshots);
    double rate = 1e-5 * (1 + forcing(t));
    next[0] = u[cells - 2];
    next[cells - 1] = u[1];
    for (long i = 1; i < cells - 1; ++i)
      next[i] = u[i] + 0.25 * (u[i - 1] - 2 * u[i] + u[i + 1]) +
                rate * u[i] * (1 - u[i]);
    double *old = u;
    u = next;
    next = old;
  }
  double energy = 0;
  for (long i = 0; i < cells; ++i)
    energy += u[i] * u[i];
  free(u);
  free(next);
  return energy;
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/// Unlike `getrusage`, this does not count the process that started this one.
static long peakBytes(void) {
  FILE *status = fopen("/proc/self/status", "r");
  long kilobytes = 0;
  for (char line[256]; status && fgets(line, sizeof line, status);)
    if (strncmp(line, "VmHWM:", 6) == 0)
      kilobytes = strtol(line + 6, NULL, 10);
  if (status)
    fclose(status);
  return 1024 * kilobytes;
}

int main(int argc, char **argv) {
  if (argc != 4)
    return 2;
  long cells = strtol(argv[1], NULL, 10), steps = strtol(argv[2], NULL, 10);
  long snapshots = strtol(argv[3], NULL, 10);
  double *start = calloc(3 * cells, sizeof(double));
  double *direction = start + cells, *gradient = direction + cells;
  for (long i = 0; i < cells; ++i) {
    start[i] = 0.1 + 0.0003 * (double)(i % 1000);
    direction[i] = 1 + (double)(i * 7 % 13);
  }

  double begin = now();
  volatile double energy = simulate(start, cells, steps, snapshots);
  (void)energy;
  double middle = now();
  stepRuns = 0;
  __enzyme_autodiff(simulate, start, gradient, cells, steps, snapshots);
  printf("%g %g %ld %ld\n", middle - begin, now() - middle, stepRuns,
         peakBytes());

  double slope = 0;
  for (long i = 0; i < cells; ++i)
    slope += gradient[i] * direction[i];
  printf("%.17g %.17g\n", slope,
         __enzyme_fwddiff(simulate, start, direction, cells, steps, snapshots));
  free(start);
}
