// A library with gradients can be unloaded while a thread that has used it
// lives on, and loaded again.
// RUN: clang -O2 -fpass-plugin=%plugin -DLIBRARY -shared -fPIC %s -lm -o %t.so
// RUN: clang -I %S/../Inputs %s %S/../Inputs/check.c -lm -o %t && %t %t.so

#include <math.h>

#ifdef LIBRARY

double __enzyme_autodiff(void *, ...);

static double sines(double x, int steps) {
  // A recurrence through memory needs a tape.
  volatile double y = x;
  for (int i = 0; i < steps; ++i)
    y = sin(y);
  return y;
}

double slope(double x, int steps) { return __enzyme_autodiff(sines, x, steps); }

#else

#include "check.h"

#include <dlfcn.h>
#include <pthread.h>

enum { Steps = 2000 };

static void *useLibrary(void *path) {
  double x = 1, expected = 1;
  for (int i = 0; i < Steps; ++i) {
    expected *= cos(x);
    x = sin(x);
  }
  void *library = dlopen(path, RTLD_NOW);
  double (*slope)(double, int) = dlsym(library, "slope");
  EXPECT(slope(1, Steps) / expected, 1);
  dlclose(library);
  EXPECT(dlopen(path, RTLD_NOW | RTLD_NOLOAD) == NULL, 1);
  return NULL;
}

int main(int argc, char **argv) {
  // Each load takes a pthread key, and the last ones must do without.
  for (int round = 0; round < 1100; ++round) {
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, useLibrary, argv[1]), 0);
    pthread_join(thread, NULL);
  }
}

#endif
