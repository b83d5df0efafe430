// A module that holds a finished derivative, with its runtime, can get another.
// RUN: clang -O1 -S -emit-llvm -I %S/../Inputs %s -o %t.ll
// RUN: enzyme-mlir-opt %t.ll --autodiff-grad="func=squares name=slope" \
// RUN:   --autodiff-pipeline --emit-llvm -o %t.out.ll
// RUN: clang %t.out.ll %S/../Inputs/check.c -lm -o %t && %t

#include "check.h"

double squares(double x, int n) {
  for (int i = 0; i < n; ++i)
    x *= x;
  return x;
}

double slope(double x, int n);

int main(void) {
  EXPECT(__enzyme_autodiff(squares, 2.0, opaqueInt(3)), 1024);
  EXPECT(slope(2, opaqueInt(3)), 1024);
}
