// Cuts a long or deeply nested function into parts. See Note [Parts].

#include "Raise.h"

#include "EnzymeMLIR/Dialect/Ops.h"
#include "EnzymeMLIR/Dialect/Rule.h"
#include "EnzymeMLIR/Rules/Unwinding.h"
#include "EnzymeMLIR/Support/Limits.h"
#include "EnzymeMLIR/Support/Marks.h"
#include "EnzymeMLIR/Support/Parts.h"
#include "EnzymeMLIR/Transforms/Tape.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::autodiff;

/// The ops of a part: enough to hide the cost of its call.
constexpr size_t partSize = 400;
constexpr size_t minPartSize = partSize / 8;
constexpr unsigned maxPartDepth = 24;

namespace {
/// What is left of an op or a block once its parts have been moved out.
struct Extent {
  size_t size = 0;
  unsigned depth = 0;
  /// It has to stay in its function.
  bool isPinned = false;

  void add(const Extent &other) {
    size += other.size;
    depth = std::max(depth, other.depth);
    isPinned |= other.isPinned;
  }
};

using MeasuredOp = std::pair<Operation *, Extent>;

class Cutter {
public:
  Cutter(FunctionOpInterface function, SymbolTableCollection &symbols)
      : function(function), symbols(symbols) {}

  LogicalResult run();

private:
  Extent cut(Block &block, bool mayCut);
  MeasuredOp cut(Operation *op, bool mayCut);
  SmallVector<MeasuredOp> cutIntoRuns(ArrayRef<MeasuredOp> ops);
  MeasuredOp moveIntoPart(ArrayRef<Operation *> ops);
  SmallVector<Value> isolate(Block &body, const SetVector<Operation *> &inside);
  bool isRemade(Value value, unsigned steps = 2);
  func::FuncOp addPart(TypeRange inputs, TypeRange results);

  FunctionOpInterface function;
  SymbolTableCollection &symbols;
  SmallVector<Operation *> parts;
  bool isLong = false;
  bool isReadOnly = false;
  /// The first op that is nested too deeply even so.
  Operation *tooDeep = nullptr;
};
} // namespace

static StringRef calleeName(Operation *op) {
  auto call = dyn_cast<LLVM::CallOp>(op);
  return call ? call.getCallee().value_or("") : "";
}

/// Whether `op` speaks of the frame that it runs in.
static bool needsItsFrame(Operation *op) {
  StringRef callee = calleeName(op);
  return callee == guardMarker || callee == endMarker || isCheckpointMark(op) ||
         isa<LLVM::AllocaOp, LLVM::StackSaveOp, LLVM::StackRestoreOp,
             LLVM::VaStartOp, memref::AllocaOp>(op);
}

/// Rules and analyses look at how an integer or an address was computed, and at
/// the hints before a move, so a part should not end in the middle of those.
static bool endsStatement(Operation *op) {
  return !isa<TypeHintOp>(op) &&
         (op->getNumRegions() != 0 ||
          llvm::all_of(op->getResultTypes(), llvm::IsaPred<FloatType>));
}

/// Lifetimes and alias scopes cannot span functions.
static void dropLocalFacts(Operation *op) {
  if (auto access = dyn_cast<LLVM::AliasAnalysisOpInterface>(op)) {
    access.setAliasScopes(nullptr);
    access.setNoAliasScopes(nullptr);
  }
  if (isa<LLVM::LifetimeStartOp, LLVM::LifetimeEndOp>(op))
    op->erase();
}

func::FuncOp Cutter::addPart(TypeRange inputs, TypeRange results) {
  Builder b(function.getContext());
  auto part = func::FuncOp::create(function.getLoc(),
                                   (function.getName() + ".part").str(),
                                   b.getFunctionType(inputs, results));
  part.setPrivate();
  part.setNoInline(true);
  part->setAttr(partAttrName, b.getUnitAttr());
  part->setAttr("llvm.linkage", LLVM::LinkageAttr::get(
                                    b.getContext(), LLVM::Linkage::Internal));
  symbols.getSymbolTable(function->getParentOp()).insert(part);
  parts.push_back(part);
  return part;
}

static bool onlyReads(FunctionOpInterface function,
                      SymbolTableCollection &symbols) {
  WalkResult result = function.front().walk([&](Operation *op) {
    if (op->hasTrait<OpTrait::IsTerminator>())
      return WalkResult::advance();
    Behavior behavior = describe(op, symbols);
    return WalkResult(
        success(!behavior.isVolatile &&
                (behavior.isPure() || behavior.kind == Behavior::Kind::Load ||
                 behavior.kind == Behavior::Kind::Control)));
  });
  return !result.wasInterrupted();
}

/// Whether each part makes `value` anew rather than being passed it: a
/// constant, or an input that is used all over a function that writes nothing.
bool Cutter::isRemade(Value value, unsigned steps) {
  if (isFreeToRemake(value))
    return true;
  Operation *op = value.getDefiningOp();
  return isReadOnly && steps > 0 &&
         isa_and_nonnull<LLVM::GEPOp, LLVM::LoadOp, memref::LoadOp>(op) &&
         llvm::all_of(op->getOperands(), [&](Value operand) {
           return (isa<BlockArgument>(operand) &&
                   operand.getParentBlock() == &function.front()) ||
                  isRemade(operand, steps - 1);
         });
}

