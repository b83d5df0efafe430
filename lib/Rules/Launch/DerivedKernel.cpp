#include "DerivedKernel.h"

#include "../../Transforms/Launch/Launches.h"
#include "../../Transforms/Launch/Outline.h"
#include "EnzymeMLIR/Rules/Derivation.h"
#include "EnzymeMLIR/Support/Device.h"
#include "EnzymeMLIR/Support/SharedShadows.h"
#include "EnzymeMLIR/Support/Threads.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::autodiff;

namespace {
class DerivedKernel {
public:
  DerivedKernel(Sweep &sweep, Kernel &primal, ArrayRef<KernelOperand> operands);

  void setSizes(gpu::LaunchFuncOp launch);
  /// Returns the bytes of dynamic shared memory to launch it with, or null.
  Value addSharedBytes(Sweep &sweep, gpu::LaunchFuncOp launch);
  void emitBody();

  gpu::GPUFuncOp function;
  SmallVector<Value> launchOperands;

private:
  void copyBody();
  void passOperands();
  void passAttribution(Value memory, bool isShared);
  void passDynamicSharedMemory();

  Kernel &primal;
  ArrayRef<KernelOperand> operands;
  DiffOp hostRequest;
  bool isReverse;
  SymbolTable &table;
  Emitter b;
  FunctionOpInterface body;
  SmallVector<Value> inputs, cells;
  SmallVector<Activity> activities;
};
} // namespace

DerivedKernel::DerivedKernel(Sweep &sweep, Kernel &primal,
                             ArrayRef<KernelOperand> operands)
    : primal(primal), operands(operands),
      hostRequest(sweep.program().request()),
      isReverse(sweep.derivation().isReverse()),
      table(sweep.derivation().symbols.getSymbolTable(
          primal.function->getParentOp())),
      b(primal.function.getLoc(), sweep.getContext()) {
  for (const KernelOperand &operand : operands) {
    launchOperands.push_back(operand.primal);
    if (operand.derivative)
      launchOperands.push_back(operand.derivative);
  }
  function = gpu::GPUFuncOp::create(
      b,
      (primal.function.getName() + (isReverse ? "_gradient" : "_tangent"))
          .str(),
      b.getFunctionType(ValueRange(launchOperands).getTypes(), {}));
  function->setAttr(gpu::GPUDialect::getKernelFuncAttrName(), b.getUnitAttr());
  table.insert(function);
  b.setInsertionPointToEnd(&function.front());
  b.setLoc(sweep.getLoc());
  copyBody();
}

/// In a gradient kernel, the host has made sure that whatever is written
/// overlaps no other operand.
void DerivedKernel::copyBody() {
  body = cast<FunctionOpInterface>(primal.body->clone());
  table.insert(body);
  for (auto [index, operand] : llvm::enumerate(operands)) {
    body.setArgAttr(index, uniformAttrName, b.getUnitAttr());
    if (isReverse && isa<MemRefType>(operand.primal.getType()))
      body.setArgAttr(index, "llvm.noalias", b.getUnitAttr());
    if (operand.mayShareShadow)
      body.setArgAttr(index, overlapsAttrName, b.getUnitAttr());
  }
  if (isReverse)
    body->walk([](gpu::PrintfOp print) { print.erase(); });
}

/// `sizes` if they are constants, and otherwise `known`.
static DenseI32ArrayAttr knownSizes(gpu::KernelDim3 sizes,
                                    DenseI32ArrayAttr known) {
  SmallVector<int32_t> constants;
  for (Value size : {sizes.x, sizes.y, sizes.z}) {
    std::optional<int64_t> constant = getConstantIntValue(size);
    if (!constant || *constant <= 0 || !llvm::isInt<32>(*constant))
      return known;
    constants.push_back(static_cast<int32_t>(*constant));
  }
  return DenseI32ArrayAttr::get(sizes.x.getContext(), constants);
}

void DerivedKernel::setSizes(gpu::LaunchFuncOp launch) {
  if (auto sizes = knownSizes(launch.getBlockSizeOperandValues(),
                              primal.function.getKnownBlockSizeAttr())) {
    function.setKnownBlockSizeAttr(sizes);
    body->setAttr("gpu.known_block_size", sizes);
  }
  if (auto sizes = knownSizes(launch.getGridSizeOperandValues(),
                              primal.function.getKnownGridSizeAttr())) {
    function.setKnownGridSizeAttr(sizes);
    body->setAttr("gpu.known_grid_size", sizes);
  }
}

void DerivedKernel::passOperands() {
  unsigned position = 0;
  for (auto [operand, accesses] : llvm::zip(operands, primal.accesses)) {
    bool isDiscarded = isReverse && accesses.isDiscarded();
    if (isDiscarded)
      function.setArgAttr(position, discardedAttrName, b.getUnitAttr());
    if (operand.copyKey)
      function.setArgAttr(position, copyAttrName, operand.copyKey);
    inputs.push_back(function.getArgument(position++));
    if (!operand.derivative) {
      activities.push_back(Activity::Const);
    } else if (isReverse && !isa<MemRefType>(operand.primal.getType())) {
      activities.push_back(Activity::Active);
      cells.push_back(function.getArgument(position++));
    } else {
      activities.push_back(isDiscarded ? Activity::DupNoNeed : Activity::Dup);
      inputs.push_back(function.getArgument(position++));
    }
  }
}

