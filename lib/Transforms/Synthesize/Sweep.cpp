// The arithmetic of derivatives, which both sweeps share.

#include "../../Rules/Lookup.h"
#include "EnzymeMLIR/Rules/Derivation.h"
#include "EnzymeMLIR/Support/Shaped.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

using namespace mlir;
using namespace mlir::autodiff;

Sweep::Sweep(Derivation &derivation, Block &block)
    : Emitter(block.getParentOp()->getLoc(), &block, block.end()),
      owner(derivation) {}

const Program &Sweep::program() const { return owner.program; }
const PointsTo &Sweep::pointsTo() const { return owner.pointsTo; }
const TypeTrees &Sweep::types() const { return owner.types; }
const ActivityAnalysis &Sweep::activity() const { return owner.activity; }
const Overwrites &Sweep::overwrites() const { return owner.overwrites; }

SmallVector<Value> Sweep::primals(ValueRange values) {
  return llvm::map_to_vector(values,
                             [&](Value value) { return primal(value); });
}

Value Sweep::repeat(Operation *op, ValueRange operands) {
  Operation *copy = clone(*op);
  copy->setOperands(operands);
  dropPromises(copy);
  return copy->getResult(0);
}

Slots Sweep::slotsOf(ArrayRef<ValueRange> groups) const {
  Slots slots(groups.front().size());
  for (ValueRange group : groups) {
    for (auto [slot, value] : llvm::zip_equal(slots, group)) {
      slot.type = value.getType();
      slot.hasShadow |= needsShadow(value);
      slot.isActive |= isActive(value);
    }
  }
  return slots;
}

Value Sweep::findByAddress(Value address, Value pointer) {
  return lookUpShadow(*this, pointsTo().targets(address), pointer);
}

/// In C, a pointer just past the end of a global leads back into it, though it
/// is found in whatever follows. Fortran has no such pointers.
static bool isFoundByItsStart(const Derivation &derivation, Value pointer) {
  bool isFortran = false, mayBeGlobal = false;
  for (Target target : derivation.pointsTo.targets(pointer)) {
    const MemoryObject &object = derivation.pointsTo.object(target.object);
    if (object.kind != MemoryObject::Kind::Global)
      continue;
    mayBeGlobal |= derivation.shadowedGlobals().contains(object.origin);
    isFortran |=
        SymbolTable::getSymbolName(object.origin).strref().starts_with("_Q");
  }
  return isFortran || !mayBeGlobal;
}

/// Moves `b` out of the loops right around it that define none of `values`.
static void leaveLoops(Emitter &b, ValueRange values) {
  while (auto loop =
             dyn_cast<LoopLikeOpInterface>(b.getBlock()->getParentOp())) {
    if (llvm::any_of(values, [&](Value value) {
          return loop->isAncestor(value.getParentBlock()->getParentOp());
        }))
      return;
    b.setInsertionPoint(loop);
  }
}

ShadowMemory Sweep::locate(Value address) {
  Shadowing shadowing = activity().shadowing(address);
  if (shadowing == Shadowing::Always)
    return {shadow(address), {}};
  if (shadowing == Shadowing::Never)
    return {primal(address), emitBool(*this, false)};
  bool isInWorld =
      pointsTo().targets(address).begin()->object == PointsTo::world &&
      address.getType() == getType<LLVM::LLVMPointerType>();
  // An array is looked up once, and not each of its elements.
  if (auto step = address.getDefiningOp<LLVM::GEPOp>();
      isInWorld && step && isFoundByItsStart(owner, address) &&
      activity().shadowing(step.getBase()) == shadowing) {
    ShadowMemory start = locate(step.getBase());
    SmallVector<Value> operands{start.pointer};
    llvm::append_range(operands, primals(step.getDynamicIndices()));
    return {repeat(step, operands), start.exists};
  }
  Value pointer = primal(address), own = shadow(address);
  if (!isInWorld)
    return {own, createOrFold<HasShadowOp>(pointer, own)};
  InsertionGuard guard(*this);
  leaveLoops(*this, {pointer, own});
  // A loop that never runs may be given poison.
  pointer = LLVM::FreezeOp::create(*this, pointer);
  own = LLVM::FreezeOp::create(*this, own);
  Value found = emitChoice(
      *this, createOrFold<HasShadowOp>(pointer, own), pointer.getType(),
      [&] { return own; }, [&] { return findByAddress(address, pointer); });
  if (activity().hasShadow(PointsTo::world))
    return {found, {}};
  return {found, HasShadowOp::create(*this, pointer, found)};
}

