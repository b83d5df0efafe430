// Swaps floating-point instructions with opaque stand-ins, and back.

#include "Shield.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/AttributeMask.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Operator.h"

using namespace llvm;

namespace enzyme_mlir {

static bool isPower(StringRef callee) {
  return callee.starts_with("llvm.pow.") ||
         is_contained({"pow", "powf", "powl"}, callee);
}

/// Whether the derivative is a bounded multiple of the operands' derivatives.
static bool onlySelects(const Instruction &instruction) {
  const auto *call = dyn_cast<IntrinsicInst>(&instruction);
  return isa<FCmpInst>(instruction) ||
         (call && is_contained({Intrinsic::is_fpclass, Intrinsic::fabs,
                                Intrinsic::copysign, Intrinsic::minnum,
                                Intrinsic::maxnum, Intrinsic::minimum,
                                Intrinsic::maximum, Intrinsic::minimumnum,
                                Intrinsic::maximumnum},
                               call->getIntrinsicID()));
}

static SmallVector<Value *> inputsOf(Instruction &instruction) {
  if (auto *call = dyn_cast<CallInst>(&instruction))
    return SmallVector<Value *>(call->args());
  return SmallVector<Value *>(instruction.operand_values());
}

Function *Shield::standInFor(Instruction &instruction, bool isPinned) {
  Original original{instruction.getOpcode(), CmpInst::BAD_FCMP_PREDICATE, "",
                    AttributeList(), isPinned};
  std::string name = isPinned ? "autodiff.pinned." : "autodiff.hidden.";
  raw_string_ostream stream(name);
  if (auto *call = dyn_cast<CallInst>(&instruction)) {
    original.callee = call->getCalledFunction()->getName();
    original.calleeAttributes = call->getCalledFunction()->getAttributes();
    stream << original.callee;
    // Calls that differ in an operand that must stay constant cannot merge.
    for (Use &input : call->args())
      if (call->paramHasAttr(input.getOperandNo(), Attribute::ImmArg))
        stream << '.' << *input;
  } else {
    stream << instruction.getOpcodeName() << '.'
           << *instruction.getOperand(0)->getType();
  }
  if (auto *compare = dyn_cast<FCmpInst>(&instruction)) {
    original.predicate = compare->getPredicate();
    stream << '.' << original.predicate;
  }
  if (Function *known = module.getFunction(name))
    return known;

  originals.try_emplace(name, std::move(original));
  auto types = map_to_vector(inputsOf(instruction),
                             [](Value *input) { return input->getType(); });
  Function *standIn =
      Function::Create(FunctionType::get(instruction.getType(), types, false),
                       GlobalValue::ExternalLinkage, name, module);
  standIn->setDoesNotAccessMemory();
  standIn->setDoesNotThrow();
  standIn->setWillReturn();
  standIn->setNoSync();
  if (onlySelects(instruction))
    standIn->setSpeculatable();
  return standIn;
}

static void substitute(Instruction &old, Instruction *replacement) {
  replacement->insertBefore(old.getIterator());
  replacement->setDebugLoc(old.getDebugLoc());
  if (isa<FPMathOperator>(old) && isa<FPMathOperator>(replacement))
    replacement->copyFastMathFlags(&old);
  old.replaceAllUsesWith(replacement);
  old.eraseFromParent();
}

void Shield::replace(Instruction &instruction, bool isPinned) {
  substitute(instruction, CallInst::Create(standInFor(instruction, isPinned),
                                           inputsOf(instruction)));
}

void Shield::restore(CallInst &call, const Original &original) {
  SmallVector<Value *> inputs = inputsOf(call);
  if (original.opcode == Instruction::Call) {
    FunctionCallee callee = module.getOrInsertFunction(
        original.callee, call.getFunctionType(), original.calleeAttributes);
    substitute(call, CallInst::Create(callee, inputs));
  } else if (original.opcode == Instruction::FCmp) {
    substitute(call, new FCmpInst(original.predicate, inputs[0], inputs[1]));
  } else {
    auto opcode = static_cast<Instruction::BinaryOps>(original.opcode);
    substitute(call, BinaryOperator::Create(opcode, inputs[0], inputs[1]));
  }
}

static Function *calleeOf(Instruction &instruction) {
  auto *call = dyn_cast<CallInst>(&instruction);
  return call ? call->getCalledFunction() : nullptr;
}

bool Shield::restoreIf(
    Function &function,
    function_ref<bool(CallInst &, const Original &)> condition) {
  bool changed = false;
  for (Instruction &instruction :
       make_early_inc_range(instructions(function))) {
    Function *callee = calleeOf(instruction);
    auto found = callee ? originals.find(callee->getName()) : originals.end();
    if (found != originals.end() &&
        condition(cast<CallInst>(instruction), found->second)) {
      restore(cast<CallInst>(instruction), found->second);
      changed = true;
    }
  }
  return changed;
}

bool Shield::hide(Function &function) {
  bool changed = false;
  for (Instruction &instruction :
       make_early_inc_range(instructions(function))) {
    // LLVM turns `pow(x, 0.5)` into a `select` of `fabs` of `sqrt`.
    Function *callee = calleeOf(instruction);
    if (onlySelects(instruction) ||
        (callee && isPower(callee->getName()) &&
         callee->doesNotAccessMemory() && !callee->isVarArg() &&
         callee->arg_size() == 2)) {
      replace(instruction, /*isPinned=*/false);
      changed = true;
    }
  }
  return changed;
}

bool Shield::revealConstant(Function &function) {
  return restoreIf(function, [](CallInst &call, const Original &original) {
    if (all_of(call.args(), IsaPred<Constant>))
      return true;
    auto *exponent = isPower(original.callee) && call.arg_size() == 2
                         ? dyn_cast<ConstantFP>(call.getArgOperand(1))
                         : nullptr;
    return exponent && exponent->getValue().isInteger();
  });
}

bool Shield::revealAll(Function &function) {
  return restoreIf(function, [](CallInst &, const Original &) { return true; });
}

static bool canHaveInfiniteDerivative(Instruction &instruction) {
  if (auto *call = dyn_cast<IntrinsicInst>(&instruction))
    return call->hasFnAttr(Attribute::Speculatable) &&
           isa<FPMathOperator>(call) && !onlySelects(*call);
  return is_contained({Instruction::FMul, Instruction::FDiv, Instruction::FRem},
                      instruction.getOpcode());
}

bool Shield::pin(Function &function) {
  bool changed = false;
  for (Instruction &instruction :
       make_early_inc_range(instructions(function))) {
    if (canHaveInfiniteDerivative(instruction)) {
      replace(instruction, /*isPinned=*/true);
      changed = true;
    }
  }
  return changed;
}

bool Shield::unpin(Function &function) {
  return restoreIf(function, [](CallInst &, const Original &original) {
    return original.isPinned;
  });
}

static AttributeList withoutFiniteMath(AttributeList list,
                                       LLVMContext &context) {
  AttributeMask promises;
  promises.addAttribute(Attribute::NoFPClass)
      .addAttribute("no-nans-fp-math")
      .addAttribute("no-infs-fp-math");
  for (unsigned index : list.indexes())
    list = list.removeAttributesAtIndex(context, index, promises);
  return list;
}

void dropFiniteMathFlags(Function &function) {
  LLVMContext &context = function.getContext();
  function.setAttributes(withoutFiniteMath(function.getAttributes(), context));
  for (Instruction &instruction : instructions(function)) {
    if (isa<FPMathOperator>(instruction)) {
      instruction.setHasNoNaNs(false);
      instruction.setHasNoInfs(false);
    }
    if (auto *call = dyn_cast<CallBase>(&instruction))
      call->setAttributes(withoutFiniteMath(call->getAttributes(), context));
  }
}

} // namespace enzyme_mlir
