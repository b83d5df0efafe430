// Calls the user's rule functions. See Note [Custom rules].

#include "Custom.h"

#include "Common.h"
#include "Repeatable.h"

#include "EnzymeMLIR/Dialect/Annotations.h"
#include "EnzymeMLIR/Rules/Derivation.h"
#include "EnzymeMLIR/Transforms/Tape.h"
#include "Links.h"
#include "OpaqueCall.h"
#include "Stop.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/Demangle/Demangle.h"

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;

/// A larger variable is copied for a reverse rule only if it would be gone.
static constexpr int64_t maxCopiedBytes = 4096;

static bool isPointer(Value value) {
  return isa<LLVM::LLVMPointerType>(value.getType());
}

static bool hasFloatResult(Operation *call) {
  return llvm::any_of(call->getResultTypes(), holdsFloat);
}

static bool hasPointerResult(Operation *call) {
  return llvm::any_of(call->getResults(), isPointer);
}

static std::string calleeName(Operation *call, const Sweep &sweep) {
  StringRef symbol = SymbolTable::getSymbolName(sweep.behavior(call).symbol);
  return llvm::demangle(symbol.split('.').first);
}

static InFlightDiagnostic refuse(Operation *call, const Sweep &sweep) {
  return sweep.program().error(call) << "cannot use the custom rule of '"
                                     << calleeName(call, sweep) << "': ";
}

static LLVM::LLVMFuncOp ruleOf(Operation *call, const Derivation &derivation,
                               StringRef attribute) {
  Operation *callee = derivation.program.behavior(call).symbol;
  auto name =
      callee ? callee->getAttrOfType<SymbolRefAttr>(attribute) : nullptr;
  SymbolTableCollection &symbols = derivation.symbols;
  return name ? symbols.lookupNearestSymbolFrom<LLVM::LLVMFuncOp>(call, name)
              : nullptr;
}

static LLVM::LLVMFuncOp ruleOf(Operation *call, const Sweep &sweep,
                               StringRef attribute) {
  return ruleOf(call, sweep.derivation(), attribute);
}

static bool usesParameter(LLVM::LLVMFuncOp rule, unsigned index) {
  return !rule.getArgAttr(index, LLVM::LLVMDialect::getReadnoneAttrName());
}

static bool hasTape(LLVM::LLVMFuncOp reverse) {
  return sizeOf(reverse.getArgumentTypes().back()) != 0;
}

static Value member(Emitter &b, Value record, int64_t index) {
  return LLVM::ExtractValueOp::create(b, record, index);
}

//===----------------------------------------------------------------------===//
// Signatures
//===----------------------------------------------------------------------===//

static SmallVector<Type> parameterTypes(Operation *call, bool withTangents) {
  SmallVector<Type> types;
  for (Value operand : call->getOperands()) {
    bool isPaired =
        isPointer(operand) || (withTangents && holdsFloat(operand.getType()));
    types.append(isPaired ? 2 : 1, operand.getType());
  }
  return types;
}

static bool hasSignature(LLVM::LLVMFuncOp rule, ArrayRef<Type> parameters,
                         ArrayRef<Type> members) {
  Type record = LLVM::LLVMStructType::getLiteral(rule.getContext(), members);
  return rule.getFunctionType() ==
         LLVM::LLVMFunctionType::get(record, parameters);
}

static bool fitsTangentRule(Operation *call, LLVM::LLVMFuncOp rule) {
  SmallVector<Type> members(call->getResultTypes());
  if (hasFloatResult(call) || hasPointerResult(call))
    llvm::append_range(members, call->getResultTypes());
  return hasSignature(rule, parameterTypes(call, true), members);
}

