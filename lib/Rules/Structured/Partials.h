// Emits the parts of the derivative of one output of a linalg op, alike on
// tensors and memrefs. What takes a destination returns it, as in
// Support/Shaped.h.

#ifndef ENZYMEMLIR_LIB_RULES_STRUCTURED_PARTIALS_H
#define ENZYMEMLIR_LIB_RULES_STRUCTURED_PARTIALS_H

#include "Generic.h"
#include "Payload.h"
#include "llvm/ADT/SmallBitVector.h"

namespace mlir::autodiff::structured {

struct Tangent {
  unsigned source;
  Value value;
  /// Null if `value` is always a tangent. Otherwise it is zero unless this
  /// holds.
  Value exists;
};

class Partials {
public:
  /// The values that the op has read, and the one that it has written.
  struct Primals {
    function_ref<Value(unsigned)> source;
    function_ref<Value()> result;
  };

  Partials(Sweep &sweep, const Form &form, const Output &output,
           Primals primals)
      : sweep(sweep), form(form), output(output), primals(primals),
        outputMap(form.sources[output.init].map) {}

  /// Puts the tangents of the terms into `destination`: in place of its
  /// elements if the output does so, and else added to them.
  FailureOr<Value> putTangents(ArrayRef<Tangent> tangents, Value destination);

  /// Adds the adjoint of a tensor or memref source to `destination`, which is
  /// null for a tensor of zeros.
  Value addAdjoint(unsigned source, Value seed, Value destination);

  /// The adjoint of a source that is used as a whole.
  Value sumAdjoint(unsigned source, Value seed);

  /// The terms that reach an extreme share its derivative evenly, and so does
  /// the initial value if it is among them.
  Value shareAmongTies(Value derivative, Value destination);
  Value keepWhereInitTies(Value derivative, Value destination);

private:
  Value emit(Generic &generic, Payload &payload,
             function_ref<Value(unsigned)> derivative);
  Value reachesExtreme(Generic &generic);
  Value initTies(Generic &elements);
  Value countTies();
  bool isPassedOn(Payload &payload, unsigned source);
  Value addTerms(Generic &generic, Value term, Value destination,
                 AffineMap map);
  FailureOr<Value> putTogether(ArrayRef<Tangent> tangents, Value destination);

  Sweep &sweep;
  const Form &form;
  const Output &output;
  Primals primals;
  AffineMap outputMap;
};

/// Reports what keeps the adjoints of the `varied` sources from being taken, or
/// gives the sources that they read.
FailureOr<llvm::SmallBitVector> checkAdjoints(Sweep &sweep, const Form &form,
                                              const Output &output,
                                              ArrayRef<unsigned> varied);

} // namespace mlir::autodiff::structured

#endif // ENZYMEMLIR_LIB_RULES_STRUCTURED_PARTIALS_H
