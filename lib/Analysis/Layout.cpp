#include "EnzymeMLIR/Analysis/Layout.h"

#include "mlir/IR/BuiltinTypes.h"

#include <numeric>

using namespace mlir;
using namespace mlir::autodiff;

/// Up to this many scalars in a window are listed one by one.
static constexpr int64_t maxListed = 32;

/// Layouts are settled byte by byte; past this, the rest is a conflict.
static constexpr int64_t maxSettled = int64_t(1) << 20;

bool Fact::implies(const Fact &other) const {
  if (type != other.type || (isWeak && !other.isWeak))
    return false;
  // A fact about one field outranks a fact about an array, so both are kept.
  return offsets.stride == other.offsets.stride &&
         offsets.contains(other.offsets) && begin <= other.begin &&
         end >= other.end;
}

void autodiff::viewThrough(const Fact &fact, Offsets window, int64_t size,
                           SmallVectorImpl<Fact> &seen) {
  Fact view = fact;
  view.offsets = fact.offsets - window;
  view.isWeak |= fact.offsets.stride != window.stride;
  view.begin = 0;
  view.end = size == unboundedSize ? size : size - sizeOf(fact.type) + 1;
  if (window.isExact()) {
    view.begin = std::max(view.begin, fact.begin - window.base);
    if (fact.end != unboundedSize)
      view.end = std::min(view.end, fact.end - window.base);
  }
  int64_t first = view.offsets.firstFrom(view.begin);
  int64_t stride = view.offsets.stride;
  if (first >= view.end)
    return;
  if (stride != 0 && (view.end - first) / stride > maxListed)
    return seen.push_back(view);
  for (int64_t at = first; at < view.end; at += stride) {
    seen.push_back({fact.type,
                    {at, 0},
                    -unboundedSize,
                    unboundedSize,
                    view.isWeak,
                    fact.shifts});
    if (stride == 0)
      break;
  }
}

Fact autodiff::moveTo(Fact fact, Offsets window) {
  bool keepsBounds = window.isExact() && !fact.offsets.isExact();
  fact.isWeak |= !window.isExact() && !fact.offsets.isExact();
  fact.offsets = fact.offsets + window;
  fact.begin = keepsBounds ? fact.begin + window.base : -unboundedSize;
  fact.end = keepsBounds && fact.end != unboundedSize ? fact.end + window.base
                                                      : unboundedSize;
  return fact;
}

namespace {
/// What is believed about one byte.
struct Claim {
  Type type;
  int64_t start = 0;
  bool isWeak = false;
  bool isInteger = false;
  bool isContested = false;
};
} // namespace

/// Lays one scalar over `bytes`, unless a firmer claim is in its way.
static void claim(MutableArrayRef<Claim> bytes, const Fact &fact,
                  int64_t start) {
  if (fact.type.isIntOrIndex()) {
    for (Claim &byte : bytes)
      byte.isInteger = true;
    return;
  }
  auto differs = [&](const Claim &byte) {
    return byte.type && (byte.type != fact.type || byte.start != start);
  };
  if (fact.isWeak && llvm::any_of(bytes, [&](const Claim &byte) {
        return byte.type && !byte.isWeak;
      }))
    return;
  bool contested = llvm::any_of(bytes, differs);
  for (Claim &byte : bytes)
    byte = {fact.type, start, fact.isWeak, byte.isInteger,
            byte.isContested || contested};
}

static Run::Kind kindOf(const Claim &byte) {
  bool isFloat = byte.type && isa<FloatType>(byte.type);
  if (byte.isInteger &&
      (!byte.type || (byte.isWeak && (!isFloat || byte.isContested))))
    return Run::Kind::Integer;
  if (byte.isContested)
    return Run::Kind::Conflict;
  if (!byte.type)
    return Run::Kind::Unknown;
  return isFloat ? Run::Kind::Float : Run::Kind::Pointer;
}

static std::vector<Claim> claimAll(ArrayRef<Fact> facts, int64_t size) {
  std::vector<Claim> bytes(size);
  for (bool weak : {false, true}) {
    for (const Fact &fact : facts) {
      if (fact.isWeak != weak)
        continue;
      int64_t width = strideOf(fact.type);
      int64_t step =
          fact.offsets.isExact() ? unboundedSize : fact.offsets.stride;
      // A stride below the width says nothing about where scalars start.
      if (step < width)
        step = width;
      for (int64_t at =
               fact.offsets.firstFrom(std::max<int64_t>(fact.begin, 0));
           at < fact.end && at + sizeOf(fact.type) <= size; at += step)
        claim(MutableArrayRef(bytes).slice(at, std::min(width, size - at)),
              fact, at);
    }
  }
  return bytes;
}

