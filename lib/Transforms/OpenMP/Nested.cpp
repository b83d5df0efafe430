// Makes the sweeps of a region ordinary code, which an outer request in forward
// mode can follow. What the runtime does for other sweeps would hide pointers
// and floats from that: here the threads share one arena under a lock, leave
// their tapes in an array, and add their results to variables of the caller.

#include "Regions.h"

#include "../../Conversion/Lowering.h"
#include "../../Rules/Stop.h"
#include "Dialect.h"
#include "EnzymeMLIR/Transforms/Prepare.h"
#include "Sums.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::openmp;

/// A team's integers are the count of its turns, and then that of its threads.
static constexpr int64_t sizeOffset = 8, integersBytes = 16;

static Type pointerType(Emitter &b) {
  return b.getType<LLVM::LLVMPointerType>();
}

static Value ask(Emitter &b, StringRef function) {
  return callLibrary(b, function, b.getI32Type(), {});
}

static Value ownSlot(Emitter &b, Value tapes) {
  return LLVM::GEPOp::create(b, pointerType(b), pointerType(b), tapes,
                             ValueRange(ask(b, "omp_get_thread_num")));
}

static void lockAround(Operation *op) {
  Emitter b(op->getLoc(), op);
  openmp::callRuntime(b, "beginBookkeeping");
  b.setInsertionPointAfter(op);
  openmp::callRuntime(b, "endBookkeeping");
}

static Value addPointer(func::FuncOp function) {
  return function.front().addArgument(
      LLVM::LLVMPointerType::get(function.getContext()), function.getLoc());
}

static void dropResults(func::FuncOp function) {
  function.front().getTerminator()->setOperands({});
  function.removeArgAttrsAttr();
  function.removeResAttrsAttr();
  function.setType(FunctionType::get(function.getContext(),
                                     function.front().getArgumentTypes(), {}));
}

/// It also gets the array of tapes and the team's integers.
static void rewriteForward(func::FuncOp sweep) {
  Value tapes = addPointer(sweep), integers = addPointer(sweep);
  auto b = Emitter::atBlockBegin(sweep.getLoc(), &sweep.front());
  openmp::callRuntime(b, "countTurnsIn", integers);
  Operation *exit = sweep.front().getTerminator();
  b.setInsertionPoint(exit);
  LLVM::StoreOp::create(b, castHandle(b, exit->getOperand(0)),
                        ownSlot(b, tapes));
  Value isFirst = arith::CmpIOp::create(b, arith::CmpIPredicate::eq,
                                        ask(b, "omp_get_thread_num"),
                                        emitInteger(b, 0, 32));
  emitIf(b, isFirst, [&] {
    LLVM::StoreOp::create(b, ask(b, "omp_get_num_threads"),
                          offsetPointer(b, integers, sizeOffset));
  });
  dropResults(sweep);
}

/// It gets the number of threads first. The same two replace its tape, and a
/// variable for each result follows.
static void rewriteReverse(func::FuncOp sweep) {
  Block &body = sweep.front();
  auto b = Emitter::atBlockBegin(sweep.getLoc(), &body);
  Value threads = body.insertArgument(0U, b.getI32Type(), sweep.getLoc());
  BlockArgument tape = body.getArguments().back();
  Value tapes = addPointer(sweep), integers = addPointer(sweep);
  stopUnless(b,
             arith::CmpIOp::create(b, arith::CmpIPredicate::eq, threads,
                                   ask(b, "omp_get_num_threads")),
             "the reverse of a parallel region gets fewer threads than it ran "
             "on; turn OMP_DYNAMIC off, and do not lower the number of "
             "active levels in the function");
  openmp::callRuntime(b, "countTurnsIn", integers);
  Value own = LLVM::LoadOp::create(b, pointerType(b), ownSlot(b, tapes));
  tape.replaceAllUsesWith(castHandle(b, own, tape.getType()));
  body.eraseArgument(tape.getArgNumber());

  b.setInsertionPoint(body.getTerminator());
  openmp::callRuntime(b, "beginBookkeeping");
  for (Value adjoint : body.getTerminator()->getOperands()) {
    Value variable = addPointer(sweep);
    Value total = LLVM::LoadOp::create(b, adjoint.getType(), variable);
    LLVM::StoreOp::create(b, emitTotal(b, total, adjoint), variable);
  }
  openmp::callRuntime(b, "endBookkeeping");
  dropResults(sweep);
}

