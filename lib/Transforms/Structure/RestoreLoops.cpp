// The --autodiff-restore-loops pass. See Note [Origins].

#include "../Raise/SoundPatterns.h"
#include "AffineForms.h"
#include "Structure.h"

#include "EnzymeMLIR/Transforms/Passes.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "mlir/Transforms/LoopInvariantCodeMotionUtils.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::autodiff {
#define GEN_PASS_DEF_RESTORELOOPSPASS
#include "EnzymeMLIR/Transforms/Passes.h.inc"
} // namespace mlir::autodiff

using namespace mlir;
using namespace mlir::affine;
using namespace mlir::autodiff;

static Operation *replace(Operation *op, Operation *other) {
  op->replaceAllUsesWith(other);
  op->erase();
  return other;
}

/// Gives `to` the regions of `from`, with affine terminators.
static void moveRegions(Operation *from, Operation *to) {
  for (auto [old, region] : llvm::zip(from->getRegions(), to->getRegions())) {
    region.takeBody(old);
    for (Block &block : region) {
      Operation *yield = block.getTerminator();
      Emitter b(yield->getLoc(), yield);
      replace(yield, AffineYieldOp::create(b, yield->getOperands()));
    }
  }
}

static Operation *restoreAffineFor(scf::ForOp loop) {
  FailureOr<AffineRange> range = findAffineRange(loop, loop);
  if (failed(range))
    return nullptr;
  Emitter b(loop.getLoc(), loop);
  auto affine = AffineForOp::create(b, range->lower.operands, range->lower.form,
                                    range->upper.operands, range->upper.form,
                                    range->step, loop.getInitArgs());
  moveRegions(loop, affine);
  Block *body = affine.getBody();
  Value variable = body->insertArgument(0U, b.getIndexType(), b.getLoc());
  b.setInsertionPointToStart(body);
  body->getArgument(1).replaceAllUsesWith(range->emitCounter(b, variable));
  body->eraseArgument(1);
  return replace(loop, affine);
}

static Operation *restoreAffineIf(scf::IfOp branch) {
  auto set = findIntegerSet(branch.getCondition(), branch);
  if (failed(set))
    return nullptr;
  Emitter b(branch.getLoc(), branch);
  auto affine = AffineIfOp::create(b, branch.getResultTypes(), set->form,
                                   set->operands, /*withElseRegion=*/true);
  moveRegions(branch, affine);
  return replace(branch, affine);
}

static Operation *emitAffine(Emitter &b, memref::LoadOp op,
                             const Applied<AffineMap> &map) {
  return AffineLoadOp::create(b, op.getMemRef(), map.form, map.operands);
}

static Operation *emitAffine(Emitter &b, memref::StoreOp op,
                             const Applied<AffineMap> &map) {
  return AffineStoreOp::create(b, op.getValue(), op.getMemRef(), map.form,
                               map.operands);
}

static Operation *emitAffine(Emitter &b, vector::LoadOp op,
                             const Applied<AffineMap> &map) {
  return AffineVectorLoadOp::create(b, op.getVectorType(), op.getBase(),
                                    map.form, map.operands);
}

static Operation *emitAffine(Emitter &b, vector::StoreOp op,
                             const Applied<AffineMap> &map) {
  return AffineVectorStoreOp::create(b, op.getValueToStore(), op.getBase(),
                                     map.form, map.operands);
}

static void restoreAffineAccess(Operation *op) {
  llvm::TypeSwitch<Operation *>(op)
      .Case<memref::LoadOp, memref::StoreOp, vector::LoadOp, vector::StoreOp>(
          [](auto access) {
            bool hasVectors =
                isa<vector::LoadOp, vector::StoreOp>(*access) &&
                isa<VectorType>(access.getMemRefType().getElementType());
            if (hasVectors || access.getNontemporal() || access.getAlignment())
              return;
            auto map = findAffineMap(access.getIndices(), access);
            Emitter b(access.getLoc(), access);
            if (succeeded(map))
              replace(access, emitAffine(b, access, *map));
          });
}

/// The op that has replaced the loop or branch `op`, or null.
static Operation *restoreRegionOp(Operation *op, bool isInAffineNest) {
  Origin origin = Origin::of(op);
  Operation *restored = nullptr;
  auto loop = dyn_cast<scf::ForOp>(op);
  if (loop && origin.isParallel() && origin.unchecked == Origin::Sweep::None)
    restored = restoreParallel(loop);
  if (!restored && origin.isParallel())
    origin = origin.sequential();
  if (!restored && loop && origin.isAffine())
    restored = restoreAffineFor(loop);
  // Canonicalization rebuilds branches, and forgets their origins.
  else if (!restored && isa<scf::IfOp>(op) && (origin || isInAffineNest))
    restored = restoreAffineIf(cast<scf::IfOp>(op));
  if (restored && origin.attributes)
    for (NamedAttribute attribute : origin.attributes)
      restored->setDiscardableAttr(attribute.getName(), attribute.getValue());
  return restored;
}

/// From the outside in, since an index is affine only in affine counters.
static void restoreIn(Operation *parent, bool isInAffineNest) {
  for (Region &region : parent->getRegions()) {
    for (Block &block : region) {
      for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
        if (op->getNumRegions() == 0) {
          if (isInAffineNest)
            restoreAffineAccess(op);
          continue;
        }
        bool isAffine = isInAffineNest || Origin::of(op).isAffine();
        Operation *restored = restoreRegionOp(op, isInAffineNest);
        if (!restored)
          Origin().attachTo(op);
        restoreIn(restored ? restored : op, isAffine);
      }
    }
  }
}

/// The bounds of all dimensions of a parallel op must be known before it.
static void hoistBounds(Operation *function) {
  function->walk([](scf::ForOp loop) {
    if (hasNextDimension(loop))
      moveLoopInvariantCode(loop);
  });
}

/// Full canonicalization would merge parallel loops, and drop their attributes.
static void tidy(Operation *function) {
  MLIRContext *context = function->getContext();
  RewritePatternSet patterns(context);
  arith::IndexCastOp::getCanonicalizationPatterns(patterns, context);
  scf::IfOp::getCanonicalizationPatterns(patterns, context);
  replaceUnsoundPatterns(patterns);
  GreedyRewriteConfig config;
  config.setRegionSimplificationLevel(GreedySimplifyRegionLevel::Disabled);
  (void)applyPatternsGreedily(function, std::move(patterns), config);
  IRRewriter rewriter(context);
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, function);
}

namespace {
struct RestoreLoops : autodiff::impl::RestoreLoopsPassBase<RestoreLoops> {
  void getDependentDialects(DialectRegistry &registry) const override {
    registry
        .insert<AffineDialect, arith::ArithDialect, memref::MemRefDialect>();
  }

  void runOnOperation() override {
    auto stopAtOrigin = [](Operation *op) {
      return WalkResult(success(op->getNumRegions() == 0 || !Origin::of(op)));
    };
    getOperation().walk([&](FunctionOpInterface function) {
      if (!function->walk(stopAtOrigin).wasInterrupted())
        return;
      hoistBounds(function);
      restoreIn(function, /*isInAffineNest=*/false);
      tidy(function);
    });
  }
};
} // namespace
