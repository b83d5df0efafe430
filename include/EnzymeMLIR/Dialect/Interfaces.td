#ifndef ENZYMEMLIR_DIALECT_INTERFACES_TD
#define ENZYMEMLIR_DIALECT_INTERFACES_TD

include "mlir/IR/Interfaces.td"

def DifferentiableOpInterface : OpInterface<"DifferentiableOpInterface"> {
  let cppNamespace = "::mlir::autodiff";
  let description = [{
    Gives the analyses and the sweeps their knowledge of an op. Attach it as an
    external model; see `Rule` for the contract. An op without it passes through
    while it is inactive, and is an error on an active path.
  }];
  let methods = [
    InterfaceMethod<[{
        The rule of this op, which must outlive the context. It may depend on
        the op's attributes and operands, as for a call. Null is always safe:
        it means the same as not having the interface.
      }],
      "const ::mlir::autodiff::Rule *", "getRule",
      (ins "::mlir::SymbolTableCollection &":$symbols)>
  ];
}

#endif // ENZYMEMLIR_DIALECT_INTERFACES_TD
