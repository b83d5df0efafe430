// Moves the bodies of marked loops into functions. See Note [Steps].

#include "Steps.h"

#include "EnzymeMLIR/Analysis/Program.h"
#include "EnzymeMLIR/Support/Emit.h"
#include "EnzymeMLIR/Support/Marks.h"
#include "EnzymeMLIR/Support/Parts.h"
#include "EnzymeMLIR/Transforms/Tape.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::autodiff;

std::optional<SteppedLoop> autodiff::matchSteppedLoop(Operation *call,
                                                      Operation *callee) {
  SteppedLoop found{call->getParentOp(), call, callee};
  Block *body = call->getBlock();
  if (!isStep(callee) || body->getOperations().size() != 2)
    return std::nullopt;
  ValueRange operands = call->getOperands(), results = call->getResults();
  if (auto loop = dyn_cast<scf::ForOp>(found.loop))
    if (!operands.empty() && operands.back() == loop.getInductionVar() &&
        llvm::equal(found.carried(), loop.getRegionIterArgs()) &&
        llvm::equal(results, loop.getYieldedValues()))
      return found;
  if (auto loop = dyn_cast<scf::WhileOp>(found.loop))
    if (!results.empty() &&
        results.back() == loop.getConditionOp().getCondition() &&
        llvm::equal(found.carried(), loop.getBeforeArguments()) &&
        llvm::equal(results.drop_back(), loop.getConditionOp().getArgs()) &&
        llvm::hasSingleElement(*loop.getAfterBody()) &&
        llvm::equal(loop.getAfterArguments(), loop.getYieldOp().getResults()))
      return found;
  return std::nullopt;
}

/// Runs the second region of `loop`, if it is due, at the end of the first.
/// Returns what the next iteration starts with.
static SmallVector<Value> mergeRegions(scf::WhileOp loop) {
  scf::ConditionOp condition = loop.getConditionOp();
  Block *after = loop.getAfterBody();
  for (auto [argument, value] :
       llvm::zip(after->getArguments(), condition.getArgs()))
    argument.replaceAllUsesWith(value);
  if (llvm::hasSingleElement(*after))
    return after->back().getOperands();
  Emitter b(loop.getLoc(), condition);
  auto branch = scf::IfOp::create(b, loop.getOperandTypes(),
                                  condition.getCondition(), true, true);
  branch.thenBlock()->getOperations().splice(branch.thenBlock()->end(),
                                             after->getOperations());
  b.setInsertionPointToEnd(branch.elseBlock());
  scf::YieldOp::create(b, loop.getBeforeArguments());
  return branch.getResults();
}

/// Replaces `loop` by one that does all in its first region, and whose results
/// are the values that it carries.
static scf::WhileOp straighten(scf::WhileOp loop) {
  SmallVector<Value> inits = loop.getInits(), next = mergeRegions(loop);
  scf::ConditionOp condition = loop.getConditionOp();
  Emitter b(loop.getLoc(), loop);
  for (Value result : condition.getArgs()) {
    inits.push_back(emitPoison(b, result.getType()));
    next.push_back(result);
    loop.getBeforeBody()->addArgument(result.getType(), result.getLoc());
  }
  condition.getArgsMutable().assign(next);
  auto straight = scf::WhileOp::create(b, ValueRange(inits).getTypes(), inits,
                                       nullptr, nullptr);
  straight.getBefore().takeBody(loop.getBefore());
  b.setInsertionPointToEnd(straight.getAfterBody());
  scf::YieldOp::create(b, straight.getAfterArguments());
  loop.replaceAllUsesWith(
      straight.getResults().take_back(loop.getNumResults()));
  loop.erase();
  return straight;
}

static func::FuncOp addStep(FunctionOpInterface holder, TypeRange inputs,
                            TypeRange results, SymbolTableCollection &symbols) {
  Builder b(holder.getContext());
  auto step =
      func::FuncOp::create(holder.getLoc(), (holder.getName() + ".step").str(),
                           b.getFunctionType(inputs, results));
  step.setPrivate();
  step->setAttr(stepAttrName, b.getUnitAttr());
  step->setAttr(partAttrName, b.getUnitAttr());
  step->setAttr("llvm.linkage", LLVM::LinkageAttr::get(
                                    b.getContext(), LLVM::Linkage::Internal));
  step.addEntryBlock();
  symbols.getSymbolTable(holder->getParentOp()).insert(step);
  return step;
}

