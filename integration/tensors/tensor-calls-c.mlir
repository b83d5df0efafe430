// Tensor code calls C, on a whole buffer and from the body of a linalg op.
//
// RUN: clang -O2 -Xclang -disable-llvm-passes -c -emit-llvm %S/Inputs/decay.c -o %t.bc
// RUN: %check-mlir %s %t.bc

// With a = exp(-x), the sum of the cubes of x, x + ax and x + ax + aax.
// EXPECT: @mixed(1, 3) is 6.956177169607408 with slope 14.474813071329908
// EXPECT: @slope(1, 3) is 14.474813071329907 with slope 16.391650595333335

llvm.func @decay(!llvm.ptr, i64, f64)
func.func private @cube(f64) -> f64

func.func @mixed(%x: f64, %n: index) -> f64 {
  %t = tensor.splat %x[%n] : tensor<?xf64>

  %buffer = bufferization.to_buffer %t : tensor<?xf64> to memref<?xf64>
  %address = memref.extract_aligned_pointer_as_index %buffer : memref<?xf64> -> index
  %bits = arith.index_cast %address : index to i64
  %pointer = llvm.inttoptr %bits : i64 to !llvm.ptr
  %count = arith.index_cast %n : index to i64
  llvm.call @decay(%pointer, %count, %x) : (!llvm.ptr, i64, f64) -> ()
  %decayed = bufferization.to_tensor %buffer : memref<?xf64> to tensor<?xf64>

  %zero = arith.constant dense<0.0> : tensor<f64>
  %sum = linalg.reduce ins(%decayed : tensor<?xf64>) outs(%zero : tensor<f64>) dimensions = [0]
      (%element: f64, %total: f64) {
    %term = func.call @cube(%element) : (f64) -> f64
    %next = arith.addf %total, %term : f64
    linalg.yield %next : f64
  }
  %r = tensor.extract %sum[] : tensor<f64>
  return %r : f64
}

func.func @slope(%x: f64, %n: index) -> f64 {
  %one = arith.constant 1.0 : f64
  %dx = autodiff.diff reverse @mixed(%x, %n, %one) [active, const] -> [active] : (f64, index, f64) -> f64
  return %dx : f64
}
