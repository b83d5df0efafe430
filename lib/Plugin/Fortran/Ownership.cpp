// Flang marks a dummy of derived type `noalias` unless it is a target. To LLVM
// that speaks of the record, but in Fortran it covers what the record owns. On
// a descriptor the mark says nothing of the data, since targets have it too.

#include "Ownership.h"

#include "../Requests/Bind.h"
#include "Forms.h"
#include "TypeInfo.h"
#include "llvm/IR/Operator.h"

using namespace llvm;

namespace enzyme_mlir::fortran {

/// The record as which `parameter` is used, here or in a callee
/// that has it as no target either. Null if there is none.
static StructType *typeOfDummy(const Argument &parameter) {
  SetVector<const Value *> aliases;
  aliases.insert(&parameter);
  for (unsigned i = 0; i < aliases.size(); ++i) {
    for (const Use &use : aliases[i]->uses()) {
      if (const auto *step = dyn_cast<GEPOperator>(use.getUser());
          step && step->getNumIndices() > 1 &&
          isRecord(step->getSourceElementType()))
        return cast<StructType>(step->getSourceElementType());
      // An adapter passes the record or its copy.
      if (isa<SelectInst>(use.getUser()))
        aliases.insert(use.getUser());
      const auto *call = dyn_cast<CallBase>(use.getUser());
      const Function *callee = call ? call->getCalledFunction() : nullptr;
      if (callee && use.getOperandNo() < callee->arg_size() &&
          callee->getArg(use.getOperandNo())->hasNoAliasAttr())
        aliases.insert(callee->getArg(use.getOperandNo()));
    }
  }
  return nullptr;
}

/// Programs point such a component at a sibling, whatever the standard says.
static bool hasPointers(const GlobalVariable *type) {
  DerivedType described(*type);
  return described.name() == "__builtin_c_ptr" ||
         any_of(described.components(), [](const Component &component) {
           return component.genre == Component::Pointer;
         });
}

/// Parameter `index` has a value of `type` at `offset`.
static void addComponents(const GlobalVariable &type, int64_t index,
                          int64_t offset, std::vector<OwnedPath> &paths) {
  for (const Component &component : DerivedType(type).components()) {
    int64_t place = offset + static_cast<int64_t>(component.offset);
    if (component.genre == Component::Allocatable)
      paths.push_back({index, place});
    else if (component.derived && component.rank == 0)
      addComponents(*component.derived, index, place, paths);
  }
}

std::vector<OwnedPath> findOwnedPaths(const Function &procedure) {
  Forms forms(*procedure.getParent(), {});
  std::vector<OwnedPath> paths;
  for (const Argument &parameter : procedure.args()) {
    StructType *record =
        parameter.hasNoAliasAttr() ? typeOfDummy(parameter) : nullptr;
    const GlobalVariable *type =
        record ? descriptionOf(*record, *procedure.getParent()) : nullptr;
    if (type && none_of(forms.withParts({type}), hasPointers))
      addComponents(*type, parameter.getArgNo(), 0, paths);
  }
  return paths;
}

} // namespace enzyme_mlir::fortran
