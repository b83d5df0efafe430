// Merges snapshots into the host by moving their objects. LLVM's linker would
// not do: by now most symbols of the host are internal.

#include "Originals.h"

#include "../Names.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/Transforms/IPO/GlobalDCE.h"
#include "llvm/Transforms/IPO/WholeProgramDevirt.h"

#include <array>

using namespace llvm;

namespace enzyme_mlir {

/// `to` must have no body.
static void moveBody(Function &from, Function &to) {
  to.splice(to.end(), &from);
  for (auto [old, parameter] : zip(from.args(), to.args()))
    old.replaceAllUsesWith(&parameter);
  to.setAttributes(from.getAttributes());
  to.setPersonalityFn(from.hasPersonalityFn() ? from.getPersonalityFn()
                                              : nullptr);
  to.setSubprogram(from.getSubprogram());
  from.setSubprogram(nullptr);
}

Function *park(Function &function) {
  Function *holder =
      Function::Create(function.getFunctionType(), GlobalValue::InternalLinkage,
                       function.getAddressSpace(), "", function.getParent());
  moveBody(function, *holder);
  if (holder->isDeclaration())
    holder->setLinkage(GlobalValue::ExternalLinkage);
  return holder;
}

void unpark(Function &holder, Function &function) {
  function.dropAllReferences();
  moveBody(holder, function);
  holder.eraseFromParent();
}

/// What one file has registered about an object holds in all.
static void copyMarks(const GlobalObject &from, GlobalObject &to) {
  if (const auto *function = dyn_cast<Function>(&from);
      function && isa<Function>(to))
    for (Attribute attribute : function->getAttributes().getFnAttrs())
      if (attribute.isStringAttribute() &&
          attribute.getKindAsString().starts_with(markerPrefix))
        cast<Function>(to).addFnAttr(attribute);

  SmallVector<std::pair<unsigned, MDNode *>> attachments;
  from.getAllMetadata(attachments);
  if (attachments.empty())
    return;
  SmallVector<StringRef, 64> kinds;
  from.getContext().getMDKindNames(kinds);
  for (auto [kind, node] : attachments)
    if (kinds[kind].starts_with(markerPrefix))
      to.setMetadata(kind, node);
}

GlobalValue *Originals::counterpartOf(GlobalValue &object,
                                      const Snapshot &snapshot) const {
  if (object.hasLocalLinkage())
    return snapshot.locals.lookup(object.getName());
  GlobalValue *namesake = host.getNamedValue(object.getName());
  return locals.contains(namesake) ? nullptr : namesake;
}

void Originals::add(GlobalValue &object) {
  GlobalValue *namesake = host.getNamedValue(object.getName());
  // Messages and models go by name.
  if (namesake && namesake->hasLocalLinkage() && !isAdded.contains(namesake)) {
    renamed.emplace_back(namesake, object.getName());
    namesake->setName(object.getName() + ".optimized");
  }
  if (auto *definition = dyn_cast<GlobalObject>(&object))
    definition->setComdat(nullptr);
  object.removeFromParent();
  if (auto *function = dyn_cast<Function>(&object))
    host.getFunctionList().push_back(function);
  else if (auto *variable = dyn_cast<GlobalVariable>(&object))
    host.insertGlobalVariable(variable);
  else if (auto *alias = dyn_cast<GlobalAlias>(&object))
    host.insertAlias(alias);
  else
    host.insertIFunc(cast<GlobalIFunc>(&object));
  isAdded.insert(&object);
  added.emplace_back(&object);
}

void Originals::lend(Function &original, Function &function) {
  bool wasDeclared = function.isDeclaration();
  Function *body = park(function);
  parked[&function] = {body, function.getLinkage()};
  moveBody(original, function);
  copyMarks(*body, function);
  if (wasDeclared)
    function.setLinkage(GlobalValue::AvailableExternallyLinkage);
}

/// Whether the body of `original` says what `function` does.
static bool isBodyOf(const Function &original, const Function &function,
                     const Snapshot &snapshot) {
  if (original.isDeclaration() ||
      original.getFunctionType() != function.getFunctionType() ||
      original.getCallingConv() != function.getCallingConv())
    return false;
  if (original.hasAvailableExternallyLinkage())
    return function.isDeclarationForLinker();
  return original.hasLocalLinkage() || original.hasLinkOnceODRLinkage() ||
         original.hasWeakODRLinkage() || snapshot.defines(function);
}

void Originals::merge(GlobalValue &object, const Snapshot &snapshot) {
  GlobalValue *counterpart = counterpartOf(object, snapshot);
  if (!counterpart || counterpart->getType() != object.getType())
    return add(object);
  auto *original = dyn_cast<Function>(&object);
  auto *function = dyn_cast<Function>(counterpart);
  if (original && function && !parked.contains(function) &&
      !isAdded.contains(function) && isBodyOf(*original, *function, snapshot))
    lend(*original, *function);
  if (GlobalObject *subject = counterpart->getAliaseeObject();
      subject && isa<GlobalObject>(object))
    copyMarks(cast<GlobalObject>(object), *subject);
  object.replaceAllUsesWith(counterpart);
}

/// Of the objects with one name, the first in this order is the one that
/// counts. Local ones come last, so as to take no name that is still looked up.
static unsigned rankOf(const GlobalValue &object) {
  if (object.hasLocalLinkage())
    return 4;
  if (object.isDeclaration())
    return 3;
  if (object.hasAvailableExternallyLinkage())
    return 2;
  return object.isWeakForLinker() ? 1 : 0;
}

Originals::Originals(Module &host, std::vector<Snapshot> snapshots)
    : host(host) {
  std::array<SmallVector<std::pair<GlobalValue *, Snapshot *>>, 5> ranks;
  for (Snapshot &snapshot : snapshots) {
    locals.insert_range(make_second_range(snapshot.locals));
    for (GlobalValue &object : snapshot.module->global_values())
      if (!object.hasAppendingLinkage())
        ranks[rankOf(object)].emplace_back(&object, &snapshot);
  }
  for (const auto &rank : ranks)
    for (auto [object, snapshot] : rank)
      merge(*object, *snapshot);
}

void Originals::restore() {
  for (auto [function, before] : parked) {
    park(*function);
    moveBody(*before.body, *function);
    function->setLinkage(before.linkage);
  }
  // The linker has not heard of these, nor the host of their compile units.
  for (Value *handle : added) {
    auto *object = cast_or_null<GlobalValue>(handle);
    if (!object)
      continue;
    if (!object->isDeclarationForLinker())
      object->setLinkage(GlobalValue::InternalLinkage);
    if (auto *function = dyn_cast<Function>(object))
      stripDebugInfo(*function);
    else if (auto *variable = dyn_cast<GlobalVariable>(object))
      variable->eraseMetadata(LLVMContext::MD_dbg);
  }
  for (const auto &[object, name] : renamed) {
    if (!object)
      continue;
    if (GlobalValue *borrower = host.getNamedValue(name))
      borrower->setName(name + ".original");
    object->setName(name);
  }
  updatePublicTypeTestCalls(host, /*WholeProgramVisibilityEnabledInLTO=*/false);
  ModuleAnalysisManager analyses;
  GlobalDCEPass().run(host, analyses);
}

} // namespace enzyme_mlir
