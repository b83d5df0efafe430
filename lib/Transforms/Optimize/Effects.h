// Which memory an op reads and writes, by facts that hold for every caller.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_OPTIMIZE_EFFECTS_H
#define ENZYMEMLIR_LIB_TRANSFORMS_OPTIMIZE_EFFECTS_H

#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/CallInterfaces.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

namespace mlir::autodiff {

/// The memory that a pointer or memref points into.
struct MemoryObject {
  enum class Kind : uint8_t {
    /// Any memory whose address the function has not kept to itself.
    Unknown,
    Argument,
    NoAliasArgument,
    Allocation,
    Global,
  };

  Kind kind = Kind::Unknown;
  /// The argument, or the result of the allocation.
  Value base = nullptr;
  Operation *global = nullptr;

  bool operator==(const MemoryObject &other) const {
    return base == other.base && global == other.global;
  }
  /// Whether only pointers derived from `base` can reach it.
  bool isExclusive() const {
    return kind == Kind::NoAliasArgument || kind == Kind::Allocation;
  }
};

/// What an op, with all that it holds and calls, may do.
struct Effects {
  SmallVector<MemoryObject, 2> reads;
  /// Allocating and freeing count as writing.
  SmallVector<MemoryObject, 2> writes;
  /// It may abort, exit or throw, so what follows it is conditional.
  bool mayNotReturn = false;
  /// It changes how floats round, or uses the flags that they raise.
  bool usesFloatEnvironment = false;

  bool isReadOnly() const { return writes.empty() && !mayNotReturn; }
};

/// Answers questions about memory, and summarizes each callee once.
class EffectAnalysis {
public:
  explicit EffectAnalysis(SymbolTableCollection &symbols) : symbols(symbols) {}

  Effects effectsOf(Operation *root);

  /// Whether `writer` may change what `reader` reads. Both describe ops of one
  /// function.
  bool mayOverwrite(const Effects &writer, const Effects &reader);

private:
  Value findDerivationBase(Value pointer);
  MemoryObject findObject(Value pointer);
  bool mayOverlap(const MemoryObject &first, const MemoryObject &second);
  bool escapes(Value base);
  bool escapesThrough(OpOperand &use);

  void addEffects(Operation *op, Effects &effects);
  bool addDescribedEffects(Operation *op, Effects &effects);
  bool addDeclaredEffects(Operation *op, Effects &effects);
  bool addCallEffects(Operation *op, Effects &effects);
  void addAccess(SmallVectorImpl<MemoryObject> &objects, Value pointer);
  std::optional<Effects> summarize(FunctionOpInterface function);

  SymbolTableCollection &symbols;
  DenseMap<Value, bool> escaping;
  /// Empty while a function is being summarized.
  DenseMap<Operation *, std::optional<Effects>> summaries;
  unsigned callDepth = 0;
};

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_OPTIMIZE_EFFECTS_H
