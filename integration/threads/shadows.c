// Each request has shadows of its own for the globals and the heap that threads
// share, and a thread may ask for a gradient while it exits.
// RUN: %check-c --skip O1 --skip O3 --skip fast-math %s -- -pthread
// RUN: clang -O1 -g -fsanitize=thread -fpass-plugin=%plugin -I %S/../Inputs %s \
// RUN:   %S/../Inputs/check.c -lm -o %t.tsan && %t.tsan

#include "check.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>

enum { Threads = 4, Rounds = 50, Size = 1500 };

// The primal is safe, but the reverse sweep runs after the lock is released.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static double sharedArray[Size], *sharedHeap;
static _Thread_local double ownArray[Size];

static double sumOfSquaredSines(double x, double *scratch) {
  for (int i = 0; i < Size; ++i)
    scratch[i] = sin(x + i);
  double sum = 0;
  for (int i = 0; i < Size; ++i)
    sum += scratch[i] * scratch[i];
  return sum;
}

static double throughGlobals(double x) {
  pthread_mutex_lock(&lock);
  double sum =
      sumOfSquaredSines(x, sharedArray) + sumOfSquaredSines(x, sharedHeap);
  pthread_mutex_unlock(&lock);
  return sum + sumOfSquaredSines(x, ownArray);
}

static double slopeAt(double x) {
  double slope = 0;
  for (int i = 0; i < Size; ++i)
    slope += 3 * sin(2 * (x + i));
  return slope;
}

struct Job {
  pthread_t thread;
  double x, reverse[Rounds], forward[Rounds], atExit;
};

static pthread_key_t earlyKey, lateKey;
static pthread_barrier_t start;

static void onExit(void *argument) {
  struct Job *job = argument;
  job->atExit += __enzyme_autodiff(throughGlobals, job->x);
}

static void *work(void *argument) {
  struct Job *job = argument;
  pthread_barrier_wait(&start);
  for (int i = 0; i < Rounds; ++i) {
    job->reverse[i] = __enzyme_autodiff(throughGlobals, job->x + i);
    job->forward[i] = __enzyme_fwddiff(throughGlobals, job->x + i, 1.0);
  }
  // These destructors run before and after the one that frees the kept tape.
  pthread_setspecific(earlyKey, job);
  if (pthread_barrier_wait(&start) == PTHREAD_BARRIER_SERIAL_THREAD)
    pthread_key_create(&lateKey, onExit);
  pthread_barrier_wait(&start);
  pthread_setspecific(lateKey, job);
  return NULL;
}

int main(void) {
  static struct Job jobs[Threads];
  sharedHeap = malloc(sizeof(sharedArray));
  pthread_key_create(&earlyKey, onExit);
  pthread_barrier_init(&start, NULL, Threads);
  for (int t = 0; t < Threads; ++t) {
    jobs[t].x = 0.3 * t;
    EXPECT(pthread_create(&jobs[t].thread, NULL, work, &jobs[t]), 0);
  }
  for (struct Job *job = jobs; job != jobs + Threads; ++job) {
    pthread_join(job->thread, NULL);
    for (int i = 0; i < Rounds; ++i) {
      EXPECT_NEAR(job->reverse[i], slopeAt(job->x + i), 1e-10);
      EXPECT_NEAR(job->forward[i], slopeAt(job->x + i), 1e-10);
    }
    EXPECT_NEAR(job->atExit, 2 * slopeAt(job->x), 1e-10);
  }
}
