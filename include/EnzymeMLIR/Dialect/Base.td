#ifndef ENZYMEMLIR_DIALECT_BASE_TD
#define ENZYMEMLIR_DIALECT_BASE_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

def Autodiff_Dialect : Dialect {
  let name = "autodiff";
  let cppNamespace = "::mlir::autodiff";
  let summary = "Requests for derivatives, shadow memory and tapes";
  let description = [{
    `autodiff.diff` asks for a derivative. The other ops are what a derivative
    is made of until it is lowered: shadow ops work on the memory that holds
    derivatives, and tape ops carry values from the forward sweep to the
    reverse sweep.
  }];
  let useDefaultTypePrinterParser = 1;
  let hasConstantMaterializer = 1;
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::LLVM::LLVMDialect"];
}

class Autodiff_Op<string mnemonic, list<Trait> traits = []>
    : Op<Autodiff_Dialect, mnemonic, traits>;

def Autodiff_Mode : I32EnumAttr<"Mode", "direction of differentiation", [
    I32EnumAttrCase<"Forward", 0, "forward">,
    I32EnumAttrCase<"Reverse", 1, "reverse">]> {
  let cppNamespace = "::mlir::autodiff";
}

def Autodiff_Activity : I32EnumAttr<"Activity", "how a derivative is passed", [
    I32EnumAttrCase<"Const", 0, "const">,
    I32EnumAttrCase<"Active", 1, "active">,
    I32EnumAttrCase<"Dup", 2, "dup">,
    I32EnumAttrCase<"DupNoNeed", 3, "dupnoneed">]> {
  let cppNamespace = "::mlir::autodiff";
}

def Autodiff_Tape : TypeDef<Autodiff_Dialect, "Tape"> {
  let mnemonic = "tape";
  let summary = "Handle on saved values";
  let description = [{
    Either one record (`autodiff.pack`) or one record for each iteration of a
    counted loop (`autodiff.tape_new`). The type does not list the fields,
    since the tape of a recursive function contains itself. Reading a tape does
    not consume it.
  }];
}

def Autodiff_Arena : TypeDef<Autodiff_Dialect, "Arena"> {
  let mnemonic = "arena";
  let summary = "Owner of all that one reverse sweep needs";
}

#endif // ENZYMEMLIR_DIALECT_BASE_TD
