// Builds a linalg op with one output over the loops of a primal op.

#ifndef ENZYMEMLIR_LIB_RULES_STRUCTURED_GENERIC_H
#define ENZYMEMLIR_LIB_RULES_STRUCTURED_GENERIC_H

#include "EnzymeMLIR/Rules/Sweeps.h"
#include "Form.h"

namespace mlir::autodiff::structured {

class Generic {
public:
  Generic(Sweep &sweep, const Form &form);

  /// An op over the elements of tensors or memrefs of this rank.
  Generic(Sweep &sweep, int64_t rank);

  /// In the body, the element of `value` at `map`; without a map, `value`.
  Value read(Value value, AffineMap map);
  Value read(Value value) { return read(value, identity()); }

  AffineMap identity() { return body.getMultiDimIdentityMap(loopCount); }

  /// Each ends the body and emits the op. `term` replaces the element of
  /// `destination` at `map`, or is added to it. See Support/Shaped.h.
  Value replace(Value term, Value destination, AffineMap map);
  Value add(Value term, Value destination, AffineMap map);

private:
  Value finish(Value yielded, Value destination, AffineMap map);
  SmallVector<Value> addLoopBounds(Value destination, AffineMap map);

  Sweep &sweep;
  const Form *form = nullptr;
  unsigned loopCount;
  std::unique_ptr<Block> block = std::make_unique<Block>();
  SmallVector<Value> inputs;
  SmallVector<AffineMap> maps;

public:
  Emitter body;
};

} // namespace mlir::autodiff::structured

#endif // ENZYMEMLIR_LIB_RULES_STRUCTURED_GENERIC_H
