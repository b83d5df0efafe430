// Halves switches of many cases. Each case of a derivative yields the adjoints
// that any case changes, and only whole ops can be cut into parts.

#include "Raise.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::autodiff;

constexpr size_t maxCases = 32;
/// A longer default is not copied into each half.
constexpr size_t maxCopiedOps = 16;

using Case = std::pair<int64_t, Region *>;

/// Does what `op` does for `cases`, which are sorted, and for its default.
static ValueRange emitCases(OpBuilder &b, scf::IndexSwitchOp op,
                            ArrayRef<Case> cases) {
  Location loc = op.getLoc();
  if (cases.size() <= maxCases) {
    auto values = llvm::to_vector(llvm::make_first_range(cases));
    auto few = scf::IndexSwitchOp::create(b, loc, op.getResultTypes(),
                                          op.getArg(), values, cases.size());
    for (auto [region, item] : llvm::zip(few.getCaseRegions(), cases))
      region.takeBody(*item.second);
    IRMapping mapping;
    op.getDefaultRegion().cloneInto(&few.getDefaultRegion(), mapping);
    return few.getResults();
  }
  size_t half = cases.size() / 2;
  Value middle = arith::ConstantIndexOp::create(b, loc, cases[half].first);
  Value isLow = arith::CmpIOp::create(b, loc, arith::CmpIPredicate::slt,
                                      op.getArg(), middle);
  auto emit = [&](ArrayRef<Case> some) {
    return [=](OpBuilder &inner, Location) {
      scf::YieldOp::create(inner, loc, emitCases(inner, op, some));
    };
  };
  return scf::IfOp::create(b, loc, isLow, emit(cases.take_front(half)),
                           emit(cases.drop_front(half)))
      .getResults();
}

static bool isShort(Block &block) {
  return llvm::hasNItemsOrLess(block, maxCopiedOps) &&
         llvm::all_of(block,
                      [](Operation &op) { return op.getNumRegions() == 0; });
}

/// Has the default of `op` only say that it was taken, and runs it afterwards.
static scf::IndexSwitchOp deferDefault(scf::IndexSwitchOp op) {
  OpBuilder b(op);
  Location loc = op.getLoc();
  Value no = arith::ConstantIntOp::create(b, loc, 0, 1);
  SmallVector<Value> deferred =
      llvm::map_to_vector(op.getResultTypes(), [&](Type type) -> Value {
        return ub::PoisonOp::create(b, loc, type);
      });
  deferred.push_back(arith::ConstantIntOp::create(b, loc, 1, 1));
  auto cases =
      scf::IndexSwitchOp::create(b, loc, ValueRange(deferred).getTypes(),
                                 op.getArg(), op.getCases(), op.getNumCases());
  for (auto [to, from] :
       llvm::zip(cases.getCaseRegions(), op.getCaseRegions())) {
    to.takeBody(from);
    Operation *yield = to.front().getTerminator();
    yield->insertOperands(yield->getNumOperands(), no);
  }
  auto after =
      scf::IfOp::create(b, loc, op.getResultTypes(), cases.getResults().back());
  after.getThenRegion().takeBody(op.getDefaultRegion());
  b.createBlock(&after.getElseRegion());
  scf::YieldOp::create(b, loc, cases.getResults().drop_back());
  b.createBlock(&cases.getDefaultRegion());
  scf::YieldOp::create(b, loc, deferred);
  op.replaceAllUsesWith(after.getResults());
  op.erase();
  return cases;
}

void autodiff::halveSwitches(FunctionOpInterface function) {
  function->walk([](scf::IndexSwitchOp op) {
    if (op.getNumCases() <= maxCases)
      return;
    if (!isShort(op.getDefaultBlock()))
      op = deferDefault(op);
    SmallVector<Case> cases;
    for (auto [value, region] : llvm::zip(op.getCases(), op.getCaseRegions()))
      cases.emplace_back(value, &region);
    llvm::sort(cases, llvm::less_first());
    OpBuilder b(op);
    op.replaceAllUsesWith(emitCases(b, op, cases));
    op.erase();
  });
}
