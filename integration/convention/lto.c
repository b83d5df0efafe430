// The linker expands the requests of objects compiled without the plugin.
// RUN: clang -O1 -g -flto -DDEFINITION -c %s -o %t.f.o
// RUN: clang -O1 -g -flto -c %s -o %t.main.o
// RUN: clang -O1 -flto -fuse-ld=lld -Wl,--load-pass-plugin=%plugin %t.f.o %t.main.o -o %t
// RUN: %t

#ifdef DEFINITION
double product(double x, double y) { return x * y; }
#else
double __enzyme_autodiff(void *, ...);
double product(double x, double y);
extern int enzyme_const;

int main(void) {
  return __enzyme_autodiff(product, 2.0, enzyme_const, 3.0) != 3;
}
#endif
