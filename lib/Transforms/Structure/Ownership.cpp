// See Note [Ownership].

#include "Ownership.h"

#include "EnzymeMLIR/Analysis/Bytes.h"
#include "EnzymeMLIR/Dialect/Rule.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;
using namespace mlir::autodiff;

/// The inner loops and extremes that one index is followed through.
static constexpr unsigned maxDepth = 8;

//===----------------------------------------------------------------------===//
// Places
//===----------------------------------------------------------------------===//

static void seeThroughOffsets(Place &place, SymbolTableCollection &symbols) {
  while (Operation *op = place.array.getDefiningOp()) {
    Behavior step = describe(op, symbols);
    if (step.kind != Behavior::Kind::Offset || !step.isExact ||
        step.address.getType() != place.array.getType())
      return;
    Polynomial offset = step.offset;
    for (ScaledIndex term : step.terms)
      offset = offset + Polynomial::of(term.index) * term.scale;
    place.array = step.address;
    place.first[0] = place.first[0] + offset;
    place.last[0] = place.last[0] + offset;
  }
}

/// Moves `place` to the source of `view`, unless its ends might swap.
static bool seeThrough(Place &place, memref::SubViewOp view) {
  llvm::SmallBitVector dropped = view.getDroppedDims();
  SmallVector<Polynomial, 2> first, last;
  unsigned next = 0;
  for (auto [dimension, offset, step] :
       llvm::enumerate(view.getMixedOffsets(), view.getMixedStrides())) {
    first.push_back(Polynomial::of(offset));
    last.push_back(first.back());
    if (dropped.test(dimension))
      continue;
    Polynomial stride = Polynomial::of(step);
    if (stride.constant().value_or(0) <= 0 &&
        !(place.first[next] == place.last[next]))
      return false;
    first.back() = first.back() + place.first[next] * stride;
    last.back() = last.back() + place.last[next++] * stride;
  }
  place.array = view.getSource();
  place.first = first;
  place.last = last;
  return true;
}

static void seeThroughViews(Place &place) {
  while (true) {
    auto cast = place.array.getDefiningOp<memref::CastOp>();
    auto view = place.array.getDefiningOp<memref::SubViewOp>();
    if (cast && isa<MemRefType>(cast.getSource().getType()))
      place.array = cast.getSource();
    else if (!view || !seeThrough(place, view))
      return;
  }
}

/// Adds the position in memory as a further dimension, in which the digits of a
/// delinearized index come together again.
static void addPosition(Place &place) {
  auto type = cast<MemRefType>(place.array.getType());
  if (!type.getLayout().isIdentity() || type.getRank() < 2 ||
      ShapedType::isDynamicShape(type.getShape().drop_front()))
    return;
  for (auto *indices : {&place.first, &place.last}) {
    Polynomial position = indices->front();
    for (int64_t dimension : llvm::seq<int64_t>(1, type.getRank()))
      position = position * type.getDimSize(dimension) + (*indices)[dimension];
    indices->push_back(position);
  }
}

Place::Place(Value memory, ValueRange indices, Type type,
             SymbolTableCollection &symbols)
    : array(memory) {
  auto memref = dyn_cast<MemRefType>(memory.getType());
  auto vector = dyn_cast<VectorType>(type);
  // Without a dimension, only other arrays can be told from this place.
  if (vector && vector.isScalable())
    return;
  if (!memref) {
    first = {0};
    last = {sizeOf(type) - 1};
    seeThroughOffsets(*this, symbols);
    return;
  }
  for (Value index : indices)
    first.push_back(Polynomial::of(index));
  last = first;
  if (vector && type != memref.getElementType())
    for (auto [end, lanes] :
         llvm::zip(llvm::reverse(last), llvm::reverse(vector.getShape())))
      end = end + (lanes - 1);
  seeThroughViews(*this);
  addPosition(*this);
}

//===----------------------------------------------------------------------===//
// Proofs
//===----------------------------------------------------------------------===//

/// The values that `atom` cannot exceed, or cannot fall below.
static SmallVector<Polynomial, 2> limitsOf(Value atom, bool isUpper) {
  scf::ForOp loop = scf::getForInductionVarOwner(atom);
  if (loop && loop.getInductionVar() == atom && !loop.getUnsignedCmp())
    return {isUpper ? Polynomial::of(loop.getUpperBound()) - 1
                    : Polynomial::of(loop.getLowerBound())};
  Operation *op = atom.getDefiningOp();
  if (!op || !(isUpper ? isa<arith::MinSIOp>(op) : isa<arith::MaxSIOp>(op)))
    return {};
  return {Polynomial::of(op->getOperand(0)), Polynomial::of(op->getOperand(1))};
}

