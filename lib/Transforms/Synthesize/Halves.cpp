// The functions that stand in for the halves of a split request. The first ends
// by saving all that the second needs. See Note [Tape handles].

#include "Split.h"

#include "../../Conversion/Lowering.h"
#include "../../Rules/Stop.h"
#include "../Checkpoint/Runtime.h"
#include "EnzymeMLIR/Rules/ShadowMemory.h"
#include "EnzymeMLIR/Support/Lines.h"
#include "EnzymeMLIR/Support/Shaped.h"
#include "EnzymeMLIR/Support/TapeHandle.h"
#include "EnzymeMLIR/Support/Wording.h"
#include "Renewal.h"
#include "Request.h"
#include "ShadowGuards.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::autodiff;

static constexpr int64_t word = 8;

static SmallVector<BlockArgument> duplicatedArguments(const Program &program) {
  return llvm::filter_to_vector(
      program.entry().getArguments(), [&](BlockArgument argument) {
        return isDuplicated(
            program.request().getActivityOfArg(argument.getArgNumber()));
      });
}

FunctionType autodiff::sweepType(const Program &program) {
  DiffOp diff = program.request();
  SmallVector<Type> inputs, gradients;
  for (BlockArgument argument : duplicatedArguments(program))
    inputs.append(diff.getWidth(), argument.getType());
  for (auto [index, type] : llvm::enumerate(program.entry().getResultTypes()))
    if (diff.getActivityOfResult(index) == Activity::Active)
      inputs.append(diff.getWidth(), type);
  for (auto [index, type] : llvm::enumerate(program.entry().getArgumentTypes()))
    if (diff.getActivityOfArg(index) == Activity::Active)
      gradients.append(diff.getWidth(), type);
  return FunctionType::get(diff.getContext(), inputs, gradients);
}

static Value equals(Emitter &b, Value value, int64_t constant) {
  return arith::CmpIOp::create(b, arith::CmpIPredicate::eq, value,
                               emitInteger(b, constant));
}

static Value negate(Emitter &b, Value condition) {
  return b.createOrFold<arith::XOrIOp>(condition, emitBool(b, true));
}

/// Whether two shadows hold the same pointers.
static Value areSame(Sweep &sweep, Value of, Value a, Value b) {
  if (isa<LLVM::LLVMPointerType, MemRefType>(a.getType()))
    return negate(sweep, HasShadowOp::create(sweep, a, b));
  Value same = emitBool(sweep, true);
  for (const Run &run : sweep.types().runsOf(of)) {
    if (run.size != word || (run.isFloat() && !run.mayBePointer))
      continue;
    Value first = extractBytes(sweep, a, run.offset, sweep.getI64Type());
    Value second = extractBytes(sweep, b, run.offset, sweep.getI64Type());
    same = arith::AndIOp::create(
        sweep, same,
        arith::CmpIOp::create(sweep, arith::CmpIPredicate::eq, first, second));
  }
  return same;
}

/// Says that both halves need the same shadow for `argument`, and why.
static std::string explainPin(const Sweep &sweep, unsigned argument) {
  Location loc = sweep.derivation().renewal->pinnerOf(argument)->getLoc();
  std::string text;
  // The outermost line is the likeliest to be the user's.
  for (Location frame : framesOf(loc))
    if (FileLineColLoc line = unemittedLineOf(frame) ? nullptr : lineOf(frame))
      text = " at " + line.getFilename().str() + ":" +
             std::to_string(line.getLine());
  return ", but the first half has to use or save it" + text +
         "; give both halves the same shadow, at the same address";
}

/// Whether the reverse sweep may compare a pointer with the address of a
/// thread's own variable, to find out where its derivatives are.
static bool dependsOnThread(const Sweep &sweep) {
  auto isThreadLocal = [&](Target target) {
    auto global = dyn_cast_or_null<LLVM::GlobalOp>(
        sweep.pointsTo().object(target.object).origin);
    return global && global.getThreadLocal_();
  };
  return llvm::any_of(
      llvm::make_first_range(sweep.program().ops()), [&](Operation *op) {
        return llvm::any_of(op->getOperands(), [&](Value operand) {
          return sweep.activity().shadowing(operand) == Shadowing::Sometimes &&
                 llvm::any_of(sweep.pointsTo().targets(operand), isThreadLocal);
        });
      });
}

static Value currentThread(Emitter &b) {
  return callLibrary(b, "pthread_self", b.getI64Type(), {});
}

namespace {
/// Emits the function that a handle names.
class SecondHalf {
public:
  /// `account` is that of the first half, or null.
  SecondHalf(ForwardSweep &first, func::FuncOp function, Value account);

  /// Returns the record of all that it has taken from the first half.
  Value emit(const DerivedFunction &derived, Value tape, ArrayRef<Value> uses);

private:
  enum Parameter : uint8_t { Handle, Command, Signature, Values };

