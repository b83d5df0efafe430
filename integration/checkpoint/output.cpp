// A gradient prints what one plain call does, and the source needs no plugin.
// RUN: clang -O2 -I%S/../../include -fpass-plugin=%plugin -fuse-ld=lld %s -lstdc++ -lm -o %t
// RUN: %t | FileCheck %s --check-prefixes=CHECK,GRADIENT --match-full-lines
// RUN: clang -DPLAIN -I%S/../../include -fuse-ld=lld %s -lstdc++ -lm -o %t
// RUN: %t | FileCheck %s --match-full-lines

#include <enzyme/enzyme.h>

#include <cstdio>
#include <iostream>

static void square(double *x, int steps) {
  std::puts("start");
  for (int t = 0; t < steps; ++t) {
    __enzyme_checkpoint(2);
    *x *= *x;
    char label[16];
    std::snprintf(label, sizeof label, "step %d", t);
    std::printf("%s: ", label);
    // NOLINTNEXTLINE(performance-avoid-endl): it reads the stream's locale.
    std::cout << *x << " so far" << std::endl;
  }
  std::cout << "end" << '\n';
}

int main(int argc, char **) {
  double x = 2, dx = 1;
#ifdef PLAIN
  square(&x, 3 + argc);
#else
  __enzyme_autodiff<void>(square, &x, &dx, 3 + argc);
#endif
  std::printf("x = %g\ndx = %g\n", x, dx);
}

// CHECK:         start
// CHECK-NEXT:    step 0: 4 so far
// CHECK-NEXT:    step 1: 16 so far
// CHECK-NEXT:    step 2: 256 so far
// CHECK-NEXT:    step 3: 65536 so far
// CHECK-NEXT:    end
// CHECK-NEXT:    x = 65536
// GRADIENT-NEXT: dx = 524288