/// Whether to replace `a` before `b`. The limits of an inner counter may cancel
/// what lies further out.
static bool isFurtherIn(Value a, Value b) {
  if (isa<BlockArgument>(a) != isa<BlockArgument>(b))
    return isa<BlockArgument>(a);
  return b.getParentRegion()->isProperAncestor(a.getParentRegion());
}

void Ownership::addBounds(const Polynomial &index, bool isUpper, unsigned depth,
                          SmallVectorImpl<Bound> &bounds) const {
  Value inner;
  for (Value atom : index.atoms())
    if (atom != counter && varies(atom) && (!inner || isFurtherIn(atom, inner)))
      inner = atom;
  if (!inner) {
    Polynomial stride = index.factorOf(counter);
    if (!llvm::is_contained(stride.atoms(), counter))
      bounds.push_back({stride, index.without(counter)});
    return;
  }
  std::optional<int64_t> factor = index.factorOf(inner).constant();
  if (!factor || depth == maxDepth)
    return;
  for (const Polynomial &limit : limitsOf(inner, isUpper == (*factor > 0)))
    addBounds(index.without(inner) + limit * *factor, isUpper, depth + 1,
              bounds);
}

SmallVector<Ownership::Bound, 2> Ownership::boundsOf(const Polynomial &index,
                                                     bool isUpper) const {
  SmallVector<Bound, 2> bounds;
  addBounds(index, isUpper, 0, bounds);
  return bounds;
}

/// Each stride by which both indices move, with how far `last` can lie above
/// `first` in one iteration.
SmallVector<Ownership::Bound, 2>
Ownership::spansOf(const Polynomial &last, const Polynomial &first) const {
  SmallVector<Bound, 2> spans;
  for (const Bound &upper : boundsOf(last, /*isUpper=*/true))
    for (const Bound &lower : boundsOf(first, /*isUpper=*/false))
      if (upper.stride == lower.stride)
        spans.push_back({upper.stride, upper.rest - lower.rest});
  return spans;
}

LogicalResult Ownership::separateInArray(const Place &a, const Place &b) {
  auto exceeds = [](const Polynomial &x, const Polynomial &y) {
    return (x - y).constant().value_or(0) > 0;
  };
  Conditions fallback;
  for (size_t dimension : llvm::seq(std::min(a.first.size(), b.first.size()))) {
    for (const Bound &up : spansOf(a.last[dimension], b.first[dimension])) {
      for (const Bound &down : spansOf(b.last[dimension], a.first[dimension])) {
        if (!(up.stride == down.stride))
          continue;
        for (const Polynomial &stride : {up.stride, up.stride * -1})
          if (exceeds(stride, up.rest) && exceeds(stride, down.rest))
            return success();
        // A constant stride hardly ever exceeds a span that is not constant.
        if (!up.stride.constant())
          fallback.strides = {{up.stride, up.rest}, {up.stride, down.rest}};
      }
    }
  }
  conditions.add(fallback);
  return failure(fallback.empty());
}

static bool hasKnownExtent(Value array) {
  auto type = dyn_cast<MemRefType>(array.getType());
  return type && type.isStrided() && sizeOf(type.getElementType()) != 0;
}

LogicalResult Ownership::separate(const Place &a, const Place &b) {
  if (a.array != b.array)
    return keepApart(a, b);
  if (varies(a.array) || failed(separateInArray(a, b)))
    return failure();
  auto type = dyn_cast<MemRefType>(a.array.getType());
  if (!type || type.getLayout().isIdentity())
    return success();
  conditions.injective.insert(a.array);
  return success(hasKnownExtent(a.array));
}

/// Whether `array` is allocated here, and `other` cannot have come from it.
static bool isNewTo(Value array, Value other) {
  auto isNew = [](Value value) {
    return isa_and_nonnull<memref::AllocOp, memref::AllocaOp>(
        value.getDefiningOp());
  };
  Block *block = other.getParentBlock();
  return isNew(array) &&
         (isNew(other) || (isa<BlockArgument>(other) && block->isEntryBlock() &&
                           isa<FunctionOpInterface>(block->getParentOp())));
}

LogicalResult Ownership::keepApart(const Place &a, const Place &b) {
  if (a.array == b.array)
    return failure();
  if (isNewTo(a.array, b.array) || isNewTo(b.array, a.array))
    return success();
  if (!conditions.apart.contains({b.array, a.array}))
    conditions.apart.insert({a.array, b.array});
  return success(!varies(a.array) && !varies(b.array) &&
                 hasKnownExtent(a.array) && hasKnownExtent(b.array));
}

//===----------------------------------------------------------------------===//
// Tests at run time
//===----------------------------------------------------------------------===//

void Conditions::add(const Conditions &other) {
  for (const auto &stride : other.strides)
    if (!llvm::is_contained(strides, stride))
      strides.push_back(stride);
  for (auto [a, b] : other.apart)
    if (!apart.contains({b, a}))
      apart.insert({a, b});
  injective.insert_range(other.injective);
}

