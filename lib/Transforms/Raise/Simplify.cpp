// Canonicalization, with the patterns that tidy lifted control flow.

#include "Raise.h"
#include "SoundPatterns.h"

#include "EnzymeMLIR/Support/Marks.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;
using namespace mlir::autodiff;

//===----------------------------------------------------------------------===//
// Flags
//===----------------------------------------------------------------------===//

// Lifting records the way out of a branch or loop in an i32, and tests that
// later. Moving each test to where the number is chosen leaves plain i1 values.

/// The terminators whose operands become the results of a structured op.
static SmallVector<Operation *> exitsOf(Operation *op) {
  if (auto loop = dyn_cast<scf::WhileOp>(op))
    return {loop.getConditionOp()};
  SmallVector<Operation *> exits;
  if (isa<scf::IfOp, scf::IndexSwitchOp>(op))
    for (Region &region : op->getRegions())
      exits.push_back(region.front().getTerminator());
  return exits;
}

static Value exitOperand(Operation *exit, OpResult result) {
  unsigned skipped = isa<scf::ConditionOp>(exit) ? 1 : 0;
  return exit->getOperand(skipped + result.getResultNumber());
}

static bool isWidenedBoolean(Operation *op) {
  return isa<arith::ExtUIOp>(op) && op->getOperand(0).getType().isInteger(1);
}

/// Whether `value` is a constant, or may be a choice among constants.
static bool looksLikeFlag(Value value) {
  Operation *op = value.getDefiningOp();
  return op &&
         (op->hasTrait<OpTrait::ConstantLike>() || isWidenedBoolean(op) ||
          isa<arith::SelectOp, scf::IfOp, scf::IndexSwitchOp, scf::WhileOp>(
              op));
}

/// Repeats `test`, an op whose first operand is a flag, on `flag`.
static Value applyTest(PatternRewriter &rewriter, Operation *test, Value flag) {
  if (flag.getDefiningOp<ub::PoisonOp>())
    return ub::PoisonOp::create(rewriter, test->getLoc(), rewriter.getI1Type());
  Operation *copy = rewriter.clone(*test);
  rewriter.modifyOpInPlace(copy, [&] {
    copy->setOperand(0, flag);
    if (copy->getNumOperands() == 2) {
      rewriter.setInsertionPoint(copy);
      Operation *constant = test->getOperand(1).getDefiningOp();
      copy->setOperand(1, rewriter.clone(*constant)->getResult(0));
      rewriter.setInsertionPointAfter(copy);
    }
  });
  return copy->getResult(0);
}

/// Replaces a structured op by one that has an i1 as a further result.
static Value appendBooleanResult(PatternRewriter &rewriter, Operation *op) {
  OperationState state(op->getLoc(), op->getName(), op->getOperands(),
                       op->getResultTypes(), op->getAttrs());
  state.addTypes(rewriter.getI1Type());
  for (Region &region : op->getRegions())
    state.addRegion()->takeBody(region);
  rewriter.setInsertionPoint(op);
  Operation *wider = rewriter.create(state);
  if (auto loop = dyn_cast<scf::WhileOp>(wider))
    loop.getAfter().addArgument(rewriter.getI1Type(), loop.getLoc());
  rewriter.replaceOp(op, wider->getResults().drop_back());
  return wider->getResults().back();
}

static LogicalResult moveTestIntoRegions(PatternRewriter &rewriter,
                                         Operation *test, OpResult flag) {
  SmallVector<Operation *> exits = exitsOf(flag.getOwner());
  if (exits.empty() || !llvm::all_of(exits, [&](Operation *exit) {
        return looksLikeFlag(exitOperand(exit, flag));
      }))
    return failure();
  for (Operation *exit : exits) {
    rewriter.setInsertionPoint(exit);
    Value outcome = applyTest(rewriter, test, exitOperand(exit, flag));
    rewriter.modifyOpInPlace(
        exit, [&] { exit->insertOperands(exit->getNumOperands(), outcome); });
  }
  rewriter.replaceOp(test, appendBooleanResult(rewriter, flag.getOwner()));
  return success();
}

static LogicalResult moveTestToFlag(PatternRewriter &rewriter,
                                    Operation *test) {
  auto flag = dyn_cast<OpResult>(test->getOperand(0));
  if (!flag || !flag.getType().isInteger(32))
    return failure();
  auto replaceByChoice = [&](Value condition, Value ifTrue, Value ifFalse) {
    Value first = applyTest(rewriter, test, ifTrue);
    Value second = applyTest(rewriter, test, ifFalse);
    rewriter.replaceOpWithNewOp<arith::SelectOp>(test, condition, first,
                                                 second);
    return success();
  };
  if (isWidenedBoolean(flag.getOwner())) {
    Value one = arith::ConstantIntOp::create(rewriter, test->getLoc(), 1, 32);
    Value zero = arith::ConstantIntOp::create(rewriter, test->getLoc(), 0, 32);
    return replaceByChoice(flag.getOwner()->getOperand(0), one, zero);
  }
  auto select = dyn_cast<arith::SelectOp>(flag.getOwner());
  if (!select)
    return moveTestIntoRegions(rewriter, test, flag);
  if (!looksLikeFlag(select.getTrueValue()) ||
      !looksLikeFlag(select.getFalseValue()))
    return failure();
  return replaceByChoice(select.getCondition(), select.getTrueValue(),
                         select.getFalseValue());
}

