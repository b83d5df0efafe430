// Regions, blocks for one thread at a time, and atomics.

#include "Dialect.h"

#include "../../Rules/OpenMP/OpenMP.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/OpenMP/OpenMPDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::openmp;

static bool isExit(Operation &op) {
  return isa<omp::YieldOp, omp::TerminatorOp>(op);
}

SmallVector<Value> openmp::emitRegion(Emitter &b, Region &region,
                                      ValueRange arguments) {
  IRMapping copies;
  copies.map(region.getArguments(), arguments);
  if (region.hasOneBlock() && isExit(region.front().back())) {
    for (Operation &op : region.front().without_terminator())
      b.clone(op, copies);
    return llvm::map_to_vector(
        region.front().back().getOperands(),
        [&](Value value) { return copies.lookupOrDefault(value); });
  }
  auto last =
      llvm::find_if(region, [](Block &block) { return isExit(block.back()); });
  auto wrapper = scf::ExecuteRegionOp::create(
      b, last == region.end() ? TypeRange()
                              : TypeRange(last->back().getOperands()));
  region.cloneInto(&wrapper.getRegion(), copies);
  for (Block &block : wrapper.getRegion()) {
    if (Operation &exit = block.back(); isExit(exit)) {
      OpBuilder before(&exit);
      scf::YieldOp::create(before, exit.getLoc(), exit.getOperands());
      exit.erase();
    }
  }
  return wrapper.getResults();
}

/// The address of `words` zeroed integers, which are added unless the module
/// has them.
static Value addressOfWords(Emitter &b, StringRef name, unsigned words,
                            bool isConstant) {
  Operation *table =
      SymbolTable::getNearestSymbolTable(b.getBlock()->getParentOp());
  auto global = dyn_cast_or_null<LLVM::GlobalOp>(
      SymbolTable::lookupSymbolIn(table, name));
  if (!global) {
    auto top =
        Emitter::atBlockBegin(b.getUnknownLoc(), &table->getRegion(0).front());
    auto type = LLVM::LLVMArrayType::get(b.getI32Type(), words);
    global = LLVM::GlobalOp::create(top, type, isConstant,
                                    isConstant ? LLVM::Linkage::Private
                                               : LLVM::Linkage::Common,
                                    name, Attribute(), /*alignment=*/8);
    top.createBlock(&global.getInitializerRegion());
    LLVM::ReturnOp::create(top, LLVM::ZeroOp::create(top, type).getResult());
  }
  return LLVM::AddressOfOp::create(b, global);
}

static Value emitPlace(Emitter &b) {
  return addressOfWords(b, "autodiff.omp.nowhere", 6, /*isConstant=*/true);
}

Value openmp::callLibomp(Emitter &b, StringRef name, ValueRange rest,
                         Type result) {
  Value place = emitPlace(b);
  SmallVector<Value> arguments{
      place, callLibrary(b, "__kmpc_global_thread_num", b.getI32Type(), place)};
  llvm::append_range(arguments, rest);
  return callLibrary(b, ("__kmpc_" + name).str(), result, arguments);
}

//===----------------------------------------------------------------------===//
// Atomics
//===----------------------------------------------------------------------===//

static Value load(Emitter &b, Value memory, Type type) {
  if (isa<MemRefType>(memory.getType()))
    return memref::LoadOp::create(b, memory);
  return LLVM::LoadOp::create(b, type, memory);
}

static void store(Emitter &b, Value value, Value memory) {
  if (isa<MemRefType>(memory.getType()))
    memref::StoreOp::create(b, value, memory);
  else
    LLVM::StoreOp::create(b, value, memory);
}

static bool isAtomic(Operation *op) {
  return isa<omp::AtomicReadOp, omp::AtomicWriteOp, omp::AtomicUpdateOp,
             omp::AtomicCaptureOp>(op);
}

/// The float that `op` adds, if that is all it does; or null.
static Value termOf(Operation *op) {
  auto update = dyn_cast<omp::AtomicUpdateOp>(op);
  if (!update || isAtomic(op->getParentOp()))
    return {};
  Block &body = update.getRegion().front();
  Operation &add = body.front();
  if (!isa<arith::AddFOp, LLVM::FAddOp>(add) ||
      add.getNextNode()->getOperands() != add.getResults() ||
      !isExit(*add.getNextNode()) || !body.getArgument(0).hasOneUse() ||
      !isa<FloatType>(add.getResult(0).getType()))
    return {};
  return add.getOperand(add.getOperand(0) == body.getArgument(0) ? 1 : 0);
}