/// Replaces the ops of `body` by a call that takes `leading`, the captures and
/// `trailing`, and whose results stand for `outputs`.
static ValueRange outline(Block &body, ValueRange leading, ValueRange trailing,
                          ValueRange outputs, SymbolTableCollection &symbols) {
  SetVector<Value> captures;
  getUsedValuesDefinedAbove(*body.getParent(), captures);
  SmallVector<Value> inputs = leading;
  llvm::copy_if(captures, std::back_inserter(inputs),
                [](Value value) { return !isFreeToRemake(value); });
  llvm::append_range(inputs, trailing);

  Operation *loop = body.getParentOp();
  func::FuncOp step = addStep(loop->getParentOfType<FunctionOpInterface>(),
                              ValueRange(inputs), outputs, symbols);
  auto b = Emitter::atBlockEnd(loop->getLoc(), &step.front());
  step.front().getOperations().splice(step.front().end(), body.getOperations(),
                                      body.begin(), std::prev(body.end()));
  func::ReturnOp::create(b, outputs);
  for (auto [input, argument] : llvm::zip(inputs, step.getArguments()))
    replaceAllUsesInRegionWith(input, argument, step.getBody());
  b.setInsertionPointToStart(&step.front());
  for (Value value : llvm::make_filter_range(captures, isFreeToRemake))
    replaceAllUsesInRegionWith(
        value, b.clone(*value.getDefiningOp())->getResult(0), step.getBody());
  b.setInsertionPointToStart(&body);
  return func::CallOp::create(b, step, inputs).getResults();
}

static void outlineLoop(Operation *op, SymbolTableCollection &symbols) {
  // Lifetimes cannot span functions.
  op->getParentOfType<FunctionOpInterface>()->walk([](Operation *inner) {
    if (isa<LLVM::LifetimeStartOp, LLVM::LifetimeEndOp>(inner))
      inner->erase();
  });
  if (auto loop = dyn_cast<scf::ForOp>(op)) {
    Operation *yield = loop.getBody()->getTerminator();
    yield->setOperands(outline(*loop.getBody(), loop.getRegionIterArgs(),
                               loop.getInductionVar(), yield->getOperands(),
                               symbols));
    return;
  }
  scf::WhileOp loop = straighten(cast<scf::WhileOp>(op));
  scf::ConditionOp condition = loop.getConditionOp();
  SmallVector<Value> outputs = condition.getArgs();
  outputs.push_back(condition.getCondition());
  ValueRange results = outline(*loop.getBeforeBody(), loop.getBeforeArguments(),
                               {}, outputs, symbols);
  condition.getArgsMutable().assign(results.drop_back());
  condition.getConditionMutable().assign(results.back());
}

/// What `alloca` yields lasts until its function returns, unless the loop
/// restores the stack.
static LogicalResult checkStack(Operation *loop) {
  Operation *allocation = nullptr;
  bool isRestored = false;
  loop->walk([&](Operation *op) {
    allocation = isa<LLVM::AllocaOp>(op) ? op : allocation;
    isRestored |= isa<LLVM::StackRestoreOp>(op);
  });
  if (!allocation || isRestored)
    return success();
  return emitError(allocation->getLoc())
         << "this stack memory outlives a step of a checkpointed loop; "
            "allocate it before the loop, or use a variable-length array";
}

static bool isWellFormed(Operation *mark) {
  return mark->getNumOperands() != 0 && mark->use_empty() &&
         mark->getOperand(0).getType().isSignlessIntOrIndex();
}

/// Adds the loop that `mark` asks for, if there is one.
static LogicalResult addLoop(Operation *mark, const Program &program,
                             SetVector<Operation *> &loops) {
  if (!isWellFormed(mark))
    return program.error(mark) << "a checkpoint mark takes one integer and "
                                  "returns nothing; declare it so";
  Operation *loop = mark->getParentOp();
  while (!isa<scf::ForOp, scf::WhileOp, FunctionOpInterface>(loop))
    loop = loop->getParentOp();
  bool isCounted = mark->getNumOperands() == 2;
  if (isStep(loop) ||
      (isCounted && matchPattern(mark->getOperand(1), m_Constant())))
    return success();
  if (!isa<FunctionOpInterface>(loop))
    return loops.insert(loop) ? checkStack(loop) : success();
  if (!isCounted)
    program.warning(mark) << "this checkpoint mark is in no loop, and has no "
                             "effect; put it in the body of the loop itself";
  return success();
}

LogicalResult autodiff::outlineSteps(DiffOp request,
                                     SymbolTableCollection &symbols) {
  Program program(request);
  SetVector<Operation *> loops;
  for (const auto &[op, behavior] : program.ops())
    if (behavior.kind == Behavior::Kind::Marker && isCheckpointMark(op) &&
        failed(addLoop(op, program, loops)))
      return failure();
  for (Operation *loop : loops)
    outlineLoop(loop, symbols);
  return success();
}
