// Finds what a request cannot do in the threads of a kernel.

#include "Device.h"

#include "../../Analysis/Barriers.h"
#include "../../Rules/Threads/Threads.h"
#include "EnzymeMLIR/Dialect/Annotations.h"
#include "EnzymeMLIR/Transforms/Prepare.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;

/// The shadow of a larger variable would go on the heap.
static constexpr int64_t maxVariableBytes = 65536;

/// Whether `op` orders threads by other means than a barrier that has a rule.
static bool isOtherSynchronization(Operation *op) {
  if (isa<LLVM::FenceOp, LLVM::AtomicCmpXchgOp>(op))
    return true;
  if (auto update = dyn_cast<LLVM::AtomicRMWOp>(op))
    return update.getBinOp() == LLVM::AtomicBinOp::xchg;
  if (auto update = dyn_cast<memref::AtomicRMWOp>(op))
    return update.getKind() == arith::AtomicRMWKind::assign;
  if (auto load = dyn_cast<LLVM::LoadOp>(op))
    return load.getOrdering() > LLVM::AtomicOrdering::monotonic;
  StringRef text = nvvmName(op);
  if (auto assembly = dyn_cast<LLVM::InlineAsmOp>(op))
    text = assembly.getAsmString();
  else if (auto ptx = op->getAttrOfType<StringAttr>("ptxCode"))
    text = ptx;
  else if (op->getName().getDialectNamespace() == "nvgpu")
    text = op->getName().stripDialect();
  return syncOf(op) == Sync::None &&
         (text.contains("bar") || text.contains("fence") ||
          text.contains(".acq") || text.starts_with("cluster."));
}

/// Whether an op that the request does not look into waits for other threads.
static bool hidesBarrier(Operation *root, SymbolTableCollection &symbols) {
  llvm::SetVector<Operation *> roots;
  roots.insert(root);
  bool found = false;
  // The list grows as calls are found.
  for (size_t next = 0; next < roots.size(); ++next) {
    roots[next]->walk([&](Operation *op) {
      found |= syncOf(op) != Sync::None || isOtherSynchronization(op);
      if (FunctionOpInterface callee = findCallee(op, symbols))
        roots.insert(callee);
    });
  }
  return found;
}

static StringRef problemOfOrder(Operation *op, const Derivation &derivation) {
  const Behavior &behavior = derivation.program.behavior(op);
  if (isOtherSynchronization(op))
    return "reverse mode cannot retrace this way of ordering threads; use "
           "barriers for the whole block or a warp, or separate kernels";
  if (behavior.kind == Kind::Unknown &&
      behavior.treatment != Behavior::Treatment::UseRule &&
      hidesBarrier(op, derivation.symbols))
    return "this is not differentiated, but it waits for other threads, which "
           "the reverse sweep must do too; move the barrier out of it";
  return "";
}

/// As in `atomicMax((int *)p, __float_as_int(x))`.
static bool updatesByFloatBits(Operation *op, const Derivation &derivation) {
  auto update = dyn_cast<LLVM::AtomicRMWOp>(op);
  Operation *cast = update ? update.getVal().getDefiningOp() : nullptr;
  return isa_and_present<LLVM::BitcastOp, arith::BitcastOp>(cast) &&
         holdsFloat(cast->getOperand(0).getType()) &&
         derivation.activity.isVaried(cast->getOperand(0));
}

static StringRef problemOfVariable(Operation *op,
                                   const Derivation &derivation) {
  const Behavior &variable = derivation.program.behavior(op);
  auto memref = dyn_cast<MemRefType>(op->getResult(0).getType());
  if (memref ? op->getNumOperands() != 0
             : constantSize(variable.size) >
                   maxVariableBytes / std::max<int64_t>(variable.unit, 1))
    return "on the device, an active variable must have a constant size of at "
           "most 64 KiB; make it smaller, or pass a buffer and its shadow";
  if (memref && derivation.isReverse() &&
      !derivation.program.runsOnce(op->getParentOfType<FunctionOpInterface>()))
    return "on the device, the shadow of this variable would end with its "
           "function; inline that, or let the caller allocate the variable";
  return "";
}

static StringRef problemOfAccess(Operation *op, const Derivation &derivation) {
  const Behavior &access = derivation.program.behavior(op);
  if (access.isVolatile && derivation.activity.isActive(access.value))
    return "on the device, a volatile or atomic access cannot carry a "
           "derivative; use plain accesses, with a barrier between threads";
  bool isScalar =
      isa<LLVM::LoadOp>(op) ||
      (isa<memref::LoadOp>(op) && isa<FloatType>(access.value.getType()));
  if (access.kind == Kind::Load && !isScalar && derivation.isReverse() &&
      derivation.activity.isActive(access.value))
    return "on the device, the adjoint of this load cannot be added "
           "atomically; load its floats one by one";
  return "";
}