  Value field(int64_t offset) {
    return offsetPointer(b, function.getArgument(Handle), offset);
  }
  Value is(TapeCommand command) {
    return equals(b, function.getArgument(Command),
                  static_cast<int64_t>(command));
  }
  Value placeOf(size_t index);
  void checkCall();
  Value restoreTime();
  void restoreSizes(ValueRange values);
  void checkShadow(BlockArgument argument, Value shadow, Value taped,
                   Value isUsed);
  void sweep(const DerivedFunction &derived, Value tape, ArrayRef<Value> uses);
  void clearGlobalShadows();
  void keep();
  void release();
  void freeArena();

  ForwardSweep &first;
  const Program &program;
  func::FuncOp function;
  Value account, time;
  ForwardSweep b;
  FunctionType type;
  std::optional<Record> record;
};
} // namespace

SecondHalf::SecondHalf(ForwardSweep &first, func::FuncOp function,
                       Value account)
    : first(first), program(first.program()), function(function),
      account(account), b(first.derivation(), function.front()),
      type(sweepType(program)) {
  b.setLoc(program.request().getLoc());
}

Value SecondHalf::placeOf(size_t index) {
  Value values = function.getArgument(Values);
  return LLVM::LoadOp::create(
      b, values.getType(),
      offsetPointer(b, values, static_cast<int64_t>(index) * word));
}

void SecondHalf::checkCall() {
  int64_t signature =
      program.request().getSignature().value_or(signatureOfSweep(type));
  stopUnless(b, equals(b, function.getArgument(Signature), signature),
             "the tape of this request is swept by one for another function, "
             "or with other activities or flags; give both halves the same");
  if (dependsOnThread(b))
    stopUnless(b,
               arith::CmpIOp::create(b, arith::CmpIPredicate::eq,
                                     record->restore(currentThread(first)),
                                     currentThread(b)),
               "this tape refers to a thread-local variable; sweep it on the "
               "thread that made it");
  std::string obstacle = findObstacleToSecondSweep(b.derivation());
  if (obstacle.empty())
    return;
  Value isSwept = field(TapeHeader::isSwept);
  stopUnless(b, equals(b, LLVM::LoadOp::create(b, b.getI64Type(), isSwept), 0),
             "this tape cannot be swept twice, since " + obstacle +
                 "; run the first half again for each sweep");
  LLVM::StoreOp::create(b, emitInteger(b, 1), isSwept);
}

/// The ledger's time at the end of the first half.
Value SecondHalf::restoreTime() {
  if (!time)
    time = callTracker(first, "ledger_now", {}, first.getI64Type());
  return record->restore(time);
}

/// Blank tensors stand for those among `values`, whose sizes seeds must have.
void SecondHalf::restoreSizes(ValueRange values) {
  for (Value value : values) {
    auto tensor = dyn_cast<RankedTensorType>(value.getType());
    if (!tensor || tensor.hasStaticShape())
      continue;
    auto sizes =
        llvm::map_to_vector(emitDynamicSizes(first, first.primal(value)),
                            [&](Value size) { return record->restore(size); });
    b.setPrimal(value, emitBlank(b, tensor, sizes));
  }
}

/// `taped` is what the first half has had in the place of `shadow`.
void SecondHalf::checkShadow(BlockArgument argument, Value shadow, Value taped,
                             Value isUsed) {
  unsigned index = argument.getArgNumber();
  // A shadow may have the address of a primal that has been freed.
  if (isUsed)
    guardShadow(b, index, record->restore(first.primal(argument)), shadow,
                record->restore(isUsed),
                /*mayBeOwn=*/!program.request().isNotOverwritten(index));
  if (b.derivation().renews(index))
    checkRenewedPointers(b, index, shadow, [&] { return restoreTime(); });
  else
    stopUnless(b, areSame(b, argument, shadow, record->restore(taped)),
               "the second half has another shadow for " +
                   nameArgument(program.entry(), index) + explainPin(b, index));
}

void SecondHalf::sweep(const DerivedFunction &derived, Value tape,
                       ArrayRef<Value> uses) {
  checkCall();
  restoreSizes(program.entry().getArguments());
  restoreSizes(Program::returnedValues(program.entry()));
  SmallVector<Value> inputs;
  for (Type input : type.getInputs()) {
    Value place = placeOf(inputs.size());
    inputs.push_back(loadPassed(b, place, input));
  }
  ArrayRef<Value> rest = inputs;
  SmallVector<Value> last;
  for (BlockArgument argument : duplicatedArguments(program)) {
    unsigned index = argument.getArgNumber();
    first.forEachDirection([&] {
      Value shadow = rest.consume_front();
      checkShadow(argument, shadow, first.shadow(argument), uses[index]);
      if (llvm::is_contained(derived.renewed, index))
        last.append({shadow, emitBool(b, true)});
    });
  }
  if (account)
    checkAccount(b, record->restore(account));
  last.push_back(record->restore(tape));
  for (auto [index, gradient] :
       llvm::enumerate(emitReverseCall(b, derived, rest, last))) {
    Value place = placeOf(inputs.size() + index);
    storePassed(b, gradient, place);
  }
}

