// The passes that keep the structure of the input. docs/loops.md explains them.

def KeepOriginalsPass : Pass<"autodiff-keep-originals", "::mlir::ModuleOp"> {
  let summary = "Sets aside the bodies of the functions that a request reaches";
  let description = [{
    Copies each to a private `NAME.original`, so that the passes before
    synthesis are free to change `NAME`. An `llvm.func` is copied only if it
    holds ops of a higher level than `arith` and sequential `scf`.
  }];
}

def RestoreOriginalsPass : Pass<"autodiff-restore-originals", "::mlir::ModuleOp"> {
  let summary = "Puts back the bodies that were set aside";
  let description = [{
    Also erases the parts and derivatives that only the changed bodies called.
  }];
}

def LowerLoopsPass : Pass<"autodiff-lower-loops", "::mlir::ModuleOp"> {
  let summary = "Turns affine and parallel ops into scf.for, scf.if and memref";
  let description = [{
    Changes the functions that a request reaches. Each loop and branch records
    what it was in the attribute `autodiff.origin`, which its derivatives
    inherit.
  }];
}

def CheckParallelPass : Pass<"autodiff-check-parallel", "::mlir::ModuleOp"> {
  let summary = "Decides which derivatives of parallel loops are free of races";
  let description = [{
    The others lose their parallel origin. Sums into a fixed address become
    reductions. Where two shadows must lie apart, a test at run time chooses
    between the loop nest and a sequential copy.
  }];
  let options = [
    Option<"remarks", "remarks", "bool", "false",
           "Say why a loop stays sequential">
  ];
}

def RestoreLoopsPass : Pass<"autodiff-restore-loops", "::mlir::ModuleOp"> {
  let summary = "Turns loops and branches back into the ops that they came from";
  let description = [{
    Runs after `--autodiff-check-parallel` and `--autodiff-lower`. What is not
    legal affine stays in `scf` and `memref`.
  }];
}
