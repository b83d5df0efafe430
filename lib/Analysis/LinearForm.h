// Addresses and indices as sums, so that they can be compared.

#ifndef ENZYMEMLIR_LIB_ANALYSIS_LINEARFORM_H
#define ENZYMEMLIR_LIB_ANALYSIS_LINEARFORM_H

#include "EnzymeMLIR/Analysis/Program.h"

namespace mlir::autodiff {

/// Numbers below this can be multiplied and summed without overflow.
inline bool isSmall(int64_t number) {
  return number > -(1 << 24) && number < (1 << 24);
}

/// Conditions whose values are known.
using Truths = llvm::SmallDenseMap<Value, bool>;

/// A constant plus multiples of opaque values, none of them zero.
class LinearForm {
public:
  LinearForm() = default;

  /// It looks through the selects whose conditions are among `truths`.
  LinearForm(const Program &program, Value value,
             const Truths &truths = Truths());

  /// Adds `scale` times `other`. The numbers wrap, as addresses do.
  void add(const LinearForm &other, int64_t scale = 1);

  /// This minus `other`, if that is a constant.
  std::optional<int64_t> distanceFrom(const LinearForm &other) const;

  int64_t constant = 0;
  DenseMap<Value, int64_t> factors;

private:
  void addTerm(Value value, int64_t scale);
  void expand(const Program &program, Value value, const Truths &truths,
              int64_t scale, unsigned depth);
};

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_ANALYSIS_LINEARFORM_H
