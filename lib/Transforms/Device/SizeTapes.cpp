// The --autodiff-size-tapes pass.
//
// Note [Tape buffers]
// Each field of a record takes one *slot*, and a tape becomes the number of its
// first slot. The buffer holds slot 0 of all threads, then slot 1, and so on.
// So the lanes of a warp access neighbouring words, and threads whose tapes
// differ in length never meet.

#include "HostBounds.h"

#include "../../Conversion/Device.h"
#include "../Tape/SymbolUsers.h"
#include "EnzymeMLIR/Analysis/Bytes.h"
#include "EnzymeMLIR/Transforms/Passes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::autodiff {
#define GEN_PASS_DEF_SIZETAPESPASS
#include "EnzymeMLIR/Transforms/Passes.h.inc"
} // namespace mlir::autodiff

using namespace mlir;
using namespace mlir::autodiff;

/// A thread keeps up to this many slots on its stack.
static constexpr double maxStackSlots = 1024;

namespace {
/// The tapes of the counted loops of one request.
struct LoopTapes {
  FunctionOpInterface function;
  SmallVector<TapeNewOp> starts = {};
  int64_t slotBytes = 4;
};

class BufferedTapes {
public:
  BufferedTapes(const LoopTapes &tapes, Value buffer);

  void lower(TapeNewOp op);
  void lower(TapeSliceOp op);
  void lower(TapeWriteOp op);
  void lower(TapeReadOp op);

  Emitter b;

private:
  Value multiplyAdd(Value x, Value y, Value z) {
    return b.createOrFold<arith::AddIOp>(b.createOrFold<arith::MulIOp>(x, y),
                                         z);
  }
  Value slotsOf(ValueRange sizes, size_t fields);
  Value slotOf(Value tape);
  void replace(Value tape, Value slot);
  template <typename Op>
  Value addressOf(Op op, size_t field);

  int64_t slotBytes;
  /// Slot 0 of this thread, and the bytes from one slot to the next.
  Value first, stride;
  /// The slots that there are, and the address of how many are taken.
  Value capacity, taken;
};
} // namespace

BufferedTapes::BufferedTapes(const LoopTapes &tapes, Value buffer)
    : b(Emitter::atBlockBegin(tapes.function->getLoc(),
                              &tapes.function->getRegion(0).front())),
      slotBytes(tapes.slotBytes) {
  auto wide = [&](Value index) {
    return castInteger(b, index, b.getI64Type());
  };
  Value zero = emitInteger(b, 0), thread = zero;
  auto addDigit = [&](Value id, Value size) {
    thread = multiplyAdd(thread, wide(size), wide(id));
  };
  auto axes = {gpu::Dimension::z, gpu::Dimension::y, gpu::Dimension::x};
  for (gpu::Dimension axis : axes) {
    Value id = gpu::BlockIdOp::create(b, axis);
    addDigit(id, gpu::GridDimOp::create(b, axis));
  }
  for (gpu::Dimension axis : axes) {
    Value id = gpu::ThreadIdOp::create(b, axis);
    addDigit(id, gpu::BlockDimOp::create(b, axis));
  }
  capacity = wide(memref::DimOp::create(b, buffer, 0));
  Value bytes = emitInteger(b, slotBytes);
  stride = multiplyAdd(wide(memref::DimOp::create(b, buffer, 1)), bytes, zero);
  Value start = wide(memref::ExtractAlignedPointerAsIndexOp::create(b, buffer));
  first = LLVM::IntToPtrOp::create(b, b.getType<LLVM::LLVMPointerType>(),
                                   multiplyAdd(thread, bytes, start));
  taken = allocateOnStack(b, sizeof(int64_t), sizeof(int64_t));
  LLVM::StoreOp::create(b, zero, taken);
}

Value BufferedTapes::slotsOf(ValueRange sizes, size_t fields) {
  Value slots = emitInteger(b, static_cast<int64_t>(fields));
  for (Value size : sizes)
    slots = b.createOrFold<arith::MulIOp>(
        b.createOrFold<arith::MaxSIOp>(size, emitInteger(b, 0)), slots);
  return slots;
}

Value BufferedTapes::slotOf(Value tape) {
  return LLVM::PtrToIntOp::create(b, b.getI64Type(), castHandle(b, tape));
}

