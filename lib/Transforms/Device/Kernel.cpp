#include "Kernel.h"

#include "../Tape/SymbolUsers.h"
#include "EnzymeMLIR/Support/Device.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::autodiff;

bool DeviceKernel::isFollowed(Operation *op, const SymbolUsers &users) {
  auto function = dyn_cast_if_present<func::FuncOp>(op);
  if (!function || !function.isPrivate() || !function.getBody().hasOneBlock())
    return false;
  ArrayRef<Operation *> calls = users.getUsers(function);
  return calls.size() == 1 && isa<func::CallOp>(calls.front());
}

/// The operand at `position` after the tokens, if it is one constant for all.
static std::optional<int64_t> commonSize(ArrayRef<Operation *> launches,
                                         unsigned position) {
  auto sizes = llvm::map_to_vector(launches, [&](Operation *op) {
    size_t tokens = cast<gpu::LaunchFuncOp>(op).getAsyncDependencies().size();
    return getConstantIntValue(op->getOperand(tokens + position));
  });
  return !sizes.empty() && llvm::all_equal(sizes) ? sizes.front()
                                                  : std::nullopt;
}

static Geometry findGeometry(const DeviceKernel &kernel) {
  Geometry geometry;
  auto function = dyn_cast<gpu::GPUFuncOp>(*kernel.root);
  for (unsigned axis : llvm::seq(numAxes)) {
    geometry.grid[axis] = commonSize(kernel.launches, axis);
    geometry.block[axis] = commonSize(kernel.launches, numAxes + axis);
    if (function && function.getKnownGridSize())
      geometry.grid[axis] = (*function.getKnownGridSize())[axis];
    if (function && function.getKnownBlockSize())
      geometry.block[axis] = (*function.getKnownBlockSize())[axis];
  }
  return geometry;
}

DeviceKernel DeviceKernel::find(FunctionOpInterface root,
                                const SymbolUsers &users,
                                SymbolTableCollection &symbols) {
  DeviceKernel kernel{root};
  SmallVector<Operation *> pending{root};
  while (!pending.empty()) {
    pending.pop_back_val()->walk([&](func::CallOp call) {
      Operation *callee =
          symbols.lookupNearestSymbolFrom(call, call.getCalleeAttr());
      if (isFollowed(callee, users) &&
          kernel.calls.insert({callee, call}).second)
        pending.push_back(callee);
    });
  }
  if (!llvm::all_of(users.getUsers(root), llvm::IsaPred<gpu::LaunchFuncOp>))
    return kernel;
  kernel.launches.assign(users.getUsers(root));
  kernel.geometry = findGeometry(kernel);
  kernel.isEntry = root->hasAttr(gpu::GPUDialect::getKernelFuncAttrName()) ||
                   root->hasAttr("nvvm.kernel");
  kernel.isWhole =
      kernel.isEntry || llvm::any_of(root.getArguments(), [&](Value argument) {
        return kernel.isUniformParameter(argument);
      });
  return kernel;
}

/// The forward sweep passes values on from a branch, with poison from the
/// other.
static Value findOnlyYield(OpResult result) {
  auto branch = dyn_cast<scf::IfOp>(result.getOwner());
  if (!branch)
    return {};
  Value then = branch.thenYield().getOperand(result.getResultNumber());
  Value otherwise = branch.elseYield().getOperand(result.getResultNumber());
  if (otherwise.getDefiningOp<ub::PoisonOp>())
    return then;
  return then.getDefiningOp<ub::PoisonOp>() ? otherwise : Value();
}

Value DeviceKernel::resolve(Value value) const {
  while (true) {
    Value source;
    if (auto result = dyn_cast<OpResult>(value))
      source = findOnlyYield(result);
    else if (Operation *call =
                 calls.lookup(value.getParentBlock()->getParentOp()))
      source = call->getOperand(cast<BlockArgument>(value).getArgNumber());
    if (!source)
      return value;
    value = source;
  }
}

Operation *DeviceKernel::parentOf(Operation *op) const {
  Operation *parent = op->getParentOp();
  return isa<FunctionOpInterface>(parent) ? calls.lookup(parent) : parent;
}

bool DeviceKernel::isInside(Operation *op, Operation *outer) const {
  while (op && op != outer)
    op = parentOf(op);
  return op != nullptr;
}

static void walkFunction(const DeviceKernel &kernel, Operation *function,
                         function_ref<void(Operation *)> visit) {
  function->getRegion(0).walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (isa<func::CallOp>(op))
      for (auto [callee, call] : kernel.calls)
        if (call == op)
          return walkFunction(kernel, callee, visit);
    visit(op);
  });
}

void DeviceKernel::walk(function_ref<void(Operation *)> visit) const {
  walkFunction(*this, root, visit);
}

std::optional<unsigned> DeviceKernel::positionOf(Value value) const {
  FunctionOpInterface function = root;
  auto argument = dyn_cast<BlockArgument>(value);
  // The attributions of a gpu.func come after its parameters.
  if (!argument || argument.getOwner() != &function.front() ||
      argument.getArgNumber() >= function.getArgumentTypes().size())
    return std::nullopt;
  return argument.getArgNumber();
}

bool DeviceKernel::isUniformParameter(Value value) const {
  std::optional<unsigned> position = positionOf(value);
  return position && (isEntry || FunctionOpInterface(root).getArgAttr(
                                     *position, uniformAttrName));
}

bool DeviceKernel::hasPlainLaunches() const {
  return !launches.empty() && llvm::all_of(launches, [](Operation *op) {
    auto launch = cast<gpu::LaunchFuncOp>(op);
    return !launch.getAsyncToken() && launch.getAsyncDependencies().empty() &&
           !launch.getAsyncObject() &&
           !op->getParentOp()->hasTrait<OpTrait::SymbolTable>();
  });
}
