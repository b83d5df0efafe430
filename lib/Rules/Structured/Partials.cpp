#include "Partials.h"

#include "EnzymeMLIR/Rules/Tensors.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::structured;

static int64_t rankOf(Value shaped) {
  return cast<ShapedType>(shaped.getType()).getRank();
}

static Value emitEquals(Emitter &b, Value x, Value y) {
  return arith::CmpFOp::create(b, arith::CmpFPredicate::OEQ, x, y);
}

static Value zeroUnless(Emitter &b, Value condition, Value value) {
  if (!condition)
    return value;
  return arith::SelectOp::create(b, condition, value,
                                 emitZero(b, value.getType()));
}

/// The float of 32 bits or more that stands for `type` in long sums.
static Type widened(Type type) {
  return isa<FloatType>(type) && type.getIntOrFloatBitWidth() < 32
             ? Float32Type::get(type.getContext())
             : type;
}

static Value convertFloat(Emitter &b, Value value, Type type) {
  auto rounding = value.getDefiningOp<arith::TruncFOp>();
  if (rounding && rounding.getIn().getType() == type)
    return rounding.getIn();
  return convertScalarToDtype(b, b.getLoc(), value, type,
                              /*isUnsignedCast=*/false);
}

/// Emits `payload` on the primals. The derivative of an extreme is that of the
/// terms that reach it.
Value Partials::emit(Generic &generic, Payload &payload,
                     function_ref<Value(unsigned)> derivative) {
  auto source = [&](unsigned index) {
    return generic.read(primals.source(index), form.sources[index].map);
  };
  auto result = [&] { return generic.read(primals.result(), outputMap); };
  Value value = payload.emit(generic.body, {source, result, derivative});
  if (!derivative || output.combining != Combining::Extreme)
    return value;
  return zeroUnless(generic.body, reachesExtreme(generic), value);
}

Value Partials::reachesExtreme(Generic &generic) {
  Payload payload(sweep, form, output);
  payload.copy();
  Value term = emit(generic, payload, nullptr);
  return emitEquals(generic.body, term,
                    generic.read(primals.result(), outputMap));
}

Value Partials::initTies(Generic &elements) {
  Value init = elements.read(primals.source(output.init));
  return emitEquals(elements.body, init, elements.read(primals.result()));
}

Value Partials::countTies() {
  Type type = sweep.getI32Type();
  Value counts = emitBlankLike(sweep, primals.result(), type);
  Generic first(sweep, rankOf(counts));
  counts =
      first.replace(arith::ExtUIOp::create(first.body, type, initTies(first)),
                    counts, first.identity());
  Generic rest(sweep, form);
  return rest.add(arith::ExtUIOp::create(rest.body, type, reachesExtreme(rest)),
                  counts, outputMap);
}

Value Partials::shareAmongTies(Value derivative, Value destination) {
  Value counts = countTies();
  Generic elements(sweep, rankOf(counts));
  Emitter &b = elements.body;
  Type type = getElementTypeOrSelf(derivative), wide = widened(type);
  Value count = arith::SIToFPOp::create(b, wide, elements.read(counts));
  Value share = arith::DivFOp::create(
      b, convertFloat(b, elements.read(derivative), wide), count);
  destination = elements.replace(convertFloat(b, share, type), destination,
                                 elements.identity());
  emitRelease(sweep, counts);
  return destination;
}

Value Partials::keepWhereInitTies(Value derivative, Value destination) {
  Generic elements(sweep, rankOf(destination));
  Value ties = initTies(elements);
  return elements.replace(
      zeroUnless(elements.body, ties, elements.read(derivative)), destination,
      elements.identity());
}

/// Whether the derivatives of the output and of `source` are the same tensor.
bool Partials::isPassedOn(Payload &payload, unsigned source) {
  return output.combining == Combining::Replace && output.result &&
         payload.isIdentity() && form.sources[source].map == outputMap &&
         form.sources[source].value.getType() == output.result.getType();
}