static void emitAccess(Emitter &b, Operation *op) {
  if (auto read = dyn_cast<omp::AtomicReadOp>(op)) {
    store(b, load(b, read.getX(), read.getElementType()), read.getV());
  } else if (auto write = dyn_cast<omp::AtomicWriteOp>(op)) {
    store(b, write.getExpr(), write.getX());
  } else if (auto update = dyn_cast<omp::AtomicUpdateOp>(op)) {
    Region &region = update.getRegion();
    Value old = load(b, update.getX(), region.getArgument(0).getType());
    store(b, emitRegion(b, region, old).front(), update.getX());
  } else {
    for (Operation &part : op->getRegion(0).front().without_terminator())
      emitAccess(b, &part);
  }
}

/// Sums stay atomic if the module has no other kind, which might meet them.
static void emitAtomic(Emitter &b, Operation *op, bool areAllSums) {
  if (!areAllSums) {
    callLibrary(b, beginAtomicName, {}, {});
    emitAccess(b, op);
    callLibrary(b, endAtomicName, {}, {});
    // It tells the analyses that other threads may now write what was read.
    callLibrary(b, turnName, {}, {});
  } else if (Value memory = op->getOperand(0);
             isa<MemRefType>(memory.getType())) {
    memref::AtomicRMWOp::create(b, arith::AtomicRMWKind::addf, termOf(op),
                                memory, ValueRange());
  } else {
    LLVM::AtomicRMWOp::create(b, LLVM::AtomicBinOp::fadd, memory, termOf(op),
                              LLVM::AtomicOrdering::monotonic);
  }
}

//===----------------------------------------------------------------------===//
// Regions and blocks
//===----------------------------------------------------------------------===//

static void outline(Emitter &b, omp::ParallelOp op,
                    SymbolTableCollection &symbols) {
  Value threads = op.getNumThreads()
                      ? castInteger(b, op.getNumThreads(), b.getI32Type())
                      : emitInteger(b, 0, 32);
  if (Value isParallel = op.getIfExpr())
    threads =
        arith::SelectOp::create(b, isParallel, threads, emitInteger(b, 1, 32));
  auto caller = op->getParentOfType<FunctionOpInterface>();
  auto region =
      func::FuncOp::create(op.getLoc(), (caller.getName() + ".region").str(),
                           b.getFunctionType(threads.getType(), {}));
  region.setPrivate();
  region->setAttr(regionAttrName, b.getUnitAttr());
  symbols.getSymbolTable(caller->getParentOp()).insert(region);
  auto inside = Emitter::atBlockBegin(op.getLoc(), region.addEntryBlock());
  withClauses(inside, op,
              [&](ValueRange own) { emitRegion(inside, op.getRegion(), own); });
  func::ReturnOp::create(inside);

  SetVector<Value> captures;
  region.walk([&](Operation *user) {
    for (Value operand : user->getOperands())
      if (!region.getBody().isAncestor(operand.getParentRegion()))
        captures.insert(operand);
  });
  SmallVector<Value> arguments{threads};
  for (Value capture : captures) {
    Operation *origin = capture.getDefiningOp();
    Value own;
    if (origin && origin->hasTrait<OpTrait::ConstantLike>()) {
      own = OpBuilder(region.getBody()).clone(*origin)->getResult(0);
    } else {
      arguments.push_back(capture);
      own = region.front().addArgument(capture.getType(), capture.getLoc());
    }
    replaceAllUsesInRegionWith(capture, own, region.getBody());
  }
  region.setType(b.getFunctionType(region.front().getArgumentTypes(), {}));
  func::CallOp::create(b, region, arguments);
}

/// Runs `body` in the threads to which libomp's function `name` says yes.
static void emitChosen(Emitter &b, StringRef name, ValueRange arguments,
                       function_ref<void()> body) {
  Value answer = callLibomp(b, name, arguments, b.getI32Type());
  emitIf(b,
         arith::CmpIOp::create(b, arith::CmpIPredicate::ne, answer,
                               emitInteger(b, 0, 32)),
         [&] {
           body();
           callLibomp(b, ("end_" + name).str());
         });
}

