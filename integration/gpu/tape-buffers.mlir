// Tapes without a constant bound lie in a buffer that the host sizes.

// RUN: enzyme-mlir-opt %s --autodiff-pipeline=remarks -o /dev/null --verify-diagnostics=only-expected
// RUN: %check-gpu %s
// RUN: %check-gpu %s -- --autodiff-to-nvvm='plan-tape=false'

// The first thread's count wraps around to 255, which the host does not expect.
// RUN: sed 's|// WRAPS||; s|%%k = %%c0 to %%count|%%k = %%c0 to %%wrapped|' %s > %t.wraps.mlir
// RUN: not %check-gpu %t.wraps.mlir | FileCheck %s
// CHECK: the tape buffer is too small for this code, {{.*}} integers that do not wrap

!floats = memref<64xf64>

module attributes {gpu.container_module} {
  gpu.module @kernels {
    // Thread i multiplies the first n + i factors, and each round squares that.
    func.func private @power(%x: !floats, %out: !floats, %n: index, %rounds: index) -> f64 {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %one = arith.constant 1.0 : f64
      %i = gpu.global_id x
      %count = arith.addi %n, %i : index
      // WRAPS %before = arith.subi %i, %c1 : index
      // WRAPS %long = arith.index_cast %before : index to i64
      // WRAPS %byte = arith.trunci %long : i64 to i8
      // WRAPS %wrapped = arith.index_castui %byte : i8 to index
      // expected-remark @below {{in a buffer that the host sizes}}
      %result = scf.for %round = %c0 to %rounds step %c1 iter_args(%start = %one) -> f64 {
        %square = arith.mulf %start, %start : f64
        %product = scf.for %k = %c0 to %count step %c1 iter_args(%sofar = %square) -> f64 {
          %factor = memref.load %x[%k] : !floats
          %next = arith.mulf %sofar, %factor : f64
          scf.yield %next : f64
        }
        scf.yield %product : f64
      }
      // This may overwrite the factors, so the loops cannot run again.
      memref.store %result, %out[%i] : !floats
      return %result : f64
    }

    gpu.func @gradient(%x: !floats, %dx: !floats, %out: !floats, %n: index, %rounds: index) kernel {
      %seed = arith.constant 1.0 : f64
      autodiff.diff reverse @power(%x, %dx, %out, %n, %rounds, %seed) [dup, const, const, const] -> [active]
          : (!floats, !floats, !floats, index, index, f64) -> ()
      gpu.return
    }
  }

  func.func private @expect(f64, f64)

  // With each factor q, thread i returns q^(e (n + i)), where e = 2^rounds - 1.
  func.func @check(%x: !floats, %dx: !floats, %n: index, %rounds: index, %e: f64) {
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c3 = arith.constant 3 : index
    %zero = arith.constant 0.0 : f64
    %one = arith.constant 1.0 : f64
    %q = arith.constant 1.03125 : f64
    affine.for %k = 0 to 64 {
      affine.store %q, %x[%k] : !floats
      affine.store %zero, %dx[%k] : !floats
    }
    %out = gpu.alloc () : !floats
    gpu.launch_func @kernels::@gradient blocks in (%c2, %c1, %c1) threads in (%c3, %c1, %c1)
        args(%x : !floats, %dx : !floats, %out : !floats, %n : index, %rounds : index)
    affine.for %k = 0 to 64 {
      %expected = affine.for %i = 0 to 6 iter_args(%sum = %zero) -> f64 {
        %count = arith.addi %n, %i : index
        %integer = arith.index_cast %count : index to i64
        %float = arith.sitofp %integer : i64 to f64
        %degree = arith.mulf %e, %float : f64
        %less = arith.subf %degree, %one : f64
        %power = math.powf %q, %less : f64
        %slope = arith.mulf %e, %power : f64
        %isRead = arith.cmpi ult, %k, %count : index
        %term = arith.select %isRead, %slope, %zero : f64
        %next = arith.addf %sum, %term : f64
        affine.yield %next : f64
      }
      %actual = affine.load %dx[%k] : !floats
      func.call @expect(%actual, %expected) : (f64, f64) -> ()
    }
    return
  }

  func.func @main() -> i32 {
    %c0 = arith.constant 0 : index
    %c3 = arith.constant 3 : index
    %c40 = arith.constant 40 : index
    %zero = arith.constant 0.0 : f64
    %seven = arith.constant 7.0 : f64
    %x = gpu.alloc host_shared () : !floats
    %dx = gpu.alloc host_shared () : !floats
    call @check(%x, %dx, %c40, %c3, %seven) : (!floats, !floats, index, index, f64) -> ()
    call @check(%x, %dx, %c0, %c3, %seven) : (!floats, !floats, index, index, f64) -> ()
    call @check(%x, %dx, %c3, %c0, %zero) : (!floats, !floats, index, index, f64) -> ()
    %status = arith.constant 0 : i32
    return %status : i32
  }
}
