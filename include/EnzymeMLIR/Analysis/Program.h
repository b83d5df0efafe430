// The code that one request reaches. All other analyses work on it.

#ifndef ENZYMEMLIR_ANALYSIS_PROGRAM_H
#define ENZYMEMLIR_ANALYSIS_PROGRAM_H

#include "EnzymeMLIR/Dialect/Ops.h"
#include "EnzymeMLIR/Dialect/Rule.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::autodiff {

/// A value that is handed on unchanged: into or out of a region or a call.
struct Flow {
  Value from;
  Value to;
};

/// Calls `visit` for each value that `op` forwards between its regions.
void forEachRegionFlow(Operation *op,
                       function_ref<void(OpOperand &, Value)> visit);

/// An analysis of an `autodiff.diff`: its functions, their ops and what each
/// does. Functions are analyzed once for all their callers; inlining supplies
/// context, and run-time tests cover what differs between the rest.
class Program {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Program)

  /// `op` must have passed `checkEntry`.
  explicit Program(Operation *op);

  /// Reports a request whose function cannot be analyzed.
  static LogicalResult checkEntry(DiffOp request);

  DiffOp request() const { return diff; }
  FunctionOpInterface entry() const { return reached.front(); }
  ArrayRef<FunctionOpInterface> functions() const { return reached; }

  /// Every op with its behavior, parents first. The inside of an op without a
  /// rule is left out.
  const llvm::MapVector<Operation *, Behavior> &ops() const { return all; }
  const Behavior &behavior(Operation *op) const { return all.find(op)->second; }

  ArrayRef<Flow> flows() const { return edges; }
  ArrayRef<Operation *> callsOf(Operation *function) const;

  /// Whether `function` runs exactly once, so that its frame lasts until the
  /// reverse sweep has ended.
  bool runsOnce(Operation *function) const {
    return function == entry() && callsOf(function).empty() &&
           !request().isFirstHalf();
  }

  /// Reports at `op`, with notes that lead back to the request.
  InFlightDiagnostic error(Operation *op) const;
  InFlightDiagnostic warning(Operation *op) const;

  /// Whether `function` has the one-block body that raising leaves.
  static bool isStructured(FunctionOpInterface function);
  static ValueRange returnedValues(FunctionOpInterface function);

  /// The operands of `op`, and the outer values that its regions use.
  static SmallVector<Value> inputsOf(Operation *op);

private:
  void addBlock(Block &block, SymbolTableCollection &symbols);
  void addCall(Operation *call, FunctionOpInterface callee);
  InFlightDiagnostic withCallNotes(InFlightDiagnostic diagnostic,
                                   Operation *op) const;

  DiffOp diff;
  SmallVector<FunctionOpInterface> reached;
  llvm::MapVector<Operation *, Behavior> all;
  SmallVector<Flow> edges;
  DenseMap<Operation *, SmallVector<Operation *>> calls;
};

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_ANALYSIS_PROGRAM_H
