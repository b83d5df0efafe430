// Views of the arrays that BLAS works on. Layouts, transposition and the two
// sides of a product all come down to `isRowMajor`.

#ifndef ENZYMEMLIR_RULES_BLAS_MATRIX_H
#define ENZYMEMLIR_RULES_BLAS_MATRIX_H

#include "EnzymeMLIR/Support/Emit.h"

namespace mlir::autodiff::blas {

struct Matrix {
  enum class Shape : uint8_t { General, Column, Row, Triangular, Symmetric };

  /// As BLAS takes it. Null for a derivative that is known to be zero.
  Value data;
  Value rows, columns;
  /// The leading dimension, or the increment of a vector.
  Value step;
  Value isRowMajor;
  Shape shape = Shape::General;
  /// Which triangle is stored, and whether its diagonal is left out. A primal
  /// triangle then has ones there.
  Value isLower, isStrict;
  /// The run-time test of whether a shadow exists; null if it must.
  Value exists;
  bool isShadow = false;

  bool isVector() const {
    return shape == Shape::Column || shape == Shape::Row;
  }
  bool isTriangle() const {
    return shape == Shape::Triangular || shape == Shape::Symmetric;
  }
};

/// Emits views, and the arithmetic on their sizes, which are i64.
class Views {
public:
  Views(Emitter &b, Type element) : b(b), element(element) {}

  Value integer(int64_t value) const { return emitInteger(b, value); }
  Value number(double value) const { return emitFloat(b, element, value); }
  Value truth(bool value) const { return emitBool(b, value); }
  Value plus(Value x, Value y) const;
  Value minus(Value x, Value y) const;
  Value times(Value x, Value y) const;
  Value least(Value x, Value y) const { return pick(less(x, y), x, y); }
  Value most(Value x, Value y) const { return pick(less(x, y), y, x); }
  Value less(Value x, Value y) const;
  Value equals(Value x, int64_t y) const;
  Value isZero(Value number) const;
  Value both(Value p, Value q) const;
  Value either(Value p, Value q) const;
  Value differ(Value p, Value q) const;
  Value negate(Value p) const { return differ(p, truth(true)); }
  Value pick(Value condition, Value x, Value y) const;

  Matrix column(Value data, Value size, Value increment) const;
  Matrix general(Value data, Value rows, Value columns, Value step,
                 Value isRowMajor) const;

  /// The same shape at `data`, without gaps.
  Matrix packed(Matrix m, Value data) const;

  Matrix transposed(Matrix m) const;
  /// Not for vectors.
  Matrix transposedIf(Value condition, Matrix m) const;
  Matrix triangle(Matrix m, Value isLower, Value isStrict) const;
  Matrix diagonal(const Matrix &m) const;
  Matrix block(Matrix m, Value row, Value column, Value rows,
               Value columns) const;

  Value addressOf(const Matrix &m, Value row, Value column) const;
  Value load(const Matrix &m, Value address) const;
  void store(const Matrix &m, Value address, Value value) const;
  void accumulate(const Matrix &m, Value address, Value value) const;

  /// Visits the addresses of the elements that both matrices store.
  void forEachPair(const Matrix &first, const Matrix &second,
                   function_ref<void(Value, Value)> visit,
                   bool isDescending = false) const;

  /// Whether any two corresponding elements pass `test`.
  Value anyPair(const Matrix &first, const Matrix &second,
                function_ref<Value(Value, Value)> test) const;

  /// Replaces each stored element.
  void transform(const Matrix &m, function_ref<Value(Value)> compute) const;

  /// Room for one value, in the frame of the function.
  Value allocateSlot(Type type) const;
  /// The same, set to zero when the function starts.
  Value allocateZeroedSlot(Type type) const;

  Emitter &b;
  const Type element;

private:
  Value advance(Value address, Value elements) const;
};

} // namespace mlir::autodiff::blas

#endif // ENZYMEMLIR_RULES_BLAS_MATRIX_H
