// What the benchmark programs share. Each reads numbers from standard input,
// and prints its objective time, its gradient time and then its results.

#ifndef ENZYMEMLIR_BENCHMARKS_HARNESS_H
#define ENZYMEMLIR_BENCHMARKS_HARNESS_H

#include <stddef.h>

void __enzyme_autodiff(void *, ...);
extern int enzyme_const;

int readInteger(void);
double readReal(void);

/// These arrays last until the program ends.
double *readReals(size_t count);
double *zeros(size_t count);
void *allocate(size_t count, size_t size);

void printReals(const double *values, size_t count);

/// Prints the shortest time that one call of each function takes, in seconds.
/// They are called from another file, so no call can be hoisted or dropped.
/// The program's first argument is the number of seconds to spend.
void printTimes(int argc, char **argv, void (*objective)(void *),
                void (*gradient)(void *), void *problem);

#endif // ENZYMEMLIR_BENCHMARKS_HARNESS_H
