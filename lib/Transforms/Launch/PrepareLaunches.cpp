// Brings host code into the form that has rules. See Note [Launches].

#include "Launches.h"
#include "Outline.h"

#include "EnzymeMLIR/Dialect/Ops.h"
#include "EnzymeMLIR/Support/Device.h"
#include "EnzymeMLIR/Support/Marks.h"
#include "EnzymeMLIR/Transforms/Passes.h"
#include "EnzymeMLIR/Transforms/Prepare.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::autodiff {
#define GEN_PASS_DEF_OUTLINEREQUESTSPASS
#define GEN_PASS_DEF_PREPARELAUNCHESPASS
#include "EnzymeMLIR/Transforms/Passes.h.inc"
} // namespace mlir::autodiff

using namespace mlir;
using namespace mlir::autodiff;

FunctionOpInterface autodiff::findKernelBody(Operation *op,
                                             SymbolTableCollection &symbols) {
  auto launch = dyn_cast<gpu::LaunchFuncOp>(op);
  Operation *kernel =
      launch ? symbols.lookupNearestSymbolFrom(op, launch.getKernel())
             : nullptr;
  auto name =
      kernel ? kernel->getAttrOfType<FlatSymbolRefAttr>(bodyAttrName) : nullptr;
  return name ? symbols.lookupNearestSymbolFrom<FunctionOpInterface>(kernel,
                                                                     name)
              : nullptr;
}

/// `root`, and what it reaches through calls, requests and launches.
static SetVector<Operation *> findReached(Operation *root,
                                          SymbolTableCollection &symbols) {
  SetVector<Operation *> reached;
  reached.insert(root);
  auto visit = [&](Operation *op) {
    Operation *next = findCallee(op, symbols);
    if (auto request = dyn_cast<DiffOp>(op))
      next = symbols.lookupNearestSymbolFrom(op, request.getCalleeAttr());
    else if (auto launch = dyn_cast<gpu::LaunchFuncOp>(op))
      next = symbols.lookupNearestSymbolFrom(op, launch.getKernel());
    if (next)
      reached.insert(next);
  };
  // The list grows as callees are found.
  for (size_t next = 0; next < reached.size();)
    reached[next++]->walk(visit);
  return reached;
}

static Operation *findIn(ArrayRef<Operation *> roots,
                         function_ref<bool(Operation *)> test) {
  Operation *found = nullptr;
  for (Operation *root : roots)
    root->walk([&](Operation *op) { found = !found && test(op) ? op : found; });
  return found;
}

template <typename OpT>
static SmallVector<OpT> collect(Operation *root) {
  SmallVector<OpT> ops;
  root->walk([&](OpT op) { ops.push_back(op); });
  return ops;
}

static bool drivesDevice(Operation *op) {
  return isa<gpu::AllocOp, gpu::DeallocOp, gpu::HostRegisterOp,
             gpu::HostUnregisterOp, gpu::LaunchFuncOp, gpu::LaunchOp,
             gpu::MemcpyOp, gpu::MemsetOp, gpu::WaitOp>(op);
}

/// Whether `op` takes part in work that its function cannot wait for.
static bool crossesStreams(Operation *op) {
  auto isToken = llvm::IsaPred<gpu::AsyncTokenType>;
  if (auto launch = dyn_cast<gpu::LaunchFuncOp>(op))
    return static_cast<bool>(launch.getAsyncObject());
  if (auto function = dyn_cast<FunctionOpInterface>(op))
    return llvm::any_of(function.getArgumentTypes(), isToken) ||
           llvm::any_of(function.getResultTypes(), isToken);
  return !drivesDevice(op) &&
         !llvm::is_contained({"scf", "cf", "affine"},
                             op->getName().getDialectNamespace()) &&
         (llvm::any_of(op->getOperandTypes(), isToken) ||
          llvm::any_of(op->getResultTypes(), isToken));
}

/// `functions` are those that `request` reaches, of which some use the device.
static LogicalResult checkRequest(DiffOp request,
                                  ArrayRef<Operation *> functions) {
  auto refuse = [&](Operation *culprit, StringRef what, StringRef remedy) {
    InFlightDiagnostic error = emitError(culprit->getLoc());
    error << "a request that uses a GPU cannot " << what << "; " << remedy;
    if (culprit != request)
      error.attachNote(request.getLoc()) << "the request is here";
    return failure();
  };
  if (request.getWidth() > 1)
    return refuse(request, "have a width", "make one for each direction");
  if (request.getSplit())
    return refuse(request, "be split", "run both sweeps in one request");
  if (Operation *inner = findIn(functions, llvm::IsaPred<DiffOp>))
    return refuse(inner, "differentiate another request",
                  "move this one out of its function");
  if (Operation *mark = findIn(functions, isCheckpointMark))
    return refuse(mark, "checkpoint a loop", "remove this mark");
  if (Operation *op = findIn(functions, crossesStreams))
    return refuse(op, "pass a stream or a token on, as is done here",
                  "use gpu.wait in the function that starts the work");
  return success();
}

