// A step calls a function whose forward rule saves a memref, and an inactive
// one that counts. Each step squares the state, and adds the count.
// RUN: %check-mlir %s

func.func private @__enzyme_checkpoint(index)
func.func private @expect(f64, f64)

memref.global "private" @count : memref<f64> = dense<0.0>

func.func @tick() -> f64 attributes {autodiff.inactive} {
  %count = memref.get_global @count : memref<f64>
  %old = memref.load %count[] : memref<f64>
  %one = arith.constant 1.0 : f64
  %new = arith.addf %old, %one : f64
  memref.store %new, %count[] : memref<f64>
  return %old : f64
}

func.func @square(%u: memref<f64>)
    attributes {autodiff.forward_rule = @forward, autodiff.reverse_rule = @reverse} {
  %x = memref.load %u[] : memref<f64>
  %y = arith.mulf %x, %x : f64
  memref.store %y, %u[] : memref<f64>
  return
}

func.func @forward(%u: memref<f64>, %du: memref<f64>) -> memref<f64> {
  %saved = memref.alloc() {alignment = 256} : memref<f64>
  %x = memref.load %u[] : memref<f64>
  memref.store %x, %saved[] : memref<f64>
  call @square(%u) : (memref<f64>) -> ()
  return %saved : memref<f64>
}

func.func @reverse(%u: memref<f64>, %du: memref<f64>, %saved: memref<f64>) {
  %x = memref.load %saved[] : memref<f64>
  %seed = memref.load %du[] : memref<f64>
  %slope = arith.addf %x, %x : f64
  %dx = arith.mulf %slope, %seed : f64
  memref.store %dx, %du[] : memref<f64>
  memref.dealloc %saved : memref<f64>
  return
}

func.func @simulate(%x: f64, %n: index, %snapshots: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %u = memref.alloca() : memref<f64>
  memref.store %x, %u[] : memref<f64>
  scf.for %t = %c0 to %n step %c1 {
    func.call @__enzyme_checkpoint(%snapshots) : (index) -> ()
    func.call @square(%u) : (memref<f64>) -> ()
    %y = memref.load %u[] : memref<f64>
    %count = func.call @tick() : () -> f64
    %z = arith.addf %y, %count : f64
    memref.store %z, %u[] : memref<f64>
  }
  %y = memref.load %u[] : memref<f64>
  return %y : f64
}

func.func @main() -> i32 {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %zero = arith.constant 0.0 : f64
  %one = arith.constant 1.0 : f64
  %four = arith.constant 4.0 : f64
  // The states are 1, 1, 2 and 6.
  %slope = arith.constant 192.0 : f64
  %count = memref.get_global @count : memref<f64>
  scf.for %snapshots = %c1 to %c4 step %c1 {
    memref.store %zero, %count[] : memref<f64>
    %dx = autodiff.diff reverse @simulate(%one, %c4, %snapshots, %one)
        [active, const, const] -> [active] : (f64, index, index, f64) -> f64
    func.call @expect(%dx, %slope) : (f64, f64) -> ()
    %ticks = memref.load %count[] : memref<f64>
    func.call @expect(%ticks, %four) : (f64, f64) -> ()
  }
  %status = arith.constant 0 : i32
  return %status : i32
}
