// One rule for all linalg ops on tensors. See Note [Structured derivatives].

#include "Partials.h"
#include "Structured.h"

#include "../Common.h"
#include "EnzymeMLIR/Rules/Derivation.h"
#include "EnzymeMLIR/Rules/Tensors.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::structured;

namespace {
/// The derivative of one result.
struct Result {
  Value source(unsigned index) const { return form.sources[index].value; }
  SmallVector<unsigned> activeSources() const;

  template <typename Emit>
  auto withPartials(Emit emit) const {
    auto primal = [&](unsigned index) { return sweep.primal(source(index)); };
    auto result = [&] { return sweep.primal(output.result); };
    Partials partials(sweep, form, output, {primal, result});
    return emit(partials);
  }

  Sweep &sweep;
  const Form &form;
  const Output &output;
};

struct LinalgOnTensors : Rule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override {
    return describeOnTensors(op);
  }
  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override;
  void reverse(Operation *op, ReverseSweep &sweep) const override;
};
} // namespace

SmallVector<unsigned> Result::activeSources() const {
  return llvm::filter_to_vector(form.sourcesOf(output), [&](unsigned index) {
    return sweep.isActive(source(index));
  });
}

static LogicalResult emitTangent(ForwardSweep &sweep, const Result &result,
                                 Partials &partials) {
  const Output &output = result.output;
  SmallVector<Tangent> tangents;
  for (unsigned index : result.activeSources())
    if (Derivative own = sweep.tangent(result.source(index)))
      tangents.push_back(
          {index, sweep.valueOf(own, result.source(index).getType()), {}});
  bool replaces = output.combining == Combining::Replace;
  bool isExtreme = output.combining == Combining::Extreme;
  Derivative init =
      replaces ? Derivative() : sweep.tangent(result.source(output.init));
  if (tangents.empty() && !init)
    return success();
  auto blank = [&] { return blankLikePrimal(sweep, output.result); };
  Value start = replaces ? blank() : denseValue(sweep, init, output.result);
  if (isExtreme && init)
    start = partials.keepWhereInitTies(start, blank());
  FailureOr<Value> tangent = partials.putTangents(tangents, start);
  if (failed(tangent))
    return failure();
  sweep.setTangent(
      output.result,
      {isExtreme ? partials.shareAmongTies(*tangent, blank()) : *tangent, {}});
  return success();
}

LogicalResult LinalgOnTensors::forward(Operation *op,
                                       ForwardSweep &sweep) const {
  sweep.clonePrimal(op);
  Form form = Form::known(op, sweep.derivation().symbols);
  return success(llvm::all_of(form.outputs, [&](const Output &output) {
    Result result{sweep, form, output};
    if (!sweep.isActive(output.result))
      return true;
    if (sweep.hasTangents())
      return succeeded(result.withPartials([&](Partials &partials) {
        return emitTangent(sweep, result, partials);
      }));
    return !sweep.isFirstDirection() ||
           succeeded(
               checkAdjoints(sweep, form, output, result.activeSources()));
  }));
}

static void emitAdjoints(ReverseSweep &sweep, const Result &result,
                         Partials &partials, Value seed) {
  const Output &output = result.output;
  Value init = result.source(output.init);
  auto blank = [&] { return emitBlankLike(sweep, seed); };
  if (output.combining == Combining::Extreme)
    seed = partials.shareAmongTies(seed, blank());
  for (unsigned index : result.activeSources()) {
    Value source = result.source(index);
    Value adjoint =
        result.form.sources[index].map
            ? partials.addAdjoint(index, seed, sweep.take(source).value)
            : partials.sumAdjoint(index, seed);
    sweep.accumulate(source, {adjoint, {}});
  }
  if (output.combining == Combining::Sum)
    sweep.accumulate(init, {seed, {}});
  if (output.combining == Combining::Extreme && sweep.isActive(init))
    sweep.accumulate(init, {partials.keepWhereInitTies(seed, blank()), {}});
}

void LinalgOnTensors::reverse(Operation *op, ReverseSweep &sweep) const {
  Form form = Form::known(op, sweep.derivation().symbols);
  for (const Output &output : form.outputs) {
    Result result{sweep, form, output};
    if (Value seed = sweep.take(output.result).value)
      result.withPartials([&](Partials &partials) {
        emitAdjoints(sweep, result, partials, seed);
      });
  }
}

/// --autodiff-prepare-tensors turns an op without a form into loops.
static const Rule *findLinalgRule(Operation *op,
                                  SymbolTableCollection &symbols) {
  if (!Form::of(op, symbols))
    return nullptr;
  return op->getNumResults() == 0 ? linalgOnMemRefsRule()
                                  : ruleInstance<LinalgOnTensors>();
}

void autodiff::registerLinalgRules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, linalg::LinalgDialect *) {
    attachRuleFinder<findLinalgRule,
#define GET_OP_LIST
#include "mlir/Dialect/Linalg/IR/LinalgStructuredOps.cpp.inc"
                     >(context);
  });
}
