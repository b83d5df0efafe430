// The toy dialect. Nothing here knows of derivatives.

include "mlir/IR/OpBase.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/LoopLikeInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Toy_Dialect : Dialect {
  let name = "toy";
  let cppNamespace = "::toy";
}

def SoftplusOp : Op<Toy_Dialect, "softplus",
    [Pure, Elementwise, SameOperandsAndResultType]> {
  let summary = "log(1 + exp(x))";
  let arguments = (ins FloatLike:$x);
  let results = (outs FloatLike:$y);
  let assemblyFormat = "$x attr-dict `:` type($x)";
}

def RepeatOp : Op<Toy_Dialect, "repeat", [RecursiveMemoryEffects,
    SingleBlockImplicitTerminator<"YieldOp">,
    DeclareOpInterfaceMethods<LoopLikeOpInterface>,
    DeclareOpInterfaceMethods<RegionBranchOpInterface,
                              ["getEntrySuccessorOperands"]>]> {
  let summary = "Applies its body `count` times, each time to what it yielded";
  let description = [{
    `count` must not be negative.
  }];
  let arguments = (ins I64:$count, Variadic<AnyType>:$starts);
  let results = (outs Variadic<AnyType>:$ends);
  let regions = (region SizedRegion<1>:$step);
  let assemblyFormat =
      "$count `(` $starts `)` $step attr-dict `:` functional-type($starts, $ends)";
}

def YieldOp : Op<Toy_Dialect, "yield",
    [Pure, Terminator, ReturnLike, HasParent<"RepeatOp">]> {
  let arguments = (ins Variadic<AnyType>:$values);
  let builders = [OpBuilder<(ins), [{ /* No values. */ }]>];
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}