static bool fitsReverseRules(Operation *call, LLVM::LLVMFuncOp forward,
                             LLVM::LLVMFuncOp reverse) {
  if (reverse.getNumArguments() == 0)
    return false;
  Type tape = reverse.getArgumentTypes().back();
  SmallVector<Type> parameters = parameterTypes(call, false), members{tape};
  llvm::append_range(members, call->getResultTypes());
  if (hasPointerResult(call))
    llvm::append_range(members, call->getResultTypes());
  if (!hasSignature(forward, parameters, members))
    return false;
  if (hasFloatResult(call))
    llvm::append_range(parameters, call->getResultTypes());
  parameters.push_back(tape);
  return hasSignature(
      reverse, parameters,
      llvm::filter_to_vector(call->getOperandTypes(), holdsFloat));
}

/// Rules get no derivative for a float in an integer, nor a shadow for a
/// pointer that is not an argument of its own.
static LogicalResult checkValues(Operation *call, const Sweep &sweep) {
  auto isHidden = [&](Value value) {
    return (!isPointer(value) && holdsPointer(value.getType())) ||
           (!holdsFloat(value.getType()) && sweep.isActive(value) &&
            llvm::any_of(sweep.types().runsOf(value),
                         [](const Run &run) { return run.isFloat(); }));
  };
  if (llvm::any_of(call->getOperands(), isHidden) ||
      llvm::any_of(call->getResults(), isHidden) || call->getNumResults() > 1)
    return refuse(call, sweep)
           << "it passes a struct that mixes floats with integers or pointers; "
              "pass such data through a pointer";
  return success();
}

//===----------------------------------------------------------------------===//
// Pointer arguments
//===----------------------------------------------------------------------===//

/// Each pointer operand, with its index among the parameters of a reverse rule.
static SmallVector<std::pair<OpOperand *, unsigned>>
pointerParameters(Operation *call) {
  SmallVector<std::pair<OpOperand *, unsigned>> pointers;
  for (OpOperand &operand : call->getOpOperands())
    if (isPointer(operand.get()))
      pointers.emplace_back(&operand,
                            operand.getOperandNumber() + pointers.size());
  return pointers;
}

bool autodiff::isShadowUnusedAtFirst(OpOperand &operand,
                                     const Derivation &derivation) {
  Operation *call = operand.getOwner();
  LLVM::LLVMFuncOp forward = ruleOf(call, derivation, forwardRuleAttrName);
  for (auto [pointer, index] : pointerParameters(call))
    if (pointer == &operand && forward && index + 1 < forward.getNumArguments())
      return !usesParameter(forward, index + 1);
  return false;
}

/// Whether the program may put pointers or integers into the object.
static bool getsLinks(ObjectId id, const Derivation &derivation) {
  auto isLink = [](const Run &run) { return !run.mayBeFloat(); };
  return llvm::any_of(derivation.program.ops(), [&](const auto &entry) {
    const auto &[op, write] = entry;
    if (!llvm::is_contained({Kind::Store, Kind::Copy, Kind::Fill},
                            write.kind) ||
        llvm::none_of(derivation.pointsTo.targets(write.address),
                      [&](Target target) { return target.object == id; }))
      return false;
    return write.kind == Kind::Store
               ? llvm::any_of(derivation.types.runsOfAccess(write), isLink)
               : derivation.types.layoutOf(op).has(isLink);
  });
}

/// A tape of more than floats may stand for something that the rule releases.
/// And a sweep clears the request's own shadows, with the links in them.
bool autodiff::canReverseTwice(Operation *call, const Derivation &derivation) {
  LLVM::LLVMFuncOp reverse = ruleOf(call, derivation, reverseRuleAttrName);
  if (!reverse || reverse.getNumArguments() == 0 || hasPointerResult(call))
    return false;
  bool isFine = true;
  forEachScalar(reverse.getArgumentTypes().back(),
                [&](Member scalar) { isFine &= isa<FloatType>(scalar.type); });
  const PointsTo &pointsTo = derivation.pointsTo;
  for (auto [operand, index] : pointerParameters(call))
    if (index + 1 < reverse.getNumArguments() &&
        usesParameter(reverse, index + 1))
      for (Target target : pointsTo.targets(operand->get()))
        isFine &= target.object != PointsTo::world &&
                  !getsLinks(target.object, derivation);
  return isFine;
}