/// For an op that is involved in the derivative.
static StringRef problemOfRule(Operation *op, const Derivation &derivation) {
  const Behavior &behavior = derivation.program.behavior(op);
  switch (behavior.kind) {
  case Kind::Load:
  case Kind::Store:
    return problemOfAccess(op, derivation);
  case Kind::Global:
    if (spaceOf(op->getResult(0).getType()) == Space::Shared ||
        behavior.symbol->hasAttr(shadowGlobalAttrName))
      return "";
    return "on the device, a global that holds active data has no shadow; "
           "pass it as an argument, with a shadow";
  case Kind::Allocate:
    if (behavior.isStack)
      return problemOfVariable(op, derivation);
    [[fallthrough]];
  case Kind::Reallocate:
  case Kind::Free:
    return "on the device, a derivative does not use the heap; use a variable "
           "of constant size, or pass a buffer and its shadow";
  case Kind::Arrays:
    if (findAtomicAddRule(op) || (behavior.arrays.empty() &&
                                  !isa<TensorType>(op->getResult(0).getType())))
      return "";
    return "on the device, this operation on whole arrays has no derivative; "
           "write it as loops";
  case Kind::Unknown:
    if (behavior.treatment != Behavior::Treatment::UseRule ||
        (llvm::none_of(op->getOperandTypes(), holdsPointer) &&
         llvm::none_of(op->getResultTypes(), holdsPointer)))
      return "";
    return "on the device, a function with a custom rule can only take and "
           "return values; load and store outside it";
  default:
    return "";
  }
}

static LogicalResult checkMode(const Derivation &derivation) {
  DiffOp request = derivation.program.request();
  StringRef problem;
  if (request.getWidth() > 1)
    problem = "vector mode is not supported on the device; make one request "
              "for each direction";
  else if (request.getSplit())
    problem = "split mode is not supported on the device; run both sweeps in "
              "one request";
  else if (derivation.checkpoints)
    problem = "a loop cannot be checkpointed on the device; remove its mark, "
              "or launch a kernel for each iteration";
  else if (derivation.activity.hasShadow(PointsTo::world))
    problem = "on the device, active data can only be in arguments, variables "
              "and shared memory of constant size; pass any other memory, "
              "such as dynamic shared memory, as an argument with a shadow";
  if (problem.empty())
    return success();
  return emitError(request.getLoc()) << problem;
}

/// Hardware forgives a barrier that threads skip on their way out. Here they
/// go on to the barriers of their reverse sweep, and pair with the wrong ones.
static void warnOfSkippedBarriers(const Program &program) {
  for (Operation *barrier : barriersUnder(program.entry(), program)) {
    for (auto branch = barrier->getParentOfType<scf::IfOp>();
         branch && syncOf(barrier) == Sync::Block;
         branch = branch->getParentOfType<scf::IfOp>()) {
      if (variationOf(branch.getCondition(), program) !=
          Variation::ByThreadIndex)
        continue;
      program.warning(barrier)
          << "whether a thread reaches this barrier depends on its index; the "
             "derivative is wrong unless all threads of a block do, so let "
             "none return early";
      return;
    }
  }
}

/// Whether all threads of a block that start the request run `store`, and on
/// the same address.
static bool isStoredByAll(Operation *store, const Program &program) {
  const Behavior &behavior = program.behavior(store);
  SmallVector<Value> deciders(behavior.indices.begin(), behavior.indices.end());
  deciders.push_back(behavior.address);
  for (Operation *op = store->getParentOp(); op != program.entry();
       op = op->getParentOp()) {
    if (!isa<scf::IfOp, scf::ForOp>(op))
      return false;
    llvm::append_range(deciders, op->getOperands().take_front(3));
  }
  return llvm::all_of(deciders, [&](Value value) {
    return variationOf(value, program) == Variation::None;
  });
}

/// That is a race even if the values agree, and each thread may take the seed.
static void warnOfCommonStores(const Derivation &derivation) {
  const Program &program = derivation.program;
  auto asksWhoItIs = [&](Operation *op) {
    return op->getNumOperands() == 0 && op->getNumResults() == 1 &&
           variationOf(op->getResult(0), program) == Variation::ByThreadIndex;
  };
  // A kernel that never asks for its index probably has one thread.
  if (llvm::none_of(llvm::make_first_range(program.ops()), asksWhoItIs))
    return;
  for (const auto &[op, behavior] : program.ops())
    if (behavior.kind == Kind::Store &&
        derivation.activity.isActive(behavior.value) &&
        isStoredByAll(op, program))
      program.warning(op)
          << "all threads of a block store to this address, so its adjoint "
             "may count several times; let only one thread store it";
}

LogicalResult autodiff::checkAtomicsOnDevice(const Derivation &derivation) {
  const Program &program = derivation.program;
  if (!isOnDevice(program.request()))
    return success();
  for (Operation *op : llvm::make_first_range(program.ops()))
    if (updatesByFloatBits(op, derivation))
      return program.error(op)
             << "this atomic update takes the bits of an active float as an "
                "integer, which has no derivative; reduce in shared memory, or "
                "with shuffles";
  return success();
}

LogicalResult autodiff::checkOnDevice(const Derivation &derivation) {
  const Program &program = derivation.program;
  DiffOp request = program.request();
  for (Operation *op = request; op; op = op->getParentOp())
    if (op->getName().getStringRef() == "gpu.launch")
      return emitError(request.getLoc())
             << "a request cannot lie directly in a 'gpu.launch'; run "
                "--gpu-kernel-outlining first, with its function in the "
                "'gpu.module'";
  if (!isOnDevice(request))
    return success();
  if (failed(checkMode(derivation)))
    return failure();
  for (Operation *op : llvm::make_first_range(program.ops())) {
    StringRef problem;
    if (derivation.involves(op))
      problem = problemOfRule(op, derivation);
    if (problem.empty() && derivation.isReverse())
      problem = problemOfOrder(op, derivation);
    if (!problem.empty())
      return program.error(op) << problem;
  }
  if (derivation.isReverse()) {
    warnOfSkippedBarriers(program);
    warnOfCommonStores(derivation);
  }
  return success();
}
