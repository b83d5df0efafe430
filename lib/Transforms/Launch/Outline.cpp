#include "Outline.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/Utils/GPUUtils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::autodiff;

/// Returns the symbols of `host` that it has copied, callers first.
static SmallVector<Operation *>
copyUsedSymbols(gpu::GPUFuncOp kernel, SymbolTable &host, SymbolTable &device) {
  SmallVector<Operation *> copied;
  for (SmallVector<Operation *> pending{kernel}; !pending.empty();) {
    pending.pop_back_val()->walk([&](Operation *op) {
      op->getAttrDictionary().walk([&](FlatSymbolRefAttr name) {
        Operation *symbol = host.lookup(name.getAttr());
        if (symbol && !device.lookup(name.getAttr()))
          device.insert(
              pending.emplace_back(copied.emplace_back(symbol)->clone()));
      });
    });
  }
  return copied;
}

static gpu::LaunchFuncOp replaceLaunch(gpu::LaunchOp launch,
                                       gpu::GPUFuncOp kernel,
                                       ValueRange operands) {
  Emitter b(launch.getLoc(), launch);
  Value token = launch.getAsyncToken();
  auto call = gpu::LaunchFuncOp::create(
      b, kernel, launch.getGridSizeOperandValues(),
      launch.getBlockSizeOperandValues(), launch.getDynamicSharedMemorySize(),
      operands, token ? token.getType() : nullptr,
      launch.getAsyncDependencies(), launch.getClusterSizeOperandValues());
  launch->replaceAllUsesWith(call);
  launch.erase();
  return call;
}

gpu::LaunchFuncOp autodiff::outlineLaunch(gpu::LaunchOp launch,
                                          SymbolTableCollection &symbols,
                                          StringRef name, bool keepsSymbols) {
  auto function = launch->getParentOfType<FunctionOpInterface>();
  std::string chosen = name.str();
  if (name.empty())
    chosen = launch.getFunction()
                 ? launch.getFunction()->str()
                 : ((function ? function.getName() : "main") + "_kernel").str();
  Operation *parent = SymbolTable::getNearestSymbolTable(launch);
  OpBuilder b(launch.getContext());
  parent->setAttr(gpu::GPUDialect::getContainerModuleAttrName(),
                  b.getUnitAttr());
  auto module = gpu::GPUModuleOp::create(b, launch.getLoc(), chosen);
  SymbolTable &host = symbols.getSymbolTable(parent);
  host.insert(module);

  (void)sinkOperationsIntoLaunchOp(launch, [](Operation *op) {
    return op->hasTrait<OpTrait::ConstantLike>() || isa<memref::DimOp>(op);
  });
  SmallVector<Value> operands;
  gpu::GPUFuncOp kernel = outlineKernelFunc(launch, chosen, operands);
  SymbolTable &device = symbols.getSymbolTable(module);
  SmallVector<Operation *> copied = copyUsedSymbols(kernel, host, device);
  device.insert(kernel);
  gpu::LaunchFuncOp call = replaceLaunch(launch, kernel, operands);
  // What only kernels use may hold ops that the host cannot run.
  for (Operation *symbol : copied)
    if (!keepsSymbols && cast<SymbolOpInterface>(symbol).isPrivate() &&
        SymbolTable::symbolKnownUseEmpty(symbol, parent))
      host.erase(symbol);
  return call;
}

SmallVector<Value> autodiff::delinearizeIndex(Emitter &b, Value position,
                                              ArrayRef<Value> sizes) {
  SmallVector<Value> indices(sizes.size(), position);
  for (size_t dimension = sizes.size(); dimension > 1; --dimension) {
    Value size = sizes[dimension - 1], rest = indices.front();
    indices[dimension - 1] = arith::RemUIOp::create(b, rest, size);
    indices.front() = arith::DivUIOp::create(b, rest, size);
  }
  return indices;
}

void autodiff::launchForEachElement(Emitter &b, Value memref, StringRef name,
                                    SymbolTableCollection &symbols,
                                    function_ref<void(ValueRange)> visit) {
  constexpr int64_t threadsPerBlock = 128;
  Value one = arith::ConstantIndexOp::create(b, 1), count = one;
  SmallVector<Value> sizes;
  for (int64_t dimension :
       llvm::seq(cast<MemRefType>(memref.getType()).getRank())) {
    sizes.push_back(b.createOrFold<memref::DimOp>(memref, dimension));
    count = b.createOrFold<arith::MulIOp>(count, sizes.back());
  }
  // A grid without blocks would be an error.
  Value atLeastOne = b.createOrFold<arith::MaxUIOp>(count, one);
  Value threads = b.createOrFold<arith::MinUIOp>(
      atLeastOne, arith::ConstantIndexOp::create(b, threadsPerBlock));
  Value blocks = b.createOrFold<arith::CeilDivUIOp>(atLeastOne, threads);
  auto launch = gpu::LaunchOp::create(b, blocks, one, one, threads, one, one);
  {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(&launch.getBody().front());
    Value position =
        arith::AddIOp::create(b,
                              arith::MulIOp::create(b, launch.getBlockIds().x,
                                                    launch.getBlockSize().x),
                              launch.getThreadIds().x);
    emitIf(b,
           arith::CmpIOp::create(b, arith::CmpIPredicate::ult, position, count),
           [&] { visit(delinearizeIndex(b, position, sizes)); });
    gpu::TerminatorOp::create(b);
  }
  outlineLaunch(launch, symbols, name);
}