static void emitSingle(Emitter &b, omp::SingleOp op) {
  emitChosen(b, "single", {}, [&] {
    withClauses(b, op,
                [&](ValueRange own) { emitRegion(b, op.getRegion(), own); });
  });
  if (!op.getNowait())
    callLibomp(b, "barrier");
}

/// The lock has the name that LLVM gives it, so other code takes the same one.
static void emitCritical(Emitter &b, omp::CriticalOp op) {
  Value lock = addressOfWords(
      b, (".gomp_critical_user_" + op.getName().value_or("") + ".var").str(), 8,
      /*isConstant=*/false);
  callLibomp(b, "critical", lock);
  emitRegion(b, op.getRegion());
  callLibomp(b, "end_critical", lock);
}

/// Emits the replacement of `op`, if it is a construct without clauses on data.
static bool emitSynchronization(Emitter &b, Operation *op) {
  auto emitBody = [&] { emitRegion(b, op->getRegion(0)); };
  if (isa<omp::BarrierOp>(op)) {
    callLibomp(b, "barrier");
  } else if (isa<omp::FlushOp>(op)) {
    callLibrary(b, "__kmpc_flush", {}, emitPlace(b));
  } else if (isa<omp::MasterOp>(op)) {
    emitChosen(b, "master", {}, emitBody);
  } else if (auto masked = dyn_cast<omp::MaskedOp>(op)) {
    Value thread = masked.getFilteredThreadId();
    emitChosen(b, "masked",
               thread ? castInteger(b, thread, b.getI32Type())
                      : emitInteger(b, 0, 32),
               emitBody);
  } else if (auto critical = dyn_cast<omp::CriticalOp>(op)) {
    emitCritical(b, critical);
  } else if (isa<omp::OrderedRegionOp>(op) && !op->hasAttr("par_level_simd")) {
    callLibomp(b, "ordered");
    emitBody();
    callLibomp(b, "end_ordered");
  } else {
    return false;
  }
  return true;
}

namespace {
class Lowering {
public:
  Lowering(Operation *module, SymbolTableCollection &symbols);

  void lowerIn(Operation *root);

private:
  bool emitReplacement(Operation *op);

  SymbolTableCollection &symbols;
  bool areAtomicsSums = true;
  /// Without a barrier, a loop may rely on getting the iterations of the last.
  bool hasNoWait = false;
};
} // namespace

Lowering::Lowering(Operation *module, SymbolTableCollection &symbols)
    : symbols(symbols) {
  module->walk([&](Operation *op) {
    areAtomicsSums &= !isAtomic(op) || termOf(op);
    hasNoWait |= isa<omp::WsloopOp>(op) && op->hasAttr("nowait");
  });
}

bool Lowering::emitReplacement(Operation *op) {
  Emitter b(op->getLoc(), op);
  auto single = dyn_cast<omp::SingleOp>(op);
  if (isa<omp::ParallelOp>(op) && hasPlainClauses(op))
    outline(b, cast<omp::ParallelOp>(op), symbols);
  else if (single && single.getCopyprivateVars().empty() && hasPlainClauses(op))
    emitSingle(b, single);
  else if (isPlainWorksharing(op))
    emitWorksharing(b, op, hasNoWait);
  else if (isAtomic(op))
    emitAtomic(b, op, areAtomicsSums);
  else
    return emitSynchronization(b, op);
  return true;
}

static bool isConstruct(Operation *op) {
  return isa_and_nonnull<omp::OpenMPDialect>(op->getDialect());
}

/// The outermost constructs go first, since a replacement copies the others.
void Lowering::lowerIn(Operation *root) {
  for (bool changed = true; std::exchange(changed, false);)
    root->walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (!isConstruct(op))
        return WalkResult::advance();
      if (emitReplacement(op)) {
        op->erase();
        changed = true;
      }
      return WalkResult::skip();
    });
}

void openmp::lowerDialect(FunctionOpInterface function,
                          SymbolTableCollection &symbols) {
  auto isOther = [](Operation *op) {
    return WalkResult(failure(isConstruct(op)));
  };
  if (!function->walk(isOther).wasInterrupted())
    return;
  Lowering(function->getParentOp(), symbols).lowerIn(function);
  // Functions of libomp have been declared behind its back.
  symbols.invalidateSymbolTable(function->getParentOp());
}
