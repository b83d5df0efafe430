// The instructions of the LLVM dialect.

#include "Addresses.h"
#include "Calculus.h"
#include "Common.h"
#include "OpenMP/OpenMP.h"

#include "EnzymeMLIR/Support/Device.h"
#include "Threads/Threads.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;

/// Whether the front end says that `op` accesses an integer.
template <typename AccessOp>
static bool accessesInteger(AccessOp op) {
  if (op->hasAttr(integerAccessAttrName))
    return true;
  ArrayAttr tags = op.getTbaaAttr();
  return tags && llvm::any_of(tags, [](Attribute tag) {
           static constexpr StringLiteral names[] = {
               "int",  "long",  "long long", "short",
               "bool", "_Bool", "__int128"};
           return llvm::is_contained(
               names, cast<LLVM::TBAATagAttr>(tag).getAccessType().getId());
         });
}

/// Whether the access names a member of a struct, rather than casting a
/// pointer.
static bool accessesMember(ArrayAttr tags) {
  return tags &&
         llvm::any_of(tags.getAsRange<LLVM::TBAATagAttr>(), [](auto tag) {
           return tag.getBaseType() != tag.getAccessType();
         });
}

/// Whether the access is of a bound or a size in a descriptor of Fortran's.
static bool accessesDescriptor(ArrayAttr tags) {
  return llvm::any_of(tags.getAsRange<LLVM::TBAATagAttr>(), [](auto tag) {
    return tag.getBaseType().getId() == "Fortran descriptor";
  });
}

template <typename AccessOp>
static Behavior describeAccess(Kind kind, AccessOp op, Value value) {
  Behavior behavior(kind);
  behavior.address = op.getAddr();
  behavior.value = value;
  if (op.getAlignment().value_or(0) != 0)
    behavior.alignment = op.getAlignment();
  behavior.isInteger = accessesInteger(op);
  if (behavior.isInteger && accessesMember(op.getTbaaAttr()))
    behavior.declaredType = accessesDescriptor(op.getTbaaAttr())
                                ? IndexType::get(op.getContext())
                                : value.getType();
  behavior.isVolatile =
      op.getVolatile_() || op.getOrdering() != LLVM::AtomicOrdering::not_atomic;
  return behavior;
}

static int64_t offsetOf(Type type, ArrayRef<int64_t> position) {
  int64_t offset = 0;
  for (int64_t index : position) {
    Member member = memberAt(type, index);
    offset += member.offset;
    type = member.type;
  }
  return offset;
}

/// Whether `value` is a small constant. No float but 0 has such bits.
static bool isStateOfLock(Value value, int64_t least) {
  constexpr int64_t states = 256;
  std::optional<int64_t> known = getConstantIntValue(value);
  return known && *known >= least && *known < states;
}

static bool isState(Value state) { return isStateOfLock(state, 0); }
static bool isTaken(Value state) { return isStateOfLock(state, 1); }

/// Whether `swap` sets the state of a lock, and only tests the old one.
static bool swapsLock(LLVM::AtomicRMWOp swap) {
  auto isTest = [&](Operation *user) {
    return isa<LLVM::ICmpOp, arith::CmpIOp>(user) &&
           (isTaken(swap.getVal()) ||
            llvm::any_of(user->getOperands(), isTaken));
  };
  return isState(swap.getVal()) && !swap->use_empty() &&
         llvm::all_of(swap->getUsers(), isTest);
}

static bool castsFloat(Operation *op) {
  auto isFloat = [](Value value) { return isa<FloatType>(value.getType()); };
  return isa_and_present<LLVM::BitcastOp, arith::BitcastOp>(op) &&
         (isFloat(op->getOperand(0)) || isFloat(op->getResult(0)));
}

/// An exchange may move the bits of a float, unless it stores a sum or a state.
/// So may an update by 0, which is a way to read, and one beside a cast.
static bool updatesCounter(Operation *op) {
  if (auto exchange = dyn_cast<LLVM::AtomicCmpXchgOp>(op))
    return (isState(exchange.getCmp()) && isTaken(exchange.getVal())) ||
           (isTaken(exchange.getCmp()) && isState(exchange.getVal())) ||
           isa_and_present<LLVM::AddOp, LLVM::SubOp, arith::AddIOp,
                           arith::SubIOp>(exchange.getVal().getDefiningOp());
  auto update = cast<LLVM::AtomicRMWOp>(op);
  Value operand = update.getVal();
  if (!operand.getType().isInteger())
    return false;
  if (update.getBinOp() == LLVM::AtomicBinOp::xchg)
    return swapsLock(update);
  return !isZeroInteger(operand) && !castsFloat(operand.getDefiningOp()) &&
         llvm::none_of(op->getUsers(), castsFloat);
}

