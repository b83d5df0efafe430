// An arena holds the next free byte, the end of its chunk, that chunk and
// its kind, for the runtime; and then the heads of its lists of
// deferred frees.

#include "Device.h"

#include "EnzymeMLIR/Analysis/Bytes.h"
#include "EnzymeMLIR/Analysis/Reloads.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::autodiff;

static constexpr int64_t word = 8, chunkWord = 2, firstListWord = 4;

/// Larger blocks could overflow a small thread's stack.
static constexpr int64_t maxStackBytes = 8192;

/// A shadow space has the runtime's two tables of 512 pointers.
static constexpr int64_t spaceBytes = 2 * 512 * word;
static constexpr StringLiteral spaceDeallocator = "__enzyme_mlir_unmap";

static Type pointerType(Emitter &b) {
  return b.getType<LLVM::LLVMPointerType>();
}

static Value loadPointer(Emitter &b, Value address) {
  return LLVM::LoadOp::create(b, pointerType(b), address, word);
}

Value autodiff::allocateOnStack(Emitter &b, int64_t bytes, int64_t alignment) {
  OpBuilder::InsertionGuard guard(b);
  auto function =
      b.getBlock()->getParent()->getParentOfType<FunctionOpInterface>();
  b.setInsertionPointToStart(&function.front());
  return LLVM::AllocaOp::create(b, pointerType(b),
                                LLVM::LLVMArrayType::get(b.getI8Type(), bytes),
                                emitInteger(b, 1), alignment);
}

/// Whether the insertion point is reached at most once while `arena` lives. An
/// arena with a reserve takes no other stack.
static bool runsOnceIn(Emitter &b, Value arena) {
  auto origin = arena.getDefiningOp<ArenaNewOp>();
  if (!origin || origin->hasAttr(reserveAttrName) ||
      origin->hasAttr(lastingAttrName))
    return false;
  for (Block *block = b.getBlock(); block != origin->getBlock();
       block = block->getParentOp()->getBlock())
    if (!isa<scf::IfOp, scf::IndexSwitchOp>(block->getParentOp()))
      return false;
  return true;
}

Arenas::Arenas(ArrayRef<FunctionOpInterface> functions, TapeStorage storage,
               Messages &messages)
    : storage(storage), messages(messages) {
  if (storage == TapeStorage::Plain)
    deallocators.insert("free");
  for (FunctionOpInterface function : functions) {
    function->walk(
        [&](DeferFreeOp op) { deallocators.insert(op.getDeallocator()); });
    function->walk(
        [&](ShadowSpaceOp) { deallocators.insert(spaceDeallocator); });
  }
  // Writes are redone before their memory may be freed.
  if (deallocators.remove(redoFunctionName)) {
    SmallVector<StringRef> others = deallocators.takeVector();
    deallocators.insert(redoFunctionName);
    deallocators.insert_range(others);
  }
}

Value Arenas::create(Emitter &b, int64_t reserve) const {
  if (isOnDevice(b))
    return createStackArena(b, reserve);
  auto words = static_cast<int64_t>(firstListWord + deallocators.size());
  Value arena = allocateOnStack(b, words * word, word);
  for (int64_t index : llvm::seq(words))
    LLVM::StoreOp::create(b, emitZero(b, pointerType(b)),
                          offsetPointer(b, arena, index * word), word);
  if (storage == TapeStorage::Plain || reserve <= 0 || reserve > maxStackBytes)
    return arena;
  Value first = allocateOnStack(b, reserve, word);
  LLVM::StoreOp::create(b, first, arena, word);
  LLVM::StoreOp::create(b, offsetPointer(b, first, reserve),
                        offsetPointer(b, arena, word), word);
  return arena;
}

Value Arenas::createLasting(Emitter &b) const {
  auto words = static_cast<int64_t>(firstListWord + deallocators.size());
  return callRuntime(b, "start_lasting",
                     {emitInteger(b, words * word), messages.outOfMemory(b)});
}

Value Arenas::listHead(Emitter &b, Value arena, StringRef deallocator) const {
  int64_t list = llvm::find(deallocators, deallocator) - deallocators.begin();
  return offsetPointer(b, castHandle(b, arena), (firstListWord + list) * word);
}

