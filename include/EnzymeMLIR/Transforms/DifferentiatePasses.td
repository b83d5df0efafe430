// The passes that analyze, differentiate, plan the tape and lower it.

def PrintPointsToPass : Pass<"autodiff-print-points-to", "::mlir::ModuleOp"> {
  let summary = "Annotate each pointer with the memory it may address";
  let description = [{
    `arg0*[8+16k]` means: an offset of 8 plus a multiple of 16 bytes, in the
    memory one pointer away from the request's first argument.
  }];
}

def PrintTypesPass : Pass<"autodiff-print-types", "::mlir::ModuleOp"> {
  let summary = "Annotate each access, copy and move with the types of its bytes";
}

def PrintActivityPass : Pass<"autodiff-print-activity", "::mlir::ModuleOp"> {
  let summary = "Annotate each result with its activity";
  let description = [{
    A value is `varied` if it depends on an input, `useful` if an output depends
    on it, and `active` if both. A pointer has a `shadow`, always or `sometimes`.
  }];
}

def PrintOverwritesPass : Pass<"autodiff-print-overwrites", "::mlir::ModuleOp"> {
  let summary = "Annotate each load with whether the reverse sweep can repeat it";
}

defvar DerivativeDialects = [
  "::mlir::arith::ArithDialect", "::mlir::autodiff::AutodiffDialect",
  "::mlir::cf::ControlFlowDialect", "::mlir::func::FuncDialect",
  "::mlir::LLVM::LLVMDialect", "::mlir::math::MathDialect",
  "::mlir::memref::MemRefDialect", "::mlir::scf::SCFDialect",
  "::mlir::ub::UBDialect", "::mlir::vector::VectorDialect"];

def SynthesizePass : Pass<"autodiff-synthesize", "::mlir::ModuleOp"> {
  let summary = "Replace requests by forward and reverse sweeps";
  let description = [{
    Needs raised functions. Every value that a reverse sweep reads is saved;
    `--autodiff-plan-tape` improves on that. A request inside a differentiated
    function is expanded and lowered first, and then differentiated as ordinary
    code.
  }];
  let options = [
    Option<"planTape", "plan-tape", "bool", "true",
           "Mark the loops that can be fused, and plan the tapes of inner "
           "requests">,
    Option<"checkFinite", "check-finite", "bool", "false",
           "Stop the program at the first derivative that is NaN or infinite">,
    Option<"remarks", "remarks", "bool", "false",
           "Keep the reasons for `--autodiff-report-tape`, and report inner "
           "requests">
  ];
  let dependentDialects = DerivativeDialects;
}

def PlanTapePass : Pass<"autodiff-plan-tape", "::mlir::ModuleOp"> {
  let summary = "Save only what the reverse sweep cannot cheaply recompute";
  let description = [{
    Chooses between saving and recomputing by a minimum cut, drops empty
    records, moves the small records of branches into their parents, and
    allocates the tape of a loop nest once. Small recurrences accumulate their
    Jacobian instead of a tape, cheap ones run again before their reverse, and
    callers pass integers and pointers to the reverse sweep again.
  }];
  let dependentDialects = ["::mlir::ub::UBDialect"];
}

def CombinePass : Pass<"autodiff-combine", "::mlir::ModuleOp"> {
  let summary = "Inline the two sweeps of each request, and drop unneeded work";
  let dependentDialects = ["::mlir::ub::UBDialect"];
}

def FuseLoopsPass : Pass<"autodiff-fuse-loops", "::mlir::ModuleOp"> {
  let summary = "Reverse each iteration of a loop right after running it";
  let description = [{
    Works on combined sweeps, and on the loops whose iterations synthesis has
    found to meet only in sums. The tape of a fused loop holds one iteration.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

def ReportTapePass : Pass<"autodiff-report-tape", "::mlir::ModuleOp"> {
  let summary = "Emit remarks on what is taped and why, and on fused loops";
  let options = [
    Option<"planned", "planned", "bool", "true", "The tapes have been planned">
  ];
}

def GatherPass : Pass<"autodiff-gather", "::mlir::ModuleOp"> {
  let summary = "Reshape the inner loops of reverse sweeps so that they vectorize";
  let description = [{
    Splits off the iterations at a clamped or periodic edge, merges the
    accumulations to neighbouring addresses into one, keeps those to a fixed
    address in registers, and runs independent iterations upwards. Where that
    needs two shadows to lie apart, a test at run time chooses between the new
    loop and the old.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::LLVM::LLVMDialect",
    "::mlir::scf::SCFDialect"];
}

def LowerPass : Pass<"autodiff-lower", "::mlir::ModuleOp"> {
  let summary = "Lower shadow and tape ops to upstream dialects";
  let description = [{
    Tapes come from an arena whose memory each thread keeps between calls, or
    from the stack if they are small. The few functions that manage arenas are
    added to the module; they need only the C library.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::func::FuncDialect",
    "::mlir::LLVM::LLVMDialect", "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect"];
}
