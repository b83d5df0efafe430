// Every op, type and inherent attribute of version 1. Never edit this file: its
// twin version-1.mlirbc stands for what users have saved.

func.func private @f(f64, memref<?xf64>, i32) -> f64
func.func private @g(f64) -> f64 attributes {
  autodiff.tangent_rule = @g_tangent, autodiff.forward_rule = @g_forward,
  autodiff.reverse_rule = @g_reverse
}
func.func private @g_tangent(f64, f64) -> (f64, f64)
func.func private @g_forward(f64) -> (f64, i32)
func.func private @g_reverse(f64, f64, i32) -> f64
func.func private @h(f64) -> f64 attributes {autodiff.inactive}

func.func @requests(%x: f64, %m: memref<?xf64>, %n: i32) {
  %gradient = autodiff.diff reverse @f(%x, %m, %m, %n, %x) [active, dupnoneed, const] -> [active]
      {runtime_activity} : (f64, memref<?xf64>, memref<?xf64>, i32, f64) -> f64
  %tangents:3 = autodiff.diff forward @g(%x, %x, %x) [dup] -> [dup] {with_primal, width = 2 : i32}
      : (f64, f64, f64) -> (f64, f64, f64)
  %slope = autodiff.diff reverse @g(%x, %x) [active] -> [active] {strong_zero} : (f64, f64) -> f64
  %tape = autodiff.diff reverse @f(%x, %m, %m, %n) [active, dup, const] -> [active]
      {split, not_overwritten = array<i32: 1>, signature = 7}
      : (f64, memref<?xf64>, memref<?xf64>, i32) -> !llvm.ptr
  %dx = autodiff.sweep %tape(%m, %x) {keep, signature = 7} : (memref<?xf64>, f64) -> f64
  autodiff.release %tape
  return
}

func.func @shadow_memory(%arena: !autodiff.arena, %p: !llvm.ptr, %m: memref<4xf32>, %i: index,
                         %bytes: i64) {
  autodiff.type_hint %p holds f32 {offset = 4, bytes = 48, stride = 12} : !llvm.ptr
  %own = autodiff.shadow_alloc %arena, %bytes align 32 : !llvm.ptr
  %space = autodiff.shadow_space %arena : !llvm.ptr
  %found = autodiff.shadow_lookup %space, %p : !llvm.ptr
  %exists = autodiff.has_shadow %p, %found : !llvm.ptr
  %d = autodiff.shadow_load %own[] {alignment = 2} : !llvm.ptr -> f32
  autodiff.shadow_store %d, %found[] {alignment = 4} : f32, !llvm.ptr
  autodiff.accumulate %d, %own[] {alignment = 8} : f32, !llvm.ptr
  autodiff.accumulate %d, %m[%i] : f32, memref<4xf32>
  return
}

func.func @saved_values(%x: f32, %i: i64, %n: i64, %p: !llvm.ptr) {
  %arena = autodiff.arena_new
  %nest = autodiff.tape_new %arena[%n, %n] of [f32, i64]
  %inner = autodiff.tape_slice %nest[%i] to [%n] of [f32, i64]
  autodiff.tape_write %inner[%i of %n](%x, %i) {site = 1} : (f32, i64)
  %fields:2 = autodiff.tape_read %inner[%i of %n] {site = 1} : (f32, i64)
  %outer = autodiff.pack %arena(%nest, %x) {site = 2} : (!autodiff.tape, f32)
  %members:2 = autodiff.unpack %outer {site = 2} : (!autodiff.tape, f32)
  autodiff.defer_free %arena, %p with "free" : !llvm.ptr
  autodiff.arena_free %arena
  return
}
