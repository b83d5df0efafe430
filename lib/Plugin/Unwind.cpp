// Adds the unwind edges around a derivative, which MLIR never sees.

#include "Unwind.h"

#include "Names.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace enzyme_mlir {

RequestHandlers::RequestHandlers(Module &host) {
  for (CallBase *request : findRequests(host)) {
    auto *invoke = dyn_cast<InvokeInst>(request);
    if (!invoke)
      continue;
    BasicBlock *start = invoke->getParent()->splitBasicBlock(invoke);
    CallInst *call = createCallMatchingInvoke(invoke);
    call->insertBefore(invoke->getIterator());
    invoke->replaceAllUsesWith(call);
    InvokeInst *holder = IRBuilder<>(invoke).CreateInvoke(
        Intrinsic::getOrInsertDeclaration(&host, Intrinsic::donothing),
        invoke->getNormalDest(), invoke->getUnwindDest());
    invoke->eraseFromParent();
    sites.push_back({start, holder});
  }
}

/// The blocks that `start` reaches without entering one of `ends`.
static SetVector<BasicBlock *> blocksUpTo(BasicBlock *start,
                                          ArrayRef<BasicBlock *> ends) {
  SetVector<BasicBlock *> blocks;
  blocks.insert(start);
  for (unsigned i = 0; i < blocks.size(); ++i)
    for (BasicBlock *next : successors(blocks[i]))
      if (!is_contained(ends, next))
        blocks.insert(next);
  return blocks;
}

static bool mayThrow(const Instruction &instruction) {
  const auto *call = dyn_cast<CallInst>(&instruction);
  return call && !call->doesNotThrow() && !call->isInlineAsm() &&
         !isa<IntrinsicInst>(call) &&
         !call->getCalledOperand()->getName().starts_with(runtimePrefix);
}

void RequestHandlers::reconnect() {
  for (auto [start, holder] : std::exchange(sites, {})) {
    SmallVector<CallInst *> calls;
    for (BasicBlock *block : blocksUpTo(start, to_vector(successors(holder))))
      for (Instruction &instruction : *block)
        if (mayThrow(instruction))
          calls.push_back(cast<CallInst>(&instruction));
    BasicBlock *pad = holder->getUnwindDest();
    for (CallInst *call : calls) {
      BasicBlock *block = call->getParent();
      changeToInvokeAndSplitBasicBlock(call, pad);
      for (PHINode &phi : pad->phis())
        phi.addIncoming(phi.getIncomingValueForBlock(holder->getParent()),
                        block);
    }
    changeToCall(holder)->eraseFromParent();
  }
}

namespace {
/// The code that releases an arena, as Conversion/Arena.cpp emits it: a loop
/// over each list of deferred frees, then a test whether there is a chunk.
struct Release {
  Instruction *first;
  /// The block that follows it.
  BasicBlock *after;
  /// Where the arena becomes ready to be released.
  Instruction *setup;
};
} // namespace

static CallInst *onlyChunkRelease(Function &function) {
  std::string name = (runtimePrefix + "release").str();
  SmallVector<CallInst *> calls;
  for (Instruction &instruction : instructions(function))
    if (auto *call = dyn_cast<CallInst>(&instruction);
        call && call->getCalledOperand()->getName().starts_with(name))
      calls.push_back(call);
  return calls.size() == 1 ? calls.front() : nullptr;
}

static std::optional<Release> findRelease(Function &function) {
  CallInst *call = onlyChunkRelease(function);
  auto *chunk = call ? dyn_cast<LoadInst>(call->getArgOperand(0)) : nullptr;
  if (!chunk || !call->getParent()->getSingleSuccessor())
    return std::nullopt;
  Release release{chunk, call->getParent()->getSingleSuccessor(), nullptr};
  const DataLayout &layout = function.getDataLayout();
  DominatorTree tree(function);
  Instruction *firstList = nullptr;
  for (Instruction &access : instructions(function)) {
    Value *address = getLoadStorePointerOperand(&access);
    if (!address || !tree.dominates(&access, chunk))
      continue;
    std::optional<int64_t> offset =
        address->getPointerOffsetFrom(chunk->getPointerOperand(), layout);
    if (isa<StoreInst>(access) && offset == 0 &&
        (!release.setup || tree.dominates(&access, release.setup)))
      release.setup = &access;
    // The heads of the lists follow the chunk.
    if (isa<LoadInst>(access) && offset == layout.getPointerSize() &&
        (!firstList || tree.dominates(firstList, &access)))
      firstList = &access;
  }
  if (firstList)
    release.first = firstList;
  return release.setup ? std::optional(release) : std::nullopt;
}

