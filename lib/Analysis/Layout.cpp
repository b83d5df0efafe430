#include "EnzymeMLIR/Analysis/Layout.h"

#include "mlir/Dialect/LLVMIR/LLVMTypes.h"
#include "mlir/IR/BuiltinTypes.h"

#include <numeric>

using namespace mlir;
using namespace mlir::autodiff;

/// Up to this many scalars in a window are listed one by one.
static constexpr int64_t maxListed = 32;

/// Layouts are settled byte by byte; past this, the rest is a conflict.
static constexpr int64_t maxSettled = int64_t(1) << 20;

bool Fact::implies(const Fact &other) const {
  return type == other.type && isDeclared == other.isDeclared &&
         isUnaligned >= other.isUnaligned && rank >= other.rank &&
         offsets.contains(other.offsets) && begin <= other.begin &&
         end >= other.end;
}

void autodiff::viewThrough(const Fact &fact, Offsets window, int64_t size,
                           SmallVectorImpl<Fact> &seen) {
  Fact view = fact;
  view.offsets = fact.offsets - window;
  // Where the position is anyone's guess, a move starts at a scalar's start.
  if (!view.offsets.isExact() && view.offsets.stride == 1)
    view.offsets = {0, strideOf(fact.type)};
  view.rank = std::min(fact.rank, Fact::rankOf(window));
  // Two arrays that start at different offsets are likely different fields.
  if (!window.isExact() && (view.offsets.base < 0 || view.offsets.base >= size))
    view.rank = std::min(view.rank, Fact::rankOf(window) - 1);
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
  Fact one = view;
  one.begin = -unboundedSize;
  one.end = unboundedSize;
  for (int64_t at = first; at < view.end;
       at += stride ? stride : unboundedSize) {
    one.offsets = {at, 0};
    seen.push_back(one);
  }
}

Fact autodiff::moveTo(Fact fact, Offsets window) {
  bool keepsBounds = window.isExact() && !fact.offsets.isExact();
  fact.offsets = fact.offsets + window;
  if (!window.isExact())
    fact.rank = std::min(fact.rank, Fact::rankOf(fact.offsets));
  fact.begin = keepsBounds ? fact.begin + window.base : -unboundedSize;
  fact.end = keepsBounds && fact.end != unboundedSize ? fact.end + window.base
                                                      : unboundedSize;
  return fact;
}

namespace {
/// What is believed about one byte.
struct Claim {
  /// The float or pointer that covers it, and where that starts.
  Type type;
  int64_t start = 0;
  int64_t rank = -1;
  int64_t integerRank = -1;
  bool isContested = false;
  bool mayBePointer = false;

  bool isOverruled() const { return integerRank > rank; }
};
} // namespace

static bool areDoubleAndPointer(Type a, Type b) {
  return a && (a.isF64() ? isa<LLVM::LLVMPointerType>(b)
                         : b.isF64() && isa<LLVM::LLVMPointerType>(a));
}

/// Lays one scalar over `bytes`, unless a higher rank is in its way.
static void claim(MutableArrayRef<Claim> bytes, const Fact &fact,
                  int64_t start) {
  if (fact.type.isIntOrIndex()) {
    for (Claim &byte : bytes)
      byte.integerRank = std::max(byte.integerRank, fact.rank);
    return;
  }
  Claim old = bytes.front();
  // The running program can tell these apart, so neither has to give way.
  bool isUnion = old.start == start &&
                 areDoubleAndPointer(old.type, fact.type) &&
                 (fact.rank > 0 || old.rank == 0);
  if (!isUnion && llvm::any_of(bytes, [&](const Claim &byte) {
        return byte.rank > fact.rank;
      }))
    return;
  bool isContested = !isUnion && llvm::any_of(bytes, [&](const Claim &byte) {
    return byte.type && (byte.type != fact.type || byte.start != start);
  });
  for (Claim &byte : bytes) {
    byte.type = isUnion && old.type.isF64() ? old.type : fact.type;
    byte.start = start;
    byte.rank = std::max(byte.rank, fact.rank);
    byte.isContested |= isContested;
    byte.mayBePointer |= isUnion;
  }
}

