// Replaces all autodiff ops and types in a set of functions.

#include "Device.h"

#include "../Analysis/Replays.h"
#include "../Analysis/Tiles.h"
#include "../Transforms/Device/Kernel.h"
#include "../Transforms/Tape/Replay.h"
#include "../Transforms/Tensors/Tensors.h"
#include "EnzymeMLIR/Analysis/Bytes.h"
#include "EnzymeMLIR/Analysis/Reloads.h"
#include "EnzymeMLIR/Analysis/Separation.h"
#include "EnzymeMLIR/Rules/Unwinding.h"
#include "EnzymeMLIR/Transforms/Passes.h"
#include "EnzymeMLIR/Transforms/Tape.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::autodiff {
#define GEN_PASS_DEF_LOWERPASS
#include "EnzymeMLIR/Transforms/Passes.h.inc"
} // namespace mlir::autodiff

using namespace mlir;
using namespace mlir::autodiff;

Value autodiff::castHandle(Emitter &b, Value handle, Type type) {
  return UnrealizedConversionCastOp::create(
             b, type ? type : b.getType<LLVM::LLVMPointerType>(), handle)
      .getResult(0);
}

static LogicalResult checkLowerable(Operation *op) {
  if (isa<DiffOp>(op))
    return op->emitOpError(
        "cannot be lowered; run --autodiff-synthesize first");
  SmallVector<Type> stored;
  if (isa<PackOp, TapeWriteOp, DeferFreeOp, SweepOp>(op))
    llvm::append_range(stored, op->getOperands().drop_front().getTypes());
  if (isa<UnpackOp, TapeReadOp, SweepOp>(op))
    llvm::append_range(stored, op->getResultTypes());
  else if (isa<TapeNewOp, TapeSliceOp>(op))
    llvm::append_range(
        stored,
        op->getAttrOfType<ArrayAttr>("fields").getAsValueRange<TypeAttr>());
  for (Type type : stored)
    if (!storageType(isa<SweepOp>(op) ? boxedType(type) : type))
      return emitError(op->getLoc()) << "cannot save a value of type " << type
                                     << " for the reverse sweep; use scalars, "
                                        "vectors of fixed size, ranked memrefs "
                                        "and dense ranked tensors";
  return success();
}

/// An arena that nothing has ended up using is dropped. Any other is also
/// released if an exception passes; see Note [Unwinding].
static void lowerArenas(FunctionOpInterface function, const Arenas &arenas) {
  function->walk([](ArenaFreeOp op) {
    if (op.getArena().hasOneUse() && op.getArena().getDefiningOp<ArenaNewOp>())
      op.erase();
  });
  DenseMap<Value, Value> guards;
  function->walk([&](ArenaNewOp op) {
    if (op->use_empty())
      return op.erase();
    Emitter b(op.getLoc(), op);
    auto reserve = op->getAttrOfType<IntegerAttr>(reserveAttrName);
    bool isLasting = op->hasAttr(lastingAttrName);
    Value arena =
        isLasting
            ? arenas.createLasting(b)
            : arenas.create(b, reserve ? reserve.getValue().getSExtValue() : 0);
    Value handle = castHandle(b, arena, op.getType());
    guards[handle] = emitGuard(b, arena, [&](Emitter &inside, Value pointer) {
      arenas.release(inside, pointer, isLasting);
    });
    op.replaceAllUsesWith(handle);
    op.erase();
  });
  function->walk([&](ArenaFreeOp op) {
    Emitter b(op.getLoc(), op);
    if (Value guard = guards.lookup(op.getArena()))
      endGuard(b, guard);
    arenas.release(b, op.getArena(), op->hasAttr(lastingAttrName));
    op.erase();
  });
}

