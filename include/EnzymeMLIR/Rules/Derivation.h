// The state that all sweeps of one request share.

#ifndef ENZYMEMLIR_RULES_DERIVATION_H
#define ENZYMEMLIR_RULES_DERIVATION_H

#include "EnzymeMLIR/Analysis/Separation.h"
#include "EnzymeMLIR/Rules/Sweeps.h"
#include "EnzymeMLIR/Transforms/Pipelines.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::autodiff {

class Checkpoints;
class Reloads;
class Renewal;

/// The derivative of one function.
///
/// Forward mode: `forward(arguments, global shadows) -> results`.
/// Reverse mode: `forward(arguments, global shadows, arena) -> results, tape`
/// and `reverse(adjoints of results, tape) -> adjoints of arguments`.
/// Arguments and results are flattened by their slots. In split mode, `reverse`
/// takes the shadows of the `renewed` arguments before its tape.
struct DerivedFunction {
  Slots arguments;
  Slots results;
  func::FuncOp forward;
  func::FuncOp reverse;
  SmallVector<unsigned, 0> renewed;
};

class Derivation {
public:
  /// `isNested` says that another request differentiates the result.
  Derivation(AnalysisManager analyses, SymbolTableCollection &symbols,
             const PipelineOptions &options, bool isNested);
  ~Derivation();

  /// Has `run` checkpoint the loops that ask for it.
  LogicalResult planCheckpoints();

  /// Builds a function of the request's own type, and all that it calls.
  /// Leaves the module as it was on failure.
  FailureOr<func::FuncOp> run();

  /// The functions that `run` has added.
  ArrayRef<func::FuncOp> created() const { return functions; }

  bool isReverse() const {
    return program.request().getMode() == Mode::Reverse;
  }

  /// Whether `op` needs more than a copy of itself in the forward sweep.
  bool involves(Operation *op) const { return involved.contains(op); }

  /// The derivative of `function`; its bodies may be emitted later.
  DerivedFunction derive(Operation *function, ForwardSweep &sweep);

  /// The same, for a function that has been derived.
  DerivedFunction derivativeOf(Operation *function) const {
    return derived.lookup(function);
  }

  /// One Global op for each global that has a shadow, by symbol.
  const llvm::MapVector<Operation *, Operation *> &shadowedGlobals() const {
    return globals;
  }

  /// Whether code outside the module can reach active memory by itself.
  bool hasPublicShadows() const;

  /// The ops of `block` but its terminator, in the order of the forward sweep.
  SmallVector<Operation *> opsOf(Block &block) const;

  /// Tells fusion about `copy`, which a sweep has made of the primal `loop`.
  void markLoop(Operation *loop, Operation *copy) const;

  /// Null unless the tape is to be planned.
  const Reloads *reloads() const { return chosenReloads.get(); }

  /// Whether the first half of a split request ignores the shadow of this
  /// argument, and leaves it to the second. See Note [Renewed shadows].
  bool renews(unsigned argument) const;

  /// Adds an empty function, which is named after `primal`.
  func::FuncOp addFunction(FunctionOpInterface primal, StringRef suffix,
                           TypeRange inputs, TypeRange results);

  /// A number that pairs the writer of a record with its reader.
  int64_t nextSite() { return sites++; }

  const Program &program;
  const PointsTo &pointsTo;
  const TypeTrees &types;
  const ActivityAnalysis &activity;
  const Overwrites &overwrites;
  SymbolTableCollection &symbols;
  const PipelineOptions options;
  /// Null unless a loop is checkpointed.
  std::shared_ptr<Checkpoints> checkpoints;
  /// Null unless the request is the first half of a split one.
  std::unique_ptr<Renewal> renewal;

private:
  bool carriesDerivative(ValueRange values) const;
  bool isInvolvedItself(Operation *op, const Behavior &behavior) const;
  void findInvolved();
  LogicalResult emitSweeps(FunctionOpInterface primal,
                           const DerivedFunction &derived);
  LogicalResult emitAll(func::FuncOp request);

  /// Null unless loops are to be fused.
  const Separation *separation = nullptr;
  std::unique_ptr<Reloads> chosenReloads;
  DenseSet<Operation *> involved;
  llvm::MapVector<Operation *, Operation *> globals;
  llvm::MapVector<Operation *, DerivedFunction> derived;
  SmallVector<func::FuncOp> functions;
  int64_t sites = 0;
};

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_RULES_DERIVATION_H
