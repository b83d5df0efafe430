// The --autodiff-fork pass. The arguments of a region go into a closure, from
// which each thread passes them on. See Runtime/Teams.h.

#include "Regions.h"

#include "../../Conversion/Lowering.h"
#include "../../Rules/Stop.h"
#include "../Checkpoint/Runtime.h"
#include "../Checkpoint/Steps.h"
#include "Dialect.h"
#include "EnzymeMLIR/Transforms/Passes.h"
#include "EnzymeMLIR/Transforms/Prepare.h"
#include "Sums.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::autodiff {
#define GEN_PASS_DEF_FORKPASS
#include "EnzymeMLIR/Transforms/Passes.h.inc"
} // namespace mlir::autodiff

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::openmp;

static constexpr StringLiteral runtimeSource =
#include "EnzymeMLIR/OpenMPRuntime.inc"
    ;

namespace {
/// One call of a region, or of one of its sweeps.
class Fork {
public:
  explicit Fork(Operation *call);

  LogicalResult check() const;
  void emit(int64_t lists, Messages &messages, SymbolTable &table);

private:
  Value field(Emitter &b, Value closure, size_t index) const;
  Value load(Emitter &b, Value closure, size_t index) const;
  void store(Emitter &b, Value closure, size_t index, Value value) const;
  void addAdjoints(Emitter &b, Value closure, ValueRange adjoints) const;
  LLVM::LLVMFuncOp emitBody(SymbolTable &table) const;

  Operation *call;
  /// What each thread has for itself: the arena or the tape. Or null.
  Value handle;
  SmallVector<Value> arguments;
  /// The closure holds the arguments, and then the sums of a reverse sweep's
  /// results.
  SmallVector<Type> types;
  LLVM::LLVMStructType layout;
  bool isReverse = false;
};
} // namespace

Fork::Fork(Operation *call) : call(call), arguments(call->getOperands()) {
  if (!arguments.empty() &&
      isa<ArenaType, TapeType>(arguments.back().getType())) {
    handle = arguments.pop_back_val();
    isReverse = isa<TapeType>(handle.getType());
  }
  llvm::append_range(types, ValueRange(arguments).getTypes());
  if (isReverse)
    llvm::append_range(types, call->getResultTypes());
}

LogicalResult Fork::check() const {
  for (Value argument : arguments)
    if (!storageType(argument.getType()))
      return refuseCapture(call->getLoc(), argument.getType());
  return isReverse ? checkTotals(call->getLoc(), call->getResultTypes())
                   : success();
}

Value Fork::field(Emitter &b, Value closure, size_t index) const {
  return LLVM::GEPOp::create(
      b, closure.getType(), layout, closure,
      ArrayRef<LLVM::GEPArg>{0, static_cast<int32_t>(index)});
}

Value Fork::load(Emitter &b, Value closure, size_t index) const {
  return fromStorage(b,
                     LLVM::LoadOp::create(b, storageType(types[index]),
                                          field(b, closure, index)),
                     types[index]);
}

void Fork::store(Emitter &b, Value closure, size_t index, Value value) const {
  LLVM::StoreOp::create(b, toStorage(b, value), field(b, closure, index));
}

void Fork::addAdjoints(Emitter &b, Value closure, ValueRange adjoints) const {
  openmp::callRuntime(b, "beginBookkeeping");
  size_t index = arguments.size();
  for (Value adjoint : adjoints) {
    Value total = load(b, closure, index);
    store(b, closure, index++, emitTotal(b, total, adjoint));
  }
  openmp::callRuntime(b, "endBookkeeping");
}

LLVM::LLVMFuncOp Fork::emitBody(SymbolTable &table) const {
  Emitter b(UnknownLoc::get(call->getContext()), call->getContext());
  Type pointer = b.getType<LLVM::LLVMPointerType>();
  auto body = LLVM::LLVMFuncOp::create(
      b, (calleeNameOf(call) + ".thread").str(),
      LLVM::LLVMFunctionType::get(pointer, {pointer, pointer}),
      LLVM::Linkage::Internal);
  table.insert(body);
  b.setInsertionPointToEnd(body.addEntryBlock(b));
  Value closure = body.getArgument(0);
  SmallVector<Value> operands;
  for (size_t index : llvm::seq(arguments.size()))
    operands.push_back(load(b, closure, index));
  if (handle)
    operands.push_back(castHandle(b, body.getArgument(1), handle.getType()));
  Operation *own = b.clone(*call);
  own->setOperands(operands);
  own->setLoc(b.getLoc());
  if (auto plain = dyn_cast<LLVM::CallOp>(own)) {
    plain.setTailCallKind(LLVM::TailCallKind::None);
    dropPromises(plain);
  }
  if (isReverse && own->getNumResults() != 0)
    addAdjoints(b, closure, own->getResults());
  LLVM::ReturnOp::create(b, handle && !isReverse
                                ? castHandle(b, own->getResult(0))
                                : emitZero(b, pointer));
  return body;
}