/// In a shadow, a pointer to constant memory is the primal pointer.
static void warnOfInnerConstants(Operation *call, Value pointer,
                                 const Sweep &sweep) {
  const PointsTo &pointsTo = sweep.pointsTo();
  for (ObjectId id : pointsTo.reachableFrom(pointsTo.targets(pointer))) {
    const MemoryObject &object = pointsTo.object(id);
    if (object.kind != MemoryObject::Kind::Argument || object.depth != 0 ||
        sweep.activity().hasShadow(id) ||
        !isPointer(sweep.program().entry().getArgument(object.argument)))
      continue;
    sweep.program().warning(call)
        << "the custom rule of '" << calleeName(call, sweep)
        << "' can reach the constant argument " << object.argument
        << " through a shadow; it must not use that memory as derivatives";
    return;
  }
}

/// Makes sure that a rule does not take primal memory for a shadow.
static LogicalResult requireShadow(Operation *call, OpOperand &operand,
                                   ForwardSweep &sweep) {
  Value pointer = operand.get();
  if (sweep.pointsTo().targets(pointer).empty())
    return success();
  std::string problem = "it uses the shadow of argument " +
                        std::to_string(operand.getOperandNumber() + 1) +
                        ", which points to constant memory; give that memory a "
                        "shadow with 'enzyme_dup', or copy it to a variable";
  if (!sweep.needsShadow(pointer))
    return refuse(call, sweep) << problem;
  Value exists = sweep.locate(pointer).exists;
  if (!exists) {
    warnOfInnerConstants(call, pointer, sweep);
    return success();
  }
  stopUnless(sweep,
             arith::SelectOp::create(sweep,
                                     isNonNull(sweep, sweep.primal(pointer)),
                                     exists, emitBool(sweep, true)),
             "cannot use the custom rule of '" + calleeName(call, sweep) +
                 "': " + problem);
  return success();
}

/// The arguments that the tangent and the forward rule take. `rules` are those
/// that will see the shadows.
static FailureOr<SmallVector<Value>>
emitArguments(Operation *call, ArrayRef<LLVM::LLVMFuncOp> rules,
              ForwardSweep &sweep) {
  SmallVector<Value> arguments;
  for (OpOperand &operand : call->getOpOperands()) {
    Value value = operand.get();
    arguments.push_back(sweep.primal(value));
    if (sweep.hasTangents() && holdsFloat(value.getType()))
      arguments.push_back(sweep.valueOf(sweep.tangent(value), value.getType()));
    if (!isPointer(value))
      continue;
    bool isUsed = llvm::any_of(rules, [&](LLVM::LLVMFuncOp rule) {
      return usesParameter(rule, arguments.size());
    });
    if (isUsed && failed(requireShadow(call, operand, sweep)))
      return failure();
    arguments.push_back(isUsed ? sweep.locate(value).pointer
                               : emitZero(sweep, value.getType()));
  }
  return arguments;
}

/// The size of a stack variable, or `unboundedSize`.
static int64_t variableSize(ObjectId id, const Derivation &derivation) {
  const MemoryObject &object = derivation.pointsTo.object(id);
  if (object.kind != MemoryObject::Kind::Stack)
    return unboundedSize;
  const Behavior &allocation = derivation.program.behavior(object.origin);
  int64_t count = allocation.size ? constantSize(allocation.size) : 1;
  return count == unboundedSize ? count : count * allocation.unit;
}

