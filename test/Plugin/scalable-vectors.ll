; RUN: split-file %s %t
; RUN: not opt -load-pass-plugin %plugin -passes=enzyme -disable-output %t/request.ll 2>&1 | FileCheck %s
; RUN: not opt -load-pass-plugin %plugin -passes=enzyme -disable-output %t/rule.ll 2>&1 | FileCheck %s
; CHECK: a scalable vector; use vectors of fixed size

;--- request.ll
declare void @__enzyme_autodiff(...)

define <vscale x 2 x double> @f(<vscale x 2 x double> %x) {
  ret <vscale x 2 x double> %x
}

define void @request(<vscale x 2 x double> %x) {
  call void (...) @__enzyme_autodiff(ptr @f, <vscale x 2 x double> %x)
  ret void
}

;--- rule.ll
declare void @__enzyme_fwddiff(...)
declare double @f(double)
declare <vscale x 2 x double> @rule(double, double)
@__enzyme_register_derivative = global [2 x ptr] [ptr @f, ptr @rule]

define void @request(double %x) {
  call void (...) @__enzyme_fwddiff(ptr @f, double %x, double %x)
  ret void
}
