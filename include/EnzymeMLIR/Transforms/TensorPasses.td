// The passes for tensor and linalg code. docs/tensors.md explains them.

def PrepareTensorsPass : Pass<"autodiff-prepare-tensors", "::mlir::ModuleOp"> {
  let summary = "Rewrites ops on tensors into the ones that have rules";
  let description = [{
    Changes the functions that a request reaches. Arithmetic on tensors becomes
    `linalg.generic`, and composite ops such as `linalg.softmax` are decomposed.
    A linalg op that neither maps, sums nor takes extremes becomes loops. Runs
    right before `--autodiff-synthesize`, since canonicalization undoes some of
    this.
  }];
}

def BufferizePass : Pass<"autodiff-bufferize", "::mlir::ModuleOp"> {
  let summary = "Turns tensors into memrefs, and frees them";
  let description = [{
    A tensor in a signature becomes a contiguous memref. A public function
    leaves such an argument unchanged, and its caller frees such a result.
    Memrefs that were in the input keep their own allocations and frees.
  }];
}

def LinalgToLoopsPass : Pass<"autodiff-linalg-to-loops", "::mlir::ModuleOp"> {
  let summary = "Turns linalg ops on memrefs into loops that LLVM can vectorize";
  let description = [{
    The innermost loop is the one with the most adjacent accesses. An input that
    is read many times is transposed for it. Sums keep their order unless their
    additions have the flag `reassoc`.
  }];
}
