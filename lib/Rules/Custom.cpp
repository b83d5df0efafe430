// Calls the user's rule functions. See Note [Custom rules].

#include "Custom.h"

#include "Common.h"
#include "Custom/Descriptors.h"
#include "Custom/MemRefs.h"
#include "Custom/Pointers.h"
#include "OpaqueCall.h"
#include "Repeatable.h"

#include "EnzymeMLIR/Dialect/Annotations.h"
#include "EnzymeMLIR/Rules/Derivation.h"
#include "EnzymeMLIR/Rules/Tensors.h"
#include "EnzymeMLIR/Support/Wording.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::custom;

static bool isMemRef(Value value) {
  return isa<BaseMemRefType>(value.getType());
}

static bool returnsMemory(Operation *call) {
  return llvm::any_of(call->getResultTypes(), isShadowed);
}

static bool passesMemory(Operation *call) {
  return llvm::any_of(call->getOperandTypes(), isShadowed) ||
         returnsMemory(call);
}

bool autodiff::isShadowUnusedAtFirst(OpOperand &operand,
                                     const Derivation &derivation) {
  Rules rules(operand.getOwner(), derivation);
  return rules.reverse && isShadowed(operand.get().getType()) &&
         (!rules.forward || !rules.forward.uses(parameterOf(operand) + 1));
}

/// Whether a saved value cannot stand for something that the rule releases.
static bool isPlainData(Type type) {
  if (isa<TensorType, IndexType>(type))
    return true;
  bool isPlain = !holdsPointer(type);
  if (isPlain)
    forEachScalar(
        type, [&](Member scalar) { isPlain &= isa<FloatType>(scalar.type); });
  return isPlain;
}

bool autodiff::canReverseTwice(Operation *call, const Derivation &derivation) {
  Rules rules(call, derivation);
  return rules.reverse && !returnsMemory(call) &&
         llvm::all_of(rules.savedTypes(call->getResultTypes()), isPlainData) &&
         keepsLinks(call, rules.reverse, derivation);
}

//===----------------------------------------------------------------------===//
// Checks
//===----------------------------------------------------------------------===//

/// Rules get no derivative for a float in an integer, nor a shadow for a
/// pointer that is not an argument of its own.
static LogicalResult checkValues(Operation *call, const Sweep &sweep) {
  auto isHidden = [&](Value value) {
    return (!isPointer(value) && !isMemRef(value) &&
            holdsPointer(value.getType())) ||
           (!holdsFloat(value.getType()) && sweep.isActive(value) &&
            llvm::any_of(sweep.types().runsOf(value),
                         [](const Run &run) { return run.isFloat(); }));
  };
  if (llvm::any_of(call->getOperands(), isHidden) ||
      llvm::any_of(call->getResults(), isHidden))
    return refuse(call, sweep)
           << "it passes a struct that mixes floats with integers or pointers; "
              "pass such data through a pointer";
  return checkMemRefs(call, sweep);
}

/// Reports a mode that has no rule, or a call that does not fit the rules.
static LogicalResult checkRules(Operation *call, const Rules &rules,
                                const ForwardSweep &sweep) {
  Role needed = sweep.hasTangents() ? Role::Tangent : Role::Reverse;
  if (!rules.of(needed))
    return refuse(call, sweep)
           << "it has none for "
           << (sweep.hasTangents() ? "forward" : "reverse") << " mode; "
           << (isFromSource(call)
                   ? "register one for that mode too"
                   : ("name one in '" + attributeOf(needed) + "'").str());
  auto fits = [&](Role role) {
    RuleFunction rule = rules.of(role);
    return !rule || rule.function.getFunctionType() ==
                        rules.expectedType(role, call->getOperandTypes(),
                                           call->getResultTypes());
  };
  if (!fits(needed) || (!sweep.hasTangents() && !fits(Role::Forward)))
    return refuse(call, sweep)
           << "its type does not fit this call; call the function with the "
              "type that it is declared with";
  return success();
}

/// A rule computes the primal too, and runs once for each direction. What it
/// writes to a memref is put back in between.
static LogicalResult checkRepeatable(Operation *call, RuleFunction rule,
                                     ForwardSweep &sweep) {
  if (sweep.width() == 1 || !sweep.isFirstDirection())
    return success();
  auto explain = [&](const Twine &problem) {
    return ("cannot use the custom rule of '" + calleeName(call, sweep) +
            "' in vector mode, where it runs once for each direction: " +
            problem + "; make one request for each direction")
        .str();
  };
  if (rule.isLLVM())
    return requireRepeatable(call, cast<LLVM::LLVMFuncOp>(rule.function), sweep,
                             explain);
  if (returnsMemory(call))
    return sweep.program().error(call) << explain("it returns memory");
  if (llvm::any_of(call->getOperands(), isPointer))
    return sweep.program().error(call)
           << explain("it is a func.func that takes an LLVM pointer");
  return success();
}

