// RUN: enzyme-mlir-opt %s --autodiff-raise=all --split-input-file --verify-diagnostics

llvm.func @personality(...) -> i32
llvm.func @throws()
llvm.func @catches() attributes {personality = @personality} {
  // expected-error @+1 {{cannot differentiate code that handles exceptions}}
  llvm.invoke @throws() to ^exit unwind ^pad : () -> ()
^pad:
  %caught = llvm.landingpad cleanup : !llvm.struct<(ptr, i32)>
  llvm.br ^exit
^exit:
  llvm.return
}

// -----

llvm.func @computed_goto(%target: !llvm.ptr) {
  // expected-error @+1 {{'llvm.indirectbr' op cannot be differentiated; use plain branches}}
  llvm.indirectbr %target : !llvm.ptr, [^exit]
^exit:
  llvm.return
}

// -----

llvm.func @__enzyme_double(!llvm.ptr, i64)
llvm.func @variable_size(%p: !llvm.ptr, %bytes: i64) {
  // expected-error @+1 {{the size in a type hint must be a constant}}
  llvm.call @__enzyme_double(%p, %bytes) : (!llvm.ptr, i64) -> ()
  llvm.return
}

// -----

llvm.func @__enzyme_double(f64)
llvm.func @no_pointer(%x: f64) {
  // expected-error @+1 {{a type hint takes a pointer}}
  llvm.call @__enzyme_double(%x) : (f64) -> ()
  llvm.return
}
