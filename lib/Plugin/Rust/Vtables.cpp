// A vtable is a nameless constant: the destructor or null, the size, the
// alignment, and then the methods. Nothing tells which trait it is for.

#include "Vtables.h"

#include "Symbols.h"
#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Instruction.h"

using namespace llvm;

namespace enzyme_mlir::rust {

static constexpr int64_t destructorOffset = 0, alignmentOffset = 16;

static Constant *read(const GlobalVariable &table, Type *type, int64_t offset) {
  return ConstantFoldLoadFromConst(
      const_cast<Constant *>(table.getInitializer()), type,
      APInt(64, offset, /*isSigned=*/true), table.getDataLayout());
}

static Constant *pointerAt(const GlobalVariable &table, int64_t offset) {
  return read(table, PointerType::getUnqual(table.getContext()), offset);
}

bool isVtable(const GlobalVariable &global) {
  if (!global.isConstant() || !global.hasDefinitiveInitializer() ||
      !isa<ConstantStruct>(global.getInitializer()) ||
      !isRust(*global.getParent()))
    return false;
  Constant *destructor = pointerAt(global, destructorOffset);
  auto *alignment = dyn_cast_or_null<ConstantInt>(
      read(global, Type::getInt64Ty(global.getContext()), alignmentOffset));
  return destructor &&
         (destructor->isNullValue() ||
          (isa<Function>(destructor) &&
           StringRef(pathOf(destructor->getName())).contains("drop_"))) &&
         alignment && alignment->getValue().isPowerOf2();
}

bool isUsersOwn(const Use &use) {
  SmallSetVector<const User *, 8> users;
  users.insert(use.getUser());
  for (unsigned i = 0; i < users.size(); ++i) {
    const auto *instruction = dyn_cast<Instruction>(users[i]);
    if (instruction && !isStandard(instruction->getFunction()->getName()))
      return true;
    if (!instruction && !isa<Function>(users[i]))
      users.insert_range(users[i]->users());
  }
  return false;
}

SmallVector<Function *> findMethods(int64_t offset, Module &host,
                                    const Scratch &scratch) {
  SmallPtrSet<const GlobalValue *, 32> copied(
      from_range, map_range(scratch.hostObjects, [](const auto &entry) {
        return entry.getValue();
      }));
  SmallVector<Function *> methods;
  for (GlobalVariable &table : host.globals()) {
    // All destructors have one type. An object that is older than the request
    // has no shadow, so its own can run as it is.
    if (!isVtable(table) ||
        (!copied.contains(&table) &&
         (offset == destructorOffset || none_of(table.uses(), isUsersOwn))))
      continue;
    if (auto *method = dyn_cast_or_null<Function>(pointerAt(table, offset)))
      methods.push_back(method);
  }
  return methods;
}

} // namespace enzyme_mlir::rust