/// Whether the object may be released before the reverse sweep.
static bool isShortLived(ObjectId id, const Sweep &sweep) {
  const MemoryObject &object = sweep.pointsTo().object(id);
  if (object.kind == MemoryObject::Kind::Stack) {
    Operation *parent = object.origin->getParentOp();
    return !isa<FunctionOpInterface>(parent) ||
           !sweep.program().runsOnce(parent) ||
           variableSize(id, sweep.derivation()) == unboundedSize;
  }
  // See Note [Pools].
  if (object.isLocal() && sweep.behavior(object.origin).isVolatile)
    return true;
  auto addresses = [&](Value pointer) {
    return llvm::any_of(sweep.pointsTo().targets(pointer),
                        [&](Target target) { return target.object == id; });
  };
  return llvm::any_of(sweep.program().ops(), [&](const auto &entry) {
    const auto &[op, behavior] = entry;
    if (behavior.kind == Kind::Reallocate)
      return addresses(behavior.source);
    return behavior.kind == Kind::Free && addresses(behavior.address) &&
           !sweep.overwrites().isDeferred(op);
  });
}

/// The variable `id`, if `pointer` is computed from it in plain sight; or null.
static Value visibleStart(Value pointer, ObjectId id,
                          const Derivation &derivation) {
  while (Operation *op = pointer.getDefiningOp()) {
    if (op == derivation.pointsTo.object(id).origin)
      return pointer;
    if (derivation.program.behavior(op).kind != Kind::Offset)
      break;
    pointer = derivation.program.behavior(op).address;
  }
  return {};
}

/// An alignment that makes the low bits of any pointer into the variable `id`,
/// or to its end, tell the offset. Zero if the variable is too large for that.
static uint64_t tellingAlignment(ObjectId id, const Derivation &derivation) {
  int64_t size = variableSize(id, derivation);
  return size <= maxCopiedBytes &&
                 isa<LLVM::AllocaOp>(derivation.pointsTo.object(id).origin)
             ? llvm::NextPowerOf2(size)
             : 0;
}

static bool isPlaceVisible(Value pointer, Target target,
                           const Derivation &derivation) {
  return target.offsets.isExact() ||
         visibleStart(pointer, target.object, derivation);
}

static bool isPlaceKnown(Value pointer, Target target, const Sweep &sweep) {
  return isPlaceVisible(pointer, target, sweep.derivation()) ||
         tellingAlignment(target.object, sweep.derivation()) != 0;
}

/// A pointer that has come through a call, a loop or memory does not show where
/// its variable starts. So that variable gets its telling alignment.
static void alignVariable(Value pointer, const Derivation &derivation) {
  const Targets &targets = derivation.pointsTo.targets(pointer);
  if (!llvm::hasSingleElement(targets) ||
      isPlaceVisible(pointer, *targets.begin(), derivation))
    return;
  ObjectId id = targets.begin()->object;
  if (uint64_t alignment = tellingAlignment(id, derivation)) {
    auto variable = cast<LLVM::AllocaOp>(derivation.pointsTo.object(id).origin);
    variable.setAlignment(
        std::max(alignment, variable.getAlignment().value_or(1)));
  }
}

void autodiff::alignVariablesOfRules(const Derivation &derivation) {
  for (const auto &[op, behavior] : derivation.program.ops())
    if (behavior.kind == Kind::Unknown &&
        behavior.treatment == Behavior::Treatment::UseRule &&
        derivation.involves(op))
      for (auto [operand, index] : pointerParameters(op))
        alignVariable(operand->get(), derivation);
}

/// How far `pointer` is into the one variable that it addresses, or null.
static Value emitOffset(Value pointer, Target target, ForwardSweep &sweep) {
  if (!isPlaceKnown(pointer, target, sweep))
    return {};
  if (target.offsets.isExact())
    return emitInteger(sweep, target.offsets.base);
  auto toInteger = [&](Value value) -> Value {
    return LLVM::PtrToIntOp::create(sweep, sweep.getI64Type(),
                                    sweep.primal(value));
  };
  Value address = toInteger(pointer);
  if (Value start = visibleStart(pointer, target.object, sweep.derivation()))
    return arith::SubIOp::create(sweep, address, toInteger(start));
  auto alignment =
      static_cast<int64_t>(tellingAlignment(target.object, sweep.derivation()));
  return arith::AndIOp::create(sweep, address,
                               emitInteger(sweep, alignment - 1));
}

