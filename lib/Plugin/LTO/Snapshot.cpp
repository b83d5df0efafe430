// Writes and reads snapshots. Each is a node of the bitcode, the origin, and
// then a name and an object for each local symbol.

#include "Snapshot.h"

#include "../Registrations/Registrations.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/Constants.h"
#include "llvm/Support/MemoryBufferRef.h"
#include "llvm/Transforms/Utils/GlobalStatus.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace llvm;

namespace enzyme_mlir {

static constexpr StringLiteral snapshotsName = "enzyme.snapshots";
static constexpr StringLiteral originKey = "enzyme.origin";

/// Lists the objects that are in `llvm.compiler.used` until they are released.
static constexpr StringLiteral anchorsName = "enzyme.anchors";

bool Snapshot::defines(const Function &function) const {
  return function.getMetadata(originKey) == origin;
}

/// A function that is only ever called has no identity to keep.
static bool hasIdentity(const GlobalValue &local) {
  const auto *function = dyn_cast<Function>(&local);
  return !function || function->hasAddressTaken() ||
         any_of(*function,
                [](const BasicBlock &b) { return b.hasAddressTaken(); });
}

void takeSnapshot(Module &module) {
  LLVMContext &context = module.getContext();
  MDNode *origin = MDNode::getDistinct(context, {});
  SmallVector<Metadata *> operands{nullptr, origin};
  for (GlobalValue &global : module.global_values()) {
    if (!global.hasLocalLinkage() || !hasIdentity(global))
      continue;
    if (!global.hasName())
      global.setName("unnamed");
    operands.push_back(MDString::get(context, global.getName()));
    operands.push_back(ConstantAsMetadata::get(&global));
  }

  for (Function &function : module)
    if (!function.isDeclaration())
      function.setMetadata(originKey, origin);

  std::string bitcode;
  raw_string_ostream stream(bitcode);
  WriteBitcodeToFile(module, stream);
  operands.front() = MDString::get(context, bitcode);
  module.getOrInsertNamedMetadata(snapshotsName)
      ->addOperand(MDNode::getDistinct(context, operands));
}

static GlobalValue *objectOf(const MDOperand &operand) {
  auto *constant = mdconst::dyn_extract_or_null<Constant>(operand);
  return constant ? dyn_cast<GlobalValue>(constant->stripPointerCasts())
                  : nullptr;
}

/// The optimizer would find this out itself, were the variable not anchored.
static void markConstantIfUnwritten(GlobalVariable &variable) {
  GlobalStatus status;
  if (!shadowOf(variable) && variable.hasDefinitiveInitializer() &&
      !variable.hasSection() &&
      !GlobalStatus::analyzeGlobal(&variable, status) &&
      status.StoredType == GlobalStatus::NotStored &&
      status.Ordering == AtomicOrdering::NotAtomic)
    variable.setConstant(true);
}

void anchorSnapshots(Module &module) {
  // The linker would drop a registration, since no code refers to it.
  SmallVector<GlobalValue *> kept;
  for (GlobalVariable &global : module.globals()) {
    if (global.hasInitializer() && global.getName().contains("__enzyme_"))
      kept.push_back(&global);
    if (GlobalVariable *shadow = shadowOf(global))
      kept.push_back(shadow);
  }
  appendToCompilerUsed(module, kept);
  collectUsedGlobalVariables(module, kept, /*CompilerUsed=*/true);
  SmallPtrSet<GlobalValue *, 8> isKept(from_range, kept);

  SmallVector<GlobalValue *> anchors;
  for (MDNode *node : module.getNamedMetadata(snapshotsName)->operands())
    for (const MDOperand &operand : node->operands())
      if (GlobalValue *local = objectOf(operand);
          local && !isKept.contains(local))
        anchors.push_back(local);
  SmallVector<Metadata *> list;
  for (GlobalValue *anchor : anchors) {
    if (auto *variable = dyn_cast<GlobalVariable>(anchor))
      markConstantIfUnwritten(*variable);
    list.push_back(ConstantAsMetadata::get(anchor));
  }
  appendToCompilerUsed(module, anchors);
  module.getOrInsertNamedMetadata(anchorsName)
      ->addOperand(MDNode::getDistinct(module.getContext(), list));
}

void releaseAnchors(Module &module) {
  NamedMDNode *lists = module.getNamedMetadata(anchorsName);
  if (!lists)
    return;
  SmallPtrSet<const Constant *, 32> anchors;
  for (MDNode *list : lists->operands())
    for (const MDOperand &operand : list->operands())
      anchors.insert(objectOf(operand));
  module.eraseNamedMetadata(lists);

  SmallVector<GlobalValue *> used;
  if (GlobalVariable *list =
          collectUsedGlobalVariables(module, used, /*CompilerUsed=*/true))
    list->eraseFromParent();
  erase_if(used, [&](GlobalValue *global) { return anchors.contains(global); });
  appendToCompilerUsed(module, used);
}

bool hasSnapshots(const Module &module) {
  return module.getNamedMetadata(snapshotsName);
}

bool isInSnapshot(const Function &function) {
  return function.hasMetadata(originKey);
}

static Expected<Snapshot> load(const MDNode &node, LLVMContext &context) {
  auto *bitcode = node.getNumOperands() >= 2 && node.getNumOperands() % 2 == 0
                      ? dyn_cast_or_null<MDString>(node.getOperand(0))
                      : nullptr;
  if (!bitcode)
    return createStringError("malformed metadata");
  Snapshot snapshot;
  if (Error error =
          parseBitcodeFile({bitcode->getString(), snapshotsName}, context)
              .moveInto(snapshot.module))
    return error;
  snapshot.origin = dyn_cast_or_null<MDNode>(node.getOperand(1));
  for (unsigned i = 2; i < node.getNumOperands(); i += 2) {
    auto *name = dyn_cast_or_null<MDString>(node.getOperand(i));
    if (GlobalValue *local = objectOf(node.getOperand(i + 1)); name && local)
      snapshot.locals[name->getString()] = local;
  }
  return snapshot;
}

Expected<std::vector<Snapshot>> loadSnapshots(Module &module) {
  // Or the host's debug types could come to refer to those of a snapshot.
  module.getContext().disableDebugTypeODRUniquing();
  std::vector<Snapshot> snapshots;
  if (NamedMDNode *nodes = module.getNamedMetadata(snapshotsName))
    for (MDNode *node : nodes->operands())
      if (Error error = load(*node, module.getContext())
                            .moveInto(snapshots.emplace_back()))
        return error;
  return snapshots;
}

void dropSnapshots(Module &module) {
  if (NamedMDNode *nodes = module.getNamedMetadata(snapshotsName))
    module.eraseNamedMetadata(nodes);
}

} // namespace enzyme_mlir
