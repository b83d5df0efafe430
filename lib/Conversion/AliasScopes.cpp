#include "Lowering.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::autodiff;

namespace {
enum Scope : uint8_t {
  Primal,
  Shadow,
  FirstField,
  NumScopes = FirstField + 16
};
} // namespace

/// LLVM takes a loop for parallel only if all its accesses say so.
static void joinParallelLoop(Operation *op) {
  auto loop = op->getParentOfType<scf::ForOp>();
  auto annotation =
      loop ? loop->getAttrOfType<LLVM::LoopAnnotationAttr>("loop_annotation")
           : nullptr;
  auto access = dyn_cast<LLVM::AccessGroupOpInterface>(op);
  if (access && annotation && !annotation.getParallelAccesses().empty())
    access.setAccessGroups(ArrayAttr::get(
        op->getContext(), annotation.getParallelAccesses().front()));
}

AliasScopes::AliasScopes(MLIRContext *context) {
  auto domain = LLVM::AliasScopeDomainAttr::get(
      context, StringAttr::get(context, "derivative"));
  for (unsigned i = 0; i < NumScopes; ++i) {
    StringRef name = i == Primal ? "primal" : i == Shadow ? "shadow" : "tape";
    scopes.push_back(
        LLVM::AliasScopeAttr::get(domain, StringAttr::get(context, name)));
  }
}

void AliasScopes::markPrimal(FunctionOpInterface function) const {
  bool found = false;
  function->walk([&](LLVM::AliasAnalysisOpInterface access) {
    if (!isa<LLVM::LoadOp, LLVM::StoreOp>(access))
      return;
    SmallVector<Attribute> own{scopes[Primal]};
    if (ArrayAttr known = access.getAliasScopesOrNull())
      llvm::append_range(own, known);
    access.setAliasScopes(ArrayAttr::get(access.getContext(), own));
    joinParallelLoop(access);
    found = true;
  });
  // One call's shadow may be the next call's primal: the scopes end with it.
  auto b = OpBuilder::atBlockBegin(&function.front());
  if (found)
    for (Scope scope : {Primal, Shadow})
      LLVM::NoAliasScopeDeclOp::create(
          b, function.getLoc(), cast<LLVM::AliasScopeAttr>(scopes[scope]));
}

void AliasScopes::mark(Operation *op, unsigned scope) const {
  auto access = dyn_cast<LLVM::AliasAnalysisOpInterface>(op);
  if (!access)
    return;
  joinParallelLoop(op);
  // Of two scopes, it is enough that the later one excludes the earlier.
  ArrayRef<Attribute> all = scopes;
  access.setAliasScopes(ArrayAttr::get(op->getContext(), all[scope]));
  access.setNoAliasScopes(
      ArrayAttr::get(op->getContext(), all.take_front(scope)));
}

void AliasScopes::markShadow(Operation *access) const { mark(access, Shadow); }

void AliasScopes::markTape(Operation *access, unsigned field) const {
  mark(access, FirstField + field % (NumScopes - FirstField));
}