/// Copies the stack variable that `pointer` addresses into the arena, and
/// returns the same place in the copy. Null if that variable is not known.
static Value copyVariable(Value pointer, ForwardSweep &sweep) {
  const Targets &targets = sweep.pointsTo().targets(pointer);
  if (!llvm::hasSingleElement(targets))
    return {};
  ObjectId id = targets.begin()->object;
  int64_t size = variableSize(id, sweep.derivation());
  if (size == unboundedSize ||
      (size > maxCopiedBytes && !isShortLived(id, sweep)))
    return {};
  Value offset = emitOffset(pointer, *targets.begin(), sweep);
  if (!offset)
    return {};
  Value original = sweep.primal(pointer), bytes = emitInteger(sweep, size);
  const Behavior &allocation =
      sweep.behavior(sweep.pointsTo().object(id).origin);
  Value copy = ShadowAllocOp::create(sweep, pointer.getType(), sweep.arena,
                                     bytes, allocation.alignment.value_or(16));
  copy.getDefiningOp()->setAttr(overwrittenAttrName, sweep.getUnitAttr());
  return emitChoice(
      sweep, isNonNull(sweep, original), pointer.getType(),
      [&] {
        Value back =
            sweep.createOrFold<arith::SubIOp>(emitInteger(sweep, 0), offset);
        LLVM::MemcpyOp::create(sweep, copy,
                               offsetPointer(sweep, original, back), bytes,
                               /*isVolatile=*/false);
        return offsetPointer(sweep, copy, offset);
      },
      [&] { return original; });
}

/// Whether the caller of a split request may change what `pointer` leads to,
/// which is `needed`. All that a rule can write seems to lead to the world.
static bool changesBetweenHalves(Value pointer, const Targets &needed,
                                 const Sweep &sweep) {
  bool isInWorld =
      llvm::any_of(sweep.pointsTo().targets(pointer), [](Target target) {
        return target.object == PointsTo::world;
      });
  return llvm::any_of(sweep.pointsTo().reachableFrom(needed), [&](ObjectId id) {
    return (id != PointsTo::world || isInWorld) &&
           sweep.overwrites().changesBetweenHalves(id);
  });
}

/// A pointer through which the reverse rule can still read what `operand`
/// addresses.
static FailureOr<Value> keepReadable(Operation *call, OpOperand &operand,
                                     ForwardSweep &sweep) {
  const PointsTo &pointsTo = sweep.pointsTo();
  Value copy = copyVariable(operand.get(), sweep);
  Targets needed = pointsTo.targets(operand.get());
  if (copy)
    needed = pointsTo.storedIn(needed.begin()->object);
  if (llvm::any_of(pointsTo.reachableFrom(needed),
                   [&](ObjectId id) { return isShortLived(id, sweep); }))
    return refuse(call, sweep)
           << "its reverse rule uses argument "
           << operand.getOperandNumber() + 1
           << ", whose memory may be gone by then; save what it reads in the "
              "rule's tape";
  if (changesBetweenHalves(operand.get(), needed, sweep))
    return refuse(call, sweep)
           << "its reverse rule uses argument "
           << operand.getOperandNumber() + 1
           << ", whose memory may change between the halves; save what it "
              "reads in the rule's tape, or pass that memory to the request "
              "with enzyme_not_overwritten";
  return copy ? copy : sweep.primal(operand.get());
}

/// The links that are put back, for the reverse rule, in the shadow of the
/// variable that `pointer` addresses. Fails unless that is one small variable.
static FailureOr<SmallVector<Member>> restoredLinks(Value pointer,
                                                    const Sweep &sweep) {
  const Targets &targets = sweep.pointsTo().targets(pointer);
  if (!llvm::hasSingleElement(targets) ||
      !isPlaceKnown(pointer, *targets.begin(), sweep))
    return failure();
  ObjectId id = targets.begin()->object;
  int64_t size = variableSize(id, sweep.derivation());
  if (size > maxCopiedBytes)
    return failure();
  return findLinks(id, size, sweep);
}

