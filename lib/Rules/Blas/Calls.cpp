// The rule of a call: runs the routine, keeps what its derivative reads, and
// then emits that derivative.

#include "../Common.h"
#include "Blas.h"
#include "Decoder.h"

#include "../Heap.h"
#include "../OpaqueCall.h"
#include "EnzymeMLIR/Rules/Derivation.h"
#include "EnzymeMLIR/Transforms/Tape.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/BuiltinOps.h"

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::blas;

using Kind = Parameter::Kind;

static bool isRead(Value pointer) {
  return llvm::any_of(pointer.getUsers(), [](Operation *user) {
    return !isa<LLVM::GEPOp>(user) || isRead(user->getResult(0));
  });
}

namespace {
class Call : Decoder {
public:
  Call(Operation *op, Sweep &sweep) : Decoder(op, sweep) {}

  void forward(ForwardSweep &forward);
  /// The tangent in a direction after the first, from what that has kept.
  void forwardAgain(ForwardSweep &forward);
  void reverse(ReverseSweep &reverse);

private:
  /// Which states of an array its derivative reads.
  struct Needs {
    bool value = false, old = false;
  };

  bool isOutermost() const;
  void forEachKept(function_ref<void(Value &)> visit);
  void emitSteps(const Problem &of, bool isReverse) const;
  SmallVector<Needs, 16> findNeeds() const;
  Value allocate(ForwardSweep &forward, Value count, Type type);
  Matrix snapshot(ForwardSweep &forward, const Matrix &m);
  Matrix sharedSnapshot(ForwardSweep &forward, const Matrix &m);
  void keepValue(ForwardSweep &forward, unsigned index);
  void keepOld(ForwardSweep &forward, unsigned index);
  void keepPivots(ForwardSweep &forward, unsigned index);
  void run(ForwardSweep &forward);
  void resume(function_ref<Value()> recall,
              function_ref<Derivative(Value)> derivativeOf);
  Value tangentGuard() const;
  void emitTangent(ForwardSweep &forward);

  /// In forward mode, the copies to free.
  SmallVector<Value> copies;
};
} // namespace

//===----------------------------------------------------------------------===//
// What the derivative reads
//===----------------------------------------------------------------------===//

/// Whether no request differentiates this one. If one does, a value that is
/// zero or equal to another may still have a derivative of its own.
bool Call::isOutermost() const {
  Operation *requester =
      sweep.program().request()->getParentOfType<FunctionOpInterface>();
  return requester &&
         SymbolTable::symbolKnownUseEmpty(requester, requester->getParentOp());
}

/// The dozens of loops of a factorization's derivative take little of its time,
/// but would take long to compile.
static void keepLoopsSmall(Operation *root) {
  MLIRContext *context = root->getContext();
  auto yes = BoolAttr::get(context, true);
  auto annotation = LLVM::LoopAnnotationAttr::get(
      context, {},
      LLVM::LoopVectorizeAttr::get(context, yes, {}, {}, {}, {}, {}, {}), {},
      LLVM::LoopUnrollAttr::get(context, yes, {}, {}, {}, {}, {}, {}), {}, {},
      {}, {}, {}, {}, {}, {}, {}, {}, {});
  root->walk(
      [&](scf::ForOp loop) { loop->setAttr("loop_annotation", annotation); });
}

void Call::emitSteps(const Problem &of, bool isReverse) const {
  bool factorizes = llvm::any_of(signature.parameters, [](const Parameter &p) {
    return p.name == "A" && p.isWritten;
  });
  Tangent tangent(k, isReverse, factorizes && isOutermost());
  Operation *last = k.truth(true).getDefiningOp();
  tangent.group([&] { signature.routine->differentiate(tangent, of); });
  if (factorizes)
    for (Operation &emitted :
         llvm::make_range(last->getIterator(), sweep.getInsertionPoint()))
      keepLoopsSmall(&emitted);
}

