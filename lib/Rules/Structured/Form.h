// Reads any linalg op as "each output combines a term of the sources".
//
// Note [Structured derivatives]
// An iteration computes a scalar *term* from the *sources*: an element of each
// operand, and the values that the body captures. An output replaces its
// element by the term, or takes the sum or the extreme of many. The derivative
// of the term comes from the scalar rules, and is put into new ops over the
// same loops: one for the tangent of each output, or one for the adjoint of
// each source. An op without this form becomes loops before it is
// differentiated.

#ifndef ENZYMEMLIR_LIB_RULES_STRUCTURED_FORM_H
#define ENZYMEMLIR_LIB_RULES_STRUCTURED_FORM_H

#include "mlir/IR/AffineMap.h"
#include "mlir/IR/SymbolTable.h"

namespace mlir::autodiff::structured {

struct Source {
  /// An operand or a captured value.
  Value value;
  /// What stands for it in the body.
  Value element;
  /// From the loops to the element. Null if `value` is used as a whole.
  AffineMap map;
  /// It is an output that many iterations write, and so no part of any term.
  bool isAccumulator = false;
};

enum class Combining : uint8_t { Replace, Sum, Extreme };

/// An output that holds floats.
struct Output {
  /// The source that it starts from.
  unsigned init;
  /// Null on memrefs.
  Value result;
  Combining combining;
  /// In the body, with each accumulator taken as zero.
  Value term;
};

struct Form {
  /// Null if the linalg op `op` does not have this form.
  static std::optional<Form> of(Operation *op, SymbolTableCollection &symbols);

  /// The same for an op that has a rule.
  static Form known(Operation *op, SymbolTableCollection &symbols) {
    return of(op, symbols).value_or(Form());
  }

  /// The float sources that the term of `output` depends on.
  SmallVector<unsigned> sourcesOf(const Output &output) const;

  Operation *op = nullptr;
  unsigned loopCount = 0;
  SmallVector<Source> sources;
  SmallVector<Output> outputs;
};

/// Whether `map` leads each iteration to an element of its own in `shaped`, and
/// some iteration to each element.
bool isOneToOne(AffineMap map, Type shaped);

} // namespace mlir::autodiff::structured

#endif // ENZYMEMLIR_LIB_RULES_STRUCTURED_FORM_H