/// Appends the start of the variable that `shadow` is in, and then its `links`.
static void keepLinks(Value pointer, Value shadow, ArrayRef<Member> links,
                      ForwardSweep &sweep, SmallVectorImpl<Value> &kept) {
  if (links.empty())
    return;
  Value offset =
      emitOffset(pointer, *sweep.pointsTo().targets(pointer).begin(), sweep);
  Value back = sweep.createOrFold<arith::SubIOp>(emitInteger(sweep, 0), offset);
  Value base =
      arith::SelectOp::create(sweep, isNonNull(sweep, shadow),
                              offsetPointer(sweep, shadow, back), shadow);
  kept.push_back(base);
  llvm::append_range(kept, loadLinks(sweep, base, links));
}

/// A variable is copied only if the operand points to nothing else. Where that
/// fails for want of inlining, the author of the rule cannot tell.
static void warnOfUncopied(Operation *call, OpOperand &operand,
                           const Sweep &sweep) {
  for (Target target : sweep.pointsTo().targets(operand.get())) {
    if (variableSize(target.object, sweep.derivation()) > maxCopiedBytes)
      continue;
    Operation *write = findLaterFloatWrite(call, target.object, sweep);
    if (!write)
      continue;
    InFlightDiagnostic warning = sweep.program().warning(call);
    warning << "the reverse rule of '" << calleeName(call, sweep)
            << "' uses argument " << operand.getOperandNumber() + 1
            << ", which does not always point into the same variable, and may "
               "be overwritten after this call; save what it reads in the "
               "rule's tape";
    warning.attachNote(write->getLoc()) << "it may be overwritten here";
    return;
  }
}

/// Warns if the reverse rule may find other links than the call has left. With
/// `isKept`, those of the variable that `operand` addresses are safe.
static void warnOfLaterLinks(Operation *call, OpOperand &operand, bool isKept,
                             bool usesPrimal, const Sweep &sweep) {
  const PointsTo &pointsTo = sweep.pointsTo();
  Targets roots = pointsTo.targets(operand.get());
  if (isKept)
    roots = pointsTo.storedIn(roots.begin()->object);
  for (ObjectId id : pointsTo.reachableFrom(roots)) {
    if (id == PointsTo::world ||
        (!usesPrimal && !sweep.activity().hasShadow(id)))
      continue;
    Operation *write = findLaterLinkWrite(call, id, sweep);
    if (!write)
      continue;
    InFlightDiagnostic warning = sweep.program().warning(call);
    warning << "the reverse rule of '" << calleeName(call, sweep)
            << "' uses argument " << operand.getOperandNumber() + 1
            << ", which leads to pointers or integers that may change after "
               "this call; save those that it needs, and their shadows, in "
               "the rule's tape";
    warning.attachNote(write->getLoc()) << "they may change here";
    return;
  }
}

/// Makes the pointers among `kept`, the arguments of the reverse rule, show
/// what they do now. Appends what that takes. See Note [Links].
static LogicalResult keepPointers(Operation *call, LLVM::LLVMFuncOp reverse,
                                  ForwardSweep &sweep,
                                  SmallVectorImpl<Value> &kept) {
  for (auto [operand, index] : pointerParameters(call)) {
    Value pointer = operand->get();
    bool usesPrimal = usesParameter(reverse, index);
    bool usesShadow = usesParameter(reverse, index + 1), isKept = true;
    if (usesPrimal) {
      FailureOr<Value> readable = keepReadable(call, *operand, sweep);
      if (failed(readable))
        return failure();
      isKept = *readable != sweep.primal(pointer);
      kept[index] = *readable;
      if (!isKept)
        warnOfUncopied(call, *operand, sweep);
    }
    if (usesShadow) {
      FailureOr<SmallVector<Member>> links = restoredLinks(pointer, sweep);
      isKept &= succeeded(links);
      keepLinks(pointer, kept[index + 1], links.value_or(SmallVector<Member>()),
                sweep, kept);
    }
    if (usesPrimal || usesShadow)
      warnOfLaterLinks(call, *operand, isKept, usesPrimal, sweep);
  }
  return success();
}

