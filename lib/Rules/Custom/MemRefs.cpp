#include "MemRefs.h"

#include "../Custom.h"
#include "../Stop.h"
#include "EnzymeMLIR/Rules/Derivation.h"
#include "EnzymeMLIR/Rules/ShadowMemory.h"
#include "EnzymeMLIR/Transforms/Prepare.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::custom;

/// Whether `use` reads its memref, or only looks at its shape.
static bool isReading(OpOperand &use) {
  Operation *user = use.getOwner();
  if (isa<memref::DimOp, memref::RankOp>(user))
    return true;
  return hasEffect<MemoryEffects::Read>(user, use.get()) &&
         !hasEffect<MemoryEffects::Write, MemoryEffects::Free>(user,
                                                               use.get()) &&
         llvm::none_of(user->getResultTypes(), holdsPointer);
}

bool custom::mayWrite(OpOperand &operand, SymbolTableCollection &symbols) {
  if (!isa<MemRefType>(operand.get().getType()))
    return true;
  SetVector<OpOperand *> uses;
  uses.insert(&operand);
  auto follow = [&](Value value) {
    uses.insert_range(llvm::make_pointer_range(value.getUses()));
  };
  // The list grows as views and callees are found.
  for (size_t next = 0; next < uses.size(); ++next) {
    OpOperand &use = *uses[next];
    unsigned index = use.getOperandNumber();
    FunctionOpInterface callee = isa<func::CallOp>(use.getOwner())
                                     ? findCallee(use.getOwner(), symbols)
                                     : nullptr;
    if (callee &&
        callee.getArgAttr(index, LLVM::LLVMDialect::getReadonlyAttrName()))
      continue;
    if (callee && !callee.isExternal())
      follow(callee.getArgument(index));
    else if (auto view = dyn_cast<ViewLikeOpInterface>(use.getOwner()))
      llvm::for_each(view->getResults(), [&](Value result) {
        if (holdsPointer(result.getType()))
          follow(result);
      });
    else if (!isReading(use))
      return true;
  }
  return false;
}

/// Whether `a` and `b` may be the same memory.
static bool mayOverlap(Value a, Value b, const PointsTo &pointsTo) {
  auto isShared = [&](ObjectId id) {
    return !pointsTo.object(id).isDistinct && !pointsTo.object(id).isReadOnly;
  };
  for (Target first : pointsTo.targets(a))
    for (Target second : pointsTo.targets(b))
      if (first.object == second.object ||
          (isShared(first.object) && isShared(second.object)))
        return true;
  return false;
}

/// Whether the program sees the integers of `memref` as active floats too.
static bool isViewedAsFloats(Value memref, const Sweep &sweep) {
  return sweep.needsShadow(memref) &&
         llvm::any_of(sweep.program().ops().keys(), [&](Operation *op) {
           auto view = dyn_cast<memref::ViewOp>(op);
           return view && isShadowed(view.getType()) &&
                  view.getSource().getType().getElementType() ==
                      getElementTypeOrSelf(memref) &&
                  mayOverlap(view.getSource(), memref, sweep.pointsTo());
         });
}

LogicalResult custom::checkMemRefs(Operation *call, const Sweep &sweep) {
  for (Value value :
       llvm::concat<Value>(call->getOperands(), call->getResults())) {
    auto type = dyn_cast<BaseMemRefType>(value.getType());
    if (!type)
      continue;
    if (!type.hasRank() || holdsPointer(type.getElementType()))
      return refuse(call, sweep)
             << "it passes a " << type << "; pass ranked memrefs of numbers";
    if (isShadowed(type))
      continue;
    if (value.getDefiningOp() == call)
      return refuse(call, sweep)
             << "it returns a " << type
             << ", which holds no floats; pass that as an argument instead";
    if (isViewedAsFloats(value, sweep))
      return refuse(call, sweep)
             << "it passes a " << type
             << " whose bytes are active floats; pass the view of those floats";
  }
  return success();
}

static MemRefType denseTypeOf(Value memref) {
  return MemRefType::Builder(cast<MemRefType>(memref.getType())).setLayout({});
}

/// Whether new memory can be passed in place of `memref`.
static bool canStandIn(Value memref) {
  return memref::CastOp::areCastCompatible(denseTypeOf(memref),
                                           memref.getType());
}

static constexpr StringLiteral fixedLayoutRemedy =
    ", which its fixed layout rules out; give that parameter dynamic strides "
    "and a dynamic offset";

/// New dense memory of the shape of `memref`.
static Value allocateLike(Emitter &b, Value memref) {
  MemRefType type = denseTypeOf(memref);
  SmallVector<Value> sizes;
  for (int64_t axis = 0; axis < type.getRank(); ++axis)
    if (type.isDynamicDim(axis))
      sizes.push_back(memref::DimOp::create(b, memref, axis));
  return memref::AllocOp::create(b, type, sizes);
}

