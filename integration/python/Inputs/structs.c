// Simulators that take their parameters and their state in structs.

#include <math.h>
#include <stdbool.h>
#include <string.h>

typedef struct {
  long long cells;
  const double *width;
} Grid;

struct Params {
  const int steps;
  double dt, k[8];
  char law[16];
  const Grid *grid;
  struct {
    bool isOn;
    float gain;
  } source;
  unsigned verbose : 1;
  void (*report)(double);
};

typedef struct State {
  double *u, *next, time;
  struct State *previous;
} *Handle;

void advance(Handle s, struct Params p) {
  for (int step = 0; step < p.steps; ++step) {
    for (int i = 0; i < p.grid->cells; ++i) {
      double u = strcmp(p.law, "sine") ? s->u[i] : sin(s->u[i]);
      s->next[i] =
          u * p.k[i] * p.grid->width[i] + p.source.isOn * p.source.gain;
    }
    double *old = s->u;
    s->u = s->next;
    s->next = old;
    s->time += p.dt * p.dt;
    if (p.report || p.verbose || s->previous)
      s->time = -1;
  }
}

typedef struct {
  int n;
  double **rows, **spare;
} Matrix;

/// Swaps the first and last rows, as pivoting does.
void pivot(double **rows, int n) {
  double *first = rows[0];
  rows[0] = rows[n - 1];
  rows[n - 1] = first;
  rows[0][0] *= rows[0][1];
}

void pivotBoth(void *matrix, double **other, int n) {
  Matrix *m = matrix;
  double **old = m->rows;
  for (int i = 0; i < m->n; ++i)
    memcpy(m->spare[i], old[i], 2 * sizeof(double));
  m->rows = m->spare;
  m->spare = old;
  pivot(m->rows, m->n);
  pivot(other, n);
}

void redirect(struct State *s, double **rows, int which) {
  static double own[2];
  *(which ? &s->u : rows) = own;
}
