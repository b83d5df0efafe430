// Moves a sweep between its directions. See Note [Directions].

#include "EnzymeMLIR/Rules/Derivation.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::autodiff;

unsigned Sweep::width() const { return program().request().getWidth(); }

/// Processors have no vector arithmetic for other floats.
bool Sweep::isPackable(Type type) const {
  return width() > 1 && (type.isF32() || type.isF64());
}

/// LLVM takes vectors of other lengths apart, lane by lane, to divide them or
/// to repeat a scalar.
static VectorType packedType(unsigned width, Type type) {
  constexpr unsigned widestRegister = 16;
  return VectorType::get(width > widestRegister
                             ? llvm::alignTo(width, widestRegister / 2)
                             : llvm::PowerOf2Ceil(width),
                         type);
}

Type Sweep::derivativeType(Type type) const {
  return isPacked() ? packedType(width(), type) : type;
}

void Sweep::forEachDirection(function_ref<void()> emit) {
  for (unsigned next : llvm::seq(width())) {
    llvm::SaveAndRestore scope(direction, next);
    emit();
  }
}

void Sweep::forEachPart(Type type, function_ref<void()> emit) {
  if (!isPackable(type))
    return forEachDirection(emit);
  llvm::SaveAndRestore scope(direction, packed);
  emit();
}

void Sweep::applyRule(const Rule &rule, Operation *op,
                      function_ref<void()> emit) {
  auto fits = [&](Value value) {
    return !needsShadow(value) &&
           (isPackable(value.getType()) ||
            (value.getType().isInteger() && !isActive(value)));
  };
  if (rule.directions() == Directions::All)
    return emit();
  if (rule.directions() == Directions::Packed &&
      llvm::all_of(op->getOperands(), fits) &&
      llvm::all_of(op->getResults(), fits))
    return forEachPart(op->getResult(0).getType(), emit);
  forEachDirection(emit);
}

SmallVector<Type> Sweep::derivativeTypes(const Slots &slots) {
  SmallVector<Type> flat;
  for (const Slot &slot : slots)
    if (slot.isActive)
      forEachPart(slot.type, [&] {
        flat.append({derivativeType(slot.type), getI1Type()});
      });
  return flat;
}

/// Guards that differ are merged, since most of them agree at run time.
Derivative Sweep::pack(Type type, function_ref<Derivative()> get) {
  Derivatives parts;
  forEachDirection([&] { parts.push_back(get()); });
  if (llvm::none_of(parts, [](Derivative part) { return part.value; }))
    return {};
  bool isAlike = llvm::all_of(parts, [&](Derivative part) {
    return part && part.guard == parts.front().guard;
  });
  Derivative all{
      {}, isAlike ? parts.front().guard : emitBool(*this, false), true};
  SmallVector<Value> values;
  forEachDirection([&] {
    Derivative part = parts[direction];
    values.push_back(isAlike ? part.value : valueOf(part, type));
    if (isAlike)
      all.isMasked &= part.isMasked;
    else if (part && all.guard)
      all.guard = part.guard ? createOrFold<arith::OrIOp>(all.guard, part.guard)
                             : Value();
  });
  // Spare lanes repeat a direction, so that they raise no exception of their
  // own.
  VectorType vector = packedType(width(), type);
  values.resize(vector.getNumElements(), Value(values.back()));
  all.value = vector::FromElementsOp::create(*this, vector, values);
  return all;
}

Derivative Sweep::unpack(Derivative all) {
  auto extract = [&](Value value) -> Value {
    if (!value || !isa<VectorType>(value.getType()))
      return value;
    return createOrFold<vector::ExtractOp>(value, direction);
  };
  return {extract(all.value), extract(all.guard), all.isMasked};
}
