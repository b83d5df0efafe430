// The passes for host code that launches kernels, and for lowering it.

def OutlineRequestsPass : Pass<"autodiff-outline-requests", "::mlir::ModuleOp"> {
  let summary = "Outlines each `gpu.launch` that reaches a request";
  let description = [{
    The request is then in a `gpu.module`, and runs in every thread.
  }];
}

def PrepareLaunchesPass : Pass<"autodiff-prepare-launches", "::mlir::ModuleOp"> {
  let summary = "Brings the GPU ops that requests reach into the form that has rules";
  let description = [{
    Makes them synchronous, outlines each `gpu.launch`, and copies the code of
    each kernel into a `func.func`, its body, which later passes prepare like a
    callee.
  }];
}

def FinishLaunchesPass : Pass<"autodiff-finish-launches", "::mlir::ModuleOp"> {
  let summary = "Keeps gradient kernels from writing the primal outputs again";
  let description = [{
    It must follow `autodiff-synthesize` wherever launches were differentiated.
    It also drops the copies that no gradient kernel reads, and the bodies.
  }];
}

def DropGlobalSpacePass : Pass<"autodiff-drop-global-space", "::mlir::ModuleOp"> {
  let summary = "Moves memrefs from the GPU's global address space to the generic one";
  let description = [{
    The host cannot name that space, and LLVM infers it. A tape holds the
    lowered type of a memref, so this comes before differentiation.
  }];
}

def PrepareNVVMPass : Pass<"autodiff-prepare-nvvm", "::mlir::ModuleOp"> {
  let summary = "Leaves only the GPU ops that upstream lowers to NVVM";
  let description = [{
    Outlines all launches, joins the kernels in one `gpu.module`, expands
    reductions over threads, and puts synchronous ops on streams.
  }];
  let options = [
    Option<"chip", "chip", "std::string", "",
           "The GPU to compile for, unless the input names a target">
  ];
}

def TuneNVVMPass : Pass<"autodiff-tune-nvvm", "::mlir::ModuleOp"> {
  let summary = "Relaxes the atomic sums of lowered kernels";
  let description = [{
    It also makes device functions internal and convergent.
  }];
}
