// One rule for all linalg ops on memrefs, which have one output. The ops of the
// derivative work on the shadows. See Note [Structured derivatives].

#include "Partials.h"
#include "Structured.h"

#include "../Common.h"
#include "EnzymeMLIR/Rules/Derivation.h"
#include "EnzymeMLIR/Support/Shaped.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::structured;

namespace {
/// The op, as either sweep sees it.
struct Update {
  Update(Operation *op, Sweep &sweep)
      : sweep(sweep), form(Form::known(op, sweep.derivation().symbols)),
        output(form.outputs.front()) {}

  Value source(unsigned index) const { return form.sources[index].value; }
  bool isMemory(unsigned index) const {
    return static_cast<bool>(form.sources[index].map);
  }
  Value target() const { return source(output.init); }
  bool is(Combining combining) const { return output.combining == combining; }

  SmallVector<unsigned> activeSources() const;
  bool mayReplace(unsigned index) const;
  bool survives(unsigned index) const;

  Sweep &sweep;
  Form form;
  Output output;
};

struct LinalgOnMemRefs : Rule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override;
  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override;
  void reverse(Operation *op, ReverseSweep &sweep) const override;
};
} // namespace

SmallVector<unsigned> Update::activeSources() const {
  return llvm::filter_to_vector(form.sourcesOf(output), [&](unsigned index) {
    return isMemory(index) ? sweep.needsShadow(source(index))
                           : sweep.isActive(source(index));
  });
}

/// Whether the op may write over this source. A sum or an extreme that did so
/// to an input would depend on the order of its iterations.
bool Update::mayReplace(unsigned index) const {
  if (!isMemory(index) || !is(Combining::Replace))
    return index == output.init;
  Overwrites::Objects written(sweep.pointsTo().objectCount());
  sweep.overwrites().addWrites(written, form.op);
  return sweep.overwrites().mayAddress(source(index), written);
}

/// Whether the reverse sweep finds the source as the op has read it.
bool Update::survives(unsigned index) const {
  return !isMemory(index) ||
         (holdsFloat(getElementTypeOrSelf(source(index))) &&
          !mayReplace(index) &&
          sweep.overwrites().isStable(form.op, source(index)));
}

Behavior LinalgOnMemRefs::describe(Operation *op,
                                   SymbolTableCollection &) const {
  Behavior behavior(Behavior::Kind::Arrays);
  for (OpOperand &operand : op->getOpOperands())
    if (isa<MemRefType>(operand.get().getType()))
      addArray(behavior, operand.get(),
               cast<DestinationStyleOpInterface>(op).isDpsInit(&operand));
  return behavior;
}

static SmallVector<Tangent> findTangents(ForwardSweep &sweep,
                                         const Update &update) {
  SmallVector<Tangent> tangents;
  for (unsigned index : update.activeSources()) {
    Value source = update.source(index);
    if (update.isMemory(index)) {
      ShadowMemory shadow = sweep.locate(source);
      tangents.push_back({index, shadow.pointer, shadow.exists});
    } else if (Derivative own = sweep.tangent(source)) {
      tangents.push_back({index, sweep.valueOf(own, source.getType()), {}});
    }
  }
  return tangents;
}

/// `init` holds what the output did before the op.
static LogicalResult emitTangent(ForwardSweep &sweep, const Update &update,
                                 Value init) {
  auto primal = [&](unsigned index) {
    return index == update.output.init ? init
                                       : sweep.primal(update.source(index));
  };
  auto result = [&] { return sweep.primal(update.target()); };
  Partials partials(sweep, update.form, update.output, {primal, result});
  SmallVector<Tangent> tangents = findTangents(sweep, update);
  ShadowMemory shadow = sweep.locate(update.target());
  LogicalResult outcome = success();
  emitIf(sweep, shadow.exists, [&] {
    if (update.is(Combining::Replace) && tangents.empty())
      emitZeroed(sweep, shadow.pointer);
    if (update.is(Combining::Extreme))
      partials.keepWhereInitTies(shadow.pointer, shadow.pointer);
    outcome = partials.putTangents(tangents, shadow.pointer);
    if (update.is(Combining::Extreme))
      partials.shareAmongTies(shadow.pointer, shadow.pointer);
  });
  return outcome;
}

/// The tangents come first, since the op may replace what they read. That of an
/// extreme needs the output both before and after.
static LogicalResult emitWithTangent(ForwardSweep &sweep,
                                     const Update &update) {
  Operation *op = update.form.op;
  Value target = sweep.primal(update.target());
  if (!update.is(Combining::Extreme)) {
    LogicalResult outcome = emitTangent(sweep, update, target);
    sweep.clonePrimalLast(op);
    return outcome;
  }
  if (sweep.isFirstDirection())
    sweep.remember(op, emitSnapshot(sweep, target));
  sweep.clonePrimal(op);
  Value init = sweep.rememberedFor(op).front();
  LogicalResult outcome = emitTangent(sweep, update, init);
  if (sweep.isLastDirection())
    emitRelease(sweep, init);
  return outcome;
}

