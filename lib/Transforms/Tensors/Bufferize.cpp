// The --autodiff-bufferize pass.

#include "Tensors.h"

#include "../Raise/Raise.h"
#include "EnzymeMLIR/Analysis/Program.h"
#include "EnzymeMLIR/Support/Shaped.h"
#include "EnzymeMLIR/Transforms/Passes.h"
#include "EnzymeMLIR/Transforms/Prepare.h"
#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Bufferization/Transforms/OneShotAnalysis.h"
#include "mlir/Dialect/Bufferization/Transforms/OneShotModuleBufferize.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Dialect/Vector/Transforms/LoweringPatterns.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::autodiff {
#define GEN_PASS_DEF_BUFFERIZEPASS
#include "EnzymeMLIR/Transforms/Passes.h.inc"
} // namespace mlir::autodiff

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::bufferization;

/// A caller outside the module cannot be made to copy what would be written.
static void protectArguments(FunctionOpInterface function) {
  StringRef writable = BufferizationDialect::kWritableAttrName;
  for (auto [index, type] : llvm::enumerate(function.getArgumentTypes()))
    if (function.isPublic() && isa<TensorType>(type) &&
        !function.getArgAttr(index, writable))
      function.setArgAttr(index, writable,
                          BoolAttr::get(function.getContext(), false));
}

/// Upstream refuses a view of memory that other tensors may share.
static void copySharedViews(FunctionOpInterface function) {
  function->walk([](ToTensorOp view) {
    if (!view.getRestrict() && isOnPlainTensors(view))
      copyAtOnce(view);
  });
}

/// Upstream cannot bufferize affine loops and conditions.
static void lowerAffineOnTensors(FunctionOpInterface function) {
  WalkResult walk = function->walk([](Operation *op) {
    return WalkResult(
        failure(isa<affine::AffineForOp, affine::AffineIfOp>(op) &&
                isOnPlainTensors(op)));
  });
  if (!walk.wasInterrupted())
    return;
  RewritePatternSet patterns(function.getContext());
  populateAffineToStdConversionPatterns(patterns);
  (void)applyPatternsGreedily(function, std::move(patterns));
}

/// Upstream cannot copy the destination of a write inside a `vector.mask`.
static void unwrapMasks(FunctionOpInterface function) {
  SmallVector<Operation *> masks;
  function->walk([&](vector::MaskOp mask) {
    if (isOnPlainTensors(mask))
      masks.push_back(mask);
  });
  if (masks.empty())
    return;
  RewritePatternSet patterns(function.getContext());
  vector::populateVectorMaskLoweringPatternsForSideEffectingOps(patterns);
  (void)applyOpPatternsGreedily(masks, std::move(patterns));
}

/// Upstream takes a write at the origin for one of the whole tensor by their
/// sizes alone, whatever its mask and map, and would not copy the rest.
static void keepUnwritten(vector::TransferWriteOp write) {
  if (!isOnPlainTensors(write) || !write.getShapedType().hasStaticShape() ||
      !llvm::all_of(write.getIndices(), isZeroInteger) ||
      (!write.getMask() && write.getPermutationMap().isIdentity()))
    return;
  Emitter b(write.getLoc(), write);
  write.getBaseMutable().assign(emitSnapshot(b, write.getBase()));
}

static LogicalResult prepareFunction(FunctionOpInterface function) {
  if (function.isExternal())
    return success();
  if (failed(structureControlFlow(function)))
    return failure();
  protectArguments(function);
  lowerAffineOnTensors(function);
  unwrapMasks(function);
  function->walk(keepUnwritten);
  decomposeTensorOps(function);
  copySharedViews(function);
  replacePoisonTensors(function);
  separateCarriedTensors(function);
  return success();
}

namespace {
class Bufferizer {
public:
  explicit Bufferizer(ModuleOp module);
  LogicalResult run();

private:
  LogicalResult bufferize();
  SmallVector<Value> buffersOf(FunctionOpInterface function);

  ModuleOp module;
  SymbolTableCollection symbols;
  /// Each function that uses tensors, with its results that are some.
  llvm::MapVector<Operation *, llvm::BitVector> functions;
  DenseSet<Operation *> allocations;
};
} // namespace

Bufferizer::Bufferizer(ModuleOp module) : module(module) {
  for (auto function : module.getOps<FunctionOpInterface>()) {
    if (!usesTensors(function))
      continue;
    llvm::BitVector &results = functions[function];
    for (Type type : function.getResultTypes())
      results.push_back(isPlainTensor(type));
  }
}

LogicalResult Bufferizer::bufferize() {
  OneShotBufferizationOptions options;
  options.bufferizeFunctionBoundaries = true;
  options.allowReturnAllocsFromLoops = true;
  options.setFunctionBoundaryTypeConversion(LayoutMapOption::IdentityLayoutMap);
  // Aligning a pointer would hide from LLVM that it leads to new memory.
  options.allocationFn = [&](OpBuilder &b, Location loc, MemRefType type,
                             ValueRange sizes, unsigned) -> FailureOr<Value> {
    auto allocation = memref::AllocOp::create(b, loc, type, sizes);
    allocations.insert(allocation);
    return allocation.getResult();
  };
  BufferizationState state;
  return runOneShotModuleBufferize(module, options, state);
}

SmallVector<Value> Bufferizer::buffersOf(FunctionOpInterface function) {
  SmallVector<Value> buffers;
  function->walk([&](Operation *op) {
    if (isa<memref::AllocOp>(op) && allocations.contains(op))
      buffers.push_back(op->getResult(0));
    llvm::BitVector results = functions.lookup(findCallee(op, symbols));
    for (unsigned index : results.set_bits())
      buffers.push_back(op->getResult(index));
  });
  return buffers;
}

LogicalResult Bufferizer::run() {
  for (Operation *function : llvm::make_first_range(functions))
    if (failed(prepareFunction(cast<FunctionOpInterface>(function))))
      return failure();
  if (!functions.empty() && failed(bufferize()))
    return failure();
  for (auto &[op, results] : functions)
    if (auto function = cast<FunctionOpInterface>(op); !function.isExternal())
      freeBuffers(function, buffersOf(function),
                  Program::isStructured(function) ? results
                                                  : llvm::BitVector());
  return success();
}

namespace {
struct Bufferize : autodiff::impl::BufferizePassBase<Bufferize> {
  void getDependentDialects(DialectRegistry &registry) const override {
    addTensorDialects(registry);
    registry.insert<ub::UBDialect>();
  }

  void runOnOperation() override {
    expandClones(getOperation());
    if (getOperation()
            .walk([&](ModuleOp module) {
              return WalkResult(Bufferizer(module).run());
            })
            .wasInterrupted())
      signalPassFailure();
  }
};
} // namespace
