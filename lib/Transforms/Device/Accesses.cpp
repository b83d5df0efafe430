#include "Accesses.h"

#include "../Structure/Ownership.h"
#include "EnzymeMLIR/Analysis/Bytes.h"
#include "EnzymeMLIR/Dialect/Ops.h"
#include "EnzymeMLIR/Dialect/Rule.h"
#include "EnzymeMLIR/Support/Threads.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Interfaces/CallInterfaces.h"

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;

/// The sweeps reach shadows through their own ops, or through bulk ops.
static bool isInSweep(Operation *op) {
  return op->getParentOfType<FunctionOpInterface>()->hasAttr(
      derivativeOfAttrName);
}

static bool leavesArraysAlone(Operation *op, const Behavior &behavior) {
  return isMemoryEffectFree(op) || behavior.isPure() ||
         op->hasTrait<OpTrait::IsTerminator>() ||
         llvm::is_contained({Kind::Control, Kind::Allocate, Kind::Marker},
                            behavior.kind) ||
         isa<ArenaNewOp, ArenaFreeOp, PackOp, UnpackOp, TapeNewOp, TapeReadOp,
             TapeWriteOp, TypeHintOp, cf::AssertOp>(op);
}

/// Whether `op`, or one that it leads to through calls, passes `test`.
static bool reaches(Operation *op, bool (*test)(Operation *, const Behavior &),
                    SymbolTableCollection &symbols) {
  llvm::SetVector<Operation *> holders;
  holders.insert(op);
  auto visit = [&](Operation *inner) {
    Behavior behavior = describe(inner, symbols);
    if (behavior.kind == Kind::Call)
      holders.insert(behavior.symbol);
    else if (!isa<FunctionOpInterface>(inner) && syncOf(inner) == Sync::None &&
             !leavesArraysAlone(inner, behavior) && test(inner, behavior))
      return WalkResult::interrupt();
    return WalkResult::advance();
  };
  // The list grows as calls are found.
  for (size_t next = 0; next < holders.size(); ++next)
    if (holders[next]->walk(visit).wasInterrupted())
      return true;
  return false;
}

static bool isAtomic(Operation *op, const Behavior &behavior) {
  return (behavior.isVolatile ||
          isa<LLVM::InlineAsmOp, LLVM::AtomicRMWOp, LLVM::AtomicCmpXchgOp,
              memref::AtomicRMWOp, memref::GenericAtomicRMWOp>(op)) &&
         llvm::any_of(op->getOperandTypes(),
                      llvm::IsaPred<BaseMemRefType, LLVM::LLVMPointerType>);
}

static bool isSignal(Operation *op, const Behavior &behavior) {
  return isAtomic(op, behavior) && !op->use_empty();
}

static bool mayAddToShadow(Operation *op, const Behavior &behavior) {
  if (isa<CallOpInterface>(op))
    return behavior.kind != Kind::Inactive &&
           !llvm::all_of(op->getOperandTypes(),
                         [](Type type) { return type.isIntOrFloat(); });
  return isa<AccumulateOp>(op) || (isAtomic(op, behavior) && !isInSweep(op));
}

KernelAccesses::KernelAccesses(const DeviceKernel &kernel,
                               SymbolTableCollection &symbols)
    : kernel(kernel), indices(kernel), symbols(symbols) {
  kernel.walk([&](Operation *op) { classify(op); });
}