/// Emits the steps on stand-ins, and sees which of them are used.
SmallVector<Call::Needs, 16> Call::findNeeds() const {
  auto draft = scf::IfOp::create(sweep, k.truth(true));
  OpBuilder::InsertPoint after = sweep.saveInsertionPoint();
  sweep.setInsertionPoint(draft.thenYield());
  auto standIn = [&](Value &value) {
    value =
        UnrealizedConversionCastOp::create(sweep, value.getType(), ValueRange())
            .getResult(0);
  };
  Problem trial = problem;
  standIn(trial.info);
  if (trial.result.value)
    standIn(trial.result.value);
  forEachArray([&](unsigned index) {
    standIn(operandOf(index, trial).value.data);
    standIn(operandOf(index, trial).old.data);
  });
  emitSteps(trial, sweep.derivation().isReverse());
  SmallVector<Needs, 16> needs(signature.parameters.size());
  forEachArray([&](unsigned index) {
    const Operand &operand = operandOf(index, trial);
    needs[index] = {isRead(operand.value.data), isRead(operand.old.data)};
  });
  sweep.restoreInsertionPoint(after);
  draft.erase();
  return needs;
}

Value Call::allocate(ForwardSweep &forward, Value count, Type type) {
  Type pointer = sweep.getType<LLVM::LLVMPointerType>();
  Value bytes = k.times(count, k.integer(sizeOf(type)));
  if (forward.hasTangents())
    return copies.emplace_back(
        allocateOrStop(sweep, "malloc", bytes, "a copy of an operand"));
  auto copy =
      ShadowAllocOp::create(sweep, pointer, forward.arena, bytes, sizeOf(type));
  copy->setAttr(overwrittenAttrName, sweep.getUnitAttr());
  return copy;
}

Matrix Call::snapshot(ForwardSweep &forward, const Matrix &m) {
  Matrix copy =
      k.packed(m, allocate(forward, k.times(m.rows, m.columns), k.element));
  k.copy(copy, m);
  return copy;
}

/// Reuses the copy of the previous iteration if that holds the same. A matrix
/// often only seems to change, because it might overlap an output.
Matrix Call::sharedSnapshot(ForwardSweep &forward, const Matrix &m) {
  Type pointer = m.data.getType(), size = m.rows.getType();
  Value lastCopy = k.allocateZeroedSlot(pointer);
  Value lastCount = k.allocateZeroedSlot(size);
  Value count = k.times(m.rows, m.columns);
  Matrix copy = k.packed(m, LLVM::LoadOp::create(sweep, pointer, lastCopy));
  auto differs = [&](Value x, Value y) {
    return arith::CmpFOp::create(sweep, arith::CmpFPredicate::UNE, x, y);
  };
  Value isStale = emitChoice(
      sweep, k.less(LLVM::LoadOp::create(sweep, size, lastCount), count),
      sweep.getI1Type(), [&] { return k.truth(true); },
      [&] { return k.anyPair(m, copy, differs); });
  emitIf(sweep, isStale, [&] {
    LLVM::StoreOp::create(sweep, snapshot(forward, m).data, lastCopy);
    LLVM::StoreOp::create(sweep, count, lastCount);
  });
  copy.data = LLVM::LoadOp::create(sweep, pointer, lastCopy);
  return copy;
}

void Call::keepValue(ForwardSweep &forward, unsigned index) {
  if (sweep.overwrites().isStable(op, op->getOperand(index)))
    return;
  Matrix &value = operandOf(index, problem).value;
  bool mayRepeat = !value.isVector() &&
                   !signature.parameters[index].isWritten &&
                   op->getParentOfType<LoopLikeOpInterface>();
  value = mayRepeat && isOutermost() ? sharedSnapshot(forward, value)
                                     : snapshot(forward, value);
}

/// An input changes during the call only if it is the output too, as in
/// `axpy(x, x)`.
void Call::keepOld(ForwardSweep &forward, unsigned index) {
  Matrix &old = operandOf(index, problem).old;
  if (signature.parameters[index].isWritten ||
      (!forward.hasTangents() &&
       !sweep.overwrites().isStable(op, op->getOperand(index)))) {
    old = snapshot(forward, old);
    return;
  }
  Value isOutput = LLVM::ICmpOp::create(sweep, LLVM::ICmpPredicate::eq,
                                        old.data, argument("C"));
  Matrix part = old;
  part.rows = k.pick(isOutput, old.rows, k.integer(0));
  part = snapshot(forward, part);
  old.data = k.pick(isOutput, part.data, old.data);
  old.step = k.pick(isOutput, part.step, old.step);
}

