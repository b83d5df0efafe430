#include "Kernel.h"

#include "../../Analysis/Strides.h"
#include "../../Transforms/Launch/Launches.h"
#include "EnzymeMLIR/Analysis/Bytes.h"
#include "EnzymeMLIR/Analysis/Program.h"
#include "EnzymeMLIR/Support/Threads.h"
#include "EnzymeMLIR/Transforms/Prepare.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;

using Hazard = Accesses::Hazard;

/// Whether `read` may follow `write` within one iteration of the loops that
/// hold both.
static bool mayFollow(Operation *read, Operation *write) {
  Operation *around = read;
  while (!around->getBlock()->findAncestorOpInBlock(*write))
    around = around->getParentOp();
  Operation *other = around->getBlock()->findAncestorOpInBlock(*write);
  // Otherwise the two lie in different branches of `around`.
  if (around == other)
    return read == write || isa<LoopLikeOpInterface>(around);
  return other->isBeforeInBlock(around);
}

static bool isOnOperand(Operation *op, SymbolTableCollection &symbols) {
  auto memref =
      dyn_cast_if_present<BlockArgument>(describe(op, symbols).address);
  return memref && isa<FunctionOpInterface>(memref.getOwner()->getParentOp());
}

/// Past a barrier, a thread may also read what another has written.
static bool mayWait(Operation *loop, SymbolTableCollection &symbols) {
  auto check = [&](Operation *op) {
    return WalkResult(failure(syncOf(op) != Sync::None ||
                              describe(op, symbols).kind == Kind::Call));
  };
  return loop->walk(check).wasInterrupted();
}

static Hazard hazardOf(Operation *read, Operation *write,
                       SymbolTableCollection &symbols) {
  if (mayFollow(read, write))
    return Hazard::IfOverlapping;
  Hazard hazard = Hazard::Never;
  for (Operation *op = read; op; op = op->getParentOp()) {
    if (!isa<LoopLikeOpInterface>(op) || !op->isAncestor(write))
      continue;
    auto loop = dyn_cast<scf::ForOp>(op);
    if (!loop || !isOnOperand(read, symbols) || !isOnOperand(write, symbols) ||
        mayWait(loop, symbols) ||
        !keepToOwnElements(loop, {read, write}, symbols))
      return Hazard::IfOverlapping;
    hazard = Hazard::UnlessSameElements;
  }
  return hazard;
}

Hazard Accesses::findHazard(const Accesses &other,
                            SymbolTableCollection &symbols) const {
  Hazard worst = Hazard::Never;
  for (Operation *read : reads)
    for (Operation *write : other.writes)
      worst = std::max(worst, hazardOf(read, write, symbols));
  return worst;
}

namespace {
/// Follows one argument through views, regions and calls.
class Tracer {
public:
  Tracer(Kernel &kernel, Accesses &accesses, SymbolTableCollection &symbols)
      : kernel(kernel), accesses(accesses), symbols(symbols) {}

  /// `call` is the op of the body in whose callee `memref` is, or null.
  void trace(Value memref, Operation *call);

private:
  void visit(OpOperand &use, Operation *call);
  void forward(OpOperand &use, Operation *call);
  void note(Operation *op, bool isRead, bool isWritten, bool isErasable);

  Kernel &kernel;
  Accesses &accesses;
  SymbolTableCollection &symbols;
  DenseSet<std::pair<Value, Operation *>> seen;
};
} // namespace

void Tracer::trace(Value memref, Operation *call) {
  if (seen.insert({memref, call}).second)
    for (OpOperand &use : memref.getUses())
      visit(use, call);
}

void Tracer::note(Operation *op, bool isRead, bool isWritten, bool isErasable) {
  if (isRead)
    accesses.reads.push_back(op);
  if (isWritten)
    accesses.writes.push_back(op);
  accesses.areErasable &= isErasable;
}

/// Follows a use that passes the memref on, after which it may be another.
void Tracer::forward(OpOperand &use, Operation *call) {
  accesses.areErasable = false;
  Operation *user = use.getOwner();
  Operation *owner =
      user->hasTrait<OpTrait::IsTerminator>() ? user->getParentOp() : user;
  if (isa<SelectLikeOpInterface>(user))
    return trace(user->getResult(0), call);
  if (isa<RegionBranchOpInterface>(owner))
    return forEachRegionFlow(owner, [&](OpOperand &from, Value to) {
      if (&from == &use)
        trace(to, call);
    });
  FunctionOpInterface callee = findCallee(user, symbols);
  if (callee && !callee.isExternal())
    return trace(callee.getArgument(use.getOperandNumber()),
                 call ? call : user);
  kernel.obstacle = {user->getLoc(),
                     "it is not known what becomes of its memory here; use "
                     "only loads, stores and views on it"};
}

