// The --autodiff-choose-sums pass.

#include "../Structure/Ownership.h"
#include "EnzymeMLIR/Dialect/Ops.h"
#include "EnzymeMLIR/Dialect/Rule.h"
#include "EnzymeMLIR/Transforms/Passes.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::autodiff {
#define GEN_PASS_DEF_CHOOSESUMSPASS
#include "EnzymeMLIR/Transforms/Passes.h.inc"
} // namespace mlir::autodiff

using namespace mlir;
using namespace mlir::autodiff;

static bool isInKernel(Operation *op) {
  Operation *module = SymbolTable::getNearestSymbolTable(op);
  auto triple = module->getAttrOfType<StringAttr>(
      LLVM::LLVMDialect::getTargetTripleAttrName());
  return module->getName().getStringRef() == "gpu.module" ||
         (triple && triple.getValue().starts_with("nvptx"));
}

static bool isOnStack(AccumulateOp add, SymbolTableCollection &symbols) {
  Place place(add.getShadow(), add.getIndices(), add.getValue().getType(),
              symbols);
  return isa_and_nonnull<ShadowAllocOp, LLVM::AllocaOp>(
      place.array.getDefiningOp());
}

static void makePlain(AccumulateOp add) {
  Emitter b(add.getLoc(), add);
  Value old = ShadowLoadOp::create(b, add.getValue().getType(), add.getShadow(),
                                   add.getIndices(), add.getAlignmentAttr());
  ShadowStoreOp::create(b, emitSum(b, old, add.getValue()), add.getShadow(),
                        add.getIndices(), add.getAlignmentAttr());
  add.erase();
}

namespace {
struct ChooseSums : autodiff::impl::ChooseSumsPassBase<ChooseSums> {
  using Base::Base;

  void runOnOperation() override {
    SymbolTableCollection symbols;
    getOperation().walk([&](AccumulateOp add) {
      if (!isInKernel(add) || !isOnStack(add, symbols))
        return;
      if (remarks)
        emitRemark(add.getLoc(), "the derivative of this read is a plain add: "
                                 "its memory is private to the thread");
      makePlain(add);
    });
  }
};
} // namespace