static LogicalResult simplifyFlagComparison(arith::CmpIOp op,
                                            PatternRewriter &rewriter) {
  bool isEquality = op.getPredicate() == arith::CmpIPredicate::eq ||
                    op.getPredicate() == arith::CmpIPredicate::ne;
  if (!isEquality || !matchPattern(op.getRhs(), m_Constant()))
    return failure();
  return moveTestToFlag(rewriter, op);
}

static LogicalResult simplifyFlagTruncation(arith::TruncIOp op,
                                            PatternRewriter &rewriter) {
  return op.getType().isInteger(1) ? moveTestToFlag(rewriter, op) : failure();
}

//===----------------------------------------------------------------------===//
// Loops that test at the top
//===----------------------------------------------------------------------===//

static bool isNegationOf(Value value, Value other) {
  auto op = value.getDefiningOp<arith::XOrIOp>();
  return op && op.getLhs() == other && matchPattern(op.getRhs(), m_One());
}

/// Whether two booleans always differ.
static bool areOpposite(Value first, Value second) {
  if (isNegationOf(first, second) || isNegationOf(second, first))
    return true;
  auto a = first.getDefiningOp<arith::CmpIOp>();
  auto b = second.getDefiningOp<arith::CmpIOp>();
  return a && b && a.getLhs() == b.getLhs() && a.getRhs() == b.getRhs() &&
         a.getPredicate() == arith::invertPredicate(b.getPredicate());
}

namespace {
/// An `scf.if` at the end of a loop's test that does work only if the loop
/// goes on.
struct LoopBody {
  scf::IfOp branch;
  Block *staying;
  /// Holds only a yield; null for an `scf.if` without `else`.
  Block *leaving;
};
} // namespace

static std::optional<LoopBody> findLoopBody(scf::WhileOp loop) {
  scf::ConditionOp exit = loop.getConditionOp();
  Operation *last = exit->getPrevNode();
  while (last && last->getNumRegions() == 0 && isMemoryEffectFree(last))
    last = last->getPrevNode();
  auto branch = dyn_cast_if_present<scf::IfOp>(last);
  if (!branch || !llvm::all_of(branch->getUsers(),
                               [&](Operation *user) { return user == exit; }))
    return std::nullopt;
  LoopBody body{branch, branch.thenBlock(), branch.elseBlock()};
  if (areOpposite(branch.getCondition(), exit.getCondition()))
    std::swap(body.staying, body.leaving);
  else if (branch.getCondition() != exit.getCondition())
    return std::nullopt;
  if (!body.staying || (body.leaving && !llvm::hasSingleElement(*body.leaving)))
    return std::nullopt;
  return body;
}

/// Makes each value of the "before" region that the "after" region uses an
/// argument of the latter, and adds it to `passed`.
static void passCapturedValues(scf::WhileOp loop, SmallVector<Value> &passed,
                               PatternRewriter &rewriter) {
  Block *after = loop.getAfterBody();
  DenseMap<Value, Value> arguments;
  after->walk([&](Operation *user) {
    for (OpOperand &use : user->getOpOperands()) {
      Value value = use.get();
      if (value.getParentBlock() != loop.getBeforeBody())
        continue;
      Value &argument = arguments[value];
      if (!argument) {
        argument = after->addArgument(value.getType(), value.getLoc());
        passed.push_back(value);
      }
      rewriter.modifyOpInPlace(user, [&] { use.set(argument); });
    }
  });
}