/// A named shadow is the user's, and is none of these.
void SecondHalf::clearGlobalShadows() {
  for (Value shadow : first.globalShadows) {
    if (auto block = shadow.getDefiningOp<ShadowAllocOp>())
      emitMemset(b, record->restore(shadow), record->restore(block.getBytes()));
    else if (shadow.getDefiningOp<ShadowSpaceOp>())
      callRuntime(b, "unmap", record->restore(shadow));
    else if (isa<MemRefType>(shadow.getType()))
      zeroShadowMemref(b, record->restore(shadow));
  }
}

void SecondHalf::keep() {
  clearGlobalShadows();
  if (account)
    callTracker(b, "ledger_refresh", record->restore(account));
}

void SecondHalf::release() {
  // Volatile, or it would be dropped as a store to memory that is freed.
  LLVM::StoreOp::create(b, emitInteger(b, 0), field(TapeHeader::mark), word,
                        /*isVolatile=*/true);
  if (!account)
    return freeArena();
  Value handle = function.getArgument(Handle);
  callTracker(
      b, "ledger_release",
      {record->restore(account),
       LLVM::LoadOp::create(b, handle.getType(), field(TapeHeader::use)),
       handle, emitInteger(b, static_cast<int64_t>(TapeCommand::Free))});
}

void SecondHalf::freeArena() {
  ArenaFreeOp::create(b, record->restore(first.arena))
      ->setAttr(lastingAttrName, b.getUnitAttr());
}

Value SecondHalf::emit(const DerivedFunction &derived, Value tape,
                       ArrayRef<Value> uses) {
  auto pack = PackOp::create(first, first.arena, ValueRange(), IntegerAttr());
  OpBuilder::InsertionGuard guard(first);
  first.setInsertionPoint(pack);
  Value address = LLVM::LoadOp::create(b, b.getType<LLVM::LLVMPointerType>(),
                                       field(TapeHeader::record));
  Value saved = castHandle(b, address, pack.getType());
  record.emplace(pack, UnpackOp::create(b, TypeRange(), saved, IntegerAttr()));

  auto serveUser = [&] {
    emitIf(b, negate(b, is(TapeCommand::Release)),
           [&] { sweep(derived, tape, uses); });
    emitIf(
        b, is(TapeCommand::SweepAndKeep), [&] { keep(); }, [&] { release(); });
  };
  if (account)
    emitIf(b, is(TapeCommand::Free), [&] { freeArena(); }, serveUser);
  else
    serveUser();
  func::ReturnOp::create(b);
  record->commit();
  return pack;
}

static void requireShadow(ForwardSweep &sweep, BlockArgument argument) {
  if (!isa<LLVM::LLVMPointerType>(argument.getType()))
    return;
  Value isGiven = arith::SelectOp::create(
      sweep, isNonNull(sweep, sweep.primal(argument)),
      isNonNull(sweep, sweep.shadow(argument)), emitBool(sweep, true));
  unsigned index = argument.getArgNumber();
  stopUnless(sweep, isGiven,
             "the shadow of " + nameArgument(sweep.program().entry(), index) +
                 " is null" + explainPin(sweep, index));
}

FirstHalf::FirstHalf(ForwardSweep &sweep) : sweep(sweep) {
  sweep.setLoc(sweep.program().request().getLoc());
  sweep.forEachDirection([&] {
    for (BlockArgument argument : duplicatedArguments(sweep.program())) {
      if (sweep.derivation().renews(argument.getArgNumber()))
        sweep.setShadow(argument, sweep.primal(argument));
      else
        requireShadow(sweep, argument);
    }
    uses = guardShadows(sweep);
  });
  account = openAccount(sweep);
}

Value FirstHalf::finish(const DerivedFunction &derived, Value tape) {
  Type pointer = sweep.getType<LLVM::LLVMPointerType>();
  func::FuncOp use = sweep.derivation().addFunction(
      sweep.program().entry(), ".second_half",
      {pointer, sweep.getI64Type(), sweep.getI64Type(), pointer}, {});
  if (account)
    callTracker(sweep, "ledger_commit", account);
  Value record = SecondHalf(sweep, use, account).emit(derived, tape, uses);
  Value handle = ShadowAllocOp::create(
      sweep, pointer, sweep.arena, emitInteger(sweep, TapeHeader::size), word);
  auto set = [&](int64_t offset, Value value) {
    LLVM::StoreOp::create(sweep, value, offsetPointer(sweep, handle, offset));
  };
  set(TapeHeader::mark, emitInteger(sweep, liveTapeMark));
  set(TapeHeader::use,
      castHandle(sweep, func::ConstantOp::create(sweep, use.getFunctionType(),
                                                 use.getName())));
  set(TapeHeader::record, castHandle(sweep, record));
  return handle;
}