/// `memref.copy` would need MLIR's run-time library for strides.
static void copyElements(Emitter &b, Value from, Value to) {
  emitElementLoop(b, from, [&](ValueRange indices) {
    memref::StoreOp::create(b, memref::LoadOp::create(b, from, indices), to,
                            indices);
  });
}

LogicalResult custom::requireMemRefShadow(OpOperand &operand,
                                          ForwardSweep &sweep) {
  Value memref = operand.get();
  bool isWritten = mayWrite(operand, sweep.derivation().symbols);
  if (sweep.activity().shadowing(memref) == Shadowing::Always ||
      (!isWritten && canStandIn(memref)))
    return success();
  std::string problem =
      "it uses the shadow of " + nameOperand(operand) + ", which is constant";
  if (isWritten)
    problem += " and may be written; pass that memory as 'dup', or mark the "
               "parameter 'llvm.readonly'";
  else
    problem += (" and needs one of zeros" + fixedLayoutRemedy).str();
  if (!sweep.needsShadow(memref))
    return refuse(operand.getOwner(), sweep) << problem;
  stopUnless(sweep, sweep.locate(memref).exists,
             startOfRefusal(operand.getOwner(), sweep) + problem);
  return success();
}

Value Scratch::shadowOf(OpOperand &operand) {
  Value memref = operand.get();
  auto [shadow, exists] = sweep.locate(memref);
  if (!exists || !canStandIn(memref) ||
      mayWrite(operand, sweep.derivation().symbols))
    return shadow;
  Value zeros = buffers.emplace_back(allocateLike(sweep, sweep.primal(memref)));
  zeroShadowMemref(sweep, zeros);
  zeros = sweep.createOrFold<memref::CastOp>(memref.getType(), zeros);
  return sweep.createOrFold<arith::SelectOp>(exists, shadow, zeros);
}

void Scratch::preserveOperands(Operation *call) {
  for (OpOperand &operand : call->getOpOperands()) {
    if (!isa<MemRefType>(operand.get().getType()) ||
        !mayWrite(operand, sweep.derivation().symbols))
      continue;
    Value original = sweep.primal(operand.get());
    Value copy = buffers.emplace_back(allocateLike(sweep, original));
    copyElements(sweep, original, copy);
    preserved.emplace_back(copy, original);
  }
}

void Scratch::release() {
  for (auto [copy, original] : preserved)
    copyElements(sweep, copy, original);
  for (Value buffer : buffers)
    memref::DeallocOp::create(sweep, buffer);
}

/// Whether `op` is a call with a rule that leaves `memref` alone. The analyses
/// take such a call to write all of its operands or none.
static bool spares(Operation *op, Value memref, const Sweep &sweep) {
  Operation *callee = sweep.behavior(op).symbol;
  return callee && findCustomRule(callee) &&
         sweep.behavior(op).treatment == Behavior::Treatment::UseRule &&
         llvm::none_of(
             op->getOpOperands(),
             [&](OpOperand &operand) {
               return holdsPointer(operand.get().getType()) &&
                      (isPointer(operand.get()) ||
                       mayOverlap(operand.get(), memref, sweep.pointsTo())) &&
                      mayWrite(operand, sweep.derivation().symbols);
             }) &&
         llvm::none_of(op->getResultTypes(), holdsPointer);
}

/// Whether `memref` may be changed or gone between `call` and its reverse.
static bool mayChangeAfter(Operation *call, Value memref, const Sweep &sweep) {
  const Program &program = sweep.program();
  const Overwrites &overwrites = sweep.overwrites();
  Block &body = program.entry().front();
  Operation *outermost = program.callsOf(program.entry()).empty()
                             ? body.findAncestorOpInBlock(*call)
                             : nullptr;
  Operation *first = outermost ? outermost : &body.front();
  Overwrites::Objects later = overwrites.shortLived();
  for (Operation *op = outermost == call ? call->getNextNode() : first; op;
       op = op->getNextNode())
    op->walk([&](Operation *inner) {
      if (program.ops().contains(inner) && !spares(inner, memref, sweep))
        overwrites.addWrites(later, inner);
    });
  return overwrites.mayAddress(memref, later) ||
         llvm::any_of(sweep.pointsTo().targets(memref), [&](Target target) {
           return overwrites.changesBetweenHalves(target.object);
         });
}

FailureOr<Value> custom::keepMemRef(OpOperand &operand, ForwardSweep &sweep) {
  Value original = sweep.primal(operand.get());
  if (!mayChangeAfter(operand.getOwner(), operand.get(), sweep))
    return original;
  if (!canStandIn(original))
    return refuse(operand.getOwner(), sweep)
           << "its reverse rule uses " << nameOperand(operand)
           << ", which may change and needs a copy" << fixedLayoutRemedy;
  Value copy = allocateLike(sweep, original);
  copyElements(sweep, original, copy);
  DeferFreeOp::create(sweep, sweep.arena, copy, "free");
  return sweep.createOrFold<memref::CastOp>(original.getType(), copy);
}
