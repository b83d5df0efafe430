// Requests whose threads exchange values.
// RUN: %python %S/../Inputs/requests.py %s > %t.mlir
// RUN: %check-gpu %t.mlir -- %S/../Inputs/requests.c

// Each mode, with one offset for all lanes and with one for each.
func.func @shuffles(%x: !array, %y: !array) {
  %c3 = arith.constant 3 : i32
  %c7 = arith.constant 7 : i32
  %width = arith.constant 32 : i32
  %i = gpu.global_id x
  %word = arith.index_cast %i : index to i32
  %varying = arith.remui %word, %c7 : i32
  %a = memref.load %x[%i] : !array
  %xor, %ok0 = gpu.shuffle xor %a, %c3, %width : f64
  %p = arith.mulf %a, %xor : f64
  %up, %ok1 = gpu.shuffle up %p, %c3, %width : f64
  %q = arith.select %ok1, %up, %a : f64
  %down, %ok2 = gpu.shuffle down %q, %c7, %width : f64
  %r = arith.select %ok2, %down, %p : f64
  %idx, %ok3 = gpu.shuffle idx %r, %varying, %width : f64
  %s = arith.mulf %idx, %r : f64
  %far, %ok4 = gpu.shuffle down %s, %varying, %width : f64
  %t = arith.select %ok4, %far, %s : f64
  %one, %ok5 = gpu.shuffle idx %t, %c3, %width : f64
  %u = arith.addf %one, %t : f64
  memref.store %u, %y[%i] : !array
  return
}

// Only half a warp takes part. Nobody uses the root of lane 0, whose slope is
// infinite.
func.func @narrow(%x: !array, %y: !array) {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %one = arith.constant 1 : i32
  %width = arith.constant 16 : i32
  %zero = arith.constant 0.0 : f64
  %i = gpu.global_id x
  %lane = gpu.lane_id
  %takesPart = arith.cmpi ult, %lane, %c16 : index
  scf.if %takesPart {
    %a = memref.load %x[%i] : !array
    %isFirst = arith.cmpi eq, %lane, %c0 : index
    %cancels = arith.select %isFirst, %a, %zero : f64
    %b = arith.subf %a, %cancels : f64
    %root = math.sqrt %b : f64
    %next, %ok = gpu.shuffle down %root, %one, %width : f64
    scf.if %ok {
      memref.store %next, %y[%i] : !array
    }
  }
  return
}

func.func @reductions(%x: !array, %y: !array) {
  %i = gpu.global_id x
  %a = memref.load %x[%i] : !array
  %largest = gpu.subgroup_reduce maxnumf %a : (f64) -> f64
  %b = arith.divf %a, %largest : f64
  %product = gpu.subgroup_reduce mul %b cluster(size = 4) : (f64) -> f64
  %sum = gpu.all_reduce add %product uniform {} : (f64) -> f64
  %c = arith.divf %a, %sum : f64
  memref.store %c, %y[%i] : !array
  return
}

// Ties, and a product with a factor of zero.
func.func @singular(%x: !array, %y: !array) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %zero = arith.constant 0.0 : f64
  %i = gpu.global_id x
  %pair = arith.divui %i, %c2 : index
  %a = memref.load %x[%pair] : !array
  %least = gpu.subgroup_reduce minimumf %a : (f64) -> f64
  %third = arith.remui %i, %c3 : index
  %vanishes = arith.cmpi eq, %third, %c0 : index
  %cancels = arith.select %vanishes, %a, %zero : f64
  %b = arith.subf %a, %cancels : f64
  %product = gpu.subgroup_reduce mul %b cluster(size = 2) : (f64) -> f64
  %c = arith.addf %least, %product : f64
  memref.store %c, %y[%i] : !array
  return
}

// NVVM shuffles only floats. Their differences are fine enough for the small
// distance of an input from a fixed number. The last warp has 8 lanes, though
// the mask names all.
func.func @nvvm(%x: !array, %y: !array) attributes {threads = 40} {
  %all = arith.constant -1 : i32
  %c3 = arith.constant 3 : i32
  %segments = arith.constant 0x1800 : i32
  %i = gpu.global_id x
  %word = arith.index_cast %i : index to i32
  // The input as requests.c computes it, before it takes a step.
  %one = arith.constant 1 : i32
  %rate = arith.constant 0.6180339887498949 : f64
  %phase = arith.constant 0.37 : f64
  %half = arith.constant 0.5 : f64
  %next = arith.addi %word, %one : i32
  %square = arith.muli %next, %next : i32
  %real = arith.sitofp %square : i32 to f64
  %turns = math.fma %real, %rate, %phase : f64
  %whole = arith.fptosi %turns : f64 to i32
  %floor = arith.sitofp %whole : i32 to f64
  %fraction = arith.subf %turns, %floor : f64
  %start = arith.addf %fraction, %half : f64
  %a = memref.load %x[%i] : !array
  %distance = arith.subf %a, %start : f64
  %narrow = arith.truncf %distance : f64 to f32
  %pair = nvvm.shfl.sync up %all, %narrow, %c3, %segments {return_value_and_is_valid}
      : f32 -> !llvm.struct<(f32, i1)>
  %moved = llvm.extractvalue %pair[0] : !llvm.struct<(f32, i1)>
  %wide = arith.extf %moved : f32 to f64
  memref.store %wide, %y[%i] : !array
  return
}