//===----------------------------------------------------------------------===//
// The forward sweep
//===----------------------------------------------------------------------===//

/// When any of `derivatives` may be nonzero; null for always.
static Value guardOfAny(ArrayRef<Derivative> derivatives, Sweep &sweep) {
  Value any = emitBool(sweep, false);
  for (Derivative derivative : derivatives) {
    if (!derivative)
      continue;
    if (!derivative.guard || isa<ShapedType>(derivative.guard.getType()))
      return {};
    any = sweep.createOrFold<arith::OrIOp>(any, derivative.guard);
  }
  return any;
}

/// The shadow of `operand`, for the rule that runs `now` and one that runs
/// `later`. Either may be null.
static FailureOr<Value> emitShadow(OpOperand &operand, unsigned index,
                                   RuleFunction now, RuleFunction later,
                                   Scratch &scratch, ForwardSweep &sweep) {
  Value value = operand.get();
  bool isUsedNow = now && now.uses(index);
  bool isUsed = isUsedNow || (later && later.uses(index));
  if (isPointer(value))
    return isUsed ? requireShadow(operand, sweep)
                  : emitZero(sweep, value.getType());
  if (isUsed && failed(requireMemRefShadow(operand, sweep)))
    return failure();
  return isUsedNow ? scratch.shadowOf(operand) : sweep.primal(value);
}

/// The arguments that the tangent and the forward rule take.
static FailureOr<SmallVector<Value>>
emitArguments(Operation *call, RuleFunction now, RuleFunction later,
              Scratch &scratch, ForwardSweep &sweep) {
  SmallVector<Value> arguments;
  for (OpOperand &operand : call->getOpOperands()) {
    Value value = operand.get();
    arguments.push_back(sweep.primal(value));
    if (sweep.hasTangents() && holdsFloat(value.getType()))
      arguments.push_back(denseValue(sweep, sweep.tangent(value), value));
    if (!isShadowed(value.getType()))
      continue;
    FailureOr<Value> shadow =
        emitShadow(operand, arguments.size(), now, later, scratch, sweep);
    if (failed(shadow))
      return failure();
    arguments.push_back(*shadow);
  }
  if (now && failed(checkRepeatable(call, now, sweep)))
    return failure();
  if (now && !sweep.isLastDirection())
    scratch.preserveOperands(call);
  return arguments;
}

static LogicalResult emitTangent(Operation *call, RuleFunction rule,
                                 Scratch &scratch, ForwardSweep &sweep) {
  FailureOr<SmallVector<Value>> arguments =
      emitArguments(call, rule, {}, scratch, sweep);
  if (failed(arguments))
    return failure();
  auto tangents = llvm::map_to_vector(
      call->getOperands(), [&](Value value) { return sweep.tangent(value); });
  Value guard = llvm::any_of(call->getOperandTypes(), isShadowed)
                    ? Value()
                    : guardOfAny(tangents, sweep);
  SmallVector<Value> returned = callWithZeros(call, rule, *arguments, sweep);
  ArrayRef<Value> rest = returned;
  for (Value result : call->getResults()) {
    sweep.setPrimal(result, rest.consume_front());
    if (!isShadowed(result.getType()) && !holdsFloat(result.getType()))
      continue;
    Value partner = rest.consume_front();
    if (isShadowed(result.getType()) && sweep.needsShadow(result))
      sweep.setShadow(result, partner);
    if (holdsFloat(result.getType()) && sweep.isActive(result))
      sweep.setTangent(result, {partner, guard});
  }
  return success();
}

/// Runs the forward rule. Appends to `kept` what the reverse rule takes of its
/// results: the shadows, and then the saved values.
static void runForwardRule(Operation *call, RuleFunction rule,
                           SmallVector<Value> &kept, ForwardSweep &sweep) {
  SmallVector<Value> returned = callWithZeros(call, rule, kept, sweep);
  if (rule.isLLVM())
    std::rotate(returned.begin(), returned.begin() + 1, returned.end());
  ArrayRef<Value> rest = returned;
  for (Value result : call->getResults()) {
    sweep.setPrimal(result, rest.consume_front());
    if (!isShadowed(result.getType()))
      continue;
    Value shadow = rest.consume_front();
    if (sweep.needsShadow(result))
      sweep.setShadow(result, shadow);
    if (!rule.isLLVM())
      kept.push_back(shadow);
  }
  llvm::append_range(kept, rest);
}

