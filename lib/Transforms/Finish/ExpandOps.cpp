// The --autodiff-expand-ops pass.

#include "Expand.h"

#include "EnzymeMLIR/Support/Libm.h"
#include "EnzymeMLIR/Transforms/Passes.h"
#include "EnzymeMLIR/Transforms/RareOps.h"
#include "mlir/Conversion/VectorToSCF/VectorToSCF.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/Transforms/Transforms.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Vector/Transforms/LoweringPatterns.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::autodiff {
#define GEN_PASS_DEF_EXPANDOPSPASS
#include "EnzymeMLIR/Transforms/Passes.h.inc"
} // namespace mlir::autodiff

using namespace mlir;
using namespace mlir::autodiff;

/// Whether LLVM has no intrinsic for `op`, or upstream expands it with a loss
/// of precision. Each of these ops has the name of its libm function. A
/// kernel gets it from libdevice.
static bool needsLibm(Operation *op) {
  return isa<math::AcoshOp, math::AsinhOp, math::AtanhOp, math::CbrtOp,
             math::ErfOp, math::ErfcOp, math::ExpM1Op, math::Log1pOp>(op) &&
         !op->getParentOfType<gpu::GPUModuleOp>();
}

/// Finds or declares the libm function of `op` on `type`.
static FailureOr<FunctionOpInterface>
declareLibm(Operation *op, Type type, SymbolTableCollection &symbols) {
  std::string name = (op->getName().stripDialect() + libmSuffix(type)).str();
  SymbolTable &table =
      symbols.getSymbolTable(SymbolTable::getNearestSymbolTable(op));
  if (Operation *existing = table.lookup(name)) {
    auto function = dyn_cast<FunctionOpInterface>(existing);
    if (function && function.getArgumentTypes() == ArrayRef(type) &&
        function.getResultTypes() == ArrayRef(type))
      return function;
    return op->emitOpError("needs libm's '")
           << name << "', but the module gives that name to something else";
  }
  OpBuilder builder(op->getContext());
  auto function =
      LLVM::LLVMFuncOp::create(builder, builder.getUnknownLoc(), name,
                               LLVM::LLVMFunctionType::get(type, type));
  function.setMemoryEffectsAttr(LLVM::MemoryEffectsAttr::get(
      op->getContext(),
      SmallVector<LLVM::ModRefInfo>(6, LLVM::ModRefInfo::NoModRef)));
  function.setNoUnwind(true);
  function.setWillReturn(true);
  table.insert(function);
  return cast<FunctionOpInterface>(*function);
}

static Value callOnScalar(OpBuilder &builder, Location loc,
                          FunctionOpInterface function, Value operand) {
  Type type = operand.getType(), wide = function.getResultTypes().front();
  if (type != wide)
    operand = arith::ExtFOp::create(builder, loc, wide, operand);
  Value result;
  if (auto callee = dyn_cast<LLVM::LLVMFuncOp>(*function))
    result = LLVM::CallOp::create(builder, loc, callee, operand).getResult();
  else
    result =
        func::CallOp::create(builder, loc, function.getName(), wide, operand)
            .getResult(0);
  return type == wide ? result
                      : arith::TruncFOp::create(builder, loc, type, result);
}

static LogicalResult callLibm(Operation *op, SymbolTableCollection &symbols) {
  Value operand = op->getOperand(0);
  auto vectorType = dyn_cast<VectorType>(operand.getType());
  Type type = vectorType ? vectorType.getElementType() : operand.getType();
  // The final check reports what is left.
  if (!isa<FloatType>(type) || (vectorType && vectorType.isScalable()))
    return success();
  IRRewriter rewriter(op);
  if (type.getIntOrFloatBitWidth() < 32)
    type = rewriter.getF32Type();
  FailureOr<FunctionOpInterface> function = declareLibm(op, type, symbols);
  if (failed(function))
    return failure();
  Location loc = op->getLoc();
  if (!vectorType) {
    rewriter.replaceOp(op, callOnScalar(rewriter, loc, *function, operand));
    return success();
  }
  SmallVector<int64_t> strides = computeStrides(vectorType.getShape());
  Value result = operand;
  for (int64_t lane = 0; lane < vectorType.getNumElements(); ++lane) {
    SmallVector<int64_t> position = delinearize(lane, strides);
    Value element = vector::ExtractOp::create(rewriter, loc, operand, position);
    element = callOnScalar(rewriter, loc, *function, element);
    result = vector::InsertOp::create(rewriter, loc, element, result, position);
  }
  rewriter.replaceOp(op, result);
  return success();
}

/// LLVM's `powi` takes only a scalar i32 exponent.
static LogicalResult expandIntegerPower(math::FPowIOp op,
                                        PatternRewriter &rewriter) {
  if (op.getRhs().getType().isInteger(32))
    return failure();
  Value exponent =
      arith::SIToFPOp::create(rewriter, op.getLoc(), op.getType(), op.getRhs());
  rewriter.replaceOpWithNewOp<math::PowFOp>(op, op.getLhs(), exponent,
                                            op.getFastmathAttr());
  return success();
}

static LogicalResult expandClamp(math::ClampFOp op, PatternRewriter &rewriter) {
  Value capped = arith::MinimumFOp::create(rewriter, op.getLoc(), op.getValue(),
                                           op.getMax(), op.getFastmath());
  rewriter.replaceOpWithNewOp<arith::MaximumFOp>(op, capped, op.getMin(),
                                                 op.getFastmath());
  return success();
}