/// Changes the integer at `address` as the atomic `update` has changed its own.
static void repeatChange(Emitter &b, Operation *update, Value address) {
  auto exchange = dyn_cast<LLVM::AtomicCmpXchgOp>(update);
  if (!exchange)
    return b.clone(*update)->setOperand(0, address);
  emitIf(b, LLVM::ExtractValueOp::create(b, exchange, ArrayRef<int64_t>{1}),
         [&] {
           LLVM::AtomicRMWOp::create(
               b, LLVM::AtomicBinOp::add, address,
               arith::SubIOp::create(b, exchange.getVal(), exchange.getCmp()),
               LLVM::AtomicOrdering::monotonic);
         });
}

namespace {
struct Load : LoadRule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override {
    return describeAccess(Kind::Load, cast<LLVM::LoadOp>(op), op->getResult(0));
  }
};

struct Store : StoreRule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override {
    auto store = cast<LLVM::StoreOp>(op);
    return describeAccess(Kind::Store, store, store.getValue());
  }
};

/// Atomic updates of integers, such as reference counts, carry no derivative.
/// A shadow has owners of its own, so its count gets the same change rather
/// than the same value.
struct Atomic : Rule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override {
    Behavior behavior(updatesCounter(op) ? Kind::Inactive : Kind::Unknown);
    behavior.address = op->getOperand(0);
    behavior.written = {behavior.address};
    behavior.isVolatile = true;
    behavior.effects.readsWorld = behavior.effects.writesWorld = false;
    return behavior;
  }

  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override {
    Operation *primal = sweep.clonePrimal(op);
    ShadowMemory shadow = sweep.locate(op->getOperand(0));
    emitIf(sweep, shadow.exists,
           [&] { repeatChange(sweep, primal, shadow.pointer); });
    return success();
  }
};

struct Fence : Rule {
  Behavior describe(Operation *, SymbolTableCollection &) const override {
    Behavior behavior(Kind::Inactive);
    behavior.isVolatile = true;
    return behavior;
  }
};
struct Alloca : AllocateRule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override {
    auto alloca = cast<LLVM::AllocaOp>(op);
    Behavior behavior(Kind::Allocate);
    behavior.isStack = true;
    behavior.size = alloca.getArraySize();
    behavior.unit = strideOf(alloca.getElemType());
    behavior.alignment =
        alloca.getAlignment().value_or(alignOf(alloca.getElemType()));
    behavior.declaredType = alloca.getElemType();
    return behavior;
  }
};

struct AddressOf : GlobalRule {
  Behavior describe(Operation *op,
                    SymbolTableCollection &symbols) const override {
    Behavior behavior(Kind::Global);
    behavior.symbol = symbols.lookupNearestSymbolFrom(
        op, cast<LLVM::AddressOfOp>(op).getGlobalNameAttr());
    if (!behavior.symbol)
      return describeOpaque(op);
    if (isa<FunctionOpInterface>(behavior.symbol))
      return Kind::Discrete;
    // An alias leads to the world, as any unknown pointer does.
    auto global = dyn_cast<LLVM::GlobalOp>(behavior.symbol);
    if (!global)
      return describeOpaque(op);
    behavior.declaredType = global.getType();
    behavior.alignment = global.getAlignment();
    behavior.isReadOnly = global.getConstant();
    return behavior;
  }
};

struct ElementPointer : ViewRule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override {
    auto gep = cast<LLVM::GEPOp>(op);
    Behavior behavior(Kind::Offset);
    behavior.address = gep.getBase();
    Type type = LLVM::LLVMArrayType::get(gep.getElemType(), 1);
    for (auto index : gep.getIndices()) {
      auto value = dyn_cast<Value>(index);
      std::optional<int64_t> known = value ? getConstantIntValue(value)
                                           : cast<IntegerAttr>(index).getInt();
      if (known && llvm::isInt<32>(*known)) {
        behavior.offset += memberAt(type, *known).offset;
        type = memberAt(type, *known).type;
        continue;
      }
      type = memberAt(type, 0).type;
      behavior.terms.push_back({value, strideOf(type)});
    }
    if (isa<LLVM::LLVMStructType>(type))
      behavior.declaredType = type;
    behavior.isExact =
        sizeOf(gep.getElemType()) != 0 || !behavior.terms.empty();
    return behavior;
  }
};

struct ExtractValue : MoveRule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override {
    auto extract = cast<LLVM::ExtractValueOp>(op);
    Value whole = extract.getContainer();
    return describeExtract(whole,
                           offsetOf(whole.getType(), extract.getPosition()),
                           extract.getType());
  }
};