/// Calls the reverse rule while the shadows hold the links that are remembered
/// from `next` on.
static Value callWithLinks(Operation *call, LLVM::LLVMFuncOp rule,
                           ValueRange arguments, unsigned next,
                           ReverseSweep &sweep) {
  struct Variable {
    Value base;
    SmallVector<Member> links;
    SmallVector<Value> current;
  };
  SmallVector<Variable, 0> variables;
  for (auto [operand, index] : pointerParameters(call)) {
    if (!usesParameter(rule, index + 1))
      continue;
    SmallVector<Member> links =
        restoredLinks(operand->get(), sweep).value_or(SmallVector<Member>());
    if (links.empty())
      continue;
    Value base = sweep.recall(call, next++);
    SmallVector<Value> saved(links.size());
    for (Value &value : saved)
      value = sweep.recall(call, next++);
    variables.push_back({base, links, loadLinks(sweep, base, links)});
    storeLinks(sweep, base, links, saved);
  }
  Value record = LLVM::CallOp::create(sweep, rule, arguments).getResult();
  for (const Variable &variable : llvm::reverse(variables))
    storeLinks(sweep, variable.base, variable.links, variable.current);
  return record;
}

//===----------------------------------------------------------------------===//
// The sweeps
//===----------------------------------------------------------------------===//

/// When anything contributes to the tangent of `call`; null for always.
static Value tangentGuard(Operation *call, ForwardSweep &sweep) {
  Value any = emitBool(sweep, false);
  for (Value operand : call->getOperands()) {
    Derivative tangent = sweep.tangent(operand);
    if (isPointer(operand) ||
        (tangent &&
         (!tangent.guard || isa<VectorType>(tangent.guard.getType()))))
      return {};
    if (tangent)
      any = sweep.createOrFold<arith::OrIOp>(any, tangent.guard);
  }
  return any;
}

static LogicalResult refuseMissing(Operation *call, const Sweep &sweep,
                                   StringRef mode) {
  return refuse(call, sweep) << "it has none for " << mode
                             << " mode; register one for that mode too";
}

/// A rule computes the primal too, and runs once for each direction.
static LogicalResult checkRepeatable(Operation *call, LLVM::LLVMFuncOp rule,
                                     ForwardSweep &sweep) {
  if (sweep.width() == 1 || !sweep.isFirstDirection())
    return success();
  return requireRepeatable(call, rule, sweep, [&](const Twine &problem) {
    return ("cannot use the custom rule of '" + calleeName(call, sweep) +
            "' in vector mode, where it runs once for each direction: " +
            problem + "; make one request for each direction")
        .str();
  });
}

static LogicalResult emitTangent(Operation *call, ForwardSweep &sweep) {
  LLVM::LLVMFuncOp rule = ruleOf(call, sweep, tangentRuleAttrName);
  if (!rule)
    return refuseMissing(call, sweep, "forward");
  if (!fitsTangentRule(call, rule))
    return refuse(call, sweep)
           << "its type does not fit this call; call the function with the "
              "type that it is declared with";
  FailureOr<SmallVector<Value>> arguments = emitArguments(call, rule, sweep);
  if (failed(arguments) || failed(checkRepeatable(call, rule, sweep)))
    return failure();
  Value record = LLVM::CallOp::create(sweep, rule, *arguments).getResult();
  for (Value result : call->getResults()) {
    sweep.setPrimal(result, member(sweep, record, 0));
    if (isPointer(result) && sweep.needsShadow(result))
      sweep.setShadow(result, member(sweep, record, 1));
    if (hasFloatResult(call) && sweep.isActive(result))
      sweep.setTangent(result,
                       {member(sweep, record, 1), tangentGuard(call, sweep)});
  }
  return success();
}

