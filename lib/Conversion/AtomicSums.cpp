// Makes accumulations atomic. A thread's own stack needs none of that, and the
// hardware has no atomics for it.

#include "Device.h"

#include "EnzymeMLIR/Analysis/Bytes.h"
#include "EnzymeMLIR/Analysis/Program.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Interfaces/CallInterfaces.h"

using namespace mlir;
using namespace mlir::autodiff;

namespace {
/// Where the memory behind a pointer may lie.
struct Origins {
  explicit Origins(Value pointer);

  bool stack = false, elsewhere = false;

private:
  void addResult(Operation *op, Value value);
  void addParameter(BlockArgument parameter);
  void addUnknown() { stack = elsewhere = true; }

  SymbolTableCollection symbols;
  llvm::SetVector<Value> sources;
};
} // namespace

Origins::Origins(Value pointer) {
  sources.insert(pointer);
  // The list grows as sources are found.
  for (size_t next = 0; next < sources.size(); ++next) {
    Value value = sources[next];
    Operation *op = value.getDefiningOp();
    Operation *owner = op ? op : value.getParentBlock()->getParentOp();
    if (Space space = spaceOf(value.getType()); space != Space::Generic)
      (space == Space::Private ? stack : elsewhere) = true;
    else if (isa<FunctionOpInterface>(owner))
      addParameter(cast<BlockArgument>(value));
    else
      addResult(owner, value);
  }
}

void Origins::addResult(Operation *op, Value value) {
  using Kind = Behavior::Kind;
  Behavior behavior = describe(op, symbols);
  if (isa<ShadowAllocOp>(op) || behavior.kind == Kind::Allocate)
    (isa<ShadowAllocOp>(op) || behavior.isStack ? stack : elsewhere) = true;
  else if (behavior.kind == Kind::Global)
    elsewhere = true;
  else if (behavior.kind == Kind::Offset)
    sources.insert(behavior.address);
  else if (isa<LLVM::AddrSpaceCastOp>(op))
    sources.insert(op->getOperand(0));
  else if (isa<SelectLikeOpInterface>(op))
    sources.insert_range(op->getOperands().drop_front());
  else if (behavior.kind == Kind::Control)
    forEachRegionFlow(op, [&](OpOperand &from, Value to) {
      if (to == value)
        sources.insert(from.get());
    });
  else if (op->getName().getStringRef() != "ub.poison")
    addUnknown();
}

void Origins::addParameter(BlockArgument parameter) {
  Operation *function = parameter.getOwner()->getParentOp();
  if (!parameter.getOwner()->isEntryBlock())
    return addUnknown();
  if (function->hasAttr("gpu.kernel") || function->hasAttr("nvvm.kernel")) {
    elsewhere = true;
    return;
  }
  auto uses = SymbolTable::getSymbolUses(function, function->getParentOp());
  if (!uses || SymbolTable::getSymbolVisibility(function) ==
                   SymbolTable::Visibility::Public)
    return addUnknown();
  for (const SymbolTable::SymbolUse &use : *uses) {
    if (auto call = dyn_cast<CallOpInterface>(use.getUser()))
      sources.insert(call.getArgOperands()[parameter.getArgNumber()]);
    else if (!isa<FunctionOpInterface>(use.getUser()))
      addUnknown();
  }
}

static Value emitIsOnStack(Emitter &b, Value memory) {
  if (isa<MemRefType>(memory.getType())) {
    Value address = memref::ExtractAlignedPointerAsIndexOp::create(b, memory);
    memory = LLVM::IntToPtrOp::create(b, b.getType<LLVM::LLVMPointerType>(),
                                      castInteger(b, address, b.getI64Type()));
  }
  return emitNVVM(b, "isspacep.local", b.getI1Type(), memory);
}

static void emitAtomicSum(Emitter &b, AccumulateOp add,
                          const AliasScopes *scopes) {
  if (isa<MemRefType>(add.getShadow().getType())) {
    memref::AtomicRMWOp::create(b, arith::AtomicRMWKind::addf, add.getValue(),
                                add.getShadow(), add.getIndices());
    return;
  }
  forEachScalar(add.getValue().getType(), [&](Member scalar) {
    Value place = offsetPointer(b, add.getShadow(), scalar.offset);
    Value term = extractBytes(b, add.getValue(), scalar.offset, scalar.type);
    auto update =
        LLVM::AtomicRMWOp::create(b, LLVM::AtomicBinOp::fadd, place, term,
                                  LLVM::AtomicOrdering::monotonic, "device");
    if (scopes)
      scopes->markShadow(update);
  });
}

LogicalResult autodiff::lowerAtomicSums(FunctionOpInterface function,
                                        const AliasScopes &scopes) {
  SmallVector<AccumulateOp> sums;
  function->walk([&](AccumulateOp add) { sums.push_back(add); });
  // Hand-written sums make no promise about the memory around them.
  const AliasScopes *promised =
      function->hasAttr(derivativeOfAttrName) ? &scopes : nullptr;
  for (AccumulateOp add : sums) {
    Origins origins(add.getShadow());
    if (!origins.elsewhere)
      continue;
    if (isa<MemRefType>(add.getShadow().getType()) &&
        !isa<FloatType>(add.getValue().getType()))
      return emitError(add.getLoc())
             << "on the device, an element of type " << add.getValue().getType()
             << " cannot be added atomically; use a memref of scalars";
    Emitter b(add.getLoc(), add);
    if (origins.stack)
      emitIf(
          b, emitIsOnStack(b, add.getShadow()), [&] { b.clone(*add); },
          [&] { emitAtomicSum(b, add, promised); });
    else
      emitAtomicSum(b, add, promised);
    add.erase();
  }
  return success();
}