struct InsertValue : MoveRule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override {
    auto insert = cast<LLVM::InsertValueOp>(op);
    return describeInsert(insert.getContainer(),
                          offsetOf(insert.getType(), insert.getPosition()),
                          insert.getValue());
  }
};

struct Shuffle : MoveRule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override {
    auto shuffle = cast<LLVM::ShuffleVectorOp>(op);
    if (sizeOf(shuffle.getType()) == 0)
      return describeOpaque(op);
    return describeShuffle(shuffle.getV1(), shuffle.getV2(),
                           llvm::to_vector_of<int64_t>(shuffle.getMask()));
  }
};

/// Serves extractelement and insertelement, whose position comes last.
struct DynamicLane : DynamicLaneRule {
  Parts parts(Operation *op) const override {
    return {op->getOperand(0), op->getOperands().back(),
            op->getNumOperands() == 3 ? op->getOperand(1) : Value()};
  }
};

struct FixedLane : MoveRule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override {
    auto [vector, position, inserted] = DynamicLane().parts(op);
    Member lane = memberAt(vector.getType(), constantSize(position));
    return inserted ? describeInsert(vector, lane.offset, inserted)
                    : describeExtract(vector, lane.offset, lane.type);
  }
};
} // namespace

static const Rule *findLaneRule(Operation *op, SymbolTableCollection &) {
  if (constantSize(op->getOperands().back()) <
      memberCount(op->getOperand(0).getType()))
    return ruleInstance<FixedLane>();
  return ruleInstance<DynamicLane>();
}

static const Rule *findUpdateRule(Operation *op, SymbolTableCollection &) {
  if (op->hasAttr(openmp::unorderedAttrName))
    return openmp::unorderedSumRule();
  const Rule *sum = isOnDevice(op) ? findAtomicAddRule(op) : nullptr;
  return sum ? sum : ruleInstance<Atomic>();
}

static void attachInstructionRules(MLIRContext *context, LLVM::LLVMDialect *) {
  using namespace LLVM;
  attachFunction<Function::Add, FAddOp>(context);
  attachFunction<Function::Sub, FSubOp>(context);
  attachFunction<Function::Mul, FMulOp>(context);
  attachFunction<Function::Div, FDivOp>(context);
  attachFunction<Function::Rem, FRemOp>(context);
  attachFunction<Function::Neg, FNegOp>(context);
  attachFunction<Function::Convert, FPExtOp, FPTruncOp>(context);
  attachRule<SelectRule, SelectOp>(context);
  attachRule<DiscreteRule, ConstantOp, FCmpOp, FPToSIOp, FPToUIOp, ICmpOp,
             PoisonOp, SIToFPOp, UIToFPOp, UndefOp, ZeroOp>(context);

  attachRule<ReinterpretRule, AddrSpaceCastOp, BitcastOp, FreezeOp, IntToPtrOp,
             PtrToIntOp, TruncOp, ZExtOp>(context);
  attachRule<BitOpRule<BitOp::ShiftLeft>, ShlOp>(context);
  attachRule<BitOpRule<BitOp::ShiftRight>, LShrOp>(context);
  attachRule<BitOpRule<BitOp::And>, AndOp>(context);
  attachRule<BitOpRule<BitOp::Or>, OrOp>(context);
  attachRule<SumRule<1>, AddOp>(context);
  attachRule<SumRule<-1>, SubOp>(context);
  attachRule<ProductRule, MulOp>(context);
  attachRule<DivisionRule, SDivOp, UDivOp>(context);
  attachRule<RemainderRule, SRemOp, URemOp>(context);
  attachRule<IntegerMathRule, AShrOp, SExtOp>(context);
  attachRule<BitOpRule<BitOp::Xor>, XOrOp>(context);

  attachRule<ExtractValue, ExtractValueOp>(context);
  attachRule<InsertValue, InsertValueOp>(context);
  attachRule<Shuffle, ShuffleVectorOp>(context);
  attachRuleFinder<findLaneRule, ExtractElementOp, InsertElementOp>(context);

  attachRule<AddressOf, AddressOfOp>(context);
  attachRule<Alloca, AllocaOp>(context);
  attachRuleFinder<findUpdateRule, AtomicCmpXchgOp, AtomicRMWOp>(context);
  attachRule<ElementPointer, GEPOp>(context);
  attachRule<Fence, FenceOp>(context);
  attachRule<Load, LoadOp>(context);
  attachRule<Store, StoreOp>(context);
  attachRuleFinder<findCallRule, CallOp>(context);
  attachRuleFinder<findAssemblyRule, InlineAsmOp>(context);
}

void autodiff::registerLLVMRules(DialectRegistry &registry) {
  registry.addExtension(attachInstructionRules);
}
