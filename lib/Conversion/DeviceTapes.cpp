// Keeps the tapes of a thread on its stack. An arena there is the address of
// its next free byte. Its size is proved to be enough, so nothing tests it.

#include "Device.h"

#include "../Analysis/Replays.h"
#include "../Transforms/Tape/Replay.h"
#include "EnzymeMLIR/Analysis/Bytes.h"
#include "EnzymeMLIR/Transforms/Prepare.h"
#include "EnzymeMLIR/Transforms/Tape.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

using namespace mlir;
using namespace mlir::autodiff;

static constexpr int64_t word = 8;

/// The driver reserves a stack for each thread that the device can hold.
static constexpr int64_t maxStackBytes = 65536;

/// On an arena that serves one allocation, and so needs no address.
static constexpr StringLiteral singleAttrName = "autodiff.single";

static int64_t times(int64_t a, int64_t b) {
  return b != 0 && a > unboundedSize / b ? unboundedSize : a * b;
}

static int64_t inWords(int64_t bytes) {
  return std::min(static_cast<int64_t>(llvm::alignTo(bytes, word)),
                  unboundedSize);
}

static int64_t recordBytes(TypeRange fields) {
  int64_t bytes = 0;
  for (Type field : fields)
    bytes += strideOf(storageType(field));
  return bytes;
}

/// The most that one run of `op` takes from an arena, with its padding.
static int64_t bytesOf(Operation *op) {
  if (auto pack = dyn_cast<PackOp>(op))
    return inWords(recordBytes(pack.getValues().getTypes()));
  if (auto shadow = dyn_cast<ShadowAllocOp>(op)) {
    auto alignment = static_cast<int64_t>(shadow.getAlignment());
    return inWords(boundOfSize(shadow.getBytes(), op) +
                   std::max(alignment, word) - word);
  }
  auto tape = cast<TapeNewOp>(op);
  int64_t bytes = recordBytes(
      llvm::to_vector(tape.getFields().getAsValueRange<TypeAttr>()));
  for (Value size : llvm::reverse(tape.getSizes()))
    bytes = inWords(times(bytes, boundOfSize(size, op)));
  return bytes;
}

static bool allocates(Operation *op) {
  return isa<PackOp, ShadowAllocOp, TapeNewOp>(op);
}

/// The loop that fills the tape `op`, or else `op`.
static Operation *findFiller(Operation *op) {
  for (Operation *user : op->getUsers())
    if (isa<TapeNewOp>(op) && isa<TapeWriteOp, TapeSliceOp>(user) &&
        user->getOperand(0) == op->getResult(0))
      return user->getParentOp();
  return op;
}

static void explainReplay(InFlightDiagnostic &error, Operation *loop) {
  LocationAttr culprit;
  loop->walk([&](Operation *op) {
    if (!culprit)
      culprit = op->getAttrOfType<LocationAttr>(unreplayedAttrName);
  });
  if (culprit)
    error.attachNote(culprit)
        << "a loop that can run again needs no tape, but this op cannot: it "
           "has an effect, reads memory that may change, or meets other "
           "threads in only some iterations";
}

/// Says why `loop` was not fused, if that is known.
static void explainFusion(InFlightDiagnostic &error, Operation *loop) {
  for (Operation *place = loop; place; place = place->getParentOp()) {
    auto remark = place->getAttrOfType<ArrayAttr>(fusionRemarkAttrName);
    auto text =
        remark && !remark.empty() ? dyn_cast<StringAttr>(remark[0]) : nullptr;
    if (!text || !text.getValue().starts_with("not"))
      continue;
    auto culprit = dyn_cast<LocationAttr>(remark.getValue().back());
    error.attachNote(culprit ? culprit : LocationAttr(place->getLoc()))
        << "a loop that is fused with its reverse needs no tape, but this one "
           "is "
        << text.getValue() << (culprit ? " here" : "");
    return;
  }
}

static bool readsAliasedMemory(Operation *loop) {
  auto check = [](Operation *op) {
    return WalkResult(failure(op->hasAttr(aliasedAttrName)));
  };
  return loop->walk(check).wasInterrupted();
}

/// `allocation` is what takes the room, in `loop` or in a function that it
/// calls.
static std::string remediesFor(Operation *loop, Operation *allocation) {
  if (isa_and_present<ShadowAllocOp>(allocation))
    return "the shadows of variables stay on the stack, so declare large ones "
           "outside loops, and let their functions be inlined";
  bool isCUDA = !loop->getParentOfType<gpu::GPUModuleOp>();
  std::string text;
  if (readsAliasedMemory(loop))
    text = isCUDA ? "declare the kernel's pointers '__restrict__'"
                  : "mark the function's arguments 'llvm.noalias'";
  if (!text.empty())
    text += ", so that memory can be read again, or ";
  if (isCUDA)
    return text + "pass the request a buffer, with 'enzyme_allocated, bytes, "
                  "enzyme_tape, buffer'";
  if (!isa<scf::WhileOp>(loop))
    text += "limit the count by an operand of a synchronous launch, as in "
            "'min(n, limit)', so that the host can size a buffer, or ";
  return text + "make the request in a kernel that has a parameter marked "
                "'autodiff.tape_buffer'";
}