void BufferedTapes::replace(Value tape, Value slot) {
  Value handle = LLVM::IntToPtrOp::create(b, first.getType(), slot);
  tape.replaceAllUsesWith(castHandle(b, handle, tape.getType()));
}

template <typename Op>
Value BufferedTapes::addressOf(Op op, size_t field) {
  Value slot = multiplyAdd(op.getIndex(), slotsOf({}, op.getValues().size()),
                           slotOf(op.getTape()));
  slot = b.createOrFold<arith::AddIOp>(slot, slotsOf({}, field));
  return offsetPointer(b, first, arith::MulIOp::create(b, slot, stride));
}

void BufferedTapes::lower(TapeNewOp op) {
  Value start = LLVM::LoadOp::create(b, b.getI64Type(), taken);
  Value slots = slotsOf(op.getSizes(), op.getFields().size());
  Value left = arith::SubIOp::create(b, capacity, start);
  cf::AssertOp::create(
      b, arith::CmpIOp::create(b, arith::CmpIPredicate::ule, slots, left),
      "the tape of this loop is longer than the host has worked out; compute "
      "its bounds in integers that do not wrap");
  LLVM::StoreOp::create(b, arith::AddIOp::create(b, start, slots), taken);
  replace(op.getTape(), start);
}

void BufferedTapes::lower(TapeSliceOp op) {
  Value slots = slotsOf(op.getSizes(), op.getFields().size());
  replace(op.getSlice(),
          multiplyAdd(op.getIndex(), slots, slotOf(op.getTape())));
}

void BufferedTapes::lower(TapeWriteOp op) {
  for (auto [field, value] : llvm::enumerate(op.getValues())) {
    Value address = addressOf(op, field);
    LLVM::StoreOp::create(b, toStorage(b, value), address, slotBytes);
  }
}

void BufferedTapes::lower(TapeReadOp op) {
  for (auto [field, value] : llvm::enumerate(op.getValues())) {
    Value stored = LLVM::LoadOp::create(b, storageType(value.getType()),
                                        addressOf(op, field), slotBytes);
    value.replaceAllUsesWith(fromStorage(b, stored, value.getType()));
  }
}

/// Nothing unless each field fits a slot, and no callee handles a tape.
static std::optional<LoopTapes> findLoopTapes(FunctionOpInterface function) {
  LoopTapes tapes{function};
  auto isTape = llvm::IsaPred<TapeType>;
  bool fits = llvm::none_of(function.getArgumentTypes(), isTape) &&
              llvm::none_of(function.getResultTypes(), isTape);
  function->walk([&](Operation *op) {
    if (isa<CallOpInterface>(op))
      fits &= llvm::none_of(op->getOperandTypes(), isTape) &&
              llvm::none_of(op->getResultTypes(), isTape);
    auto start = dyn_cast<TapeNewOp>(op);
    if (!start)
      return;
    tapes.starts.push_back(start);
    for (Type field : start.getFields().getAsValueRange<TypeAttr>()) {
      Type stored = storageType(field);
      fits &= stored && sizeOf(stored) <= 8;
      if (stored && sizeOf(stored) > 4)
        tapes.slotBytes = 8;
    }
  });
  return fits ? std::optional(tapes) : std::nullopt;
}

static bool fitsStack(const LoopTapes &tapes) {
  double total = 0;
  for (TapeNewOp start : tapes.starts) {
    auto slots = static_cast<double>(start.getFields().size());
    for (Value size : start.getSizes())
      slots *= static_cast<double>(boundOfSize(size, start));
    for (Operation *op = start->getParentOp(); op != tapes.function;
         op = op->getParentOp())
      slots *= static_cast<double>(boundOfRuns(op));
    total += slots;
  }
  return total <= maxStackSlots;
}

/// The most slots that a thread takes; null if the host cannot know.
static Value emitSlots(Emitter &b, const LoopTapes &tapes, HostBounds &bounds) {
  Value total = emitInteger(b, 0);
  for (TapeNewOp start : tapes.starts) {
    SmallVector<Value> factors;
    for (Value size : start.getSizes())
      factors.push_back(bounds.ofSize(size));
    for (Operation *op = start->getParentOp(); op != tapes.function;
         op = op->getParentOp())
      factors.push_back(bounds.ofTrips(op));
    if (llvm::is_contained(factors, Value()))
      return {};
    Value slots =
        emitInteger(b, static_cast<int64_t>(start.getFields().size()));
    for (Value factor : factors)
      slots = b.createOrFold<arith::MulIOp>(factor, slots);
    total = b.createOrFold<arith::AddIOp>(slots, total);
  }
  return total;
}

