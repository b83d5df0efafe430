#include "NamedScopes.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/MDBuilder.h"

using namespace llvm;

namespace enzyme_mlir {

using Replacements = DenseMap<MDNode *, MDNode *>;

static MDNode *anonymousScope(MDNode *scope, Replacements &known) {
  auto *domain = cast<MDNode>(scope->getOperand(1));
  bool isNamedDomain = isa<MDString>(domain->getOperand(0));
  if (!isNamedDomain && !isa<MDString>(scope->getOperand(0)))
    return scope;
  MDBuilder builder(scope->getContext());
  if (!known.contains(domain))
    known[domain] =
        isNamedDomain ? builder.createAnonymousAliasScopeDomain() : domain;
  if (!known.contains(scope))
    known.try_emplace(scope,
                      builder.createAnonymousAliasScope(known.lookup(domain)));
  return known.lookup(scope);
}

static MDNode *anonymousScopes(MDNode *list, Replacements &known) {
  return MDNode::get(
      list->getContext(),
      map_to_vector(list->operands(), [&](Metadata *scope) -> Metadata * {
        return anonymousScope(cast<MDNode>(scope), known);
      }));
}

void replaceNamedScopes(Function &function) {
  Replacements known;
  for (Instruction &instruction : instructions(function)) {
    if (auto *start = dyn_cast<NoAliasScopeDeclInst>(&instruction))
      start->setScopeList(anonymousScopes(start->getScopeList(), known));
    for (unsigned kind : {LLVMContext::MD_alias_scope, LLVMContext::MD_noalias})
      if (MDNode *list = instruction.getMetadata(kind))
        instruction.setMetadata(kind, anonymousScopes(list, known));
  }
}

} // namespace enzyme_mlir
