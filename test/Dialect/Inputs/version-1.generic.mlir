// version-1.mlir in the generic form. Never edit this file.

"builtin.module"() ({
  "func.func"() <{function_type = (f64, memref<?xf64>, i32) -> f64, sym_name = "f", sym_visibility = "private"}> ({
  }) : () -> ()
  "func.func"() <{function_type = (f64) -> f64, sym_name = "g", sym_visibility = "private"}> ({
  }) {autodiff.forward_rule = @g_forward, autodiff.reverse_rule = @g_reverse, autodiff.tangent_rule = @g_tangent} : () -> ()
  "func.func"() <{function_type = (f64, f64) -> (f64, f64), sym_name = "g_tangent", sym_visibility = "private"}> ({
  }) : () -> ()
  "func.func"() <{function_type = (f64) -> (f64, i32), sym_name = "g_forward", sym_visibility = "private"}> ({
  }) : () -> ()
  "func.func"() <{function_type = (f64, f64, i32) -> f64, sym_name = "g_reverse", sym_visibility = "private"}> ({
  }) : () -> ()
  "func.func"() <{function_type = (f64) -> f64, sym_name = "h", sym_visibility = "private"}> ({
  }) {autodiff.inactive} : () -> ()
  "func.func"() <{function_type = (f64, memref<?xf64>, i32) -> (), sym_name = "requests"}> ({
  ^bb0(%arg9: f64, %arg10: memref<?xf64>, %arg11: i32):
    %11 = "autodiff.diff"(%arg9, %arg10, %arg10, %arg11, %arg9) <{arg_activity = array<i32: 1, 3, 0>, callee = @f, mode = 1 : i32, result_activity = array<i32: 1>, runtime_activity, width = 1 : i32}> : (f64, memref<?xf64>, memref<?xf64>, i32, f64) -> f64
    %12:3 = "autodiff.diff"(%arg9, %arg9, %arg9) <{arg_activity = array<i32: 2>, callee = @g, mode = 0 : i32, result_activity = array<i32: 2>, width = 2 : i32, with_primal}> : (f64, f64, f64) -> (f64, f64, f64)
    %13 = "autodiff.diff"(%arg9, %arg9) <{arg_activity = array<i32: 1>, callee = @g, mode = 1 : i32, result_activity = array<i32: 1>, strong_zero, width = 1 : i32}> : (f64, f64) -> f64
    %14 = "autodiff.diff"(%arg9, %arg10, %arg10, %arg11) <{arg_activity = array<i32: 1, 2, 0>, callee = @f, mode = 1 : i32, not_overwritten = array<i32: 1>, result_activity = array<i32: 1>, signature = 7 : i64, split, width = 1 : i32}> : (f64, memref<?xf64>, memref<?xf64>, i32) -> !llvm.ptr
    %15 = "autodiff.sweep"(%14, %arg10, %arg9) <{keep, signature = 7 : i64}> : (!llvm.ptr, memref<?xf64>, f64) -> f64
    "autodiff.release"(%14) : (!llvm.ptr) -> ()
    "func.return"() : () -> ()
  }) : () -> ()
  "func.func"() <{function_type = (!autodiff.arena, !llvm.ptr, memref<4xf32>, index, i64) -> (), sym_name = "shadow_memory"}> ({
  ^bb0(%arg4: !autodiff.arena, %arg5: !llvm.ptr, %arg6: memref<4xf32>, %arg7: index, %arg8: i64):
    "autodiff.type_hint"(%arg5) <{bytes = 48 : i64, element = f32, offset = 4 : i64, stride = 12 : i64}> : (!llvm.ptr) -> ()
    %6 = "autodiff.shadow_alloc"(%arg4, %arg8) <{alignment = 32 : i64}> : (!autodiff.arena, i64) -> !llvm.ptr
    %7 = "autodiff.shadow_space"(%arg4) : (!autodiff.arena) -> !llvm.ptr
    %8 = "autodiff.shadow_lookup"(%7, %arg5) : (!llvm.ptr, !llvm.ptr) -> !llvm.ptr
    %9 = "autodiff.has_shadow"(%arg5, %8) : (!llvm.ptr, !llvm.ptr) -> i1
    %10 = "autodiff.shadow_load"(%6) <{alignment = 2 : i64}> : (!llvm.ptr) -> f32
    "autodiff.shadow_store"(%10, %8) <{alignment = 4 : i64}> : (f32, !llvm.ptr) -> ()
    "autodiff.accumulate"(%10, %6) <{alignment = 8 : i64}> : (f32, !llvm.ptr) -> ()
    "autodiff.accumulate"(%10, %arg6, %arg7) : (f32, memref<4xf32>, index) -> ()
    "func.return"() : () -> ()
  }) : () -> ()
  "func.func"() <{function_type = (f32, i64, i64, !llvm.ptr) -> (), sym_name = "saved_values"}> ({
  ^bb0(%arg0: f32, %arg1: i64, %arg2: i64, %arg3: !llvm.ptr):
    %0 = "autodiff.arena_new"() : () -> !autodiff.arena
    %1 = "autodiff.tape_new"(%0, %arg2, %arg2) <{fields = [f32, i64]}> : (!autodiff.arena, i64, i64) -> !autodiff.tape
    %2 = "autodiff.tape_slice"(%1, %arg1, %arg2) <{fields = [f32, i64]}> : (!autodiff.tape, i64, i64) -> !autodiff.tape
    "autodiff.tape_write"(%2, %arg1, %arg2, %arg0, %arg1) <{site = 1 : i64}> : (!autodiff.tape, i64, i64, f32, i64) -> ()
    %3:2 = "autodiff.tape_read"(%2, %arg1, %arg2) <{site = 1 : i64}> : (!autodiff.tape, i64, i64) -> (f32, i64)
    %4 = "autodiff.pack"(%0, %1, %arg0) <{site = 2 : i64}> : (!autodiff.arena, !autodiff.tape, f32) -> !autodiff.tape
    %5:2 = "autodiff.unpack"(%4) <{site = 2 : i64}> : (!autodiff.tape) -> (!autodiff.tape, f32)
    "autodiff.defer_free"(%0, %arg3) <{deallocator = "free"}> : (!autodiff.arena, !llvm.ptr) -> ()
    "autodiff.arena_free"(%0) : (!autodiff.arena) -> ()
    "func.return"() : () -> ()
  }) : () -> ()
}) : () -> ()
