// The routines of BLAS and LAPACK that have derivatives.

#ifndef ENZYMEMLIR_RULES_BLAS_ROUTINES_H
#define ENZYMEMLIR_RULES_BLAS_ROUTINES_H

#include "Tangent.h"

namespace mlir::autodiff::blas {

/// An array of a call.
struct Operand {
  /// What it holds after the call, and what it held before.
  Matrix value, old;
  Matrix tangent;

  Operand map(function_ref<Matrix(const Matrix &)> view) const {
    return {view(value), view(old), view(tangent)};
  }
};

struct Scalar {
  Value value;
  /// One element.
  Matrix tangent;
};

/// A call, with its layout and options applied to its operands. A factor on the
/// right is one on the left, with everything transposed.
struct Problem {
  Operand a, b, c;
  /// Those that the routine lacks are 1.
  Scalar alpha, beta;
  Scalar result;
  Value isTransposed;
  Pivots pivots;
  /// LAPACK's status. Zero for BLAS.
  Value info;
};

struct Routine {
  /// Without the letter of its precision.
  StringLiteral name;

  /// In the order of the Fortran interface, separated by spaces:
  ///
  ///   m n k               sizes
  ///   alpha beta          scalars
  ///   uplo diag side      options
  ///   transa transb       transposes A, or B; transab both
  ///   trans               transposes A, whose stored sizes are m and n
  ///   A:n                 a vector, with its increment
  ///   A:mn A:n/ A:n=      a general, triangular or symmetric matrix, with its
  ///                       leading dimension; the sizes are those after options
  ///   pivots info         the integers of LAPACK
  ///
  /// The arrays are A, B and C. `!` precedes what is written, and a written A
  /// depends on nothing else. `=` alone says that there is a result.
  StringLiteral parameters;

  /// See Note [One statement, both modes].
  void (*differentiate)(Tangent &, const Problem &);
};

const Routine *findRoutine(StringRef name);

} // namespace mlir::autodiff::blas

#endif // ENZYMEMLIR_RULES_BLAS_ROUTINES_H