void KernelAccesses::classify(Operation *op) {
  using How = ArrayAccess::Kind;
  auto addShadow = [&](auto access, How how) {
    add(op, how, access.getShadow(), access.getIndices(), access.getValue());
  };
  if (auto sum = dyn_cast<AccumulateOp>(op))
    return addShadow(sum, How::Add);
  if (auto load = dyn_cast<ShadowLoadOp>(op))
    return addShadow(load, How::Read);
  if (auto store = dyn_cast<ShadowStoreOp>(op))
    return addShadow(store, How::Write);
  if (syncOf(op) != Sync::None)
    return syncs.push_back(op);
  Behavior behavior = describe(op, symbols);
  if (LaunchQuery::of(op) || leavesArraysAlone(op, behavior))
    return;
  if (isa<memref::LoadOp, memref::StoreOp, LLVM::LoadOp, LLVM::StoreOp>(op) &&
      behavior.value && !behavior.isVolatile) {
    add(op, behavior.kind == Kind::Load ? How::Read : How::Write,
        behavior.address, behavior.indices, behavior.value);
    all.back().isPrimal = isInSweep(op);
    return;
  }
  others.push_back(op);
  if (isSignal(op, behavior) || isa<CallOpInterface, LLVM::InlineAsmOp>(op))
    syncs.push_back(op);
  if (!hasSignals)
    hasSignals = reaches(op, isSignal, symbols);
  if (!hiddenSum && (hasSignals || reaches(op, mayAddToShadow, symbols)))
    hiddenSum = op;
}

void KernelAccesses::add(Operation *op, ArrayAccess::Kind kind, Value memory,
                         ValueRange position, Value value) {
  ArrayAccess access{op, kind, value.getType()};
  Place place(memory, position, access.type, symbols);
  access.array = place.array;
  auto memref = dyn_cast<MemRefType>(memory.getType());
  if (memref ? access.type == memref.getElementType() : !place.first.empty()) {
    access.index.emplace();
    for (const Polynomial &index : place.first)
      access.index->push_back(indices.expand(index));
  }
  findArray(access);
  findScope(access);
  all.push_back(std::move(access));
}

/// Goes on where `Place` stops: through calls, and into other address spaces.
void KernelAccesses::findArray(ArrayAccess &access) {
  while (true) {
    access.array = kernel.resolve(access.array);
    Operation *op = access.array.getDefiningOp();
    if (!op)
      return;
    if (isa<memref::CastOp, memref::MemorySpaceCastOp, LLVM::AddrSpaceCastOp>(
            op)) {
      access.array = op->getOperand(0);
      continue;
    }
    Behavior step = describe(op, symbols);
    if (step.kind != Kind::Offset)
      return;
    if (!step.isExact || !isa<LLVM::LLVMPointerType>(access.array.getType()) ||
        !isa<LLVM::LLVMPointerType>(step.address.getType()))
      access.index.reset();
    access.array = step.address;
    if (!access.index)
      continue;
    Polynomial &bytes = access.index->front();
    bytes = bytes + step.offset;
    for (ScaledIndex term : step.terms)
      bytes = bytes + indices.expand(term.index) * term.scale;
  }
}

void KernelAccesses::findScope(ArrayAccess &access) {
  Space space = spaceOf(access.array.getType());
  Operation *source = access.array.getDefiningOp();
  Behavior behavior = source ? describe(source, symbols) : Behavior();
  bool isUniform = indices.varianceOf(access.array) == 0;
  if (behavior.kind == Kind::Global) {
    access.array =
        globals.try_emplace(behavior.symbol, access.array).first->second;
    // All arrays in dynamic shared memory start at one address.
    access.isVariable = isa<MemRefType>(access.array.getType()) ||
                        sizeOf(behavior.declaredType) != 0;
  } else if (source) {
    access.isVariable =
        isa<ShadowAllocOp, LLVM::AllocaOp, memref::AllocaOp>(source);
  } else {
    access.isVariable =
        access.array.getParentBlock()->isEntryBlock() &&
        access.array.getParentBlock()->getParentOp() == kernel.root &&
        !kernel.positionOf(access.array);
  }
  if (space == Space::Shared)
    access.scope = isUniform ? Scope::Block : Scope::Unknown;
  else if (space == Space::Private ||
           (access.isVariable && behavior.kind != Kind::Global))
    access.scope = Scope::Thread;
  else if (isUniform && (behavior.kind == Kind::Global ||
                         kernel.isUniformParameter(access.array) ||
                         isa_and_nonnull<LLVM::ExtractValueOp>(source)))
    access.scope = Scope::Grid;
}
