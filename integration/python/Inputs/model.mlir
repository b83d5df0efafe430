// Functions for test_mlir.py.

!matrix = tensor<?x?xf64>
#each = affine_map<(i, j) -> (i, j)>

// Bufferization would like to compute in the memory of %c.
func.func private @layer(%a: !matrix, %b: tensor<?x2xf64>,
                         %c: tensor<?x2xf64> {bufferization.writable = true})
    -> (tensor<?x2xf64>, tensor<2xf64>, tensor<?x?xf64>) {
  %product = linalg.matmul ins(%a, %b : !matrix, tensor<?x2xf64>)
                           outs(%c : tensor<?x2xf64>) -> tensor<?x2xf64>
  %y = math.tanh %product : tensor<?x2xf64>
  %low = arith.constant dense<-2.0> : tensor<2xf64>
  %most = linalg.reduce { arith.maximumf } ins(%y : tensor<?x2xf64>)
                                           outs(%low : tensor<2xf64>) dimensions = [0]
  return %y, %most, %a : tensor<?x2xf64>, tensor<2xf64>, !matrix
}

memref.global "private" constant @table : memref<2xf32> = dense<[1.0, 2.0]>

// Returns new memory, a view of it, a view of an argument and a global.
func.func @buffers(%x: memref<?xf64, strided<[?], offset: ?>>, %n: index, %k: i32,
                   %v: vector<2x2xf64>, %y: memref<?xf64>)
    -> (memref<?xf64>, memref<1xf64, strided<[1], offset: 1>>,
        memref<?xf64, strided<[?], offset: ?>>, memref<2xf32>, vector<2xf64>, i1) {
  %new = memref.alloc(%n) {alignment = 64} : memref<?xf64>
  %power = arith.sitofp %k : i32 to f64
  affine.for %i = 0 to %n {
    %xi = affine.load %x[%i] : memref<?xf64, strided<[?], offset: ?>>
    %erf = math.erf %xi : f64
    affine.store %erf, %new[%i] : memref<?xf64>
  }
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    %erf = memref.load %new[%i] : memref<?xf64>
    %raised = math.powf %erf, %power : f64
    memref.store %raised, %y[%i] : memref<?xf64>
  }
  %second = memref.subview %new[1] [1] [1]
      : memref<?xf64> to memref<1xf64, strided<[1], offset: 1>>
  %table = memref.get_global @table : memref<2xf32>
  %one = arith.constant dense<1.0> : vector<2xf64>
  %rows = vector.multi_reduction <mul>, %v, %one [1] : vector<2x2xf64> to vector<2xf64>
  %true = arith.constant true
  return %new, %second, %x, %table, %rows, %true
      : memref<?xf64>, memref<1xf64, strided<[1], offset: 1>>,
        memref<?xf64, strided<[?], offset: ?>>, memref<2xf32>, vector<2xf64>, i1
}

// Its rules give it the slope 10 k, which its body does not have.
func.func private @ruled(%x: f64, %k: i32) -> f64 attributes {
  autodiff.tangent_rule = @tangent, autodiff.forward_rule = @forward,
  autodiff.reverse_rule = @reverse
} {
  return %x : f64
}

func.func private @forward(%x: f64, %k: i32) -> (f64, f64) {
  %ten = arith.constant 10.0 : f64
  %real = arith.sitofp %k : i32 to f64
  %slope = arith.mulf %ten, %real : f64
  return %x, %slope : f64, f64
}

func.func private @reverse(%x: f64, %k: i32, %seed: f64, %slope: f64) -> f64 {
  %dx = arith.mulf %seed, %slope : f64
  return %dx : f64
}

func.func private @tangent(%x: f64, %dx: f64, %k: i32) -> (f64, f64) {
  %y, %slope = call @forward(%x, %k) : (f64, i32) -> (f64, f64)
  %dy = arith.mulf %dx, %slope : f64
  return %y, %dy : f64, f64
}

func.func private @frozen(%t: tensor<1xf64>) -> tensor<1xf64> attributes {autodiff.inactive} {
  %square = arith.mulf %t, %t : tensor<1xf64>
  return %square : tensor<1xf64>
}

func.func private @cube(%x: f64) -> f64 {
  %square = arith.mulf %x, %x : f64
  %cube = arith.mulf %square, %x : f64
  return %cube : f64
}

func.func private @from_c(f64) -> f64

func.func @custom(%x: f64) -> (f64, f64, f64, f64, f64) {
  %k = arith.constant 3 : i32
  %c0 = arith.constant 0 : index
  %ruled = call @ruled(%x, %k) : (f64, i32) -> f64
  %t = tensor.from_elements %x : tensor<1xf64>
  %frozen = call @frozen(%t) : (tensor<1xf64>) -> tensor<1xf64>
  %square = tensor.extract %frozen[%c0] : tensor<1xf64>
  %once = arith.mulf %square, %x : f64
  %cube = call @cube(%x) {autodiff.inactive} : (f64) -> f64
  %one = arith.constant 1.0 : f64
  %slope = autodiff.diff reverse @cube(%x, %one) [active] -> [active] : (f64, f64) -> f64
  %foreign = call @from_c(%x) : (f64) -> f64
  return %ruled, %once, %cube, %slope, %foreign : f64, f64, f64, f64, f64
}

llvm.func @square(%p: !llvm.ptr) -> f32 {
  %x = llvm.load %p : !llvm.ptr -> f32
  %y = llvm.fmul %x, %x : f32
  llvm.return %y : f32
}

func.func @by_column(%m: memref<2x3xf64, strided<[1, 2]>>) {
  return
}
