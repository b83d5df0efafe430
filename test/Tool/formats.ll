; LLVM IR is recognized as text and as bitcode, in a file and on standard input.
; RUN: llvm-as %s -o %t.data
; RUN: enzyme-mlir-opt %s | FileCheck %s
; RUN: enzyme-mlir-opt < %s | FileCheck %s
; RUN: enzyme-mlir-opt %t.data | FileCheck %s
; RUN: enzyme-mlir-opt < %t.data | FileCheck %s
; RUN: enzyme-mlir-opt %s --emit-bytecode | enzyme-mlir-opt | FileCheck %s
; CHECK: llvm.func @square
; CHECK: llvm.alloca

; RUN: enzyme-mlir-opt %s --emit-llvm | FileCheck %s --check-prefix=PLAIN
; RUN: enzyme-mlir-opt %s --emit-llvm -O0 | FileCheck %s --check-prefix=PLAIN
; PLAIN: define double @square
; PLAIN-NEXT: alloca

; RUN: enzyme-mlir-opt %s --emit-llvm -O2 | FileCheck %s --check-prefix=OPTIMIZED
; OPTIMIZED: target triple
; OPTIMIZED: define {{.*}} @square
; OPTIMIZED-NEXT: fmul

; Without debug information, an error points at the function.
; RUN: not enzyme-mlir-opt %s --autodiff-grad="func=square wrt=3" 2>&1 | FileCheck %s --check-prefix=ERROR
; ERROR: formats.ll:[[@LINE+1]]:1: error: wrt names argument 3
define double @square(double %x) {
  %slot = alloca double
  store double %x, ptr %slot
  %y = load double, ptr %slot
  %square = fmul double %y, %y
  ret double %square
}