/// Tapes and arenas only pass through upstream ops, so retyping them is enough.
static void replaceHandleTypes(FunctionOpInterface function) {
  AttrTypeReplacer replacer;
  Type pointer = LLVM::LLVMPointerType::get(function.getContext());
  replacer.addReplacement([&](TapeType) { return pointer; });
  replacer.addReplacement([&](ArenaType) { return pointer; });
  replacer.recursivelyReplaceElementsIn(function, /*replaceAttrs=*/false,
                                        /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
  if (isa<FunctionType>(function.getFunctionType()))
    function.setType(replacer.replace(function.getFunctionType()));
  function->walk([](UnrealizedConversionCastOp cast) {
    if (cast.getOperandTypes() != cast.getResultTypes())
      return;
    cast.replaceAllUsesWith(cast.getOperands());
    cast.erase();
  });
}

/// LLVM keeps a variable in registers only if it comes before any branch.
static void hoistVariables(FunctionOpInterface function) {
  Block &entry = function.front();
  for (auto variable : llvm::to_vector(entry.getOps<LLVM::AllocaOp>())) {
    if (constantSize(variable.getArraySize()) == unboundedSize)
      continue;
    variable->moveBefore(&entry.front());
    Operation *size =
        OpBuilder(variable).clone(*variable.getArraySize().getDefiningOp());
    variable.getArraySizeMutable().assign(size->getResult(0));
  }
}

static void lowerFunction(FunctionOpInterface function, const Arenas &arenas,
                          const AliasScopes *scopes, Messages &messages) {
  // Hand-written shadow ops make no promise about the memory around them.
  if (!function->hasAttr(derivativeOfAttrName))
    scopes = nullptr;
  else
    hoistVariables(function);
  if (scopes) {
    scopes->markPrimal(function);
    messages.lowerAssertions(function);
  }
  function->walk([&](Operation *op) {
    for (StringRef name :
         {stableLoadAttrName, restoredLoadAttrName, undoAttrName, rareAttrName,
          reverseSweepAttrName, combinedAttrName, separableAttrName,
          repeatableAttrName, fusionRemarkAttrName, overwrittenAttrName,
          unreplayedAttrName})
      op->removeDiscardableAttr(name);
    dropReplayMarks(op);
    Emitter b(op->getLoc(), op);
    if (isa<TypeHintOp>(op) || lowerShadowOp(b, op, arenas, scopes) ||
        lowerTapeOp(b, op, arenas, scopes) || lowerHandleOp(b, op, messages))
      op->erase();
  });
  lowerArenas(function, arenas);
}

/// See Note [Tiles]. Of such a load, only the forward sweep's is `restored`.
static LogicalResult checkTiles(FunctionOpInterface function) {
  auto check = [](Operation *op) -> WalkResult {
    if (!op->removeDiscardableAttr(awaitsFusionAttrName) ||
        op->hasAttr(restoredLoadAttrName))
      return success();
    return emitError(op->getLoc())
           << "the reverse sweep cannot read this tile again, since its loop "
              "could not be fused with its reverse; store the loop's result "
              "as it is, and do the rest in another kernel";
  };
  return failure(function->walk(check).wasInterrupted());
}

static LogicalResult prepareForDevice(FunctionOpInterface function,
                                      TapeStorage storage,
                                      const AliasScopes &scopes) {
  if (!isOnDevice(function))
    return success();
  if (storage == TapeStorage::Plain)
    return emitError(function.getLoc())
           << "a request cannot be differentiated again on the device; write "
              "out the inner derivative";
  return success(succeeded(checkTiles(function)) &&
                 succeeded(reserveStack(function)) &&
                 succeeded(lowerAtomicSums(function, scopes)));
}

LogicalResult
autodiff::lowerAutodiffOps(ArrayRef<FunctionOpInterface> functions,
                           TapeStorage storage) {
  llvm::for_each(functions, boxSavedTensors);
  auto check = [](Operation *op) { return WalkResult(checkLowerable(op)); };
  for (FunctionOpInterface function : functions)
    if (function->walk(check).wasInterrupted())
      return failure();
  if (functions.empty())
    return success();
  Messages messages(functions);
  Arenas arenas(functions, storage, messages);
  AliasScopes scopes(functions.front()->getContext());
  if (llvm::count_if(functions, [&](FunctionOpInterface function) {
        return failed(prepareForDevice(function, storage, scopes));
      }) != 0)
    return failure();
  for (FunctionOpInterface function : functions) {
    if (!function.isExternal())
      lowerFunction(function, arenas,
                    storage == TapeStorage::Pooled ? &scopes : nullptr,
                    messages);
    replaceHandleTypes(function);
  }
  return success();
}

namespace {
struct Lower : autodiff::impl::LowerPassBase<Lower> {
  void getDependentDialects(DialectRegistry &registry) const override {
    Base::getDependentDialects(registry);
    registry.insert<vector::VectorDialect>();
    addTensorDialects(registry);
  }

  void runOnOperation() override {
    SmallVector<FunctionOpInterface> functions;
    getOperation().walk([&](Operation *op) {
      for (StringRef name :
           {integerAccessAttrName, privateGlobalAttrName, sharedShadowAttrName,
            transientAttrName, runByAllAttrName})
        op->removeDiscardableAttr(name);
      if (auto function = dyn_cast<FunctionOpInterface>(op))
        functions.push_back(function);
    });
    if (failed(lowerAutodiffOps(functions, TapeStorage::Pooled)))
      signalPassFailure();
  }
};
} // namespace
