; Alias scopes may be identified by strings.
; RUN: opt -load-pass-plugin %plugin -passes=enzyme -S %s | FileCheck %s --implicit-check-not=__enzyme_autodiff
; CHECK: define void @gradient

define double @square(ptr %p, ptr %q) {
  call void @llvm.experimental.noalias.scope.decl(metadata !2)
  %x = load double, ptr %p, !alias.scope !2
  store double %x, ptr %q, !noalias !2
  %y = fmul double %x, %x
  ret double %y
}

declare void @__enzyme_autodiff(...)

define void @gradient(ptr %p, ptr %dp, ptr %q, ptr %dq) {
  call void (...) @__enzyme_autodiff(ptr @square, ptr %p, ptr %dp, ptr %q, ptr %dq)
  ret void
}

!0 = !{!"domain"}
!1 = !{!"scope", !0}
!2 = !{!1}