/// No pivot is zero, so a second word that is shows that they have 64 bits.
void Call::keepPivots(ForwardSweep &forward, unsigned index) {
  Type word = sweep.getI32Type();
  Value count = problem.pivots.count, one = k.integer(1);
  Value copy = allocate(forward, count, word);
  auto at = [&](Value words, Value position) {
    return offsetPointer(sweep, words, k.times(position, k.integer(4)));
  };
  auto read = [&](Value position) -> Value {
    return LLVM::LoadOp::create(sweep, word, at(arguments[index], position));
  };
  emitLoop(sweep, count, [&](Value i) {
    Value second = castInteger(sweep, read(k.least(i, one)), one.getType());
    Value pivot = read(k.pick(k.equals(second, 0), k.plus(i, i), i));
    LLVM::StoreOp::create(sweep, pivot, at(copy, i));
  });
  problem.pivots.data = copy;
}

/// Without a right-hand side, only some libraries' gesv factorizes. A zero that
/// stays in the first pivot shows that this one has not.
void Call::run(ForwardSweep &forward) {
  Value pivots = argument("pivots"), isIdle = k.truth(false), saved;
  Type word = sweep.getI32Type();
  auto ifUnsure = [&](Type type, function_ref<Value()> probe) {
    Value isUnsure = k.both(k.less(k.integer(0), problem.pivots.count),
                            k.equals(argument("k"), 0));
    return emitChoice(sweep, isUnsure, type, probe,
                      [&] { return emitZero(sweep, type); });
  };
  if (signature.routine->name == "gesv")
    saved = ifUnsure(word, [&] {
      Value first = LLVM::LoadOp::create(sweep, word, pivots);
      LLVM::StoreOp::create(sweep, emitZero(sweep, word), pivots);
      return first;
    });
  Operation *call = forward.clonePrimal(op);
  if (saved)
    isIdle = ifUnsure(sweep.getI1Type(), [&] {
      Value first = LLVM::LoadOp::create(sweep, word, pivots);
      Value isKept = k.equals(castInteger(sweep, first, sweep.getI64Type()), 0);
      LLVM::StoreOp::create(sweep, k.pick(isKept, saved, first), pivots);
      return isKept;
    });
  readOutcome(call);
  problem.info = k.pick(isIdle, k.integer(-1), problem.info);
}

/// What the reverse sweep cannot decode from the arguments.
void Call::forEachKept(function_ref<void(Value &)> visit) {
  forEachArray([&](unsigned index) {
    Operand &operand = operandOf(index, problem);
    for (Matrix *m : {&operand.value, &operand.old}) {
      visit(m->data);
      visit(m->step);
    }
  });
  for (Value *value : {&problem.result.value, &problem.pivots.data})
    if (*value)
      visit(*value);
}

//===----------------------------------------------------------------------===//
// The sweeps
//===----------------------------------------------------------------------===//

/// When any array contributes to the result; null for always.
Value Call::tangentGuard() const {
  Value any = k.truth(false);
  for (const Matrix *tangent : {&problem.a.tangent, &problem.b.tangent}) {
    if (tangent->data && !tangent->exists)
      return {};
    if (tangent->data)
      any = k.either(any, tangent->exists);
  }
  return any;
}

void Call::emitTangent(ForwardSweep &forward) {
  emitSteps(problem, /*isReverse=*/false);
  if (const Matrix &slot = problem.result.tangent; slot.data)
    forward.setTangent(op->getResult(0),
                       {k.load(slot, slot.data), tangentGuard(), true});
  if (forward.isLastDirection())
    for (Value copy : copies)
      callLibrary(sweep, "free", {}, copy);
}

