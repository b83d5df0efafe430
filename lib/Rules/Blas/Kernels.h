// Operations on matrices, emitted as calls of the user's BLAS, or as loops
// where it has no routine for them.
//
// Note [Optional BLAS]
// A program that calls only LAPACK may not name BLAS on its link line, though
// LAPACK loads it. Its derivative therefore refers to gemm, trsm and trmm
// weakly, and falls back on loops if they are missing at run time.

#ifndef ENZYMEMLIR_RULES_BLAS_KERNELS_H
#define ENZYMEMLIR_RULES_BLAS_KERNELS_H

#include "Matrix.h"

#include "mlir/Interfaces/FunctionInterfaces.h"

namespace mlir::autodiff::blas {

/// How to call the library.
struct Interface {
  bool isFortran = false;
  /// See Note [Optional BLAS].
  bool isOptional = false;
  /// What follows the name of a routine in its symbol.
  StringRef suffix;
  Type element;
  /// The type of a size in CBLAS.
  Type integer;
};

/// The row exchanges of an LU factorization, as i32 that count from 1.
struct Pivots {
  Value data, count;
};

class Kernels : public Views {
public:
  Kernels(Emitter &b, const Interface &interface)
      : Views(b, interface.element), interface(interface) {}

  /// `target += factor * left * right`. Only `left` may be symmetric, and none
  /// triangular.
  void addProduct(const Matrix &target, Value factor, const Matrix &left,
                  const Matrix &right) const;

  /// `x = triangle * x`, or the inverse of that.
  void applyTriangle(const Matrix &triangle, const Matrix &x,
                     bool isInverse) const;

  /// `target += factor * source`, in the elements that both store.
  void add(const Matrix &target, Value factor, const Matrix &source) const;

  /// Adds the sum of the elementwise products to the one element of `target`.
  void addInner(const Matrix &target, const Matrix &x, const Matrix &y) const;

  void copy(const Matrix &target, const Matrix &source) const;

  /// A factor of zero also clears what is not finite, as BLAS's beta does.
  void scale(const Matrix &m, Value factor) const;

  /// `value`, but zero if it is not finite and `factor` is zero.
  Value cleared(Value value, Value factor) const;

  void exchangeRows(const Matrix &m, Pivots pivots, bool isInverse) const;

private:
  /// A letter of the Fortran interface, and its number in CBLAS.
  struct Option {
    char letter;
    int code;
  };

  Value option(Value condition, Option yes, Option no) const;
  Value transposition(Value isTransposed) const;
  Value storedTriangle(const Matrix &m) const;
  Value sideFor(const Matrix &m) const;

  FunctionOpInterface declare(StringRef routine, Type result,
                              TypeRange parameters) const;

  /// Takes sizes as i64, and leaves out the layout and the string lengths.
  Value call(StringRef routine, ArrayRef<Value> arguments,
             function_ref<void()> fallback = nullptr) const;

  void addToColumn(const Matrix &y, Value factor, const Matrix &a,
                   const Matrix &x) const;
  void addOuter(const Matrix &a, Value factor, const Matrix &x,
                const Matrix &y) const;
  void addProductByLoops(const Matrix &target, Value factor, const Matrix &left,
                         const Matrix &right) const;
  void applyTriangleByLoops(const Matrix &triangle, const Matrix &x,
                            bool isInverse) const;

  Interface interface;
};

} // namespace mlir::autodiff::blas

#endif // ENZYMEMLIR_RULES_BLAS_KERNELS_H