static void rewriteForwardCall(func::CallOp call) {
  Emitter b(call.getLoc(), call);
  SmallVector<Value> operands = call.getOperands();
  Value arena = operands.back();
  Value most = arith::MaxSIOp::create(b, operands.front(),
                                      ask(b, "omp_get_max_threads"));
  auto allocate = [&](Value bytes) -> Value {
    return ShadowAllocOp::create(b, pointerType(b), arena, bytes, 8);
  };
  Value tapes = allocate(arith::MulIOp::create(
      b, castInteger(b, most, b.getI64Type()), emitInteger(b, 8)));
  Value integers = allocate(emitInteger(b, integersBytes));
  operands.append({tapes, integers});
  func::CallOp::create(b, call.getCalleeAttr(), TypeRange(), operands);
  call->replaceAllUsesWith(
      PackOp::create(b, arena, ValueRange{tapes, integers}, IntegerAttr()));
  call.erase();
}

static void rewriteReverseCall(func::CallOp call) {
  Emitter b(call.getLoc(), call);
  SmallVector<Value> operands = call.getOperands();
  auto team = UnpackOp::create(b, TypeRange{pointerType(b), pointerType(b)},
                               operands.pop_back_val(), IntegerAttr());
  Value size = offsetPointer(b, team.getResult(1), sizeOffset);
  operands.insert(operands.begin(),
                  LLVM::LoadOp::create(b, b.getI32Type(), size));
  llvm::append_range(operands, team.getResults());
  for (Type type : call.getResultTypes()) {
    operands.push_back(emitVariable(b, type));
    LLVM::StoreOp::create(b, emitZero(b, type), operands.back());
  }
  func::CallOp::create(b, call.getCalleeAttr(), TypeRange(), operands);
  for (auto [result, variable] :
       llvm::zip(call.getResults(),
                 ArrayRef(operands).take_back(call.getNumResults())))
    result.replaceAllUsesWith(
        LLVM::LoadOp::create(b, result.getType(), variable));
  call.erase();
}

static bool endsWith(TypeRange types, function_ref<bool(Type)> test) {
  return !types.empty() && test(types.back());
}

LogicalResult openmp::makeOrdinary(ArrayRef<FunctionOpInterface> functions) {
  SmallVector<func::FuncOp> sweeps;
  for (FunctionOpInterface function : functions)
    if (isRegion(function) && endsWith(function.getArgumentTypes(),
                                       llvm::IsaPred<ArenaType, TapeType>))
      sweeps.push_back(cast<func::FuncOp>(*function));
  if (sweeps.empty())
    return success();
  for (func::FuncOp sweep : sweeps)
    if (isa<TapeType>(sweep.getArgumentTypes().back()) &&
        failed(checkTotals(sweep.getLoc(), sweep.getResultTypes())))
      return failure();

  SymbolTableCollection symbols;
  for (FunctionOpInterface function : functions)
    function->walk([&](func::CallOp call) {
      if (!llvm::is_contained(sweeps, findCallee(call, symbols).getOperation()))
        return;
      if (isa<TapeType>(call.getOperands().back().getType()))
        return rewriteReverseCall(call);
      rewriteForwardCall(call);
    });
  for (func::FuncOp sweep : sweeps)
    (isa<TapeType>(sweep.getArgumentTypes().back()) ? rewriteReverse
                                                    : rewriteForward)(sweep);
  SetVector<Operation *> code =
      findRegionCode(sweeps.front()->getParentOfType<ModuleOp>());
  for (FunctionOpInterface function : functions) {
    if (!code.contains(function))
      continue;
    shareSums(function, /*isFinal=*/false);
    function->walk([](Operation *op) {
      if (isa<PackOp, TapeNewOp, ShadowAllocOp, DeferFreeOp>(op))
        lockAround(op);
    });
  }
  return success();
}
