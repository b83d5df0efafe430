// MLIR that declares a routine with func.func. The gradient of x . x is 2 x.
// REQUIRES: blas
// RUN: enzyme-mlir-opt %s --autodiff-grad="func=square wrt=0 name=gradient" \
// RUN:   --autodiff-to-llvm | mlir-translate --mlir-to-llvmir -o %t.ll
// RUN: clang -w %t.ll -lopenblas -o %t && %t

func.func private @cblas_ddot(i32, !llvm.ptr, i32, !llvm.ptr, i32) -> f64
func.func private @gradient(!llvm.ptr, !llvm.ptr)

func.func @square(%x: !llvm.ptr) -> f64 {
  %one = arith.constant 1 : i32
  %dot = call @cblas_ddot(%one, %x, %one, %x, %one) : (i32, !llvm.ptr, i32, !llvm.ptr, i32) -> f64
  return %dot : f64
}

func.func @main() -> i32 {
  %one = arith.constant 1 : i32
  %zero = arith.constant 0.0 : f64
  %three = arith.constant 3.0 : f64
  %six = arith.constant 6.0 : f64
  %x = llvm.alloca %one x f64 : (i32) -> !llvm.ptr
  %dx = llvm.alloca %one x f64 : (i32) -> !llvm.ptr
  llvm.store %three, %x : f64, !llvm.ptr
  llvm.store %zero, %dx : f64, !llvm.ptr
  call @gradient(%x, %dx) : (!llvm.ptr, !llvm.ptr) -> ()
  %slope = llvm.load %dx : !llvm.ptr -> f64
  %isWrong = arith.cmpf une, %slope, %six : f64
  %status = arith.extui %isWrong : i1 to i32
  return %status : i32
}
