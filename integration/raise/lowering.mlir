// Affine loops, views, vectors and libm's functions run after the pipeline.
//
// RUN: enzyme-mlir-opt %s --autodiff-to-llvm | mlir-runner -e main | FileCheck %s
// The second row holds 4, 5, 6, 7 times 2^-60, where log1p(x) is x.
// CHECK: 2.200000e+01
//
// RUN: enzyme-mlir-opt %s --autodiff-to-llvm | mlir-runner -e reshaped | FileCheck %s --check-prefix=RESHAPED
// Element (1, 2) of 2 by 3 is element 5 of the view, which starts at 2.
// RESHAPED: 7.000000e+00

memref.global constant @numbers : memref<8xf32> = dense<[0., 1., 2., 3., 4., 5., 6., 7.]>

func.func @element(%flat: memref<?xf32, strided<[1], offset: ?>>, %rows: index, %columns: index) -> f32 {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %matrix = memref.expand_shape %flat [[0, 1]] output_shape [%rows, %columns]
      : memref<?xf32, strided<[1], offset: ?>> into memref<?x?xf32, strided<[?, 1], offset: ?>>
  %item = memref.load %matrix[%c1, %c2] : memref<?x?xf32, strided<[?, 1], offset: ?>>
  return %item : f32
}

func.func @reshaped() -> f32 {
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c6 = arith.constant 6 : index
  %numbers = memref.get_global @numbers : memref<8xf32>
  %view = memref.subview %numbers[%c2][%c6][1] : memref<8xf32> to memref<?xf32, strided<[1], offset: ?>>
  %item = call @element(%view, %c2, %c3) : (memref<?xf32, strided<[1], offset: ?>>, index, index) -> f32
  return %item : f32
}

func.func @main() -> f32 {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %tiny = arith.constant 0x21800000 : f32
  %matrix = memref.alloc() : memref<2x4xf32>
  affine.for %i = 0 to 2 {
    affine.for %j = 0 to 4 {
      %position = affine.apply affine_map<(i, j) -> (4 * i + j)>(%i, %j)
      %integer = arith.index_cast %position : index to i32
      %number = arith.sitofp %integer : i32 to f32
      %item = arith.mulf %number, %tiny : f32
      affine.store %item, %matrix[%i, %j] : memref<2x4xf32>
    }
  }
  %row = memref.subview %matrix[1, 0][1, 4][1, 1]
      : memref<2x4xf32> to memref<4xf32, strided<[1], offset: 4>>
  %items = vector.transfer_read %row[%c0], %zero
      : memref<4xf32, strided<[1], offset: 4>>, vector<4xf32>
  %square = vector.shape_cast %items : vector<4xf32> to vector<2x2xf32>
  %logs = math.log1p %square : vector<2x2xf32>
  %units = vector.broadcast %tiny : f32 to vector<2x2xf32>
  %scaled = arith.divf %logs, %units : vector<2x2xf32>
  %sum = vector.multi_reduction <add>, %scaled, %zero [0, 1] : vector<2x2xf32> to f32
  memref.dealloc %matrix : memref<2x4xf32>
  return %sum : f32
}