void Tracer::visit(OpOperand &use, Operation *call) {
  Operation *user = use.getOwner(), *place = call ? call : user;
  Value memref = use.get();
  Behavior behavior = describe(user, symbols);
  bool isAddress = behavior.address == memref;
  if (isa<memref::AtomicRMWOp>(user))
    return note(place, !user->use_empty(), /*isWritten=*/true, !call);
  if (isa<memref::ViewOp>(user)) {
    kernel.obstacle = {user->getLoc(), "it views bytes as another type here; "
                                       "make the view before the launch"};
    return;
  }
  switch (behavior.kind) {
  case Kind::Discrete:
  case Kind::Marker:
    return;
  case Kind::Offset:
    return trace(user->getResult(0), call);
  case Kind::Load:
    return note(place, /*isRead=*/true, /*isWritten=*/false, true);
  case Kind::Store:
    if (isAddress)
      return note(place, /*isRead=*/false, /*isWritten=*/true, !call);
    return forward(use, call);
  case Kind::Copy:
    return note(place, behavior.source == memref, isAddress, false);
  case Kind::Arrays:
  case Kind::Inactive:
    return note(place, /*isRead=*/true,
                llvm::is_contained(behavior.written, memref) ||
                    llvm::any_of(behavior.arrays,
                                 [&](const FloatArray &array) {
                                   return array.isWritten &&
                                          array.address == memref;
                                 }),
                false);
  default:
    return forward(use, call);
  }
}

static bool isVariableOfGrid(const Behavior &behavior, Operation *op) {
  return behavior.kind == Kind::Global && !behavior.isReadOnly &&
         !isa_and_present<FunctionOpInterface>(behavior.symbol) &&
         spaceOf(op->getResult(0).getType()) != Space::Shared;
}

/// Code without a body may have state, as a random number generator does.
static bool isUnrepeatable(Operation *op, const Behavior &behavior) {
  if (op->use_empty())
    return false;
  if (isa<CallOpInterface>(op))
    return llvm::is_contained({Kind::Unknown, Kind::Inactive}, behavior.kind) &&
           behavior.treatment != Behavior::Treatment::UseRule;
  return isa<memref::AtomicRMWOp, memref::GenericAtomicRMWOp, LLVM::AtomicRMWOp,
             LLVM::AtomicCmpXchgOp>(op);
}

static void inspect(Kernel &kernel, Operation *op,
                    SymbolTableCollection &symbols) {
  Behavior behavior = describe(op, symbols);
  FunctionOpInterface callee = findCallee(op, symbols);
  if ((!callee || callee.isExternal()) && isUnrepeatable(op, behavior))
    kernel.unrepeatable = op;
  if (makesFloatOfBits(op))
    kernel.floatOfBits = op;
  if (isa<gpu::DynamicSharedMemoryOp>(op))
    kernel.obstacle = {op->getLoc(),
                       "a function that it calls takes dynamic shared memory "
                       "here; take that in the kernel, and pass it on"};
  else if (isVariableOfGrid(behavior, op))
    kernel.obstacle = {op->getLoc(), "it uses a global variable here; make "
                                     "that constant, or pass it as an operand"};
}

bool autodiff::makesFloatOfBits(Operation *op) {
  return isa<arith::BitcastOp, LLVM::BitcastOp>(op) &&
         !holdsFloat(op->getOperand(0).getType()) &&
         holdsFloat(op->getResult(0).getType());
}

bool autodiff::takesBitsOfFloat(Operation *op) {
  return isa<arith::BitcastOp, LLVM::BitcastOp>(op) &&
         holdsFloat(op->getOperand(0).getType()) &&
         !holdsFloat(op->getResult(0).getType());
}

static void inspectAll(Kernel &kernel, bool writesIntegers,
                       SymbolTableCollection &symbols) {
  SetVector<Operation *> functions;
  functions.insert(kernel.body);
  auto visit = [&](Operation *op) {
    inspect(kernel, op, symbols);
    if (writesIntegers && takesBitsOfFloat(op))
      kernel.obstacle = {op->getLoc(),
                         "the bits of this float may leave it in a memref of "
                         "integers; store floats as floats"};
    if (FunctionOpInterface callee = findCallee(op, symbols))
      functions.insert(callee);
  };
  // The list grows as calls are found.
  for (size_t next = 0; next < functions.size();)
    functions[next++]->walk(visit);
}

static bool isSupportedOperand(Type type) {
  auto memref = dyn_cast<MemRefType>(type);
  if (memref && !memref.isStrided())
    return false;
  if (memref)
    type = memref.getElementType();
  auto vector = dyn_cast<VectorType>(type);
  return (memref && vector ? vector.getElementType() : type)
      .isIntOrIndexOrFloat();
}

Kernel::Kernel(gpu::LaunchFuncOp launch, SymbolTableCollection &symbols)
    : function(symbols.lookupNearestSymbolFrom<gpu::GPUFuncOp>(
          launch, launch.getKernel())),
      body(findKernelBody(launch, symbols)),
      accesses(launch.getNumKernelOperands()) {
  bool writesIntegers = false;
  for (auto [argument, own] : llvm::zip(body.getArguments(), accesses)) {
    if (!isSupportedOperand(argument.getType()))
      obstacle = {launch.getLoc(), "an operand has an unsupported type; pass "
                                   "scalars, and strided memrefs of scalars or "
                                   "of vectors"};
    else if (isa<MemRefType>(argument.getType()))
      Tracer(*this, own, symbols).trace(argument, nullptr);
    writesIntegers |=
        own.isWritten() && !holdsFloat(getElementTypeOrSelf(argument));
  }
  if (!Program::isStructured(body))
    obstacle = {function.getLoc(),
                "it has unstructured control flow; run --autodiff-raise first"};
  inspectAll(*this, writesIntegers, symbols);
}
