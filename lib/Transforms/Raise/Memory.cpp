// Prepares a function's memory: type hints, byval copies and stack slots.

#include "Raise.h"

#include "EnzymeMLIR/Dialect/Ops.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/Mem2Reg.h"
#include "mlir/Transforms/RegionUtils.h"
#include "mlir/Transforms/SROA.h"

using namespace mlir;
using namespace mlir::autodiff;

/// The type that `call` declares memory to hold, or null if it is no hint.
static Type hintedType(CallOpInterface call) {
  auto callee = dyn_cast_if_present<SymbolRefAttr>(call.getCallableForCallee());
  if (!callee)
    return nullptr;
  StringRef name = callee.getLeafReference();
  Builder builder(call.getContext());
  if (name.contains("__enzyme_float"))
    return builder.getF32Type();
  if (name.contains("__enzyme_double"))
    return builder.getF64Type();
  if (name.contains("__enzyme_integer"))
    return builder.getI8Type();
  if (name.contains("__enzyme_pointer"))
    return builder.getType<LLVM::LLVMPointerType>();
  return nullptr;
}

static LogicalResult raiseTypeHint(CallOpInterface call, Type element) {
  OperandRange operands = call.getArgOperands();
  if (operands.empty() || operands.size() > 2 ||
      !isa<LLVM::LLVMPointerType>(operands[0].getType()) || !call->use_empty())
    return call.emitError("a type hint takes a pointer and an optional size in "
                          "bytes, and returns nothing");
  OpBuilder builder(call);
  IntegerAttr bytes;
  if (operands.size() == 2) {
    APInt size;
    if (!matchPattern(operands[1], m_ConstantInt(&size)))
      return call.emitError("the size in a type hint must be a constant; pass "
                            "-1 to describe all the memory");
    if (!size.isNegative())
      bytes = builder.getI64IntegerAttr(size.getLimitedValue(INT64_MAX));
  }
  TypeHintOp::create(builder, call.getLoc(), operands[0], element,
                     /*offset=*/0, bytes, /*stride=*/nullptr);
  call.erase();
  return success();
}

LogicalResult autodiff::raiseTypeHints(FunctionOpInterface function) {
  WalkResult result = function.walk([](CallOpInterface call) -> WalkResult {
    Type element = hintedType(call);
    return element ? raiseTypeHint(call, element) : success();
  });
  return failure(result.wasInterrupted());
}

void autodiff::eraseTypeHintCalls(FunctionOpInterface function) {
  function.walk([](CallOpInterface call) {
    if (hintedType(call) && call->use_empty())
      call.erase();
  });
}

/// Whether all that happens to `parameter` is a copy to the stack on entry.
static bool isOnlyCopied(BlockArgument parameter) {
  if (!parameter.hasOneUse())
    return parameter.use_empty();
  for (Operation &op : *parameter.getOwner()) {
    auto copy = dyn_cast<LLVM::MemcpyOp>(op);
    if (copy && copy.getDst().getDefiningOp<LLVM::AllocaOp>()) {
      if (copy.getSrc() == parameter)
        return true;
    } else if (!isa<LLVM::AllocaOp>(op) && !isMemoryEffectFree(&op)) {
      return false;
    }
  }
  return false;
}

void autodiff::copyByValueParameters(FunctionOpInterface function) {
  auto builder = OpBuilder::atBlockBegin(&function.front());
  Location loc = function.getLoc();
  auto constant = [&](uint64_t value) {
    return LLVM::ConstantOp::create(builder, loc, builder.getI64Type(),
                                    static_cast<int64_t>(value));
  };
  for (BlockArgument parameter : function.getArguments()) {
    unsigned index = parameter.getArgNumber();
    auto byValue = function.getArgAttrOfType<TypeAttr>(
        index, LLVM::LLVMDialect::getByValAttrName());
    if (!byValue || isOnlyCopied(parameter))
      continue;
    Type type = byValue.getValue();
    DataLayout layout = DataLayout::closest(function);
    uint64_t alignment = layout.getTypeABIAlignment(type);
    if (auto stated = function.getArgAttrOfType<IntegerAttr>(
            index, LLVM::LLVMDialect::getAlignAttrName()))
      alignment = std::max(alignment, stated.getValue().getZExtValue());
    Value slot = LLVM::AllocaOp::create(builder, loc, parameter.getType(), type,
                                        constant(1), alignment);
    parameter.replaceAllUsesWith(slot);
    LLVM::MemcpyOp::create(builder, loc, slot, parameter,
                           constant(layout.getTypeSize(type)),
                           /*isVolatile=*/false);
  }
}

/// Whether promoting `slot` would move bytes as another type than they have.
static bool hidesTypes(Operation *slot) {
  auto variable = dyn_cast<LLVM::AllocaOp>(slot);
  bool isFloat = variable && isa<FloatType>(variable.getElemType());
  return llvm::any_of(slot->getUsers(), [&](Operation *user) {
    auto store = dyn_cast<LLVM::StoreOp>(user);
    return isa<LLVM::MemcpyOp, LLVM::MemmoveOp>(user) ||
           (isFloat && store &&
            store.getValue().getType() != variable.getElemType());
  });
}

/// Upstream splits a slot even if the address of a part is stored, from where
/// the program may go on to the other parts.
static bool leaksPart(Value slot) {
  for (SmallVector<Value> pending{slot}; !pending.empty();) {
    Value address = pending.pop_back_val();
    for (Operation *user : address.getUsers()) {
      auto store = dyn_cast<LLVM::StoreOp>(user);
      if (store && store.getValue() == address)
        return true;
      if (isa<LLVM::GEPOp>(user))
        pending.push_back(user->getResult(0));
    }
  }
  return false;
}

template <typename Allocator>
static SmallVector<Allocator> allocatorsOf(Region &region) {
  return llvm::filter_to_vector(region.getOps<Allocator>(), [](Operation *op) {
    return !hidesTypes(op) && !leaksPart(op->getResult(0));
  });
}

void autodiff::promoteStackSlots(FunctionOpInterface function) {
  Region &body = function.getFunctionBody();
  IRRewriter rewriter(function.getContext());
  (void)eraseUnreachableBlocks(rewriter, body);
  DataLayout layout = DataLayout::closest(function);
  DominanceInfo dominance(function);
  // Promoting a slot that holds the address of another frees that to be split.
  do {
    rewriter.setInsertionPointToStart(&body.front());
    (void)tryToDestructureMemorySlots(
        allocatorsOf<DestructurableAllocationOpInterface>(body), rewriter,
        layout);
  } while (succeeded(tryToPromoteMemorySlots(
      allocatorsOf<PromotableAllocationOpInterface>(body), rewriter, layout,
      dominance)));
}