void Fork::emit(int64_t lists, Messages &messages, SymbolTable &table) {
  Emitter b(call->getLoc(), call);
  layout = LLVM::LLVMStructType::getLiteral(
      b.getContext(), llvm::map_to_vector(types, storageType));
  Value closure = emitVariable(b, layout);
  for (auto [index, type] : llvm::enumerate(types))
    store(b, closure, index,
          index < arguments.size() ? arguments[index] : emitZero(b, type));
  Value body = LLVM::AddressOfOp::create(b, emitBody(table));
  if (isReverse) {
    Value name =
        messages.addressOf(b, startOfStop(b.getLoc()) + "a parallel region");
    openmp::callRuntime(b, "forkReverse",
                        {body, closure, castHandle(b, handle), name});
    for (OpResult result : call->getResults())
      result.replaceAllUsesWith(
          load(b, closure, arguments.size() + result.getResultNumber()));
  } else if (handle) {
    Value team = openmp::callRuntime(
        b, "forkForward",
        {arguments.front(), body, closure, castHandle(b, handle),
         emitInteger(b, lists), messages.outOfMemory(b)},
        closure.getType());
    Value tape = call->getResult(0);
    tape.replaceAllUsesWith(castHandle(b, team, tape.getType()));
  } else {
    openmp::callRuntime(b, "forkPlainly", {arguments.front(), body, closure});
  }
  call->erase();
}

/// At least as many as the lowering gives an arena lists. It may add those of
/// shadow spaces and of tensors.
static int64_t countDeallocators(ModuleOp module) {
  DenseSet<StringRef> names;
  module.walk([&](DeferFreeOp op) { names.insert(op.getDeallocator()); });
  return names.size() + 2;
}

/// The threads of a region share one tracker of checkpoints and one ledger.
static void lockBookkeeping(ArrayRef<Operation *> functions) {
  for (Operation *function : functions) {
    if (SymbolTable::getSymbolName(function).strref().starts_with(
            trackerPrefix))
      continue;
    function->walk([](CallOpInterface call) {
      if (!calleeNameOf(call).starts_with(trackerPrefix))
        return;
      Emitter b(call.getLoc(), call);
      openmp::callRuntime(b, "beginBookkeeping");
      b.setInsertionPointAfter(call);
      openmp::callRuntime(b, "endBookkeeping");
    });
  }
}

/// Erases the calls that have only served synthesis.
static void eraseMarkers(ModuleOp module) {
  module.walk([](LLVM::CallOp call) {
    if (call.getCallee() == ownCopyName)
      call.getResult().replaceAllUsesWith(call.getOperand(1));
    if (call.getCallee() == ownCopyName || call.getCallee() == turnName)
      call.erase();
  });
}

static void addOpenMPRuntime(ModuleOp module) {
  for (auto declared :
       llvm::make_early_inc_range(module.getOps<LLVM::LLVMFuncOp>()))
    if (declared.isExternal() && declared.getName().starts_with(prefix))
      declared.erase();
  auto b = Emitter::atBlockBegin(module.getLoc(), module.getBody());
  addRuntime(b);
  addEmbeddedRuntime(module, runtimeSource, prefix);
}

static bool usesOpenMP(ModuleOp module) {
  return llvm::any_of(module.getOps<FunctionOpInterface>(), [](auto function) {
    return isRegion(function) ||
           (function.isExternal() && function.getName().starts_with(prefix));
  });
}

/// A region that has come from the `omp` dialect may have no call left.
static void eraseUnusedRegions(ModuleOp module) {
  for (auto function :
       llvm::make_early_inc_range(module.getOps<FunctionOpInterface>()))
    if (isRegion(function) && function.isPrivate() &&
        SymbolTable::symbolKnownUseEmpty(function, module))
      function.erase();
}

static LogicalResult forkRegions(ModuleOp module) {
  eraseUnusedRegions(module);
  lockBookkeeping(findRegionCode(module).getArrayRef());
  eraseMarkers(module);
  SymbolTableCollection symbols;
  SmallVector<Fork, 0> forks;
  module.walk([&](CallOpInterface call) {
    if (Operation *callee = findCallee(call, symbols);
        callee && isRegion(callee))
      forks.emplace_back(call);
  });
  if (llvm::any_of(forks, [](Fork &fork) { return failed(fork.check()); }))
    return failure();
  int64_t lists = countDeallocators(module);
  auto functions = llvm::to_vector(module.getOps<FunctionOpInterface>());
  Messages messages(functions);
  // A fork replaces the values that later ones have noted.
  for (Fork &fork : llvm::reverse(forks))
    fork.emit(lists, messages, symbols.getSymbolTable(module));
  module.walk([](Operation *op) {
    for (StringRef name : {regionAttrName, unorderedAttrName, unsharedAttrName,
                           onlySharedAttrName, exclusiveAttrName})
      op->removeDiscardableAttr(name);
  });
  addOpenMPRuntime(module);
  return success();
}

namespace {
struct ForkRegions : autodiff::impl::ForkPassBase<ForkRegions> {
  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<arith::ArithDialect, func::FuncDialect, LLVM::LLVMDialect,
                    scf::SCFDialect>();
  }

  void runOnOperation() override {
    auto visit = [](ModuleOp module) {
      return WalkResult(usesOpenMP(module) ? forkRegions(module) : success());
    };
    if (getOperation().walk(visit).wasInterrupted())
      signalPassFailure();
  }
};
} // namespace
