// The memref dialect. The ops that are left out are rewritten first; see
// RareOps.h.

#include "Atomic.h"
#include "Common.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/BuiltinDialect.h"
#include "mlir/IR/BuiltinOps.h"

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;

template <typename AccessOp>
static Behavior describeAccess(Kind kind, AccessOp op, Value value) {
  Behavior behavior(kind);
  behavior.address = op.getMemRef();
  behavior.indices = op.getIndices();
  behavior.value = value;
  behavior.isInteger = true;
  return behavior;
}

namespace {
struct Load : LoadRule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override {
    return describeAccess(Kind::Load, cast<memref::LoadOp>(op),
                          op->getResult(0));
  }
};

struct Store : StoreRule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override {
    auto store = cast<memref::StoreOp>(op);
    return describeAccess(Kind::Store, store, store.getValue());
  }
};

struct Copy : CopyRule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override {
    auto copy = cast<memref::CopyOp>(op);
    Type element = getElementTypeOrSelf(copy.getTarget());
    if (!llvm::all_of(op->getOperandTypes(), llvm::IsaPred<MemRefType>) ||
        (holdsFloat(element) &&
         !isa<FloatType, ComplexType>(getElementTypeOrSelf(element))))
      return describeOpaque(op);
    Behavior behavior(Kind::Copy);
    behavior.address = copy.getTarget();
    behavior.source = copy.getSource();
    return behavior;
  }
};

struct Allocate : AllocateRule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override {
    Behavior behavior(Kind::Allocate);
    if (auto variable = dyn_cast<memref::AllocaOp>(op)) {
      behavior.isStack = true;
      behavior.alignment = variable.getAlignment();
    }
    return behavior;
  }
};

struct Deallocate : FreeRule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override {
    Behavior behavior(Kind::Free);
    behavior.address = op->getOperand(0);
    behavior.deallocator = "free";
    return behavior;
  }
};

struct GetGlobal : GlobalRule {
  Behavior describe(Operation *op,
                    SymbolTableCollection &symbols) const override {
    auto global = symbols.lookupNearestSymbolFrom<memref::GlobalOp>(
        op, cast<memref::GetGlobalOp>(op).getNameAttr());
    Behavior behavior(Kind::Global);
    behavior.symbol = global;
    behavior.isReadOnly = global.getConstant();
    behavior.alignment = global.getAlignment();
    return behavior;
  }
};

/// A tape cannot hold an unranked memref, so it holds what is made of one.
template <typename Base>
struct OfAnyRank : Base {
  unsigned cost(Operation *op) const override {
    constexpr unsigned neverRepeated = 1 << 20;
    return isa<UnrankedMemRefType>(op->getOperand(0).getType()) ? neverRepeated
                                                                : 1;
  }
};

struct AlignedPointer : MoveRule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override {
    return describeExtract(op->getOperand(0), 0, op->getResult(0).getType());
  }
};
/// The lowering casts a memref to its descriptor and back, to save it.
struct DescriptorCast : MoveRule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override {
    auto isCast = [](TypeRange memref, TypeRange descriptor) {
      return memref.size() == 1 && descriptor.size() == 1 &&
             isa<MemRefType>(memref[0]) &&
             isa<LLVM::LLVMStructType>(descriptor[0]);
    };
    if (!isCast(op->getOperandTypes(), op->getResultTypes()) &&
        !isCast(op->getResultTypes(), op->getOperandTypes()))
      return describeOpaque(op);
    Behavior behavior(Kind::Move);
    behavior.pieces.push_back({op->getOperand(0), 0, 0, 8});
    return behavior;
  }
};
} // namespace

void autodiff::registerMemRefRules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, BuiltinDialect *) {
    attachRule<DescriptorCast, UnrealizedConversionCastOp>(context);
  });
  registry.addExtension(+[](MLIRContext *context, memref::MemRefDialect *) {
    using namespace memref;
    attachRule<Load, LoadOp>(context);
    attachRule<Store, StoreOp>(context);
    attachRule<Copy, CopyOp>(context);
    attachRule<Allocate, AllocaOp, AllocOp>(context);
    attachRule<Deallocate, DeallocOp>(context);
    attachRule<GetGlobal, GetGlobalOp>(context);
    attachRule<OfAnyRank<AlignedPointer>, ExtractAlignedPointerAsIndexOp>(
        context);
    attachRule<OfAnyRank<ViewRule>, CastOp, CollapseShapeOp, ExpandShapeOp,
               ExtractStridedMetadataOp, MemorySpaceCastOp, ReinterpretCastOp,
               SubViewOp, TransposeOp, ViewOp>(context);
    attachRule<SamePointerRule, AssumeAlignmentOp>(context);
    attachRuleFinder<findAtomicRule, AtomicRMWOp>(context);
    attachRule<OfAnyRank<DiscreteRule>, DimOp, RankOp>(context);
    attachRule<InactiveRule, PrefetchOp>(context);
  });
}