bool Conditions::areKnownBefore(Operation *op) const {
  SmallVector<Value> inputs(injective.getArrayRef());
  for (auto [a, b] : apart)
    inputs.append({a, b});
  for (const auto &[stride, span] : strides)
    for (const Polynomial *part : {&stride, &span})
      llvm::append_range(inputs, part->atoms());
  DominanceInfo dominance;
  return llvm::all_of(inputs, [&](Value input) {
    return dominance.properlyDominates(input, op);
  });
}

namespace {
/// The arithmetic of the tests, on indices.
struct TestBuilder {
  template <typename Op>
  Value apply(Value x, Value y) const {
    return b.createOrFold<Op>(x, y);
  }
  Value index(OpFoldResult value) const {
    return getValueOrCreateConstantIndexOp(b, b.getLoc(), value);
  }
  Value index(int64_t value) const { return index(b.getIndexAttr(value)); }
  Value magnitude(Value x) const {
    return apply<arith::MaxSIOp>(x, apply<arith::SubIOp>(index(0), x));
  }
  Value isAbove(Value x, Value y) const {
    return b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::sgt, x, y);
  }

  /// From the first element of each dimension to its last, in elements.
  SmallVector<Value> reachesOf(memref::ExtractStridedMetadataOp layout) const;
  /// The addresses of the first byte and of the last.
  std::pair<Value, Value> rangeOf(Value memref) const;
  Value areApart(Value a, Value b) const;
  Value isInjective(Value memref) const;

  Emitter &b;
};
} // namespace

SmallVector<Value>
TestBuilder::reachesOf(memref::ExtractStridedMetadataOp layout) const {
  SmallVector<Value> reaches;
  for (auto [size, stride] : llvm::zip(layout.getConstifiedMixedSizes(),
                                       layout.getConstifiedMixedStrides()))
    reaches.push_back(apply<arith::MulIOp>(
        apply<arith::SubIOp>(index(size), index(1)), index(stride)));
  return reaches;
}

std::pair<Value, Value> TestBuilder::rangeOf(Value memref) const {
  auto layout = memref::ExtractStridedMetadataOp::create(b, memref);
  Value low = index(layout.getConstifiedMixedOffset());
  Value end = apply<arith::AddIOp>(low, index(1));
  for (Value reach : reachesOf(layout)) {
    low = apply<arith::AddIOp>(low, apply<arith::MinSIOp>(reach, index(0)));
    end = apply<arith::AddIOp>(end, apply<arith::MaxSIOp>(reach, index(0)));
  }
  Value base = memref::ExtractAlignedPointerAsIndexOp::create(b, memref);
  auto addressOf = [&](Value element) {
    Value bytes = index(strideOf(getElementTypeOrSelf(memref)));
    return apply<arith::AddIOp>(base, apply<arith::MulIOp>(element, bytes));
  };
  Value first = addressOf(low);
  return {first, apply<arith::SubIOp>(addressOf(end), index(1))};
}

Value TestBuilder::areApart(Value a, Value b) const {
  auto [firstOfA, lastOfA] = rangeOf(a);
  auto [firstOfB, lastOfB] = rangeOf(b);
  Value isAfter = isAbove(firstOfA, lastOfB);
  return apply<arith::OrIOp>(isAfter, isAbove(firstOfB, lastOfA));
}

/// By rows or by columns: each stride passes all that the smaller ones reach.
Value TestBuilder::isInjective(Value memref) const {
  auto layout = memref::ExtractStridedMetadataOp::create(b, memref);
  SmallVector<OpFoldResult> strides = layout.getConstifiedMixedStrides();
  SmallVector<Value> reaches = reachesOf(layout);
  Value either = emitBool(b, false);
  for (int order = 0; order < 2; ++order) {
    Value all = emitBool(b, true), covered = index(0);
    for (auto [stride, reach] : llvm::zip(strides, reaches)) {
      all =
          apply<arith::AndIOp>(all, isAbove(magnitude(index(stride)), covered));
      covered = apply<arith::AddIOp>(covered, magnitude(reach));
    }
    either = apply<arith::OrIOp>(either, all);
    std::reverse(strides.begin(), strides.end());
    std::reverse(reaches.begin(), reaches.end());
  }
  return either;
}

Value Conditions::emitTest(Emitter &b) const {
  TestBuilder test{b};
  Value all = emitBool(b, true);
  auto require = [&](Value holds) {
    all = test.apply<arith::AndIOp>(holds, all);
  };
  for (const auto &[stride, span] : strides) {
    Value magnitude = test.magnitude(stride.emit(b));
    require(test.isAbove(magnitude, span.emit(b)));
  }
  for (auto [first, second] : apart)
    require(test.areApart(first, second));
  for (Value memref : injective)
    require(test.isInjective(memref));
  return all;
}