/// Computes the strides of the expanded memref. Upstream's patterns crash when
/// one dimension expands into two dynamic ones.
static void expandShape(memref::ExpandShapeOp op) {
  IRRewriter rewriter(op);
  Location loc = op.getLoc();
  auto source =
      memref::ExtractStridedMetadataOp::create(rewriter, loc, op.getSrc());
  SmallVector<OpFoldResult> sizes = op.getMixedOutputShape();
  SmallVector<OpFoldResult> strides(sizes.size(), rewriter.getIndexAttr(1));
  for (auto [group, innermost] :
       llvm::zip(op.getReassociationIndices(), source.getStrides())) {
    Value stride = innermost;
    for (int64_t dimension : llvm::reverse(group)) {
      strides[dimension] = stride;
      stride = arith::MulIOp::create(
          rewriter, loc, stride,
          getValueOrCreateConstantIndexOp(rewriter, loc, sizes[dimension]));
    }
  }
  // What the result's type states must be given as a constant.
  auto [knownStrides, knownOffset] = op.getResultType().getStridesAndOffset();
  auto prefer = [&](int64_t known, OpFoldResult computed) -> OpFoldResult {
    return ShapedType::isDynamic(known) ? computed
                                        : rewriter.getIndexAttr(known);
  };
  for (auto [known, stride] : llvm::zip(knownStrides, strides))
    stride = prefer(known, stride);
  rewriter.replaceOpWithNewOp<memref::ReinterpretCastOp>(
      op, op.getResultType(), source.getBaseBuffer(),
      prefer(knownOffset, source.getOffset()), sizes, strides);
}

static RewritePatternSet expansionPatterns(MLIRContext *context) {
  RewritePatternSet patterns(context);
  patterns.add(expandClamp);
  patterns.add(expandIntegerPower);
  populateAtomicPatterns(patterns);
  populateTransferPatterns(patterns);
  populateVectorRowPatterns(patterns);
  memref::populateExpandStridedMetadataPatterns(patterns);
  populateVectorToSCFConversionPatterns(
      patterns, VectorTransferToSCFOptions().enableFullUnroll());
  vector::populateVectorBitCastLoweringPatterns(patterns);
  vector::populateVectorBroadcastLoweringPatterns(patterns);
  vector::populateVectorContractLoweringPatterns(
      patterns, vector::VectorContractLowering::OuterProduct);
  vector::populateVectorGatherLoweringPatterns(patterns);
  vector::populateVectorInsertExtractStridedSliceTransforms(patterns);
  vector::populateVectorInterleaveLoweringPatterns(patterns);
  vector::populateVectorMaskMaterializationPatterns(
      patterns, /*force32BitVectorIndices=*/false);
  vector::populateVectorMaskOpLoweringPatterns(patterns);
  vector::populateVectorMultiReductionLoweringPatterns(
      patterns, vector::VectorMultiReductionLowering::InnerParallel);
  vector::populateVectorRankReducingFMAPattern(patterns);
  vector::populateVectorShapeCastLoweringPatterns(patterns);
  vector::populateVectorStepLoweringPatterns(patterns);
  vector::populateVectorTransferLoweringPatterns(patterns,
                                                 /*maxTransferRank=*/1);
  vector::populateVectorTransposeLoweringPatterns(
      patterns, vector::VectorTransposeLowering::EltWise);
  return patterns;
}

static SmallVector<Operation *> findOps(ModuleOp module,
                                        function_ref<bool(Operation *)> test) {
  SmallVector<Operation *> ops;
  module.walk([&](Operation *op) {
    if (test(op))
      ops.push_back(op);
  });
  return ops;
}

static bool isVectorOp(Operation *op) {
  return isa_and_nonnull<vector::VectorDialect>(op->getDialect());
}

/// The driver misses the ops in new regions, which is where a transfer puts its
/// rows. So there is a round for each dimension.
static void applyExpansionPatterns(ModuleOp module) {
  constexpr unsigned maxRounds = 32;
  SmallVector<Operation *> ops = findOps(module, [](Operation *op) {
    return isa<math::ClampFOp, math::FPowIOp>(op) || isVectorOp(op) ||
           isa_and_nonnull<memref::MemRefDialect>(op->getDialect());
  });
  if (ops.empty())
    return;
  FrozenRewritePatternSet patterns(expansionPatterns(module.getContext()));
  GreedyRewriteConfig config;
  config.setStrictness(GreedyRewriteStrictness::ExistingAndNewOps);
  bool changed = true;
  for (unsigned round = 0; changed && round < maxRounds; ++round) {
    (void)applyOpPatternsGreedily(ops, patterns, config, &changed);
    ops = findOps(module, isVectorOp);
  }
}

namespace {
struct ExpandOpsPass : autodiff::impl::ExpandOpsPassBase<ExpandOpsPass> {
  void getDependentDialects(DialectRegistry &registry) const override {
    Base::getDependentDialects(registry);
    registry.insert<cf::ControlFlowDialect, math::MathDialect>();
  }

  void runOnOperation() override {
    if (failed(expandComplexOps(getOperation())) ||
        failed(defineBrainFloatRounding(getOperation())))
      return signalPassFailure();
    SymbolTableCollection symbols;
    WalkResult result = getOperation().walk([&](Operation *op) -> WalkResult {
      return needsLibm(op) ? callLibm(op, symbols) : success();
    });
    if (result.wasInterrupted())
      return signalPassFailure();

    expandRareOps(getOperation());
    expandStridedCopies(getOperation());
    getOperation().walk(expandShape);
    applyExpansionPatterns(getOperation());
  }
};
} // namespace