SmallVector<Run> autodiff::settle(ArrayRef<Fact> facts, int64_t size) {
  SmallVector<Run> runs;
  for (auto [index, byte] : llvm::enumerate(claimAll(facts, size))) {
    auto at = static_cast<int64_t>(index);
    Run::Kind kind = kindOf(byte);
    bool isScalar = kind == Run::Kind::Float || kind == Run::Kind::Pointer;
    if (!runs.empty() && runs.back().kind == kind &&
        (!isScalar || byte.start != at))
      ++runs.back().size;
    else
      runs.push_back({kind, at, 1, isScalar ? byte.type : Type(), byte.isWeak});
  }
  return runs;
}

/// The runs within [begin, end), counted from `begin`, with neighbours of one
/// kind merged.
static SmallVector<Run> slice(ArrayRef<Run> runs, int64_t begin, int64_t end) {
  SmallVector<Run> merged;
  for (Run run : runs) {
    int64_t from = std::max(run.offset, begin);
    int64_t to = std::min(run.offset + run.size, end);
    if (from >= to)
      continue;
    if (run.isFloat() && to - from != run.size)
      run.kind = Run::Kind::Conflict;
    Type type = run.isFloat() ? run.type : Type();
    if (!merged.empty() && merged.back().kind == run.kind &&
        merged.back().type == type)
      merged.back().size += to - from;
    else
      merged.push_back({run.kind, from - begin, to - from, type});
  }
  return merged;
}

static bool sameRuns(ArrayRef<Run> a, ArrayRef<Run> b) {
  return llvm::equal(a, b, [](const Run &x, const Run &y) {
    return x.kind == y.kind && x.size == y.size && x.type == y.type;
  });
}

Layout::Layout(ArrayRef<Fact> facts, int64_t size) : period(1) {
  for (const Fact &fact : facts) {
    int64_t width = strideOf(fact.type);
    if (fact.offsets.isExact())
      headSize = std::max(headSize, fact.offsets.base + width);
    else if (fact.end < size - width)
      headSize = std::max(headSize, fact.end + width);
    else
      headSize = std::max(headSize, fact.begin);
    if (!fact.offsets.isExact() && period <= maxSettled)
      period = std::lcm(period, std::min(std::max(fact.offsets.stride, width),
                                         maxSettled + 1));
  }
  headSize = llvm::alignTo(headSize, period);
  if (std::min(size, headSize + period) > maxSettled) {
    headSize = 0;
    tail.push_back({Run::Kind::Conflict, 0, period = 1, Type()});
    return;
  }
  SmallVector<Run> runs = settle(facts, std::min(size, headSize + period));
  if (size < headSize + period) {
    head = slice(runs, 0, headSize = size);
    return;
  }
  tail = slice(runs, headSize, headSize + period);
  // One pattern from the start is what an overlapping move needs.
  ArrayRef<Run> rest = runs;
  while (headSize > 0) {
    while (rest.back().offset >= headSize)
      rest = rest.drop_back();
    if (!sameRuns(
            slice(rest.take_back(period + 1), headSize - period, headSize),
            tail))
      break;
    headSize -= period;
  }
  head = slice(runs, 0, headSize);
  if (headSize == size)
    tail.clear();
}

raw_ostream &autodiff::operator<<(raw_ostream &os, ArrayRef<Run> runs) {
  static constexpr StringLiteral names[] = {"unknown", "integer", "pointer", "",
                                            "conflict"};
  os << '[';
  llvm::interleaveComma(runs, os, [&](const Run &run) {
    os << run.offset << ".." << run.offset + run.size << ' '
       << names[static_cast<int>(run.kind)];
    if (run.isFloat())
      os << run.type;
  });
  return os << ']';
}

raw_ostream &autodiff::operator<<(raw_ostream &os, const Layout &layout) {
  if (!layout.head.empty())
    os << ArrayRef(layout.head) << (layout.tail.empty() ? "" : " then ");
  if (!layout.tail.empty())
    os << "repeated " << ArrayRef(layout.tail);
  return os;
}