static Value saveCopy(ForwardSweep &sweep, Value memref) {
  Value copy = emitSnapshot(sweep, memref);
  DeferFreeOp::create(sweep, sweep.arena, copy, "free");
  return copy;
}

/// Remembers the sources, or copies of them, and then the result.
static LogicalResult emitAndSave(ForwardSweep &sweep, const Update &update) {
  Operation *op = update.form.op;
  FailureOr<llvm::SmallBitVector> read =
      checkAdjoints(sweep, update.form, update.output, update.activeSources());
  if (failed(read))
    return failure();
  SmallVector<Value> saved;
  for (auto [index, source] : llvm::enumerate(update.form.sources)) {
    saved.push_back(sweep.primal(source.value));
    if (read->test(index) && !update.survives(index))
      saved.back() = saveCopy(sweep, saved.back());
  }
  sweep.clonePrimal(op);
  saved.push_back(sweep.primal(update.target()));
  if (update.is(Combining::Extreme) &&
      !sweep.overwrites().isStable(op, update.target()))
    saved.back() = saveCopy(sweep, saved.back());
  sweep.remember(op, saved);
  return success();
}

LogicalResult LinalgOnMemRefs::forward(Operation *op,
                                       ForwardSweep &sweep) const {
  Update update(op, sweep);
  if (sweep.hasTangents())
    return emitWithTangent(sweep, update);
  return sweep.isFirstDirection() ? emitAndSave(sweep, update) : success();
}

/// Adds to the shadows of the sources. Returns the adjoints of `scalars`.
static SmallVector<Value> emitAdjoints(ReverseSweep &sweep,
                                       const Update &update, Value shadow,
                                       ArrayRef<unsigned> scalars) {
  Operation *op = update.form.op;
  auto primal = [&](unsigned index) { return sweep.recall(op, index); };
  auto result = [&] { return sweep.recall(op, update.form.sources.size()); };
  Partials partials(sweep, update.form, update.output, {primal, result});
  SmallVector<unsigned> active = update.activeSources();
  bool isInPlace = llvm::any_of(
      active, [&](unsigned index) { return update.mayReplace(index); });
  Value seed = shadow;
  if (update.is(Combining::Extreme)) {
    seed = partials.shareAmongTies(shadow, emitBlankLike(sweep, shadow));
    partials.keepWhereInitTies(seed, shadow);
  } else if (isInPlace) {
    seed = emitSnapshot(sweep, shadow);
    emitZeroed(sweep, shadow);
  }
  for (unsigned index : active) {
    if (!update.isMemory(index))
      continue;
    ShadowMemory own = sweep.locate(update.source(index));
    emitIf(sweep, own.exists,
           [&] { partials.addAdjoint(index, seed, own.pointer); });
  }
  auto adjoints = llvm::map_to_vector(scalars, [&](unsigned index) {
    return partials.sumAdjoint(index, seed);
  });
  if (seed != shadow)
    emitRelease(sweep, seed);
  else if (update.is(Combining::Replace))
    emitZeroed(sweep, shadow);
  return adjoints;
}

/// What `then` emits, unless `condition` is given and false.
static SmallVector<Value> emitOrZeros(Emitter &b, Value condition,
                                      TypeRange types,
                                      function_ref<SmallVector<Value>()> then) {
  if (!condition)
    return then();
  auto branch = scf::IfOp::create(b, types, condition, /*addThenBlock=*/true,
                                  /*addElseBlock=*/true);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToEnd(branch.thenBlock());
  scf::YieldOp::create(b, then());
  b.setInsertionPointToEnd(branch.elseBlock());
  scf::YieldOp::create(b, llvm::map_to_vector(types, [&](Type type) {
                         return emitZero(b, type);
                       }));
  return branch.getResults();
}

void LinalgOnMemRefs::reverse(Operation *op, ReverseSweep &sweep) const {
  Update update(op, sweep);
  auto scalars =
      llvm::filter_to_vector(update.activeSources(), [&](unsigned index) {
        return !update.isMemory(index);
      });
  auto types = llvm::map_to_vector(
      scalars, [&](unsigned index) { return update.source(index).getType(); });
  ShadowMemory shadow = sweep.locate(update.target());
  SmallVector<Value> adjoints = emitOrZeros(sweep, shadow.exists, types, [&] {
    return emitAdjoints(sweep, update, shadow.pointer, scalars);
  });
  for (auto [index, adjoint] : llvm::zip_equal(scalars, adjoints))
    sweep.accumulate(update.source(index), {adjoint, {}});
}

const Rule *autodiff::linalgOnMemRefsRule() {
  return ruleInstance<LinalgOnMemRefs>();
}