/// A block of its own, which an outer derivative can give a shadow.
Value Arenas::allocatePlainly(Emitter &b, Value bytes,
                              int64_t alignment) const {
  Value memory = callLibrary(b, "memalign", pointerType(b),
                             {emitInteger(b, alignment), bytes});
  emitIf(
      b, isNonNull(b, memory), [] {},
      [&] {
        Value format = messages.addressOf(b, "%s: it needs %lu more bytes\n");
        Messages::stop(b, format, {messages.outOfMemory(b), bytes});
      });
  return memory;
}

/// A node of a list holds the next node, and the pointer to free.
void Arenas::defer(Emitter &b, Value arena, Value pointer,
                   StringRef deallocator) const {
  Value bytes = emitInteger(b, 2 * word);
  Value node = storage == TapeStorage::Plain ? allocatePlainly(b, bytes, word)
                                             : allocate(b, arena, bytes, word);
  Value head = listHead(b, arena, deallocator);
  LLVM::StoreOp::create(b, loadPointer(b, head), node, word);
  LLVM::StoreOp::create(b, pointer, offsetPointer(b, node, word), word);
  LLVM::StoreOp::create(b, node, head, word);
}

Value autodiff::alignUp(Emitter &b, Value pointer, int64_t alignment) {
  Value address = LLVM::PtrToIntOp::create(b, b.getI64Type(), pointer);
  Value gap = arith::SubIOp::create(b, emitInteger(b, 0), address);
  return offsetPointer(
      b, pointer, arith::AndIOp::create(b, gap, emitInteger(b, alignment - 1)));
}

Value Arenas::allocate(Emitter &b, Value arena, Value bytes,
                       int64_t alignment) const {
  if (isOnDevice(b))
    return allocateInStackArena(b, arena, bytes, alignment);
  if (constantSize(bytes) <= maxStackBytes && runsOnceIn(b, arena))
    return allocateOnStack(b, constantSize(bytes), alignment);
  if (storage == TapeStorage::Plain) {
    Value memory = allocatePlainly(b, bytes, alignment);
    defer(b, arena, memory, "free");
    return memory;
  }
  // The runtime deals in whole words.
  int64_t slack = std::max(alignment, word) - 1;
  bytes = b.createOrFold<arith::AddIOp>(bytes, emitInteger(b, slack));
  bytes = b.createOrFold<arith::AndIOp>(bytes, emitInteger(b, -word));
  Value memory = callRuntime(
      b, "allocate", {castHandle(b, arena), bytes, messages.outOfMemory(b)});
  return alignment > word ? alignUp(b, memory, alignment) : memory;
}

Value Arenas::createSpace(Emitter &b, Value arena) const {
  Value bytes = emitInteger(b, spaceBytes);
  Value space = allocate(b, arena, bytes, word);
  emitMemset(b, space, bytes);
  defer(b, arena, space, spaceDeallocator);
  return space;
}

void Arenas::release(Emitter &b, Value arena, bool isLasting) const {
  if (isOnDevice(b))
    return;
  if (deallocators.contains(spaceDeallocator) ||
      deallocators.contains(redoFunctionName))
    addRuntime(b);
  for (StringRef deallocator : deallocators) {
    Value first = loadPointer(b, listHead(b, arena, deallocator));
    auto loop =
        scf::WhileOp::create(b, first.getType(), first, nullptr, nullptr);
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToEnd(loop.getBeforeBody());
    Value node = loop.getBeforeArguments().front();
    scf::ConditionOp::create(b, isNonNull(b, node), node);
    b.setInsertionPointToEnd(loop.getAfterBody());
    node = loop.getAfterArguments().front();
    Value next = loadPointer(b, node);
    callLibrary(b, deallocator, {},
                loadPointer(b, offsetPointer(b, node, word)));
    if (storage == TapeStorage::Plain)
      callLibrary(b, "free", {}, node);
    scf::YieldOp::create(b, next);
  }
  if (storage == TapeStorage::Plain)
    return;
  Value chunk =
      loadPointer(b, offsetPointer(b, castHandle(b, arena), chunkWord * word));
  emitIf(b, isNonNull(b, chunk),
         [&] { callRuntime(b, isLasting ? "free_chunks" : "release", chunk); });
}
