// Note [One statement, both modes]
// The derivative of a routine is stated once, as the steps that turn the
// tangents of its inputs into those of its outputs, in place. Each step is
// linear in the shadows, and knows its transpose. Reverse mode emits the
// transposes in the opposite order.
//
// Whatever else is emitted between the steps of a group comes before all of
// them in reverse mode, so it must not depend on a shadow.

#ifndef ENZYMEMLIR_RULES_BLAS_TANGENT_H
#define ENZYMEMLIR_RULES_BLAS_TANGENT_H

#include "Kernels.h"

namespace mlir::autodiff::blas {

/// Steps leave out the tangents that do not exist, except for their targets,
/// which the caller makes sure of with `whenActive`.
class Tangent : public Views {
public:
  using Body = function_ref<void()>;

  /// `mayTestZero` says that nothing differentiates the result again.
  Tangent(const Kernels &kernels, bool isReverse, bool mayTestZero)
      : Views(kernels), primal(kernels), isReverse(isReverse),
        mayTestZero(mayTestZero) {}

  /// Groups of steps, which own the temporaries that are made in them.
  void group(Body body);
  void when(Value condition, Body body);
  void whenActive(const Matrix &tangent, Body body);
  /// For steps that touch no other shadow, and so may be skipped if it is zero.
  void whenNonZero(const Matrix &tangent, Body body);
  /// Cuts [0, count) into ranges, and calls `body(start, size)`.
  void forEachRange(Value count, function_ref<void(Value, Value)> body);

  /// Zeros, with the size and layout of `like` but no triangle.
  Matrix temporary(const Matrix &like);
  /// A primal copy of a general matrix.
  Matrix copyOf(const Matrix &value);
  /// A temporary with all the elements of a triangular or symmetric tangent.
  Matrix expanded(const Matrix &tangent);

  /// `target += factor * source`, in the elements that both store.
  void add(const Matrix &target, Value factor, const Matrix &source);
  /// `target += factor * left * right`, of which one is a tangent.
  void addProduct(const Matrix &target, Value factor, const Matrix &left,
                  const Matrix &right);
  /// `target += scalar * value`, for a primal `value`.
  void addMultiple(const Matrix &target, const Matrix &scalar,
                   const Matrix &value);
  /// `scalar += value . source`, for a primal `value`.
  void addInner(const Matrix &scalar, const Matrix &value,
                const Matrix &source);
  /// For vectors, which may overlap.
  void assign(const Matrix &target, const Matrix &source);
  void scale(const Matrix &target, Value factor);
  void multiply(const Matrix &triangle, const Matrix &target);
  void solve(const Matrix &triangle, const Matrix &target);
  void exchangeRows(const Matrix &target, Pivots pivots, bool isInverse);
  /// Turns all but zeros into NaN, for results that have no derivative.
  void spoil(const Matrix &target);

  /// For work on primal temporaries.
  const Kernels &primal;

private:
  void step(Body forward, Body transposed);
  void step(Body either) { step(either, either); }

  bool isReverse;
  bool mayTestZero;
  /// In reverse mode, the op after which the steps of the group begin.
  Operation *firstStep = nullptr;
  SmallVector<Value> temporaries;
};

} // namespace mlir::autodiff::blas

#endif // ENZYMEMLIR_RULES_BLAS_TANGENT_H
