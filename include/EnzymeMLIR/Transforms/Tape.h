// Works on the records that pair a forward sweep with its reverse sweep.

#ifndef ENZYMEMLIR_TRANSFORMS_TAPE_H
#define ENZYMEMLIR_TRANSFORMS_TAPE_H

#include "EnzymeMLIR/Dialect/Ops.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::autodiff {

/// The values that one block of a forward sweep hands to the block that
/// reverses it: a writer at the end of the one, a reader at the start of the
/// other. Its fields can be changed freely, and are then committed at once.
class Record {
public:
  Record(Operation *writer, Operation *reader);

  Operation *writer() const { return writerOp; }
  Operation *reader() const { return readerOp; }

  /// Each saved value, with what stands for it in the reverse sweep.
  const llvm::MapVector<Value, Value> &fields() const { return saved; }

  /// Saves `value`, and returns it as the reverse sweep sees it.
  Value restore(Value value);

  /// Stops saving the values that the reverse sweep does not use.
  void dropUnused();

  /// Rewrites the two ops to match the fields.
  void commit();

private:
  Operation *writerOp;
  Operation *readerOp;
  llvm::MapVector<Value, Value> saved;
  SmallVector<Operation *> placeholders;
};

/// The records of a pair of sweeps, by their block of the forward sweep.
using Records = llvm::MapVector<Block *, Record>;

/// On a loop of a forward sweep and on its reverse: each iteration may be
/// reversed right after it has run.
constexpr StringLiteral separableAttrName = "autodiff.separable";

/// On a loop: what `remarkOnFusion` has said.
constexpr StringLiteral fusionRemarkAttrName = "autodiff.fusion";

/// On a load: the location of an op that may overwrite its memory. On a
/// `shadow_alloc`: it is for a copy of such memory.
constexpr StringLiteral overwrittenAttrName = "autodiff.overwritten";

/// Whether `value` costs nothing to make again, anywhere.
bool isFreeToRemake(Value value);

/// Decides what the forward sweep `forward` saves, and how.
void planTape(FunctionOpInterface forward, SymbolTableCollection &symbols);

/// Inlines the sweeps that `request`, a request's function, calls.
void combineSweeps(FunctionOpInterface request, SymbolTableCollection &symbols);

/// Fuses the separable loop of `request`, whose sweeps have been combined.
void fuseLoops(FunctionOpInterface request, SymbolTableCollection &symbols);

/// Leaves for the report what has become of `loop`. The line of `culprit` is
/// named after `text`.
void remarkOnFusion(Operation *loop, StringRef text, LocationAttr culprit = {});

/// Emits remarks on the tapes and loops of combined sweeps.
void reportTapes(ArrayRef<FunctionOpInterface> functions, bool isPlanned,
                 SymbolTableCollection &symbols);

/// Erases all that neither a side effect nor a result of `function` depends
/// on, cycles through loops included.
void removeDeadCode(FunctionOpInterface function,
                    SymbolTableCollection &symbols);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_TRANSFORMS_TAPE_H