Value Sweep::valueOf(Derivative derivative, Type type) {
  type = derivativeType(type);
  if (!derivative)
    return emitZero(*this, type);
  if (!derivative.guard || derivative.isMasked)
    return derivative.value;
  return createOrFold<arith::SelectOp>(derivative.guard, derivative.value,
                                       emitZero(*this, type));
}

void Sweep::matchShapes(Value &a, Value &b) {
  if (a.getType() == b.getType())
    return;
  if (isa<VectorType>(a.getType()))
    b = vector::BroadcastOp::create(*this, a.getType(), b);
  else
    a = vector::BroadcastOp::create(*this, b.getType(), a);
}

Derivative Sweep::restrict(Derivative derivative, Value condition) {
  if (!derivative || !condition || matchPattern(condition, m_One()))
    return derivative;
  if (matchPattern(condition, m_Zero()))
    return {};
  if (!derivative.guard)
    return {derivative.value, condition};
  // A select, since the condition may be poison where the guard is false.
  matchShapes(derivative.guard, condition);
  return {derivative.value,
          createOrFold<arith::SelectOp>(derivative.guard, condition,
                                        emitZero(*this, condition.getType()))};
}

Derivative Sweep::sum(Derivative a, Derivative b, Value of) {
  if (!a || !b)
    return a ? a : b;
  Type type = of.getType();
  if (isa<TensorType>(type))
    return {emitAdded(*this, b.value, a.value), {}};
  if (a.guard != b.guard) {
    a = {valueOf(a, type), a.guard, true};
    b = {valueOf(b, type), b.guard, true};
  }
  Derivative total{{}, {}, a.isMasked && b.isMasked};
  if (a.guard && b.guard) {
    matchShapes(a.guard, b.guard);
    total.guard = a.guard == b.guard
                      ? a.guard
                      : createOrFold<arith::OrIOp>(a.guard, b.guard);
  }
  if (isa<FloatType, ComplexType>(getElementTypeOrSelf(type))) {
    total.value = emitSum(*this, a.value, b.value);
    return total;
  }
  total.value = emitZero(*this, type);
  for (const Run &run : types().runsOf(of)) {
    if (!run.isFloat())
      continue;
    Value left = extractBytes(*this, a.value, run.offset, run.type);
    Value right = extractBytes(*this, b.value, run.offset, run.type);
    total.value = insertBytes(*this, total.value, run.offset,
                              emitSum(*this, left, right));
  }
  return total;
}

void Sweep::flattenDerivative(Derivative derivative, Type type,
                              SmallVectorImpl<Value> &flat) {
  flat.push_back(valueOf(derivative, type));
  bool isScalar =
      derivative.guard && !isa<VectorType>(derivative.guard.getType());
  flat.push_back(isScalar ? derivative.guard
                          : emitBool(*this, static_cast<bool>(derivative)));
}

Derivative Sweep::takeDerivative(ValueRange &flat) {
  Derivative derivative{flat[0], flat[1], /*isMasked=*/true};
  flat = flat.drop_front(2);
  if (matchPattern(derivative.guard, m_Zero()))
    return {};
  if (matchPattern(derivative.guard, m_One()) ||
      isa<TensorType>(derivative.value.getType()))
    derivative.guard = {};
  return derivative;
}
