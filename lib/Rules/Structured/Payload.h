// The scalar derivative of one output's term. The term is copied to a function,
// which gets a request of its own, so a body may hold whatever has a rule.

#ifndef ENZYMEMLIR_LIB_RULES_STRUCTURED_PAYLOAD_H
#define ENZYMEMLIR_LIB_RULES_STRUCTURED_PAYLOAD_H

#include "EnzymeMLIR/Rules/Sweeps.h"
#include "Form.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::autodiff::structured {

/// A function of the sources, the loop indices, the output's new element, and
/// then the tangents or the seed. It returns the term, its tangent, or the
/// adjoint of a source.
class Payload {
public:
  Payload(Sweep &sweep, const Form &form, const Output &output)
      : sweep(sweep), form(form), output(output) {}
  Payload(const Payload &) = delete;
  Payload &operator=(const Payload &) = delete;
  ~Payload();

  /// Takes the term itself.
  void copy();

  /// Derives the term in the sweep's mode, by one source in reverse mode.
  /// Reports what has no derivative.
  LogicalResult derive(ArrayRef<unsigned> varied);

  bool readsSource(unsigned index);

  /// Whether the derivative is its one tangent or seed, unchanged.
  bool isIdentity();

  /// Where the arguments come from. Only those that are needed are asked for.
  struct Arguments {
    function_ref<Value(unsigned)> source;
    function_ref<Value()> result;
    function_ref<Value(unsigned)> derivative;
  };

  /// Emits the function into the body of a linalg op.
  Value emit(Emitter &body, const Arguments &arguments);

private:
  SmallVector<Type> primalTypes() const;
  func::FuncOp addFunction(StringRef suffix, TypeRange inputs,
                           TypeRange results) const;
  func::FuncOp outlineTerm() const;
  DiffOp addRequest(func::FuncOp term, ArrayRef<unsigned> varied);
  void dropTerm();
  void simplify();
  bool isInlined();

  Sweep &sweep;
  const Form &form;
  const Output &output;
  func::FuncOp function;
  bool isCalled = false;
};

} // namespace mlir::autodiff::structured

#endif // ENZYMEMLIR_LIB_RULES_STRUCTURED_PAYLOAD_H
