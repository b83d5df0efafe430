// See Note [Meetings].

#include "Meeting.h"

#include "EnzymeMLIR/Analysis/Bytes.h"

using namespace mlir;
using namespace mlir::autodiff;

using Term = Polynomial::Term;

/// The times that one index is split.
static constexpr unsigned maxSplits = 6;

/// Whether two accesses through a pointer are either the same or disjoint.
static bool areAligned(const ArrayAccess &a, const ArrayAccess &b) {
  int64_t size = sizeOf(a.type);
  auto isAligned = [&](const Term &term) { return term.factor % size == 0; };
  return size != 0 && size == sizeOf(b.type) &&
         llvm::all_of(a.index->front().terms(), isAligned) &&
         llvm::all_of(b.index->front().terms(), isAligned);
}

Meeting::Meeting(Indices &indices, const ArrayAccess &a, const ArrayAccess &b,
                 unsigned common)
    : indices(indices), first(a.op), second(b.op), common(common) {
  if (a.array == b.array && a.index && b.index &&
      (isa<MemRefType>(a.array.getType()) || areAligned(a, b)))
    for (auto [inA, inB] : llvm::zip(*a.index, *b.index))
      equate(inA, inB, 0);
  // A branch may leave only the first thread or block.
  for (auto kind : {LaunchQuery::ThreadId, LaunchQuery::BlockId}) {
    for (unsigned axis : llvm::seq(numAxes)) {
      Polynomial id = indices.get({kind, axis});
      if (indices.isNonNegative(id * -1, first) &&
          indices.isNonNegative(id * -1, second))
        equate(id, id, maxSplits);
    }
  }
}

/// The strides within one index, and the distances between the two.
SmallVector<Term> Meeting::findRadices(const Polynomial &inA,
                                       const Polynomial &inB) const {
  SmallVector<Term> radices;
  auto add = [&](const Term &radix) {
    auto isSame = [&](const Term &other) { return Polynomial(other) == radix; };
    if (radix.factor > (radix.atoms.empty() ? 1 : 0) &&
        llvm::none_of(radices, isSame))
      radices.push_back(radix);
  };
  auto addStrideOf = [&](Term term) {
    llvm::erase_if(term.atoms, [&](Value atom) {
      return !isCommon(Polynomial::atom(atom));
    });
    add({term.factor < -INT64_MAX ? 1 : std::abs(term.factor), term.atoms});
    add({1, term.atoms});
  };
  for (const Polynomial *index : {&inA, &inB})
    for (const Term &term : index->terms())
      if (!isCommon(term))
        addStrideOf(term);
  Polynomial difference = inA - inB;
  llvm::for_each(difference.terms(), addStrideOf);
  return radices;
}

std::optional<Meeting::Digits> Meeting::split(const Polynomial &index,
                                              const Term &radix,
                                              Operation *op) const {
  Polynomial high;
  for (const Term &term : index.terms()) {
    if (std::optional<Term> quotient = term.dividedBy(radix))
      high = high + *quotient;
    else if (term.atoms.empty() && radix.atoms.empty())
      high = high + term.factor / radix.factor;
  }
  // The low digit may count down from the radix, or up from below zero.
  for (int64_t carry : {0, -1, 1}) {
    Polynomial low = index - (high + carry) * radix;
    if (indices.isNonNegative(low, op) &&
        indices.isNonNegative(Polynomial(radix) - low - 1, op))
      return Digits{high + carry, low};
  }
  return std::nullopt;
}

void Meeting::equate(const Polynomial &inA, const Polynomial &inB,
                     unsigned depth) {
  if (isCommon(inA) && isCommon(inB)) {
    impossible |= (inA - inB).constant().value_or(0) != 0;
    return;
  }
  // Where both start does not matter, and may have no known bounds.
  Polynomial start;
  for (const Term &term : inA.terms())
    if (!term.atoms.empty() && isCommon(term))
      start = start + term;
  SmallVector<Polynomial, 2> origins{0};
  if (!start.constant())
    origins.push_back(start);
  for (const Term &radix :
       depth < maxSplits ? findRadices(inA, inB) : SmallVector<Term>()) {
    for (const Polynomial &origin : origins) {
      std::optional<Digits> a = split(inA - origin, radix, first);
      std::optional<Digits> b = a ? split(inB - origin, radix, second) : a;
      if (!b || (a->high == 0 && b->high == 0))
        continue;
      equate(a->high, b->high, depth + 1);
      return equate(a->low, b->low, depth + 1);
    }
  }
  equalities.emplace_back(inA, inB);
}

std::optional<int64_t> Meeting::distance(Polynomial inA, Polynomial inB) const {
  for (const auto &[left, right] : equalities) {
    const Term *pivot = llvm::find_if(
        left.terms(), [&](const Term &term) { return !isCommon(term); });
    if (pivot == left.terms().end())
      continue;
    Polynomial times;
    for (const Term &term : inA.terms())
      if (std::optional<Term> quotient = term.dividedBy(*pivot);
          quotient && isCommon(*quotient))
        times = times + *quotient;
    inA = inA - times * left;
    inB = inB - times * right;
  }
  return isCommon(inA) ? (inA - inB).constant() : std::nullopt;
}
