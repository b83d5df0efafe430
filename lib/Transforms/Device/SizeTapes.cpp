// The --autodiff-size-tapes pass. See Note [Tape buffers].

#include "HostBounds.h"
#include "TapeBuffer.h"

#include "../../Conversion/Device.h"
#include "../Tape/SymbolUsers.h"
#include "EnzymeMLIR/Analysis/Bytes.h"
#include "EnzymeMLIR/Transforms/Passes.h"
#include "EnzymeMLIR/Transforms/Prepare.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::autodiff {
#define GEN_PASS_DEF_SIZETAPESPASS
#include "EnzymeMLIR/Transforms/Passes.h.inc"
} // namespace mlir::autodiff

using namespace mlir;
using namespace mlir::autodiff;

/// Null if the host cannot know.
static Value emitTrips(Emitter &b, Operation *op, HostBounds &bounds) {
  int64_t most = boundOfRuns(op);
  if (isa<scf::WhileOp>(op) && most != unboundedSize)
    return emitInteger(b, most);
  return bounds.ofTrips(op);
}

/// The most slots that a thread takes; null if the host cannot know.
static Value emitSlots(Emitter &b, const RequestTapes &tapes,
                       HostBounds &bounds) {
  Value total = emitInteger(b, 0);
  for (Operation *start : tapes.starts) {
    SmallVector<Value> factors;
    if (auto tape = dyn_cast<TapeNewOp>(start))
      for (Value size : tape.getSizes())
        factors.push_back(bounds.ofSize(size));
    for (Operation *op : RequestTapes::nestOf(start))
      factors.push_back(emitTrips(b, op, bounds));
    if (llvm::is_contained(factors, Value()))
      return {};
    Value slots = emitInteger(b, RequestTapes::slotsOf(start));
    for (Value factor : factors)
      slots = b.createOrFold<arith::MulIOp>(factor, slots);
    total = b.createOrFold<arith::AddIOp>(slots, total);
  }
  return total;
}