/// Passes `launch` a new buffer. Changes nothing if it cannot be sized.
static LogicalResult addBuffer(const DeviceKernel &kernel,
                               const LoopTapes &tapes, gpu::LaunchFuncOp launch,
                               MemRefType type) {
  Block sizing;
  Emitter b(launch.getLoc(), launch.getContext());
  b.setInsertionPointToEnd(&sizing);
  HostBounds bounds(b, kernel, launch);
  Value slots = emitSlots(b, tapes, bounds);
  if (!slots)
    return failure();
  Value threads = bounds.countThreads();
  launch->getBlock()->getOperations().splice(launch->getIterator(),
                                             sizing.getOperations());
  b.setInsertionPoint(launch);
  Value sizes[] = {castInteger(b, slots, b.getIndexType()),
                   castInteger(b, threads, b.getIndexType())};
  Value buffer = gpu::AllocOp::create(b, type, Type(), ValueRange(), sizes,
                                      ValueRange(), /*hostShared=*/false)
                     .getMemref();
  launch.getKernelOperandsMutable().append(buffer);
  b.setInsertionPointAfter(launch);
  gpu::DeallocOp::create(b, Type(), ValueRange(), buffer);
  return success();
}

/// Adds a last parameter to `function`, and to each caller up to the root.
static Value addParameter(const DeviceKernel &kernel,
                          FunctionOpInterface function, Type type) {
  if (Operation *call = kernel.calls.lookup(function))
    call->insertOperands(
        call->getNumOperands(),
        addParameter(kernel, call->getParentOfType<FunctionOpInterface>(),
                     type));
  unsigned position = function.getArgumentTypes().size();
  (void)function.insertArgument(position, type, {}, function.getLoc());
  return function.getArgument(position);
}

static void moveToBuffer(const DeviceKernel &kernel, const LoopTapes &tapes,
                         bool remarks) {
  auto type = MemRefType::get(
      {ShapedType::kDynamic, ShapedType::kDynamic},
      IntegerType::get(kernel.root->getContext(), 8 * tapes.slotBytes));
  // If that fails, it does so at the first launch.
  for (Operation *launch : kernel.launches)
    if (failed(addBuffer(kernel, tapes, cast<gpu::LaunchFuncOp>(launch), type)))
      return;
  if (remarks)
    for (TapeNewOp start : tapes.starts)
      emitRemark(start.getLoc(), "the tape of this loop is in a buffer that "
                                 "the host sizes before the launch");
  BufferedTapes buffered(tapes, addParameter(kernel, tapes.function, type));
  tapes.function->walk([&](Operation *op) {
    llvm::TypeSwitch<Operation *>(op)
        .Case<TapeNewOp, TapeSliceOp, TapeWriteOp, TapeReadOp>([&](auto typed) {
          buffered.b.setLoc(op->getLoc());
          buffered.b.setInsertionPoint(op);
          buffered.lower(typed);
          op->erase();
        });
  });
}

namespace {
struct SizeTapes : autodiff::impl::SizeTapesPassBase<SizeTapes> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<arith::ArithDialect, cf::ControlFlowDialect,
                    LLVM::LLVMDialect, memref::MemRefDialect>();
  }

  void runOnOperation() override {
    SmallVector<FunctionOpInterface> roots;
    getOperation().walk([&](gpu::GPUFuncOp root) { roots.push_back(root); });
    if (roots.empty())
      return;
    SymbolTableCollection symbols;
    SymbolUsers users(symbols, getOperation());
    for (FunctionOpInterface root : roots) {
      DeviceKernel kernel = DeviceKernel::find(root, users, symbols);
      if (!kernel.hasPlainLaunches())
        continue;
      for (Operation *callee : llvm::make_first_range(kernel.calls))
        if (auto tapes = findLoopTapes(cast<FunctionOpInterface>(callee));
            tapes && !fitsStack(*tapes))
          moveToBuffer(kernel, *tapes, remarks);
    }
  }
};
} // namespace
