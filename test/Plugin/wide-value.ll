; A value past the limit is refused before LLVM's passes take it apart.
; RUN: not opt -load-pass-plugin %plugin -passes=enzyme -disable-output %s 2>&1 | FileCheck %s
; CHECK: error: {{.*}}a value of more than 4096 scalars; keep it in memory

declare void @__enzyme_autodiff(ptr, ...)

define void @copy(ptr %p) {
  %slot = alloca [1000000000 x double]
  %all = load [1000000000 x double], ptr %p
  store [1000000000 x double] %all, ptr %slot
  ret void
}

define void @gradient(ptr %p, ptr %dp) {
  call void (ptr, ...) @__enzyme_autodiff(ptr @copy, ptr %p, ptr %dp)
  ret void
}
