// The ranges of integers at one place, in arith and in the LLVM dialect.

#ifndef ENZYMEMLIR_LIB_CONVERSION_RANGES_H
#define ENZYMEMLIR_LIB_CONVERSION_RANGES_H

#include "mlir/IR/Operation.h"
#include "llvm/IR/ConstantRange.h"
#include "llvm/IR/InstrTypes.h"

namespace mlir::autodiff {

class Ranges {
public:
  /// `left predicate right` holds.
  struct Fact {
    llvm::CmpInst::Predicate predicate;
    Value left, right;
  };

  explicit Ranges(Operation *place);
  void assume(Value condition, bool holds);
  llvm::ConstantRange of(Value value);

  /// Sees through the branches whose conditions are known.
  Value resolve(Value value) const;

  SmallVector<Fact> facts;

private:
  void assumeOfChoice(Value test, Value then, Value otherwise, bool holds);
  llvm::ConstantRange ofChoice(Value condition, Value then, Value otherwise);
  llvm::ConstantRange ofDifference(Value left, Value right);
  llvm::ConstantRange ofResult(OpResult result);
  llvm::ConstantRange ofDefinition(Value value);

  llvm::SmallDenseMap<Value, bool> truths;
  unsigned steps = 0;
  /// The other side of a fact is bounded without facts, which ends the search.
  bool usesFacts = true;
};

unsigned widthOf(Value value);

/// The name that both dialects have in common.
StringRef stemOf(Operation *op);

/// The range of an index or a size within a block, if `op` reads one.
std::optional<llvm::ConstantRange> rangeOfRegister(Operation *op,
                                                   unsigned width);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_CONVERSION_RANGES_H
