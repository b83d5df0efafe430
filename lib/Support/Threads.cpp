#include "EnzymeMLIR/Support/Threads.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::autodiff;

static Space spaceNumbered(uint64_t number) {
  for (Space space : {Space::Global, Space::Shared, Space::Private})
    if (number == static_cast<uint64_t>(space))
      return space;
  return Space::Generic;
}

Space autodiff::spaceOf(Type type) {
  if (auto pointer = dyn_cast<LLVM::LLVMPointerType>(type))
    return spaceNumbered(pointer.getAddressSpace());
  auto memref = dyn_cast<BaseMemRefType>(type);
  Attribute space = memref ? memref.getMemorySpace() : Attribute();
  if (auto number = dyn_cast_or_null<IntegerAttr>(space))
    return spaceNumbered(number.getValue().getLimitedValue());
  auto named = dyn_cast_or_null<gpu::AddressSpaceAttr>(space);
  if (!named)
    return Space::Generic;
  if (named.getValue() == gpu::AddressSpace::Workgroup)
    return Space::Shared;
  return named.getValue() == gpu::AddressSpace::Private ? Space::Private
                                                        : Space::Global;
}

StringRef autodiff::nvvmName(Operation *op) {
  StringRef name = op->getName().getStringRef();
  if (auto intrinsic = dyn_cast<LLVM::CallIntrinsicOp>(op)) {
    name = intrinsic.getIntrin();
    name.consume_front("llvm.");
  }
  return name.consume_front("nvvm.") ? name : StringRef();
}

/// Whether an `nvvm.barrier` names a number of threads.
static bool isPartial(Operation *barrier) {
  auto sizes = barrier->getAttrOfType<DenseI32ArrayAttr>("operandSegmentSizes");
  return !sizes || sizes[1] != 0;
}

Sync autodiff::syncOf(Operation *op) {
  StringRef name = nvvmName(op);
  if (isa<gpu::BarrierOp>(op) || name == "barrier0" ||
      name.starts_with("barrier0.") || (name == "barrier" && !isPartial(op)) ||
      (name.starts_with("barrier.cta.") && name.ends_with(".aligned.all")))
    return Sync::Block;
  return name == "bar.warp.sync" || name == "barrier.cta.sync.all" ? Sync::Loose
                                                                   : Sync::None;
}

Value autodiff::emitNVVM(Emitter &b, const Twine &name, Type result,
                         ValueRange operands) {
  StringAttr intrinsic = b.getStringAttr("llvm.nvvm." + name);
  if (result)
    return LLVM::CallIntrinsicOp::create(b, result, intrinsic, operands)
        .getResult(0);
  LLVM::CallIntrinsicOp::create(b, intrinsic, operands);
  return {};
}

static bool isInGPUModule(Emitter &b) {
  return b.getBlock()->getParent()->getParentOfType<gpu::GPUModuleOp>();
}

void autodiff::emitBarrier(Emitter &b) {
  if (isInGPUModule(b))
    gpu::BarrierOp::create(b);
  else
    emitNVVM(b, "barrier.cta.sync.aligned.all", {}, emitInteger(b, 0, 32));
}

template <typename GPUOp>
static Value readRegister(Emitter &b, StringRef name, gpu::Dimension axis) {
  Value value =
      isInGPUModule(b)
          ? Value(GPUOp::create(b, axis))
          : emitNVVM(b,
                     "read.ptx.sreg." + name + "." + stringifyDimension(axis),
                     b.getI32Type());
  return castInteger(b, value, b.getI64Type());
}

/// Puts the three digits of an id above those of `place`.
template <typename IdOp, typename SizeOp>
static ThreadPlace addDigits(Emitter &b, ThreadPlace place, StringRef name) {
  using gpu::Dimension;
  for (Dimension axis : {Dimension::x, Dimension::y, Dimension::z}) {
    Value id = readRegister<IdOp>(b, name, axis);
    place.index = b.createOrFold<arith::AddIOp>(
        b.createOrFold<arith::MulIOp>(id, place.count), place.index);
    place.count = b.createOrFold<arith::MulIOp>(
        readRegister<SizeOp>(b, ("n" + name).str(), axis), place.count);
  }
  return place;
}

ThreadPlace autodiff::emitPlaceInBlock(Emitter &b) {
  return addDigits<gpu::ThreadIdOp, gpu::BlockDimOp>(
      b, {emitInteger(b, 0), emitInteger(b, 1)}, "tid");
}

ThreadPlace autodiff::emitPlaceInGrid(Emitter &b) {
  return addDigits<gpu::BlockIdOp, gpu::GridDimOp>(b, emitPlaceInBlock(b),
                                                   "ctaid");
}

void autodiff::emitBlockLoop(Emitter &b, int64_t count,
                             function_ref<void(Value)> body) {
  auto [first, threads] = emitPlaceInBlock(b);
  auto loop = scf::ForOp::create(b, first, emitInteger(b, count), threads);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBody());
  body(loop.getInductionVar());
}
