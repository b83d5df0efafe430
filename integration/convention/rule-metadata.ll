; Rules, inactive marks and shadows as IR metadata.
; RUN: opt -load-pass-plugin %plugin -passes=enzyme %s | lli

@weight = global double 3.0, !enzyme_shadow !0
@dweight = global double 0.0

declare double @__enzyme_autodiff(ptr, ...)

define double @ruled(double %x) !enzyme_augment !1 !enzyme_gradient !2 {
  ret double %x
}

define double @forward(double %x) {
  ret double %x
}

define double @reverse(double %x, double %seed) {
  %slope = fmul double %seed, 5.0
  ret double %slope
}

define double @frozen(double %x) "enzyme_inactive" {
  ret double %x
}

define double @f(double %x) {
  %a = call double @ruled(double %x)
  %b = call double @frozen(double %x)
  %w = load double, ptr @weight
  %ab = fmul double %a, %b
  %y = fmul double %ab, %w
  ret double %y
}

define i32 @main() {
  %dx = call double (ptr, ...) @__enzyme_autodiff(ptr @f, double 2.0)
  %dw = load double, ptr @dweight
  %badX = fcmp une double %dx, 30.0
  %badW = fcmp une double %dw, 4.0
  %bad = or i1 %badX, %badW
  %status = zext i1 %bad to i32
  ret i32 %status
}

!0 = !{ptr @dweight}
!1 = !{ptr @forward}
!2 = !{ptr @reverse}
