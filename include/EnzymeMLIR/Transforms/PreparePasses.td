// The passes that run before differentiation (requests, raising, optimization)
// and those that take its result to the LLVM dialect.

def GradPass : Pass<"autodiff-grad", "::mlir::ModuleOp"> {
  let summary = "Defines the gradient function of a function";
  let description = [{
    Defines `name`, filling in its declaration if there is one, as a function
    that holds one `autodiff.diff`. It takes the arguments of `func`, each
    memref or pointer in `wrt` followed by its shadow, seeds every floating
    result with 1, and returns the gradients of the by-value arguments in `wrt`
    in the order of the parameters. An `llvm.func` returns several in a struct.
  }];
  let options = [
    Option<"function", "func", "std::string", "", "Function to differentiate">,
    ListOption<"wrt", "wrt", "int64_t",
               "Argument positions, from 0 (default: all that can hold floats)">,
    Option<"gradientName", "name", "std::string", "",
           "Name of the gradient function (default: 'd' and the function's)">
  ];
  let dependentDialects = ["::mlir::autodiff::AutodiffDialect",
                           "::mlir::func::FuncDialect"];
}

// A pass over the functions that a request reaches.
class ReachedFunctionsPass<string name> : Pass<name, "::mlir::ModuleOp"> {
  let options = [
    Option<"all", "all", "bool", "false",
           "Also process the functions that no request reaches">
  ];
  let dependentDialects = ["::mlir::autodiff::AutodiffDialect",
                           "::mlir::cf::ControlFlowDialect",
                           "::mlir::scf::SCFDialect", "::mlir::ub::UBDialect"];
}

def RaisePass : ReachedFunctionsPass<"autodiff-raise"> {
  let summary = "Raises branches to scf, and counted loops to scf.for";
  let description = [{
    Leaves each function that a request reaches as one canonical block.

    - Stack slots become SSA values, and a `byval` parameter is copied to one.
    - A path that cannot return becomes a branch that rejoins the normal path.
    - A loop whose trip count is known on entry becomes an `scf.for` from 0 to
      that count, with its induction variables computed from the index. The
      loop is assumed to end. Other loops become `scf.while`.
    - Calls to `__enzyme_float`, `__enzyme_double`, `__enzyme_integer` and
      `__enzyme_pointer` become `autodiff.type_hint`.
    - A large `switch` becomes a binary search, and a very long or deeply nested
      function is cut into private functions named `NAME.part`.
    - Code past the limits on nesting and on the size of types is an error.

    Running it again picks up what inlining and hoisting have exposed.
  }];
}

def InlinePass : ReachedFunctionsPass<"autodiff-inline"> {
  let summary = "Inlines raised functions into those that a request reaches";
  let description = [{
    Works from the leaves of the call graph up, within a size budget. It leaves
    calls to functions that are recursive, are marked `no_inline`, have a
    derivative rule, or allocate a variable amount of stack. A request is not a
    call, and keeps its callee.

    Small wrappers of `memcpy` and `malloc` are inlined even if they are marked,
    since the analyses would mix the types of all their callers.
  }];
  let options = [
    Option<"all", "all", "bool", "false",
           "Also process the functions that no request reaches">,
    Option<"onlyWrappers", "only-wrappers", "bool", "false",
           "Inline nothing but those wrappers">
  ];
}

def LICMPass : ReachedFunctionsPass<"autodiff-licm"> {
  let summary = "Hoists invariant work out of loops";
  let description = [{
    Hoists pure ops, and the loads, calls, branches and inner loops that only
    read memory which the loop does not write. What could trap, or computes a
    float, runs under a test that the loop makes a trip, and is never moved
    above an op that may end the program.

    Distinct allocations, globals and `llvm.noalias` arguments (memrefs too) are
    taken not to overlap.
  }];
}

def SinkStoresPass : ReachedFunctionsPass<"autodiff-sink-stores"> {
  let summary = "Stores the sum of an inner loop once";
  let description = [{
    An inner loop that stores a running sum to one address in each iteration
    gets a second version that stores it afterwards. A test at run time takes
    that version if the loop does not read the address.
  }];
}

def DropDebugScopesPass : Pass<"autodiff-drop-debug-scopes", "::mlir::ModuleOp"> {
  let summary = "Reduces the locations in derivatives to lines and columns";
  let description = [{
    A derivative inherits the locations of its primal function, but LLVM lets a
    debug scope belong to one function only.
  }];
}

def ExpandOpsPass : Pass<"autodiff-expand-ops", "::mlir::ModuleOp"> {
  let summary = "Rewrites the ops that have no direct, exact form in LLVM";
  let description = [{
    Expands memref views and n-dimensional vector ops, and calls libm for the
    math ops that LLVM lacks. Unlike the upstream passes for these jobs, it
    leaves all other ops and blocks as they are.
  }];
  let dependentDialects = ["::mlir::affine::AffineDialect",
                           "::mlir::arith::ArithDialect",
                           "::mlir::LLVM::LLVMDialect",
                           "::mlir::memref::MemRefDialect",
                           "::mlir::scf::SCFDialect", "::mlir::ub::UBDialect",
                           "::mlir::vector::VectorDialect"];
}

def CheckLoweredPass : Pass<"autodiff-check-lowered", "::mlir::ModuleOp"> {
  let summary = "Reports the ops that a pipeline could not lower";
  let options = [
    Option<"onlyLLVM", "only-llvm", "bool", "false",
           "Reject every op outside the LLVM dialect, not only autodiff ops">
  ];
}