/// Gives `body` its own counterpart of each value that it takes from outside.
/// Returns those that have become its arguments.
SmallVector<Value> Cutter::isolate(Block &body,
                                   const SetVector<Operation *> &inside) {
  IRMapping local;
  SmallVector<Value> inputs;
  OpBuilder top(function.getContext());
  top.setInsertionPointToStart(&body);
  auto bringIn = [&](auto &self, Value value) -> void {
    if (local.contains(value))
      return;
    if (!isRemade(value)) {
      local.map(value, body.addArgument(value.getType(), value.getLoc()));
      inputs.push_back(value);
      return;
    }
    for (Value operand : value.getDefiningOp()->getOperands())
      self(self, operand);
    top.clone(*value.getDefiningOp(), local);
  };
  for (Operation *op : inside) {
    for (OpOperand &use : op->getOpOperands()) {
      Operation *owner = use.get().getDefiningOp();
      if (inside.contains(owner ? owner
                                : use.get().getParentBlock()->getParentOp()))
        continue;
      bringIn(bringIn, use.get());
      use.set(local.lookup(use.get()));
    }
  }
  return inputs;
}

/// Replaces `ops`, which follow one another, by a call.
MeasuredOp Cutter::moveIntoPart(ArrayRef<Operation *> ops) {
  OpBuilder builder(ops.back()->getNextNode());
  auto body = std::make_unique<Block>();
  SetVector<Operation *> inside;
  for (Operation *op : ops) {
    op->moveBefore(body.get(), body->end());
    op->walk([&](Operation *nested) { inside.insert(nested); });
  }
  SmallVector<Value> inputs = isolate(*body, inside), outputs;
  auto isOutside = [&](OpOperand &use) {
    return !inside.contains(use.getOwner());
  };
  for (Operation *op : ops)
    for (Value result : op->getResults())
      if (llvm::any_of(result.getUses(), isOutside))
        outputs.push_back(result);

  func::FuncOp part = addPart(ValueRange(inputs), ValueRange(outputs));
  Location loc = ops.front()->getLoc();
  auto call = func::CallOp::create(builder, loc, part, inputs);
  for (auto [output, result] : llvm::zip(outputs, call.getResults()))
    output.replaceUsesWithIf(result, isOutside);
  builder.setInsertionPointToEnd(body.get());
  func::ReturnOp::create(builder, loc, outputs);
  part.getBody().push_back(body.release());
  // Passing a value costs about as much as an op.
  return {call,
          {std::min(1 + inputs.size() + outputs.size(), minPartSize - 1)}};
}

/// Returns the ops that are left, and the calls.
SmallVector<MeasuredOp> Cutter::cutIntoRuns(ArrayRef<MeasuredOp> ops) {
  SmallVector<MeasuredOp> left, run;
  size_t size = 0;
  auto endRun = [&] {
    if (std::exchange(size, 0) >= minPartSize)
      run = {moveIntoPart(llvm::to_vector(llvm::make_first_range(run)))};
    left.append(std::exchange(run, {}));
  };
  for (const auto &[op, extent] : ops) {
    if (extent.isPinned || op->hasTrait<OpTrait::IsTerminator>()) {
      endRun();
      left.emplace_back(op, extent);
    } else if (op->getNumResults() != 1 || !isRemade(op->getResult(0))) {
      run.emplace_back(op, extent);
      size += extent.size;
      if (size >= (endsStatement(op) ? partSize : 2 * partSize))
        endRun();
    }
  }
  return left;
}

MeasuredOp Cutter::cut(Operation *op, bool mayCut) {
  Extent extent{1, 0, needsItsFrame(op)};
  bool isPlain =
      isa<scf::ForOp, scf::WhileOp, scf::IfOp, scf::IndexSwitchOp>(op);
  for (Region &region : op->getRegions())
    for (Block &block : region)
      extent.add(cut(block, mayCut && isPlain));
  extent.depth += op->getNumRegions() != 0;
  if (extent.depth > maxUncutNesting && !tooDeep)
    tooDeep = op;
  if (!mayCut || extent.isPinned || extent.depth < maxPartDepth)
    return {op, extent};
  return moveIntoPart(op);
}

static Extent totalOf(ArrayRef<MeasuredOp> ops) {
  Extent total;
  for (const auto &[op, extent] : ops)
    total.add(extent);
  return total;
}

Extent Cutter::cut(Block &block, bool mayCut) {
  SmallVector<MeasuredOp> ops;
  for (Operation &op : llvm::make_early_inc_range(block))
    ops.push_back(cut(&op, mayCut));
  // The calls of many parts make further parts.
  size_t size = totalOf(ops).size;
  while (mayCut && isLong && size > 2 * partSize) {
    ops = cutIntoRuns(ops);
    size_t before = std::exchange(size, totalOf(ops).size);
    if (size == before)
      break;
  }
  return totalOf(ops);
}

LogicalResult Cutter::run() {
  // A handler needs the tape of what has thrown to be in its own frame.
  WalkResult catches = function->walk([](Operation *op) {
    return WalkResult(success(calleeName(op) != tryMarker));
  });
  size_t size = 0;
  function->walk([&](Operation *) { ++size; });
  isLong = size > maxUncutSize;
  isReadOnly = onlyReads(function, symbols);
  cut(function.front(), !catches.wasInterrupted());
  if (tooDeep)
    return emitError(tooDeep->getLoc())
           << "cannot differentiate more than " << maxUncutNesting
           << " levels of branches and loops around stack allocations, "
              "destructors or handlers; move the inner levels into a function "
              "that is not inlined";
  if (parts.empty())
    return success();
  function->walk(dropLocalFacts);
  for (Operation *part : parts)
    part->walk(dropLocalFacts);
  return success();
}

LogicalResult autodiff::cutIntoParts(FunctionOpInterface function,
                                     SymbolTableCollection &symbols) {
  if (function->hasAttr(partAttrName))
    return success();
  return Cutter(function, symbols).run();
}
