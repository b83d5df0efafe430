// The x86 intrinsics and one-line assembly that SIMD libraries use.

#include "Calculus.h"
#include "Common.h"
#include "Library.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::autodiff;

/// Whether `op` makes one float or vector from `count` others of its type.
static bool isUniform(Operation *op, unsigned count) {
  return op->getNumResults() == 1 && op->getNumOperands() == count &&
         isa<FloatType, VectorType>(op->getResult(0).getType()) &&
         holdsFloat(op->getResult(0).getType()) &&
         llvm::all_of(op->getOperandTypes(), [&](Type type) {
           return type == op->getResult(0).getType();
         });
}

/// AVX-512 adds operands: a rounding mode, or a mask and the lanes to keep
/// where that is not set.
static const Rule *findWideRule(StringRef instruction, Operation *op) {
  auto isUnmasked = [&](unsigned mask) {
    APInt bits;
    return mask < op->getNumOperands() &&
           matchPattern(op->getOperand(mask), m_ConstantInt(&bits)) &&
           bits.isAllOnes();
  };
  if (isListed("max.ps.512 max.pd.512 min.ps.512 min.pd.512", instruction))
    return ruleOf(Function::Extreme);
  if (isListed("rsqrt14.p* rcp14.p*", instruction) && isUnmasked(2) &&
      matchPattern(op->getOperand(1), m_Constant()))
    return ruleOf(instruction.starts_with("rcp") ? Function::Reciprocal
                                                 : Function::Rsqrt);
  if (isListed("mask.cmp.* fpclass.* mask.cvttp* mask.cvtps2dq* mask.cvtpd2dq* "
               "mask.cvtps2qq* mask.cvtpd2qq*",
               instruction) ||
      (instruction.starts_with("mask.rndscale.p") && isUnmasked(3)))
    return ruleInstance<DiscreteRule>();
  return nullptr;
}

const Rule *autodiff::findX86Rule(StringRef name, Operation *op) {
  if (name.consume_front("avx512."))
    return findWideRule(name, op);
  // What follows the instruction set, as in "sse2.max.pd".
  StringRef instruction = name.split('.').second;
  auto isOneOf = [&](ArrayRef<StringLiteral> stems) {
    return llvm::any_of(
        stems, [&](StringRef stem) { return instruction.starts_with(stem); });
  };
  if (isOneOf({"max.p", "min.p"}) && isUniform(op, 2))
    return ruleOf(Function::Extreme);
  if (isOneOf({"rsqrt.p"}) && isUniform(op, 1))
    return ruleOf(Function::Rsqrt);
  if (isOneOf({"rcp.p"}) && isUniform(op, 1))
    return ruleOf(Function::Reciprocal);
  if (isOneOf({"comi", "ucomi", "vtest", "ptest", "cvtss2si", "cvtsd2si",
               "cvttss2si", "cvttsd2si", "cmp.p", "round.p", "movmsk.p",
               "cvtpd2dq", "cvtps2dq", "cvttpd2dq", "cvttps2dq", "cvt.pd2dq",
               "cvt.ps2dq", "cvtt.pd2dq", "cvtt.ps2dq"}))
    return ruleInstance<DiscreteRule>();
  return nullptr;
}

static const Rule *findKnownLine(Operation *op) {
  auto assembly = cast<LLVM::InlineAsmOp>(op);
  StringRef text = assembly.getAsmString().trim();
  StringRef constraints = assembly.getConstraints();
  if (text.contains('\n') || text.contains(';'))
    return nullptr;
  if (text.empty() || text.starts_with("#")) {
    // A comment, or a fence that hides a value from the optimizer.
    if (op->getNumOperands() == 0 &&
        llvm::none_of(op->getResultTypes(), sizeOf))
      return ruleInstance<InactiveRule>();
    return isUniform(op, 1) ? ruleOf(Function::Convert) : nullptr;
  }
  auto [mnemonic, operands] = text.split(' ');
  mnemonic.consume_front("v");
  if (!mnemonic.consume_back("pd") && !mnemonic.consume_back("ps"))
    return nullptr;
  // Only forms that read each operand once, and write the result.
  bool isPlain = operands == "$1, $2, $0" ||
                 (operands == "$1, $0" && constraints.contains(",0"));
  if ((mnemonic == "max" || mnemonic == "min") && isPlain && isUniform(op, 2))
    return ruleOf(Function::Extreme);
  if (mnemonic == "fmadd231" && operands == "$1, $2, $0" && isUniform(op, 3))
    return ruleOf(Function::Fma);
  return nullptr;
}

namespace {
/// Assembly without a derivative that works on registers alone.
struct RegisterAssembly : Rule {
  Behavior describe(Operation *, SymbolTableCollection &) const override {
    Behavior behavior;
    behavior.effects = {false, false, false, false};
    return behavior;
  }
};
} // namespace

const Rule *autodiff::findAssemblyRule(Operation *op, SymbolTableCollection &) {
  if (cast<LLVM::InlineAsmOp>(op).getConstraints().contains("memory") ||
      llvm::any_of(op->getOperandTypes(), holdsPointer))
    return nullptr;
  const Rule *known = findKnownLine(op);
  return known ? known : ruleInstance<RegisterAssembly>();
}