/// Remembers the arguments of the reverse rule, any tape, and then links.
static LogicalResult emitForward(Operation *call, ForwardSweep &sweep) {
  LLVM::LLVMFuncOp forward = ruleOf(call, sweep, forwardRuleAttrName);
  LLVM::LLVMFuncOp reverse = ruleOf(call, sweep, reverseRuleAttrName);
  if (!forward || !reverse)
    return refuseMissing(call, sweep, "reverse");
  if (!fitsReverseRules(call, forward, reverse))
    return refuse(call, sweep)
           << "its type does not fit this call; call the function with the "
              "type that it is declared with";
  FailureOr<SmallVector<Value>> arguments =
      emitArguments(call, {forward, reverse}, sweep);
  if (failed(arguments) || failed(checkRepeatable(call, forward, sweep)))
    return failure();
  Value record = LLVM::CallOp::create(sweep, forward, *arguments).getResult();
  for (Value result : call->getResults()) {
    sweep.setPrimal(result, member(sweep, record, 1));
    if (isPointer(result) && sweep.needsShadow(result))
      sweep.setShadow(result, member(sweep, record, 2));
  }

  SmallVector<Value> kept = std::move(*arguments);
  if (hasTape(reverse))
    kept.push_back(member(sweep, record, 0));
  if (failed(keepPointers(call, reverse, sweep, kept)))
    return failure();
  sweep.remember(call, kept);
  return success();
}

namespace {
struct CustomRule : OpaqueCallRule {
  Behavior describe(Operation *op,
                    SymbolTableCollection &symbols) const override {
    Behavior behavior = OpaqueCallRule::describe(op, symbols);
    behavior.treatment = Behavior::Treatment::UseRule;
    return behavior;
  }

  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override {
    if (failed(checkValues(op, sweep)))
      return failure();
    return sweep.hasTangents() ? emitTangent(op, sweep)
                               : emitForward(op, sweep);
  }

  /// The rule runs even without an adjoint, since it may have a tape to free.
  void reverse(Operation *op, ReverseSweep &sweep) const override {
    LLVM::LLVMFuncOp rule = ruleOf(op, sweep, reverseRuleAttrName);
    unsigned count = parameterTypes(op, false).size();
    SmallVector<Value> arguments;
    for (unsigned index : llvm::seq(count))
      arguments.push_back(sweep.recall(op, index));
    // See Note [Renewed shadows].
    for (auto [operand, index] : pointerParameters(op))
      if (sweep.derivation().renewal && usesParameter(rule, index + 1))
        arguments[index + 1] = sweep.locate(operand->get()).pointer;
    Derivative seed;
    if (hasFloatResult(op)) {
      seed = sweep.take(op->getResult(0));
      arguments.push_back(sweep.valueOf(seed, op->getResult(0).getType()));
    }
    arguments.push_back(
        hasTape(rule) ? sweep.recall(op, count)
                      : emitPoison(sweep, rule.getArgumentTypes().back()));
    Value record =
        callWithLinks(op, rule, arguments, count + hasTape(rule), sweep);

    bool isOnlySource =
        llvm::none_of(op->getOperands(), isPointer) && !hasPointerResult(op);
    if (isOnlySource && !seed)
      return;
    Value guard;
    if (isOnlySource && seed.guard && !isa<VectorType>(seed.guard.getType()))
      guard = seed.guard;
    int64_t next = 0;
    for (Value operand : op->getOperands())
      if (holdsFloat(operand.getType()))
        sweep.accumulate(operand, {member(sweep, record, next++), guard});
  }
};
} // namespace

const Rule *autodiff::findCustomRule(Operation *callee) {
  bool hasRule = callee->hasAttr(tangentRuleAttrName) ||
                 callee->hasAttr(forwardRuleAttrName) ||
                 callee->hasAttr(reverseRuleAttrName);
  return hasRule ? ruleInstance<CustomRule>() : nullptr;
}
