// Follows a value back to the constants it can be, without changing any code.

#include "Resolve.h"

#include "../Names.h"
#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/Analysis/Loads.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Operator.h"
#include "llvm/Transforms/Utils/GlobalStatus.h"

using namespace llvm;

namespace enzyme_mlir {

/// Bounds the chains of pointers to pointers that are followed.
static constexpr unsigned maxIndirections = 8;

static SmallVector<Value *> sourcesOf(Value *value, unsigned depth = 0);

static bool isMarker(const Value *value) {
  return isa<GlobalVariable>(value) &&
         value->getName().starts_with(markerPrefix);
}

static bool isNeverWritten(const GlobalVariable &global) {
  if (!global.hasDefinitiveInitializer())
    return false;
  GlobalStatus status;
  return global.isConstant() ||
         (global.hasLocalLinkage() &&
          !GlobalStatus::analyzeGlobal(&global, status) &&
          status.StoredType == GlobalStatus::NotStored);
}

/// What `load` can read through `pointer`, if that is a marker or unchanging
/// memory.
static SmallVector<Value *> readGlobal(LoadInst &load, Value *pointer) {
  if (isMarker(pointer))
    return {pointer};
  auto *global = dyn_cast<GlobalVariable>(getUnderlyingObject(pointer));
  if (!global || !isNeverWritten(*global))
    return {};
  Constant *contents = global->getInitializer();
  const DataLayout &layout = load.getDataLayout();
  APInt offset(layout.getIndexTypeSizeInBits(pointer->getType()), 0);
  if (pointer->stripAndAccumulateConstantOffsets(layout, offset, true) ==
      global) {
    if (Constant *value =
            ConstantFoldLoadFromConst(contents, load.getType(), offset, layout))
      return {value};
    return {};
  }
  // Any entry of a table.
  auto *table = dyn_cast<ConstantArray>(contents);
  if (!table || table->getType()->getElementType() != load.getType())
    return {};
  return SmallVector<Value *>(table->operand_values());
}

static SmallVector<Value *> read(LoadInst &load, unsigned depth) {
  BasicBlock::iterator from = load.getIterator();

  Value *stored = FindAvailableLoadedValue(&load, load.getParent(), from,
                                           /*MaxInstsToScan=*/64);
  if (stored && stored->getType() == load.getType())
    return {stored};
  if (depth == maxIndirections)
    return {};
  SmallVector<Value *> pointers =
      sourcesOf(load.getPointerOperand(), depth + 1);
  if (all_of(pointers, isMarker))
    return pointers;
  return pointers.size() == 1 ? readGlobal(load, pointers.front())
                              : SmallVector<Value *>();
}

/// The values that `value` is a copy of; none if it is a source itself.
static SmallVector<Value *> stepBack(Value *value, unsigned depth) {
  if (auto *alias = dyn_cast<GlobalAlias>(value))
    return {alias->getAliasee()};
  if (auto *phi = dyn_cast<PHINode>(value))
    return SmallVector<Value *>(phi->incoming_values());
  if (auto *select = dyn_cast<SelectInst>(value))
    return {select->getTrueValue(), select->getFalseValue()};
  if (auto *load = dyn_cast<LoadInst>(value))
    return read(*load, depth);
  switch (Operator::getOpcode(value)) {
  case Instruction::AddrSpaceCast:
  case Instruction::BitCast:
  case Instruction::Freeze:
  case Instruction::IntToPtr:
  case Instruction::PtrToInt:
  case Instruction::SExt:
  case Instruction::ZExt:
    return {cast<User>(value)->getOperand(0)};
  default:
    return {};
  }
}

static SmallVector<Value *> sourcesOf(Value *value, unsigned depth) {
  SmallVector<Value *> sources;
  SmallSetVector<Value *, 8> reached;
  reached.insert(value);
  for (unsigned i = 0; i < reached.size(); ++i) {
    SmallVector<Value *> earlier = stepBack(reached[i], depth);
    if (earlier.empty() && !isa<UndefValue>(reached[i]))
      sources.push_back(reached[i]);
    reached.insert_range(earlier);
  }
  return sources;
}

StringRef resolveMarker(Value *value) {
  if (auto *wrapped = dyn_cast<MetadataAsValue>(value)) {
    auto *text = dyn_cast<MDString>(wrapped->getMetadata());
    return text ? text->getString() : "";
  }
  SmallVector<Value *> sources = sourcesOf(value);
  return sources.size() == 1 && isMarker(sources.front())
             ? sources.front()->getName()
             : "";
}

bool isSometimesMarker(Value *value) {
  SmallVector<Value *> sources = sourcesOf(value);
  return sources.size() > 1 && any_of(sources, [](Value *source) {
           return isMarker(source) && markerNamed(source->getName());
         });
}

std::optional<int64_t> resolveInteger(Value *value) {
  SmallVector<Value *> sources = sourcesOf(value);
  auto *constant =
      sources.size() == 1 ? dyn_cast<ConstantInt>(sources.front()) : nullptr;
  return constant ? constant->getValue().trySExtValue() : std::nullopt;
}

SmallVector<Function *> resolveFunctions(Value *value) {
  SmallVector<Function *> functions;
  for (Value *source : sourcesOf(value)) {
    if (auto *function = dyn_cast<Function>(source))
      functions.push_back(function);
    else if (!isa<ConstantPointerNull>(source))
      return {};
  }
  return functions;
}

} // namespace enzyme_mlir