static void dropToken(Operation *op) {
  Value token = op->getResults().back();
  Emitter b(op->getLoc(), op);
  if (!isa<gpu::WaitOp>(op)) {
    Operation *copy = b.create(OperationState(
        op->getLoc(), op->getName(), op->getOperands(),
        TypeRange(op->getResults().drop_back()), op->getAttrs()));
    op->getResults().drop_back().replaceAllUsesWith(copy->getResults());
  }
  // Loops and branches may still hand it on, until they are simplified.
  token.replaceAllUsesWith(ub::PoisonOp::create(b, token.getType()));
  op->erase();
}

/// The order of the program is one that its dependencies allow.
static void makeSynchronous(Operation *function) {
  function->walk([](Operation *op) {
    if (auto wait = dyn_cast<gpu::WaitOp>(op); wait && !wait.getAsyncToken())
      return wait.erase();
    llvm::TypeSwitch<Operation *>(op)
        .Case<gpu::AllocOp, gpu::DeallocOp, gpu::LaunchFuncOp, gpu::MemcpyOp,
              gpu::MemsetOp, gpu::WaitOp>([](auto async) {
          async.getAsyncDependenciesMutable().clear();
          if (async.getAsyncToken())
            dropToken(async);
        });
  });
}

/// The derivative of a variable fill is a reduction, as in any other kernel.
static void launchVariableFill(gpu::MemsetOp op,
                               SymbolTableCollection &symbols) {
  if (op.getValue().getType().isIntOrIndex() ||
      matchPattern(op.getValue(), m_Constant()))
    return;
  Emitter b(op.getLoc(), op);
  launchForEachElement(b, op.getDst(), "fill", symbols, [&](ValueRange at) {
    memref::StoreOp::create(b, op.getValue(), op.getDst(), at);
  });
  op.erase();
}

static void passDynamicSharedMemory(func::FuncOp body) {
  Value argument;
  for (auto op : collect<gpu::DynamicSharedMemoryOp>(body)) {
    if (!argument)
      argument = body.front().addArgument(op.getType(), op.getLoc());
    op.replaceAllUsesWith(argument);
    op.erase();
  }
  body.setType(FunctionType::get(body.getContext(),
                                 body.front().getArgumentTypes(), {}));
}

static void addBody(gpu::GPUFuncOp kernel, SymbolTableCollection &symbols) {
  Builder b(kernel.getContext());
  auto body = func::FuncOp::create(
      kernel.getLoc(), (kernel.getName() + ".body").str(),
      b.getFunctionType(kernel.front().getArgumentTypes(), {}));
  body.setPrivate();
  body->setAttr(isBodyAttrName, b.getUnitAttr());
  IRMapping values;
  kernel.getBody().cloneInto(&body.getBody(), values);
  body.walk([](gpu::ReturnOp end) {
    Emitter before(end.getLoc(), end);
    func::ReturnOp::create(before);
    end.erase();
  });
  passDynamicSharedMemory(body);
  for (unsigned index : llvm::seq(body.getNumArguments()))
    if (index >= kernel.getNumArguments() ||
        kernel.getArgAttr(index, "llvm.noalias"))
      body.setArgAttr(index, "llvm.noalias", b.getUnitAttr());
  symbols.getSymbolTable(kernel->getParentOp()).insert(body);
  kernel->setAttr(bodyAttrName, FlatSymbolRefAttr::get(body));
}

static void prepareHost(Operation *function, SymbolTableCollection &symbols) {
  for (gpu::LaunchOp launch : collect<gpu::LaunchOp>(function))
    outlineLaunch(launch, symbols, {}, /*keepsSymbols=*/true);
  makeSynchronous(function);
  for (gpu::MemsetOp fill : collect<gpu::MemsetOp>(function))
    launchVariableFill(fill, symbols);
  for (gpu::LaunchFuncOp launch : collect<gpu::LaunchFuncOp>(function))
    if (auto kernel = symbols.lookupNearestSymbolFrom<gpu::GPUFuncOp>(
            launch, launch.getKernel());
        kernel && !kernel->hasAttr(bodyAttrName))
      addBody(kernel, symbols);
}

namespace {
struct OutlineRequests
    : autodiff::impl::OutlineRequestsPassBase<OutlineRequests> {
  void runOnOperation() override {
    SymbolTableCollection symbols;
    for (gpu::LaunchOp launch : collect<gpu::LaunchOp>(getOperation()))
      if (findIn(findReached(launch, symbols).getArrayRef(),
                 llvm::IsaPred<DiffOp>))
        outlineLaunch(launch, symbols);
  }
};

struct PrepareLaunches
    : autodiff::impl::PrepareLaunchesPassBase<PrepareLaunches> {
  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<arith::ArithDialect, func::FuncDialect,
                    memref::MemRefDialect, scf::SCFDialect, ub::UBDialect>();
  }

  void runOnOperation() override {
    if (!getContext().getLoadedDialect<gpu::GPUDialect>())
      return markAllAnalysesPreserved();
    SymbolTableCollection symbols;
    SetVector<Operation *> hosts;
    for (DiffOp request : collect<DiffOp>(getOperation())) {
      SetVector<Operation *> reached = findReached(request, symbols);
      ArrayRef<Operation *> functions = reached.getArrayRef().drop_front();
      if (isOnDevice(request) || !findIn(functions, drivesDevice))
        continue;
      if (failed(checkRequest(request, functions)))
        return signalPassFailure();
      hosts.insert_range(functions);
    }
    for (Operation *function : hosts)
      if (!isOnDevice(function))
        prepareHost(function, symbols);
  }
};
} // namespace
