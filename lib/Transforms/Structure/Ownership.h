// Which iteration of a loop owns an address.
//
// Note [Ownership]
// Two accesses to one array never meet across iterations if, in some dimension,
// both move by the same stride from one iteration to the next, and that stride
// exceeds the span that they cover within an iteration. Accesses to two arrays
// never meet if the arrays lie apart. What cannot be shown at compile time
// becomes a condition, which the program tests before the loop.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_STRUCTURE_OWNERSHIP_H
#define ENZYMEMLIR_LIB_TRANSFORMS_STRUCTURE_OWNERSHIP_H

#include "Polynomial.h"

#include "mlir/IR/SymbolTable.h"
#include "llvm/ADT/SetVector.h"

namespace mlir::autodiff {

/// The part of an array that one execution of an access touches.
struct Place {
  /// A value of `type` at `memory[indices]`, seen through subviews and offsets.
  Place(Value memory, ValueRange indices, Type type,
        SymbolTableCollection &symbols);

  /// A memref or a pointer.
  Value array;
  /// The first and the last index in each dimension; for a pointer, in bytes.
  SmallVector<Polynomial, 2> first, last;
};

/// What must hold at run time.
struct Conditions {
  bool empty() const {
    return strides.empty() && apart.empty() && injective.empty();
  }
  void add(const Conditions &other);

  /// Whether `emitTest` can go before `op`.
  bool areKnownBefore(Operation *op) const;
  Value emitTest(Emitter &b) const;

  /// The magnitude of each stride exceeds the span that comes with it.
  SmallVector<std::pair<Polynomial, Polynomial>, 0> strides;
  /// Memrefs that share no byte.
  llvm::SetVector<std::pair<Value, Value>> apart;
  /// Memrefs in which no two elements share an address.
  llvm::SetVector<Value> injective;
};

/// See Note [Ownership].
class Ownership {
public:
  /// `counter` is the induction variable of the loop, of any kind. It differs
  /// between any two iterations, and does not wrap.
  explicit Ownership(Value counter)
      : counter(counter), body(counter.getParentRegion()) {}

  /// Succeeds if, under `conditions`, no iteration touches at `a` what another
  /// touches at `b`.
  LogicalResult separate(const Place &a, const Place &b);

  /// The same for any two iterations, even one and the same.
  LogicalResult keepApart(const Place &a, const Place &b);

  /// `stride * counter + rest`, both of which are the same in all iterations.
  struct Bound {
    Polynomial stride, rest;
  };

  /// Limits on `index` within one iteration, each of which holds.
  SmallVector<Bound, 2> boundsOf(const Polynomial &index, bool isUpper) const;

  Conditions conditions;

private:
  bool varies(Value value) const {
    return body->isAncestor(value.getParentRegion());
  }
  void addBounds(const Polynomial &index, bool isUpper, unsigned depth,
                 SmallVectorImpl<Bound> &bounds) const;

  SmallVector<Bound, 2> spansOf(const Polynomial &last,
                                const Polynomial &first) const;
  LogicalResult separateInArray(const Place &a, const Place &b);

  Value counter;
  Region *body;
};

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_STRUCTURE_OWNERSHIP_H
