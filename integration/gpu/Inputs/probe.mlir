// What a program needs for probe.c to check its @f.

func.func private @probe(i32, i32, i32) -> i32

func.func @primal(%a: memref<?xf64>, %b: memref<?xf64>, %y: memref<?xf64>)
    attributes {llvm.emit_c_interface} {
  call @f(%a, %b, %y) : (memref<?xf64>, memref<?xf64>, memref<?xf64>) -> ()
  return
}

func.func @tangent(%a: memref<?xf64>, %b: memref<?xf64>, %y: memref<?xf64>,
                   %da: memref<?xf64>, %db: memref<?xf64>, %dy: memref<?xf64>)
    attributes {llvm.emit_c_interface} {
  autodiff.diff forward @f(%a, %da, %b, %db, %y, %dy) [dup, dup, dup] -> []
      : (memref<?xf64>, memref<?xf64>, memref<?xf64>, memref<?xf64>, memref<?xf64>, memref<?xf64>) -> ()
  return
}

func.func @gradient(%a: memref<?xf64>, %b: memref<?xf64>, %y: memref<?xf64>,
                    %da: memref<?xf64>, %db: memref<?xf64>, %dy: memref<?xf64>)
    attributes {llvm.emit_c_interface} {
  autodiff.diff reverse @f(%a, %da, %b, %db, %y, %dy) [dup, dup, dup] -> []
      : (memref<?xf64>, memref<?xf64>, memref<?xf64>, memref<?xf64>, memref<?xf64>, memref<?xf64>) -> ()
  return
}

func.func private @upload(%host: memref<?xf64>) -> memref<?xf64> {
  %c0 = arith.constant 0 : index
  %n = memref.dim %host, %c0 : memref<?xf64>
  %device = gpu.alloc(%n) : memref<?xf64>
  gpu.memcpy %device, %host : memref<?xf64>, memref<?xf64>
  return %device : memref<?xf64>
}

func.func private @download(%device: memref<?xf64>, %host: memref<?xf64>) {
  gpu.memcpy %host, %device : memref<?xf64>, memref<?xf64>
  gpu.dealloc %device : memref<?xf64>
  return
}