/// The threads of a block take turns at the elements of `memref`.
static void zeroTogether(Emitter &b, Value memref) {
  ThreadPlace place = emitPlaceInBlock(b);
  Value thread = castInteger(b, place.index, b.getIndexType());
  Value count = castInteger(b, place.count, b.getIndexType());
  auto type = cast<MemRefType>(memref.getType());
  Value elements = arith::ConstantIndexOp::create(b, 1);
  SmallVector<Value> sizes;
  for (int64_t dimension : llvm::seq(type.getRank())) {
    sizes.push_back(b.createOrFold<memref::DimOp>(memref, dimension));
    elements = b.createOrFold<arith::MulIOp>(elements, sizes.back());
  }
  auto loop = scf::ForOp::create(b, thread, elements, count);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBody());
  memref::StoreOp::create(b, emitZero(b, type.getElementType()), memref,
                          delinearizeIndex(b, loop.getInductionVar(), sizes));
}

void DerivedKernel::passAttribution(Value memory, bool isShared) {
  auto add = [&]() -> Value {
    return isShared
               ? function.addWorkgroupAttribution(memory.getType(), b.getLoc())
               : function.addPrivateAttribution(memory.getType(), b.getLoc());
  };
  inputs.push_back(add());
  Type element = getElementTypeOrSelf(memory);
  // Bytes may be viewed as floats.
  if (!holdsFloat(element) && !element.isInteger(8))
    return activities.push_back(Activity::Const);
  activities.push_back(Activity::DupNoNeed);
  Value shadow = inputs.emplace_back(add());
  if (isReverse && isShared)
    zeroTogether(b, shadow);
  else if (isReverse)
    emitElementLoop(b, shadow, [&](ValueRange at) {
      memref::StoreOp::create(b, emitZero(b, element), shadow, at);
    });
}

/// The shadow lies behind the memory, at an offset that is a further operand.
Value DerivedKernel::addSharedBytes(Sweep &sweep, gpu::LaunchFuncOp launch) {
  constexpr int64_t alignment = 16;
  if (!primal.takesDynamicSharedMemory())
    return {};
  Value given = launch.getDynamicSharedMemorySize();
  Value bytes = given ? sweep.primal(given) : emitInteger(sweep, 0, 32);
  bytes = sweep.createOrFold<arith::AndIOp>(
      sweep.createOrFold<arith::AddIOp>(bytes,
                                        emitInteger(sweep, alignment - 1, 32)),
      emitInteger(sweep, -alignment, 32));
  launchOperands.push_back(castInteger(sweep, bytes, b.getIndexType()));
  (void)function.insertArgument(function.getNumArguments(), b.getIndexType(),
                                {}, b.getLoc());
  return sweep.createOrFold<arith::AddIOp>(bytes, bytes);
}

void DerivedKernel::passDynamicSharedMemory() {
  Type type = body.getArgumentTypes().back();
  Value bytes = function.getArgument(function.getNumArguments() - 1);
  Value memory = gpu::DynamicSharedMemoryOp::create(b, type);
  Value shadow = memref::ViewOp::create(b, type, memory, bytes, bytes);
  inputs.append({memory, shadow});
  activities.push_back(Activity::DupNoNeed);
  if (isReverse)
    zeroTogether(b, shadow);
}

void DerivedKernel::emitBody() {
  passOperands();
  for (Value memory : primal.function.getWorkgroupAttributions())
    passAttribution(memory, /*isShared=*/true);
  for (Value memory : primal.function.getPrivateAttributions())
    passAttribution(memory, /*isShared=*/false);
  if (primal.takesDynamicSharedMemory())
    passDynamicSharedMemory();
  if (isReverse && (primal.takesDynamicSharedMemory() ||
                    function.getNumWorkgroupAttributions() != 0))
    gpu::BarrierOp::create(b);
  auto request = DiffOp::create(b, hostRequest.getMode(), body, inputs,
                                activities, ArrayRef<Activity>(),
                                /*withPrimal=*/false);
  request.setStrongZero(hostRequest.getStrongZero());
  for (auto [gradient, cell] : llvm::zip_equal(request.getResults(), cells))
    AccumulateOp::create(b, gradient, cell, ValueRange(), IntegerAttr());
  gpu::ReturnOp::create(b);
}

static gpu::KernelDim3 primalSizes(Sweep &sweep, gpu::KernelDim3 sizes) {
  return {sweep.primal(sizes.x), sweep.primal(sizes.y), sweep.primal(sizes.z)};
}

void autodiff::launchDerivative(Sweep &sweep, gpu::LaunchFuncOp launch,
                                Kernel &kernel,
                                ArrayRef<KernelOperand> operands) {
  DerivedKernel derived(sweep, kernel, operands);
  derived.setSizes(launch);
  Value sharedBytes = derived.addSharedBytes(sweep, launch);
  derived.emitBody();
  gpu::KernelDim3 grid = primalSizes(sweep, launch.getGridSizeOperandValues());
  gpu::KernelDim3 block =
      primalSizes(sweep, launch.getBlockSizeOperandValues());
  std::optional<gpu::KernelDim3> cluster;
  if (launch.hasClusterSize())
    cluster = primalSizes(sweep, launch.getClusterSizeOperandValues());
  gpu::LaunchFuncOp::create(sweep, derived.function, grid, block, sharedBytes,
                            derived.launchOperands, /*asyncTokenType=*/Type(),
                            ValueRange(), cluster);
}
