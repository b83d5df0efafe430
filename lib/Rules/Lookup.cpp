#include "Lookup.h"

#include "EnzymeMLIR/Rules/Derivation.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::autodiff;

/// The address that the Global op `global` stands for, in this thread.
static Value emitAddressOf(Emitter &b, Operation *global,
                           const Behavior &behavior) {
  Value address = b.clone(*global)->getResult(0);
  auto variable = dyn_cast<LLVM::GlobalOp>(behavior.symbol);
  if (variable && variable.getThreadLocal_())
    return LLVM::ThreadlocalAddressOp::create(b, address.getType(), address);
  return address;
}

Value autodiff::lookUpShadow(Sweep &sweep, const Targets &targets,
                             Value pointer) {
  const auto &globals = sweep.derivation().shadowedGlobals();
  Value found = pointer;
  if (sweep.activity().hasShadow(PointsTo::world))
    found = ShadowLookupOp::create(sweep, sweep.globalShadow(globals.size()),
                                   pointer);
  for (Target target : targets) {
    const auto *global =
        globals.find(sweep.pointsTo().object(target.object).origin);
    if (global == globals.end() ||
        global->second->getResult(0).getType() != pointer.getType())
      continue;
    Value offset = arith::SubIOp::create(
        sweep, LLVM::PtrToIntOp::create(sweep, sweep.getI64Type(), pointer),
        LLVM::PtrToIntOp::create(
            sweep, sweep.getI64Type(),
            emitAddressOf(sweep, global->second,
                          sweep.behavior(global->second))));
    Value size =
        emitInteger(sweep, sizeOf(sweep.behavior(global->second).declaredType));
    found = arith::SelectOp::create(
        sweep,
        arith::CmpIOp::create(sweep, arith::CmpIPredicate::ult, offset, size),
        offsetPointer(sweep, sweep.globalShadow(global - globals.begin()),
                      offset),
        found);
  }
  return found;
}