FailureOr<Value> Partials::putTogether(ArrayRef<Tangent> tangents,
                                       Value destination) {
  Payload payload(sweep, form, output);
  if (failed(payload.derive(llvm::map_to_vector(
          tangents, [](const Tangent &each) { return each.source; }))))
    return failure();
  if (isPassedOn(payload, tangents.front().source))
    return tangents.front().value;
  Generic generic(sweep, form);
  Value term = emit(generic, payload, [&](unsigned index) {
    const Tangent &tangent = tangents[index];
    return zeroUnless(
        generic.body, tangent.exists,
        generic.read(tangent.value, form.sources[tangent.source].map));
  });
  return output.combining == Combining::Replace
             ? generic.replace(term, destination, outputMap)
             : generic.add(term, destination, outputMap);
}

FailureOr<Value> Partials::putTangents(ArrayRef<Tangent> tangents,
                                       Value destination) {
  // Each part of a contraction's tangent is a contraction again.
  bool isEachAlone =
      output.combining == Combining::Sum &&
      linalg::isaContractionOpInterface(cast<linalg::LinalgOp>(form.op));
  FailureOr<Value> result = destination;
  while (!tangents.empty() && succeeded(result)) {
    size_t count = isEachAlone ? 1 : tangents.size();
    result = putTogether(tangents.take_front(count), *result);
    tangents = tangents.drop_front(count);
  }
  return result;
}

/// A sum in bf16 stalls after 256 terms. So one that the primal does not ask
/// for is taken in f32, and rounded once.
Value Partials::addTerms(Generic &generic, Value term, Value destination,
                         AffineMap map) {
  Type type = term.getType(), wide = widened(type);
  bool isAskedFor =
      output.combining == Combining::Sum && output.term.getType() == type;
  if (wide == type || isAskedFor || isOneToOne(map, destination.getType()))
    return generic.add(term, destination, map);
  Value sums = emitZeroed(sweep, emitBlankLike(sweep, destination, wide));
  sums = generic.add(convertFloat(generic.body, term, wide), sums, map);
  Generic rounding(sweep, rankOf(sums));
  destination =
      rounding.add(convertFloat(rounding.body, rounding.read(sums), type),
                   destination, rounding.identity());
  emitRelease(sweep, sums);
  return destination;
}

Value Partials::addAdjoint(unsigned index, Value seed, Value destination) {
  const Source &source = form.sources[index];
  Payload payload(sweep, form, output);
  // The forward sweep has checked it.
  (void)payload.derive(index);
  if (isPassedOn(payload, index))
    return destination ? emitAdded(sweep, seed, destination) : seed;
  Generic generic(sweep, form);
  Value term = emit(generic, payload,
                    [&](unsigned) { return generic.read(seed, outputMap); });
  AffineMap map = source.map
                      ? source.map
                      : AffineMap::get(form.loopCount, 0, sweep.getContext());
  if (destination)
    return addTerms(generic, term, destination, map);
  Value blank = blankLikePrimal(sweep, source.value);
  if (isOneToOne(map, blank.getType()))
    return generic.replace(term, blank, map);
  return addTerms(generic, term, emitZeroed(sweep, blank), map);
}

Value Partials::sumAdjoint(unsigned source, Value seed) {
  auto type =
      cast<ShapedType>(seed.getType())
          .cloneWith(ArrayRef<int64_t>(), form.sources[source].value.getType());
  Value sum =
      addAdjoint(source, seed, emitZeroed(sweep, emitBlank(sweep, type, {})));
  if (isa<TensorType>(type))
    return tensor::ExtractOp::create(sweep, sum, ValueRange());
  Value value = memref::LoadOp::create(sweep, sum, ValueRange());
  emitRelease(sweep, sum);
  return value;
}

FailureOr<llvm::SmallBitVector>
structured::checkAdjoints(Sweep &sweep, const Form &form, const Output &output,
                          ArrayRef<unsigned> varied) {
  llvm::SmallBitVector read(form.sources.size());
  auto addReads = [&](Payload &payload) {
    for (unsigned source : llvm::seq<unsigned>(read.size()))
      read[source] = read[source] || payload.readsSource(source);
  };
  for (unsigned source : varied) {
    Payload payload(sweep, form, output);
    if (failed(payload.derive(source)))
      return failure();
    addReads(payload);
  }
  if (output.combining == Combining::Extreme) {
    Payload term(sweep, form, output);
    term.copy();
    addReads(term);
    read.set(output.init);
  }
  return read;
}
