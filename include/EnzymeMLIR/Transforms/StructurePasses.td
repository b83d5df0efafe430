// The passes that keep the structure of the input.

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
