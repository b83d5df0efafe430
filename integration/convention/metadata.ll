; A marker may be a metadata string, and an aggregate may be one parameter.
; RUN: opt -load-pass-plugin %plugin -passes=enzyme,enzyme %s | lli
; RUN: opt -load-pass-plugin %plugin -passes='default<O2>' %s | lli
; RUN: opt -load-pass-plugin %plugin -passes='lto<O2>' %s | lli
; RUN: opt -load-pass-plugin %plugin -passes='enzyme<no-optimize;no-plan-tape>' %s | lli

%pair = type { double, double }

declare %pair @__enzyme_autodiff(ptr, ...)

define internal fastcc double @f(double %w, %pair %p) {
  %a = extractvalue %pair %p, 0
  %b = extractvalue %pair %p, 1
  %ab = fmul double %a, %b
  %result = fmul double %w, %ab
  ret double %result
}

define i32 @main() {
  %gradient = call %pair (ptr, ...) @__enzyme_autodiff(ptr @f,
      metadata !"enzyme_const", double 10.0, %pair { double 2.0, double 3.0 })
  %da = extractvalue %pair %gradient, 0
  %db = extractvalue %pair %gradient, 1
  %wrongA = fcmp une double %da, 30.0
  %wrongB = fcmp une double %db, 20.0
  %wrong = or i1 %wrongA, %wrongB
  %status = zext i1 %wrong to i32
  ret i32 %status
}