static LogicalResult reportTape(Operation *op, int64_t bytes,
                                Operation *allocation) {
  InFlightDiagnostic error = emitError(op->getLoc());
  error << "the tape of this "
        << (isa<LoopLikeOpInterface, TapeNewOp>(op) ? "loop" : "code");
  // Beyond this, the only bound is that of an integer's type.
  if (bytes >= int64_t(1) << 31)
    error << " has no constant bound";
  else
    error << " may need " << bytes << " bytes";
  Operation *loop = findFiller(op);
  explainReplay(error, loop);
  explainFusion(error, loop);
  return error << ", but a thread of a kernel has only " << maxStackBytes
               << " bytes for it; " << remediesFor(loop, allocation);
}

namespace {
/// Adds up the allocations from one arena.
class Demand {
public:
  FailureOr<int64_t> of(Value arena);

private:
  FailureOr<int64_t> ofUse(OpOperand &use);

  SymbolTableCollection symbols;
  DenseMap<Value, int64_t> known;
  DenseSet<Value> open;
  /// A call that closes a cycle.
  Operation *recursion = nullptr;
  /// The allocation that was counted last.
  Operation *latest = nullptr;
};
} // namespace

FailureOr<int64_t> Demand::ofUse(OpOperand &use) {
  Operation *op = use.getOwner();
  if (isa<ArenaFreeOp>(op))
    return 0;
  if (allocates(op) && use.getOperandNumber() == 0)
    return bytesOf(latest = op);
  FunctionOpInterface callee = findCallee(op, symbols);
  if (!callee || callee.isExternal())
    return emitError(op->getLoc())
           << "the derivative of this needs the heap, which is not used on "
              "the device; use variables of constant size";
  Value parameter = callee.getArgument(use.getOperandNumber());
  if (!open.contains(parameter))
    return of(parameter);
  recursion = op;
  return 0;
}

FailureOr<int64_t> Demand::of(Value arena) {
  if (auto found = known.find(arena); found != known.end())
    return found->second;
  open.insert(arena);
  int64_t total = 0;
  for (OpOperand &use : arena.getUses()) {
    int64_t bytes = ofUse(use).value_or(-1);
    if (bytes < 0)
      return failure();
    Operation *op = use.getOwner();
    while (bytes != 0 && bytes <= maxStackBytes &&
           op->getParentRegion() != arena.getParentRegion()) {
      op = op->getParentOp();
      bytes = times(bytes, boundOfRuns(op));
    }
    total += bytes;
    if (total > maxStackBytes)
      return reportTape(op, total, latest);
  }
  if (recursion && total != 0)
    return emitError(recursion->getLoc())
           << "the tape of this recursion has no constant bound, which it "
              "needs on the device; write it as a loop, or pass the request "
              "a tape buffer";
  open.erase(arena);
  return known[arena] = total;
}

/// Gives an allocation that runs once a variable of its own, which LLVM can
/// keep in registers. Returns the bytes that `arena` no longer needs.
static int64_t separate(Operation *op, ArenaNewOp arena) {
  for (Operation *inner = op; inner->getBlock() != arena->getBlock();
       inner = inner->getParentOp())
    if (isa<LoopLikeOpInterface>(inner->getParentOp()))
      return 0;
  Emitter b(op->getLoc(), arena);
  auto own = ArenaNewOp::create(b);
  own->setAttr(reserveAttrName, b.getI64IntegerAttr(bytesOf(op)));
  own->setAttr(singleAttrName, b.getUnitAttr());
  op->setOperand(0, own);
  return bytesOf(op);
}

LogicalResult autodiff::reserveStack(FunctionOpInterface function) {
  SmallVector<ArenaNewOp> arenas;
  function->walk([&](ArenaNewOp arena) { arenas.push_back(arena); });
  for (ArenaNewOp arena : arenas) {
    if (arena->hasAttr(lastingAttrName) ||
        !function.getFunctionBody().hasOneBlock())
      return emitError(arena.getLoc())
             << "on the device, an arena must end with its function, and that "
                "must be structured";
    int64_t bytes = Demand().of(arena).value_or(-1);
    if (bytes < 0)
      return failure();
    for (Operation *user : llvm::to_vector(arena->getUsers()))
      if (allocates(user))
        bytes -= separate(user, arena);
    arena->setAttr(reserveAttrName, Builder(arena).getI64IntegerAttr(bytes));
  }
  return success();
}

Value autodiff::createStackArena(Emitter &b, int64_t reserve) {
  Value arena = allocateOnStack(b, word, word);
  LLVM::StoreOp::create(b, allocateOnStack(b, reserve, word), arena, word);
  return arena;
}

Value autodiff::allocateInStackArena(Emitter &b, Value arena, Value bytes,
                                     int64_t alignment) {
  if (Operation *op = arena.getDefiningOp(); op && op->hasAttr(singleAttrName))
    return allocateOnStack(
        b, op->getAttrOfType<IntegerAttr>(reserveAttrName).getInt(), alignment);
  Value place = castHandle(b, arena);
  Value memory = LLVM::LoadOp::create(b, place.getType(), place, word);
  if (alignment > word)
    memory = alignUp(b, memory, alignment);
  bytes = b.createOrFold<arith::AddIOp>(bytes, emitInteger(b, word - 1));
  bytes = b.createOrFold<arith::AndIOp>(bytes, emitInteger(b, -word));
  LLVM::StoreOp::create(b, offsetPointer(b, memory, bytes), place, word);
  return memory;
}