void Call::forward(ForwardSweep &forward) {
  bool hasTangents = forward.hasTangents();
  for (auto [parameter, operand] :
       llvm::zip_first(signature.parameters, op->getOperands()))
    arguments.push_back(readArgument(parameter, operand));
  decode();
  decodeScalars([&](Value operand) {
    return hasTangents ? forward.tangent(operand) : Derivative{k.number(0), {}};
  });
  if (signature.returnsFloat)
    problem.result.tangent = slotFor({k.number(0), {}});
  SmallVector<Needs, 16> needs = findNeeds();
  forEachArray([&](unsigned index) {
    if (needs[index].old)
      keepOld(forward, index);
  });

  run(forward);
  SmallVector<Value> kept = arguments;
  kept.push_back(problem.info);
  dropIfRejected();
  if (std::optional<unsigned> index = indexOf("pivots"))
    keepPivots(forward, *index);
  forEachArray([&](unsigned index) {
    if (!hasTangents && needs[index].value)
      keepValue(forward, index);
  });
  forEachKept([&](Value &value) { kept.push_back(value); });
  llvm::append_range(kept, copies);
  forward.remember(op, kept);
  if (hasTangents)
    emitTangent(forward);
}

/// Sets up the problem again, from what `forward` has kept.
void Call::resume(function_ref<Value()> recall,
                  function_ref<Derivative(Value)> derivativeOf) {
  auto restore = [&](Value &value) { value = recall(); };
  arguments.resize(signature.parameters.size());
  llvm::for_each(arguments, restore);
  decode();
  decodeScalars(derivativeOf);
  restore(problem.info);
  dropIfRejected();
  forEachKept(restore);
}

void Call::forwardAgain(ForwardSweep &forward) {
  ArrayRef<Value> kept = forward.rememberedFor(op);
  resume([&] { return kept.consume_front(); },
         [&](Value operand) { return forward.tangent(operand); });
  copies.assign(kept);
  if (signature.returnsFloat)
    problem.result.tangent = slotFor({k.number(0), {}});
  emitTangent(forward);
}

void Call::reverse(ReverseSweep &reverse) {
  unsigned next = 0;
  resume([&] { return reverse.recall(op, next++); },
         [&](Value) { return Derivative{k.number(0), {}}; });
  if (signature.returnsFloat)
    problem.result.tangent = slotFor(reverse.take(op->getResult(0)));
  emitSteps(problem, /*isReverse=*/true);

  auto collect = [&](StringRef name, const Matrix &slot) {
    std::optional<unsigned> index = indexOf(name);
    if (index && slot.data && !isAddress(op->getOperand(*index)))
      reverse.accumulate(op->getOperand(*index), {k.load(slot, slot.data), {}});
  };
  collect("alpha", problem.alpha.tangent);
  collect("beta", problem.beta.tangent);
}

namespace {
struct RoutineRule : Rule {
  Behavior describe(Operation *op,
                    SymbolTableCollection &symbols) const override {
    Signature signature = signatureOf(op, symbols);
    Behavior behavior(Behavior::Kind::Arrays);
    for (auto [parameter, operand] :
         llvm::zip_first(signature.parameters, op->getOperands())) {
      bool isScalar = parameter.kind == Kind::Scalar && isAddress(operand);
      if (isScalar || parameter.kind == Kind::Array)
        behavior.arrays.push_back({operand, signature.interface.element,
                                   isScalar, parameter.isWritten,
                                   parameter.name == "A"});
      else if (parameter.isWritten)
        behavior.written.push_back(operand);
    }
    return behavior;
  }

  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override {
    if (sweep.isFirstDirection())
      Call(op, sweep).forward(sweep);
    else if (sweep.hasTangents())
      Call(op, sweep).forwardAgain(sweep);
    return success();
  }

  void reverse(Operation *op, ReverseSweep &sweep) const override {
    Call(op, sweep).reverse(sweep);
  }
};
} // namespace

const Rule *autodiff::findBlasRule(FunctionOpInterface callee,
                                   Operation *call) {
  if (matchSignature(callee, call))
    return ruleInstance<RoutineRule>();
  if (isQuery(callee.getName()))
    return ruleInstance<InactiveRule>();
  return isLibraryRoutine(callee.getName()) ? ruleInstance<OpaqueCallRule>()
                                            : nullptr;
}

bool autodiff::isBlasRoutine(StringRef symbol) {
  return isLibraryRoutine(symbol);
}