/// Remembers the parameters of the reverse rule but its seeds, and then links.
static LogicalResult emitForward(Operation *call, const Rules &rules,
                                 Scratch &scratch, ForwardSweep &sweep) {
  FailureOr<SmallVector<Value>> kept =
      emitArguments(call, rules.forward, rules.reverse, scratch, sweep);
  if (failed(kept))
    return failure();
  if (rules.forward)
    runForwardRule(call, rules.forward, *kept, sweep);
  else
    sweep.clonePrimal(call);
  for (OpOperand &operand : call->getOpOperands()) {
    unsigned index = parameterOf(operand);
    if (!isMemRef(operand.get()) || !rules.reverse.uses(index))
      continue;
    FailureOr<Value> memref = keepMemRef(operand, sweep);
    if (failed(memref))
      return failure();
    (*kept)[index] = *memref;
  }
  if (failed(keepPointers(call, rules.reverse, sweep, *kept)))
    return failure();
  sweep.remember(call, *kept);
  return success();
}

//===----------------------------------------------------------------------===//
// The reverse sweep
//===----------------------------------------------------------------------===//

namespace {
/// Collects the arguments of a reverse rule, in order.
class ReverseArguments {
public:
  ReverseArguments(Operation *call, RuleFunction rule, ReverseSweep &sweep)
      : call(call), rule(rule), sweep(sweep) {}

  /// Adds the next value that the forward sweep has remembered. What the rule
  /// ignores stays off the tape.
  void recall() {
    Type type = rule.function.getArgumentTypes()[values.size()];
    bool isEmpty = isa<LLVM::LLVMStructType>(type) && sizeOf(type) == 0;
    bool isIgnored = !rule.isLLVM() && !rule.uses(values.size());
    values.push_back(isEmpty || isIgnored ? emitPoison(sweep, type)
                                          : sweep.recall(call, next));
    ++next;
  }

  void addShadow(OpOperand &operand, Scratch &scratch) {
    Value value = operand.get();
    // See Note [Renewed shadows].
    if (!rule.uses(values.size()) ||
        (isPointer(value) && !sweep.derivation().renewal))
      return recall();
    values.push_back(isPointer(value) ? sweep.locate(value).pointer
                                      : scratch.shadowOf(operand));
    ++next;
  }

  SmallVector<Value> values;
  unsigned next = 0;

private:
  Operation *call;
  RuleFunction rule;
  ReverseSweep &sweep;
};
} // namespace

/// The rule runs even without an adjoint, since it may have a tape to free.
static void emitReverse(Operation *call, RuleFunction rule,
                        ReverseSweep &sweep) {
  Scratch scratch(sweep);
  ReverseArguments arguments(call, rule, sweep);
  for (OpOperand &operand : call->getOpOperands()) {
    arguments.recall();
    if (isShadowed(operand.get().getType()))
      arguments.addShadow(operand, scratch);
  }
  SmallVector<Derivative> seeds;
  for (Value result : call->getResults()) {
    if (holdsFloat(result.getType()))
      arguments.values.push_back(
          denseValue(sweep, seeds.emplace_back(sweep.take(result)), result));
    else if (isShadowed(result.getType()) && !rule.isLLVM())
      arguments.recall();
  }
  while (arguments.values.size() < rule.function.getNumArguments())
    arguments.recall();
  SmallVector<Value> adjoints =
      callWithLinks(call, rule, arguments.values, arguments.next, sweep);
  scratch.release();

  if (!passesMemory(call) &&
      llvm::all_of(seeds, [](Derivative seed) { return !seed; }))
    return;
  Value guard = passesMemory(call) ? Value() : guardOfAny(seeds, sweep);
  ArrayRef<Value> rest = adjoints;
  for (Value operand : call->getOperands())
    if (holdsFloat(operand.getType()))
      sweep.accumulate(operand, {rest.consume_front(), guard});
}

namespace {
struct CustomRule : OpaqueCallRule {
  Behavior describe(Operation *op,
                    SymbolTableCollection &symbols) const override {
    Behavior behavior = OpaqueCallRule::describe(op, symbols);
    behavior.treatment = Behavior::Treatment::UseRule;
    if (llvm::any_of(op->getOperands(), isMemRef))
      behavior.effects.writesOperands =
          llvm::any_of(op->getOpOperands(), [&](OpOperand &operand) {
            return holdsPointer(operand.get().getType()) &&
                   mayWrite(operand, symbols);
          });
    return behavior;
  }

  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override {
    Rules rules(op, sweep.derivation());
    Scratch scratch(sweep);
    if (failed(checkValues(op, sweep)) ||
        failed(checkRules(op, rules, sweep)) ||
        failed(sweep.hasTangents()
                   ? emitTangent(op, rules.tangent, scratch, sweep)
                   : emitForward(op, rules, scratch, sweep)))
      return failure();
    scratch.release();
    return success();
  }

  void reverse(Operation *op, ReverseSweep &sweep) const override {
    emitReverse(op, Rules(op, sweep.derivation()).reverse, sweep);
  }
};
} // namespace

const Rule *autodiff::findCustomRule(Operation *callee) {
  bool hasRule = callee->hasAttr(tangentRuleAttrName) ||
                 callee->hasAttr(forwardRuleAttrName) ||
                 callee->hasAttr(reverseRuleAttrName);
  return hasRule ? ruleInstance<CustomRule>() : nullptr;
}