/// Passes `launch` a new buffer. Changes nothing if it cannot be sized.
static LogicalResult addBuffer(const DeviceKernel &kernel,
                               const RequestTapes &tapes,
                               gpu::LaunchFuncOp launch, MemRefType type) {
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
  Value bytes = b.createOrFold<arith::MulIOp>(
      b.createOrFold<arith::MulIOp>(slots, threads),
      emitInteger(b, tapeSlotBytes));
  Value sizes[] = {castInteger(b, bytes, b.getIndexType())};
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

static MemRefType bufferType(MLIRContext *context) {
  return MemRefType::get(ShapedType::kDynamic, IntegerType::get(context, 8));
}

/// `buffer` is a parameter, as `tapeBufferAttrName` describes it.
static void passBuffer(Operation *call, Value buffer) {
  Emitter b(call->getLoc(), call);
  Value bytes;
  if (isa<MemRefType>(buffer.getType())) {
    bytes = castInteger(b, memref::DimOp::create(b, buffer, 0), b.getI64Type());
    Value start = memref::ExtractAlignedPointerAsIndexOp::create(b, buffer);
    buffer = LLVM::IntToPtrOp::create(b, b.getType<LLVM::LLVMPointerType>(),
                                      castInteger(b, start, b.getI64Type()));
  } else {
    bytes = buffer.getParentBlock()->getArgument(
        cast<BlockArgument>(buffer).getArgNumber() + 1);
  }
  call->insertOperands(call->getNumOperands(), {buffer, bytes});
}

static void reportMove(const RequestTapes &tapes) {
  for (Operation *start : tapes.starts)
    emitRemark(start->getLoc())
        << "the tape of this code is in a buffer that the host sizes: "
        << RequestTapes::slotsOf(start) * tapeSlotBytes
        << " bytes each time that a thread runs it";
}

/// The tapes of the request that `call` runs, if they need a buffer.
static std::optional<RequestTapes>
findLongTapes(Operation *call, SymbolTableCollection &symbols) {
  FunctionOpInterface request = findCallee(call, symbols);
  if (!isa<func::CallOp>(call) || !request || request.isExternal() ||
      !request->hasAttr(derivativeOfAttrName) ||
      call->getParentOfType<FunctionOpInterface>()->hasAttr(
          derivativeOfAttrName))
    return std::nullopt;
  std::optional<RequestTapes> tapes = RequestTapes::find(request, symbols);
  return tapes && !tapes->fitStack() ? tapes : std::nullopt;
}

static void useHostBuffer(const DeviceKernel &kernel, Operation *call,
                          const RequestTapes &tapes, bool remarks) {
  MemRefType type = bufferType(call->getContext());
  // If that fails, it does so at the first launch.
  for (Operation *launch : kernel.launches)
    if (failed(addBuffer(kernel, tapes, cast<gpu::LaunchFuncOp>(launch), type)))
      return;
  if (remarks)
    reportMove(tapes);
  moveToBuffer(tapes, "the host works out its size from the operands of the "
                      "launch, so compute bounds in integers that do not wrap");
  passBuffer(
      call,
      addParameter(kernel, call->getParentOfType<FunctionOpInterface>(), type));
}

static bool isBuffer(ArrayRef<Type> types) {
  MLIRContext *context = types.front().getContext();
  return types.front() == bufferType(context) ||
         (types.front() == LLVM::LLVMPointerType::get(context) &&
          types.size() > 1 && types[1].isSignlessInteger(64));
}

/// Serves the requests of `holder` from the buffer that it is given, if any.
static LogicalResult useGivenBuffer(FunctionOpInterface holder, bool remarks,
                                    SymbolTableCollection &symbols) {
  for (unsigned position :
       llvm::seq<unsigned>(holder.getArgumentTypes().size())) {
    if (!holder.getArgAttr(position, tapeBufferAttrName))
      continue;
    holder.removeArgAttr(position, tapeBufferAttrName);
    if (!isBuffer(holder.getArgumentTypes().drop_front(position)))
      return emitError(holder.getLoc())
             << "a tape buffer must be a memref<?xi8>, or a pointer that its "
                "bytes follow as an i64";
    holder->walk([&](func::CallOp call) {
      std::optional<RequestTapes> tapes = findLongTapes(call, symbols);
      if (!tapes)
        return;
      if (remarks)
        reportMove(*tapes);
      moveToBuffer(*tapes, "pass a larger buffer");
      passBuffer(call, holder.getArgument(position));
    });
  }
  return success();
}

namespace {
struct SizeTapes : autodiff::impl::SizeTapesPassBase<SizeTapes> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<arith::ArithDialect, cf::ControlFlowDialect,
                    LLVM::LLVMDialect, memref::MemRefDialect>();
  }

  void sizeOnHost(FunctionOpInterface root, const SymbolUsers &users,
                  SymbolTableCollection &symbols) {
    DeviceKernel kernel = DeviceKernel::find(root, users, symbols);
    if (!kernel.hasPlainLaunches())
      return;
    for (Operation *call : llvm::make_second_range(kernel.calls))
      if (std::optional<RequestTapes> tapes = findLongTapes(call, symbols);
          tapes && !tapes->startsInCallee())
        useHostBuffer(kernel, call, *tapes, remarks);
  }

  void runOnOperation() override {
    SmallVector<FunctionOpInterface> functions;
    getOperation().walk([&](FunctionOpInterface function) {
      if (isOnDevice(function) && !function.isExternal())
        functions.push_back(function);
    });
    if (functions.empty())
      return;
    SymbolTableCollection symbols;
    for (FunctionOpInterface function : functions)
      if (failed(useGivenBuffer(function, remarks, symbols)))
        return signalPassFailure();
    SymbolUsers users(symbols, getOperation());
    for (FunctionOpInterface function : functions)
      if (isa<gpu::GPUFuncOp>(*function))
        sizeOnHost(function, users, symbols);
  }
};
} // namespace
