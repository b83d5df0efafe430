// The passes for OpenMP. docs/openmp.md explains them.

def PrepareOpenMPPass : Pass<"autodiff-prepare-openmp", "::mlir::ModuleOp"> {
  let summary = "Turns parallel regions into functions that all threads call";
  let description = [{
    Changes the functions that a request reaches. The other ops of the `omp`
    dialect become calls of libomp, and each lock that a region takes gets the
    calls that record its order.
  }];
}

def ShareSumsPass : Pass<"autodiff-share-sums", "::mlir::ModuleOp"> {
  let summary = "Makes the accumulations of parallel regions safe";
  let description = [{
    One whose address the thread owns stays as it is. Any other goes to a sum
    of the thread's own, or takes a lock on the pages that it reaches.
  }];
  let options = [
    Option<"remarks", "remarks", "bool", "false",
           "Say how each derivative is added">
  ];
}

def ForkPass : Pass<"autodiff-fork", "::mlir::ModuleOp"> {
  let summary = "Has a team of threads make each call of a parallel region";
  let description = [{
    Each thread of a forward sweep gets an arena and a tape of its own. Adds the
    code that this needs at run time to the module.
  }];
}