/// Returns a landing pad that runs a copy of `release` and unwinds on.
static BasicBlock *createCleanup(const Release &release) {
  Function &function = *release.first->getFunction();
  LLVMContext &context = function.getContext();
  BasicBlock *start =
      release.first->getParent()->splitBasicBlock(release.first);
  auto *pad = BasicBlock::Create(context, "", &function);
  auto *exit = BasicBlock::Create(context, "", &function);

  ValueToValueMapTy map;
  map[release.after] = exit;
  SmallVector<BasicBlock *> copies;
  for (BasicBlock *block : blocksUpTo(start, release.after))
    map[block] =
        copies.emplace_back(CloneBasicBlock(block, map, "", &function));
  remapInstructionsInBlocks(copies, map);

  IRBuilder<> builder(pad);
  LandingPadInst *exception = builder.CreateLandingPad(
      StructType::get(builder.getPtrTy(), builder.getInt32Ty()), 0);
  exception->setCleanup(true);
  // Addresses in the arena may have been computed anywhere before.
  for (BasicBlock *block : copies)
    for (Instruction &instruction : *block)
      for (Use &use : instruction.operands())
        if (auto *address = dyn_cast<GetElementPtrInst>(use.get());
            address && !is_contained(copies, address->getParent()))
          use.set(builder.Insert(address->clone()));
  builder.CreateBr(copies.front());
  ResumeInst::Create(exception, exit);
  return pad;
}

static void releaseOnUnwind(Function &function, Constant *personality) {
  std::optional<Release> release = findRelease(function);
  if (!release || function.hasPersonalityFn())
    return;
  DominatorTree tree(function);
  SmallVector<CallInst *> calls;
  for (Instruction &instruction : instructions(function))
    if (mayThrow(instruction) && tree.dominates(release->setup, &instruction) &&
        !tree.dominates(release->first, &instruction))
      calls.push_back(cast<CallInst>(&instruction));
  if (calls.empty())
    return;
  function.setPersonalityFn(personality);
  BasicBlock *pad = createCleanup(*release);
  for (CallInst *call : calls)
    changeToInvokeAndSplitBasicBlock(call, pad);
}

/// Functions with different personalities are not inlined into each other.
static Constant *personalityFor(Module &host) {
  for (Function &function : host)
    if (function.hasPersonalityFn())
      return function.getPersonalityFn();
  auto *type =
      FunctionType::get(Type::getInt32Ty(host.getContext()), /*isVarArg=*/true);
  return cast<Constant>(
      host.getOrInsertFunction("__gcc_personality_v0", type).getCallee());
}

/// In C, and with -fno-exceptions, no function unwinds.
static bool expectsExceptions(const User *user) {
  const auto *call = dyn_cast<CallBase>(user);
  return call && (isa<InvokeInst>(call) || !call->getCaller()->doesNotThrow());
}

void releaseArenasOnUnwind(Module &host) {
  // A stub only calls the function that owns the arena, unless that is inlined.
  SetVector<Function *> owners;
  for (Function &stub : host) {
    if (!stub.getName().starts_with(stubPrefix) || stub.isDeclaration() ||
        none_of(stub.users(), expectsExceptions))
      continue;
    owners.insert(&stub);
    for (Instruction &instruction : instructions(stub))
      if (auto *call = dyn_cast<CallInst>(&instruction))
        if (Function *callee = call->getCalledFunction())
          owners.insert(callee);
  }
  for (Function *owner : owners)
    if (onlyChunkRelease(*owner))
      releaseOnUnwind(*owner, personalityFor(host));
}

} // namespace enzyme_mlir