static Run::Kind kindOf(const Claim &byte) {
  if (byte.isOverruled() && (!byte.type || byte.isContested))
    return Run::Kind::Integer;
  if (byte.isContested)
    return Run::Kind::Conflict;
  if (!byte.type)
    return Run::Kind::Unknown;
  return isa<FloatType>(byte.type) ? Run::Kind::Float : Run::Kind::Pointer;
}

/// The facts from the highest rank down, with declarations in their place.
static SmallVector<Fact> inOrder(ArrayRef<Fact> facts) {
  SmallVector<Fact> ordered(facts);
  for (Fact &fact : ordered) {
    auto agrees = [&](const Fact &other) {
      return !other.isDeclared && other.type == fact.type &&
             other.offsets.overlaps(1, fact.offsets, 1);
    };
    if (fact.isDeclared &&
        (fact.type.isInteger() || llvm::none_of(facts, agrees)))
      fact.rank = 0;
  }
  llvm::sort(ordered,
             [](const Fact &a, const Fact &b) { return a.rank > b.rank; });
  return ordered;
}

static std::vector<Claim> claimAll(ArrayRef<Fact> facts, int64_t size) {
  std::vector<Claim> bytes(size);
  for (const Fact &fact : inOrder(facts)) {
    int64_t width = strideOf(fact.type);
    // A stride below the width says nothing about where scalars start.
    int64_t step = fact.offsets.isExact()
                       ? unboundedSize
                       : std::max(fact.offsets.stride, width);
    for (int64_t at = fact.offsets.firstFrom(std::max<int64_t>(fact.begin, 0));
         at < fact.end && at + sizeOf(fact.type) <= size; at += step)
      claim(MutableArrayRef(bytes).slice(at, std::min(width, size - at)), fact,
            at);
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
      runs.push_back({kind, at, 1, isScalar ? byte.type : Type(),
                      isScalar && byte.isOverruled(),
                      isScalar && byte.mayBePointer});
  }
  // Another scalar of the same rank has taken the rest of its bytes.
  for (Run &run : runs)
    if (run.isFloat() && run.size < sizeOf(run.type))
      run = {Run::Kind::Conflict, run.offset, run.size, Type()};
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
      run = {Run::Kind::Conflict, run.offset, run.size, Type()};
    Type type = run.isFloat() ? run.type : Type();
    if (!merged.empty() && merged.back().kind == run.kind &&
        merged.back().type == type &&
        merged.back().mayBePointer == run.mayBePointer)
      merged.back().size += to - from;
    else
      merged.push_back(
          {run.kind, from - begin, to - from, type, false, run.mayBePointer});
  }
  return merged;
}

static bool sameRuns(ArrayRef<Run> a, ArrayRef<Run> b) {
  return llvm::equal(a, b, [](const Run &x, const Run &y) {
    return x.kind == y.kind && x.size == y.size && x.type == y.type &&
           x.mayBePointer == y.mayBePointer;
  });
}

/// Whether `fact` is about one far element of an array that another describes.
static bool isFarElement(const Fact &fact, ArrayRef<Fact> facts) {
  return fact.offsets.isExact() && fact.offsets.base > maxSettled / 16 &&
         llvm::any_of(facts, [&](const Fact &array) {
           return array.type == fact.type && !array.offsets.isExact() &&
                  array.offsets.contains(fact.offsets);
         });
}

Layout::Layout(ArrayRef<Fact> facts, int64_t size) : period(1) {
  for (const Fact &fact : facts) {
    if (isFarElement(fact, facts))
      continue;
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
      os << run.type << (run.mayBePointer ? " or pointer" : "");
  });
  return os << ']';
}

raw_ostream &autodiff::operator<<(raw_ostream &os, const Layout &layout) {
  if (!layout.head.empty())
    os << ArrayRef(layout.head) << (layout.tail.empty() ? "" : " then ");
  if (!layout.tail.empty())
    os << (layout.followsAddresses ? "aligned " : "repeated ")
       << ArrayRef(layout.tail);
  return os;
}
