// The requester is not optimized yet, so this follows its pointers through
// memory. The result only draws warnings: what is not evident is left out.

#include "Aliases.h"

#include "../Names.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/DepthFirstIterator.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/GlobalStatus.h"

#include <map>

using namespace llvm;

namespace enzyme_mlir {

/// Bounds on the loads in a path, and on the members that are looked at.
static constexpr unsigned maxDepth = 2, maxMembers = 64;

namespace {
struct Place {
  const Value *object = nullptr;
  int64_t offset = 0;
};

/// The pointers in an object, by their offsets.
using Slots = std::map<int64_t, Place>;

/// What the memory of the requester holds.
class Memory {
public:
  Memory(const Function &callee, const DataLayout &layout)
      : callee(callee), layout(layout) {}

  void runUpTo(const Instruction &end);
  Place placeOf(const Value *pointer) const;
  Slots &slotsOf(const Value *object);

private:
  void addInitial(const Constant &value, int64_t offset, Slots &slots) const;
  void overwrite(Place to, uint64_t bytes);
  void copy(const MemIntrinsic &call);
  Place read(const Value *address, const Instruction &reader);
  void runCall(const CallBase &call);
  void run(const Instruction &instruction);

  const Function &callee;
  const DataLayout &layout;
  DenseMap<const Value *, Slots> contents;
  DenseMap<const Value *, Place> loaded;
};

using NamesByObject = MapVector<const Value *, std::vector<Alias>>;
} // namespace

Place Memory::placeOf(const Value *pointer) const {
  APInt offset(layout.getIndexTypeSizeInBits(pointer->getType()), 0);
  const Value *base = pointer->stripAndAccumulateConstantOffsets(
      layout, offset, /*AllowNonInbounds=*/true);
  Place place = loaded.lookup_or(base, Place{base});
  // No object is so large, and the sums must not overflow.
  return offset.isSignedIntN(40)
             ? Place{place.object, place.offset + offset.getSExtValue()}
             : Place{pointer};
}

void Memory::addInitial(const Constant &value, int64_t offset,
                        Slots &slots) const {
  if (value.getType()->isPointerTy())
    slots[offset] = placeOf(&value);
  const auto *record = dyn_cast<ConstantStruct>(&value);
  if (!record && !isa<ConstantArray>(value))
    return;
  for (unsigned i = 0; i < std::min(value.getNumOperands(), maxMembers); ++i) {
    const Constant &member = *value.getAggregateElement(i);
    uint64_t start =
        record ? layout.getStructLayout(record->getType())->getElementOffset(i)
               : layout.getTypeAllocSize(member.getType()) * i;
    addInitial(member, offset + static_cast<int64_t>(start), slots);
  }
}

static bool keepsInitializer(const GlobalVariable &global) {
  GlobalStatus status;
  return global.hasDefinitiveInitializer() &&
         (global.isConstant() ||
          (!GlobalStatus::analyzeGlobal(&global, status) &&
           status.StoredType <= GlobalStatus::InitializerStored));
}

Slots &Memory::slotsOf(const Value *object) {
  auto [entry, isNew] = contents.try_emplace(object);
  const auto *global = dyn_cast<GlobalVariable>(object);
  if (isNew && global && keepsInitializer(*global))
    addInitial(*global->getInitializer(), 0, entry->second);
  return entry->second;
}

static bool isWithin(int64_t offset, Place start, uint64_t bytes) {
  return offset >= start.offset &&
         static_cast<uint64_t>(offset - start.offset) < bytes;
}

void Memory::overwrite(Place to, uint64_t bytes) {
  Slots &slots = slotsOf(to.object);
  auto slot = slots.lower_bound(to.offset);
  while (slot != slots.end() && isWithin(slot->first, to, bytes))
    slot = slots.erase(slot);
}

void Memory::copy(const MemIntrinsic &call) {
  const auto *length = dyn_cast<ConstantInt>(call.getLength());
  Place to = placeOf(call.getRawDest());
  overwrite(to, length ? length->getLimitedValue() : UINT64_MAX);
  const auto *transfer = dyn_cast<MemTransferInst>(&call);
  if (!transfer || !length)
    return;
  Place from = placeOf(transfer->getRawSource());
  for (auto [offset, place] : Slots(slotsOf(from.object)))
    if (isWithin(offset, from, length->getLimitedValue()))
      slotsOf(to.object)[offset - from.offset + to.offset] = place;
}

/// An unknown pointer is named after its first reader.
Place Memory::read(const Value *address, const Instruction &reader) {
  Place from = placeOf(address);
  return slotsOf(from.object)
      .emplace(from.offset, Place{&reader})
      .first->second;
}

/// Whether `call` is of `data()` in the class of std with this mangled name.
static bool isDataOf(const CallBase &call, StringRef container) {
  StringRef name = call.getCalledOperand()->getName();
  return (name.consume_front("_ZNSt") || name.consume_front("_ZNKSt")) &&
         name.starts_with(container) && name.ends_with("4dataEv") &&
         call.arg_size() == 1 &&
         call.getArgOperand(0)->getType()->isPointerTy();
}

void Memory::runCall(const CallBase &call) {
  bool isVector = isDataOf(call, "6vector");
  if (isVector || isDataOf(call, "5array")) {
    const Value *object = call.getArgOperand(0);
    loaded[&call] = isVector ? read(object, call) : placeOf(object);
    return;
  }
  // A plain run of the function, another request and a const method are taken
  // to move no pointer.
  const Value *target = call.getCalledOperand();
  if (target == &callee || target->getName().starts_with(stubPrefix) ||
      target->getName().starts_with("_ZNK"))
    return;
  for (const Value *argument : call.args())
    if (argument->getType()->isPointerTy())
      slotsOf(placeOf(argument).object).clear();
}

void Memory::run(const Instruction &instruction) {
  if (const auto *store = dyn_cast<StoreInst>(&instruction)) {
    const Value *value = store->getValueOperand();
    Place to = placeOf(store->getPointerOperand());
    overwrite(to, layout.getTypeStoreSize(value->getType()).getKnownMinValue());
    if (value->getType()->isPointerTy())
      slotsOf(to.object)[to.offset] = placeOf(value);
  } else if (const auto *load = dyn_cast<LoadInst>(&instruction);
             load && load->getType()->isPointerTy()) {
    loaded[load] = read(load->getPointerOperand(), *load);
  } else if (const auto *move = dyn_cast<MemIntrinsic>(&instruction)) {
    copy(*move);
  } else if (const auto *call = dyn_cast<CallBase>(&instruction)) {
    runCall(*call);
  }
}

/// Runs each block that leads to `end` once, so the last store counts.
void Memory::runUpTo(const Instruction &end) {
  DenseSet<const BasicBlock *> earlier(from_range,
                                       inverse_depth_first(end.getParent()));
  for (const BasicBlock *block :
       ReversePostOrderTraversal<const Function *>(end.getFunction())) {
    if (!earlier.contains(block))
      continue;
    for (const Instruction &instruction : *block) {
      if (&instruction == &end)
        return;
      run(instruction);
    }
  }
}

/// Adds `name`, which points to `place`, and the pointers that are found there.
static void addNames(Alias name, Place place, Memory &memory,
                     NamesByObject &names) {
  if (isa<ConstantData, Function>(place.object))
    return;
  name.offset = place.offset;
  names[place.object].push_back(name);
  if (name.path.size() == maxDepth)
    return;
  Slots &slots = memory.slotsOf(place.object);
  SmallVector<std::pair<int64_t, Place>> members;
  for (auto slot = slots.lower_bound(place.offset);
       slot != slots.end() && members.size() < maxMembers; ++slot)
    members.emplace_back(*slot);
  name.path.push_back(0);
  for (auto [offset, target] : members) {
    name.path.back() = offset - place.offset;
    addNames(name, target, memory, names);
  }
}

std::vector<Alias> findAliases(CallBase &call, const Function &callee,
                               ArrayRef<Value *> arguments) {
  Memory memory(callee, call.getDataLayout());
  memory.runUpTo(call);
  NamesByObject names;
  for (auto [index, argument] : enumerate(arguments))
    if (argument->getType()->isPointerTy())
      addNames({"", static_cast<unsigned>(index), {}}, memory.placeOf(argument),
               memory, names);
  size_t given = names.size();
  for (const GlobalVariable &global : call.getModule()->globals())
    if (given > 0 && !global.isConstant() && global.hasName())
      addNames({global.getName().str(), 0, {}}, {&global}, memory, names);

  // Globals find each other's derivatives by address.
  std::vector<Alias> aliases;
  for (unsigned block = 0; block < given; ++block) {
    std::vector<Alias> &group = names.begin()[block].second;
    for (Alias &alias : group)
      alias.block = block;
    if (group.size() > 1)
      append_range(aliases, ArrayRef(group).take_front(maxMembers));
  }
  return aliases;
}

} // namespace enzyme_mlir
