// Runs two builds of a table of functions on the same arguments, and compares
// their results and the values that they record.

#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>

typedef long Function(long, long);
extern Function *const original[], *const raised[];

static uint64_t trace;
static jmp_buf escape;

void record(long value) { trace = trace * 1000003 + (uint64_t)value + 1; }

_Noreturn void fail(long code) {
  record(~code);
  longjmp(escape, 1);
}

static uint64_t run(Function *function, long a, long b) {
  trace = 0;
  if (!setjmp(escape))
    record(function(a, b));
  return trace;
}

int main(void) {
  static const long values[] = {-130, -7, -2, -1, 0, 1, 2, 3, 8, 25, 127, 255};
  const int size = sizeof values / sizeof *values;
  int mismatches = 0;
  for (int f = 0; original[f]; f++) {
    for (int i = 0; i < size * size; i++) {
      long a = values[i / size], b = values[i % size];
      if (run(original[f], a, b) != run(raised[f], a, b)) {
        printf("function %d differs at (%ld, %ld)\n", f, a, b);
        mismatches++;
      }
    }
  }
  return mismatches != 0;
}
