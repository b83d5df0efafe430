// The functions that a user names as rules, and where each of their parameters
// is. See Note [Custom rules].

#ifndef ENZYMEMLIR_LIB_RULES_CUSTOM_SIGNATURE_H
#define ENZYMEMLIR_LIB_RULES_CUSTOM_SIGNATURE_H

#include "EnzymeMLIR/Rules/Sweeps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace mlir::autodiff::custom {

/// A func.func or an llvm.func, or null.
struct RuleFunction {
  explicit operator bool() const { return static_cast<bool>(function); }
  bool isLLVM() const { return isa<LLVM::LLVMFuncOp>(function); }

  /// Whether the rule may look at this parameter.
  bool uses(unsigned index) const;

  /// Returns the results, which for an llvm.func are the members of its one.
  SmallVector<Value> call(Emitter &b, ValueRange arguments) const;

  mutable FunctionOpInterface function;
};

enum class Role : uint8_t { Tangent, Forward, Reverse };

/// The attribute that names the rule.
StringRef attributeOf(Role role);

/// The rules that one function names.
struct Rules {
  Rules(Operation *callee, SymbolTableCollection &symbols);
  Rules(Operation *call, const Derivation &derivation);

  RuleFunction of(Role role) const;

  /// What the forward rule returns for the reverse rule, after `results`.
  SmallVector<Type> savedTypes(TypeRange results) const;

  /// The type that the rule must have for these arguments and results. Null if
  /// it is an llvm.func, and the LLVM dialect lacks one of them.
  Type expectedType(Role role, TypeRange arguments, TypeRange results) const;

  RuleFunction tangent, forward, reverse;
};

bool isPointer(Value value);

/// Whether a rule takes a shadow with a value of this type.
bool isShadowed(Type type);

/// The index of `operand` among the parameters of a forward or reverse rule, or
/// `withTangents` of a tangent rule.
unsigned parameterOf(OpOperand &operand, bool withTangents = false);

/// Each operand that is an LLVM pointer, with that index.
SmallVector<std::pair<OpOperand *, unsigned>>
pointerParameters(Operation *call);

std::string calleeName(Operation *call, const Sweep &sweep);

/// "argument 2", counted as the author of the call would.
std::string nameOperand(OpOperand &operand);

std::string startOfRefusal(Operation *call, const Sweep &sweep);
InFlightDiagnostic refuse(Operation *call, const Sweep &sweep);

} // namespace mlir::autodiff::custom

#endif // ENZYMEMLIR_LIB_RULES_CUSTOM_SIGNATURE_H