/// Lifting puts all of a loop in the "before" region. This moves the part that
/// follows the test to the "after" region.
static LogicalResult moveBodyAfterTest(scf::WhileOp loop,
                                       PatternRewriter &rewriter) {
  std::optional<LoopBody> body = findLoopBody(loop);
  if (!body)
    return failure();
  scf::ConditionOp exit = loop.getConditionOp();
  SmallVector<Value> passed = exit.getArgs();
  Operation *yield = body->staying->getTerminator();
  for (auto [value, argument] : llvm::zip(passed, loop.getAfterArguments())) {
    if (value.getDefiningOp() != body->branch)
      continue;
    unsigned index = cast<OpResult>(value).getResultNumber();
    value = body->leaving->getTerminator()->getOperand(index);
    rewriter.replaceAllUsesWith(argument, yield->getOperand(index));
  }
  rewriter.eraseOp(yield);
  Block *after = loop.getAfterBody();
  rewriter.inlineBlockBefore(body->staying, after, after->begin());

  passCapturedValues(loop, passed, rewriter);
  rewriter.modifyOpInPlace(exit, [&] { exit.getArgsMutable().assign(passed); });
  rewriter.eraseOp(body->branch);

  auto wider = scf::WhileOp::create(
      rewriter, loop.getLoc(), TypeRange(ValueRange(passed)), loop.getInits());
  wider.getBefore().takeBody(loop.getBefore());
  wider.getAfter().takeBody(loop.getAfter());
  rewriter.replaceOp(loop, wider.getResults().take_front(loop.getNumResults()));
  return success();
}

//===----------------------------------------------------------------------===//
// The driver
//===----------------------------------------------------------------------===//

/// Makes a call through the address of a known function direct.
static LogicalResult resolveCall(LLVM::CallOp call, PatternRewriter &rewriter) {
  if (call.getCallee())
    return failure();
  auto address = call.getOperand(0).getDefiningOp<LLVM::AddressOfOp>();
  if (!address)
    return failure();
  auto callee = SymbolTable::lookupNearestSymbolFrom<LLVM::LLVMFuncOp>(
      call, address.getGlobalNameAttr());
  if (!callee || callee.getFunctionType() != call.getCalleeFunctionType())
    return failure();
  rewriter.modifyOpInPlace(call, [&] {
    call.getCalleeOperandsMutable().erase(0);
    call.setCalleeAttr(address.getGlobalNameAttr());
  });
  return success();
}

namespace {
/// Applies a pattern that compares all pairs of an op's results only to ops
/// that have few.
class ForFewResults : public RewritePattern {
public:
  explicit ForFewResults(std::unique_ptr<RewritePattern> pattern)
      : RewritePattern(pattern->getRootKind()->getStringRef(),
                       pattern->getBenefit(), pattern->getContext()),
        pattern(std::move(pattern)) {}

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    constexpr unsigned maxResults = 24;
    return op->getNumResults() > maxResults
               ? failure()
               : pattern->matchAndRewrite(op, rewriter);
  }

private:
  std::unique_ptr<RewritePattern> pattern;
};
} // namespace

/// A loop of one iteration is about to be dissolved. Its mark would then pass
/// for that of the loop around it.
static LogicalResult dropLoneMark(scf::ForOp loop, PatternRewriter &rewriter) {
  std::optional<APInt> count = loop.getStaticTripCount();
  if (!count || !count->isOne())
    return failure();
  WalkResult walk = loop.walk([&](Operation *op) {
    if (!isCheckpointMark(op) || !op->use_empty() ||
        op->getParentOfType<LoopLikeOpInterface>() != loop)
      return WalkResult::advance();
    rewriter.modifyOpInPlace(loop, [&] { rewriter.eraseOp(op); });
    return WalkResult::interrupt();
  });
  return success(walk.wasInterrupted());
}

Simplifier::Simplifier(MLIRContext *context) {
  RewritePatternSet set(context);
  for (Dialect *dialect : context->getLoadedDialects())
    dialect->getCanonicalizationPatterns(set);
  for (RegisteredOperationName name : context->getRegisteredOperations())
    name.getCanonicalizationPatterns(set, context);
  replaceUnsoundPatterns(set);
  // `moveBodyAfterTest` stands in for this one.
  llvm::erase_if(set.getNativePatterns(), [](const auto &pattern) {
    return pattern->getDebugName().ends_with("WhileMoveIfDown");
  });
  for (std::unique_ptr<RewritePattern> &pattern : set.getNativePatterns())
    if (pattern->getDebugName().ends_with("RemoveDuplicateSuccessorInputUses"))
      pattern = std::make_unique<ForFewResults>(std::move(pattern));
  set.add(simplifyFlagComparison);
  set.add(simplifyFlagTruncation);
  set.add(moveBodyAfterTest);
  set.add(resolveCall);
  set.add(dropLoneMark, /*benefit=*/2);
  patterns = std::move(set);
}

void Simplifier::run(FunctionOpInterface function) const {
  GreedyRewriteConfig config;
  config.setUseTopDownTraversal().setRegionSimplificationLevel(
      GreedySimplifyRegionLevel::Disabled);
  IRRewriter rewriter(function.getContext());
  // Each can enable the other. Stopping early only leaves the code less tidy.
  constexpr int maxRounds = 3;
  bool changed = true;
  for (int round = 0; round < maxRounds && changed; ++round) {
    (void)applyPatternsGreedily(function, patterns, config);
    DominanceInfo dominance;
    eliminateCommonSubExpressions(rewriter, dominance, function, &changed);
  }
}
