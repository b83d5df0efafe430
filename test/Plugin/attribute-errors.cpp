// RUN: not clang -fpass-plugin=%plugin -c %s -o %t.o 2>&1 | FileCheck %s

// Hosts without Clang can load the plugin.
// RUN: llvm-readelf --needed-libs %plugin | FileCheck %s --check-prefix=LIBRARIES --implicit-check-not=clang
// LIBRARIES: libLLVM

// NOLINTBEGIN(clang-diagnostic-unknown-attributes)

double local(double x) {
  // CHECK: :[[@LINE+1]]:5: error: 'enzyme::inactive' belongs on a function or a global variable
  [[enzyme::inactive]] double y = x;
  return y;
}

// CHECK: :[[@LINE+1]]:3: error: 'enzyme::function_like' belongs on a function
[[enzyme::function_like("sin")]] double variable;

// CHECK: :[[@LINE+1]]:16: error: 'enzyme_function_like' takes the name of a math function
__attribute__((enzyme_function_like(3))) double number(double);

// CHECK: :[[@LINE+1]]:16: error: 'enzyme_function_like' takes the name of a math function
__attribute__((enzyme_function_like)) double nothing(double);

// NOLINTEND(clang-diagnostic-unknown-attributes)
