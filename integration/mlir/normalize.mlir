// Normalizing a vector, with the magnitude recomputed for every element. The
// gradient is right either way, and takes linear time because the call is
// hoisted before it is differentiated.
// DEFINE: %{request} = --autodiff-grad="func=normalize wrt=0,1 name=gradient"
// RUN: %check-mlir %s -- %{request}

// RUN: enzyme-mlir-opt %s %{request} --autodiff-pipeline -o %t.mlir
// RUN: FileCheck %s --check-prefix=ONCE --implicit-check-not="call @mag." < %t.mlir
// ONCE: call @mag.forward
// ONCE: call @mag.reverse
// RUN: awk -f %S/Inputs/loops.awk %t.mlir | FileCheck %s --check-prefix=HOISTED --implicit-check-not=@mag
// HOISTED: arith.divf

// RUN: enzyme-mlir-opt %s %{request} --autodiff-pipeline=optimize=false \
// RUN:   | awk -f %S/Inputs/loops.awk | FileCheck %s --check-prefix=IN-LOOP
// IN-LOOP: call @mag.forward
// IN-LOOP: call @mag.reverse

func.func private @mag(%v: memref<?xf64>) -> f64 attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %n = memref.dim %v, %c0 : memref<?xf64>
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %zero) -> f64 {
    %x = memref.load %v[%i] : memref<?xf64>
    %next = math.fma %x, %x, %sum : f64
    scf.yield %next : f64
  }
  %root = math.sqrt %total : f64
  return %root : f64
}

func.func private @normalize(%out: memref<?xf64> {llvm.noalias}, %in: memref<?xf64> {llvm.noalias}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %in, %c0 : memref<?xf64>
  scf.for %i = %c0 to %n step %c1 {
    %x = memref.load %in[%i] : memref<?xf64>
    %length = func.call @mag(%in) : (memref<?xf64>) -> f64
    %unit = arith.divf %x, %length : f64
    memref.store %unit, %out[%i] : memref<?xf64>
  }
  return
}

func.func private @gradient(memref<?xf64>, memref<?xf64>, memref<?xf64>, memref<?xf64>)

func.func private @expect(f64, f64)

func.func private @expectAll(%actual: memref<?xf64>, %expected: vector<4xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  scf.for %i = %c0 to %c4 step %c1 {
    %a = memref.load %actual[%i] : memref<?xf64>
    %e = vector.extract %expected[%i] : f64 from vector<4xf64>
    func.call @expect(%a, %e) : (f64, f64) -> ()
  }
  return
}

func.func private @array(%values: vector<4xf64>) -> memref<?xf64> {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %array = memref.alloc(%c4) : memref<?xf64>
  vector.store %values, %array[%c0] : memref<?xf64>, vector<4xf64>
  return %array : memref<?xf64>
}

func.func @main() -> i32 {
  %in_values = arith.constant dense<[1.0, 2.0, 2.0, 4.0]> : vector<4xf64>
  %in = call @array(%in_values) : (vector<4xf64>) -> memref<?xf64>
  %d_in_values = arith.constant dense<0.0> : vector<4xf64>
  %d_in = call @array(%d_in_values) : (vector<4xf64>) -> memref<?xf64>
  %out_values = arith.constant dense<0.0> : vector<4xf64>
  %out = call @array(%out_values) : (vector<4xf64>) -> memref<?xf64>
  %d_out_values = arith.constant dense<[125.0, 0.0, 0.0, 0.0]> : vector<4xf64>
  %d_out = call @array(%d_out_values) : (vector<4xf64>) -> memref<?xf64>
  call @gradient(%out, %d_out, %in, %d_in) : (memref<?xf64>, memref<?xf64>, memref<?xf64>, memref<?xf64>) -> ()
  %out_expected = arith.constant dense<[0.2, 0.4, 0.4, 0.8]> : vector<4xf64>
  call @expectAll(%out, %out_expected) : (memref<?xf64>, vector<4xf64>) -> ()
  %d_in_expected = arith.constant dense<[24.0, -2.0, -2.0, -4.0]> : vector<4xf64>
  call @expectAll(%d_in, %d_in_expected) : (memref<?xf64>, vector<4xf64>) -> ()
  %d_out_expected = arith.constant dense<0.0> : vector<4xf64>
  call @expectAll(%d_out, %d_out_expected) : (memref<?xf64>, vector<4xf64>) -> ()
  %status = arith.constant 0 : i32
  return %status : i32
}
