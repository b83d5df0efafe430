// What the plugin does to the host's module, and what it leaves alone.
// RUN: clang -g -S -emit-llvm %s -o %t.ll
// RUN: opt -load-pass-plugin %plugin -passes=enzyme -S %t.ll -o %t.once.ll
// RUN: FileCheck %s --implicit-check-not=enzyme_const --implicit-check-not=@__enzyme_autodiff \
// RUN:   --implicit-check-not=@__enzyme_double <%t.once.ll
// RUN: grep -c DICompileUnit %t.once.ll | grep -x 1

// The output is deterministic, and a second run changes nothing.
// RUN: opt -load-pass-plugin %plugin -passes=enzyme,enzyme -S %t.ll | diff %t.once.ll -

// The user's functions are as they were.
// RUN: llvm-extract --func=f %t.ll | opt --strip-debug -S | sed -n '/^define/,/^}/p' >%t.before
// RUN: llvm-extract --func=f %t.once.ll | opt --strip-debug -S | sed -n '/^define/,/^}/p' | diff %t.before -

// So is a module without a request.
// RUN: clang -O2 -DNO_REQUEST -S -emit-llvm %s -o %t.plain.ll
// RUN: clang -O2 -DNO_REQUEST -fpass-plugin=%plugin -S -emit-llvm %s -o - | diff %t.plain.ll -

double f(double x, const double *w) { return x * x * *w; }

#ifndef NO_REQUEST
double __enzyme_autodiff(void *, ...);
void __enzyme_double(void *, long);
extern int enzyme_const;

// CHECK-LABEL: define {{.*}} @slope(
// CHECK: call double @enzyme.gradient.f(
double slope(double x, double *w) {
  __enzyme_double(w, 8);
  int marker = enzyme_const;
  return __enzyme_autodiff(f, x, marker, w);
}
#endif

// CHECK: define internal double @enzyme.gradient.f({{.*}}) #[[ATTRIBUTES:[0-9]+]] !dbg
// CHECK: attributes #[[ATTRIBUTES]] = { uwtable "frame-pointer"="all" {{.*}}"target-cpu"=
// CHECK: distinct !DISubprogram(name: "enzyme.gradient.f"
