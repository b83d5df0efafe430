// The passes for GPU kernels.

def ChooseSumsPass : Pass<"autodiff-choose-sums", "::mlir::ModuleOp"> {
  let summary = "Chooses how each thread of a kernel adds to a shadow";
  let description = [{
    On a GPU, `autodiff.accumulate` is atomic. This pass turns it into a load,
    an add and a store where no other thread can add to the same address, and
    gathers the sums of a stencil in a kernel of their own. Other sums are first
    added up over a loop, a warp or a block. Where shadows must lie apart, the host
    tests that, and else launches a copy of the kernel that keeps its atomics.
    Code for the CPU stays as it is.
  }];
  let options = [
    Option<"remarks", "remarks", "bool", "false",
           "Say what was chosen for each sum, and why">
  ];
}

def SizeTapesPass : Pass<"autodiff-size-tapes", "::mlir::ModuleOp"> {
  let summary = "Moves the long tapes of a kernel to a buffer that the host sizes";
  let description = [{
    The host bounds the trip counts of the loops from the operands of each
    launch, and passes one more memref. Tapes that are short, or whose length
    depends on memory, are left for `--autodiff-lower`. A function may also
    give its requests a buffer, in a parameter marked `autodiff.tape_buffer`.
  }];
  let options = [
    Option<"remarks", "remarks", "bool", "false", "Say which tapes are moved">
  ];
}
