// Requests on several threads at once do not share tapes.
// RUN: %check-c %s -- -pthread

#include "check.h"

#include <math.h>
#include <pthread.h>

enum { Threads = 4, Rounds = 200, Steps = 2000 };

static double iterate(double x, int steps) {
  // A recurrence through memory needs a tape.
  volatile double y = x;
  for (int i = 0; i < steps; ++i)
    y -= 1e-3 * sin(y);
  return y;
}

static double slopeOfIterate(double x, int steps) {
  double slope = 1;
  for (int i = 0; i < steps; ++i) {
    slope *= 1 - 1e-3 * cos(x);
    x -= 1e-3 * sin(x);
  }
  return slope;
}

struct Job {
  pthread_t thread;
  double x, slopes[Rounds];
};

static void *work(void *argument) {
  struct Job *job = argument;
  for (int i = 0; i < Rounds; ++i)
    job->slopes[i] = __enzyme_autodiff(iterate, job->x, Steps + i);
  return NULL;
}

int main(void) {
  struct Job jobs[Threads];
  for (int t = 0; t < Threads; ++t) {
    jobs[t].x = 0.5 + t;
    EXPECT(pthread_create(&jobs[t].thread, NULL, work, &jobs[t]), 0);
  }
  for (int t = 0; t < Threads; ++t) {
    pthread_join(jobs[t].thread, NULL);
    for (int i = 0; i < Rounds; ++i)
      EXPECT_NEAR(jobs[t].slopes[i], slopeOfIterate(jobs[t].x, Steps + i),
                  1e-10);
  }
}
