// The shadows of shared globals, and the barriers around a request.

#include "Device.h"

#include "../../Analysis/Barriers.h"
#include "EnzymeMLIR/Dialect/Annotations.h"
#include "EnzymeMLIR/Rules/ShadowMemory.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::autodiff;

static StringAttr shadowOf(Operation *global, SymbolTableCollection &symbols) {
  SymbolTable &table = symbols.getSymbolTable(global->getParentOp());
  auto name = global->getAttrOfType<StringAttr>(sharedShadowAttrName);
  if (name && table.lookup(name))
    return name;
  Operation *shadow = global->clone();
  // PTX has no dots in its names.
  SymbolTable::setSymbolName(shadow, SymbolTable::getSymbolName(global).str() +
                                         "_shadow");
  if (auto variable = dyn_cast<LLVM::GlobalOp>(shadow)) {
    variable.setLinkage(LLVM::Linkage::Internal);
    variable.setVisibility_(LLVM::Visibility::Default);
    variable.removeComdatAttr();
    variable.removeDbgExprsAttr();
  } else {
    SymbolTable::setSymbolVisibility(shadow, SymbolTable::Visibility::Private);
    cast<memref::GlobalOp>(shadow).setInitialValueAttr(
        UnitAttr::get(global->getContext()));
  }
  name = table.insert(shadow, std::next(global->getIterator()));
  global->setAttr(sharedShadowAttrName, name);
  return name;
}

static void zeroMemRef(Emitter &b, Value shadow) {
  auto type = cast<MemRefType>(shadow.getType());
  emitBlockLoop(b, type.getNumElements(), [&](Value rest) {
    SmallVector<Value> indices(type.getRank());
    for (int64_t axis : llvm::reverse(llvm::seq(type.getRank()))) {
      Value size = emitInteger(b, type.getDimSize(axis));
      indices[axis] = castInteger(b, arith::RemUIOp::create(b, rest, size),
                                  b.getIndexType());
      rest = arith::DivUIOp::create(b, rest, size);
    }
    ShadowAddress{shadow, indices, {}}.store(
        b, emitZero(b, type.getElementType()));
  });
}

static void zeroBytes(Emitter &b, Value shadow, const Behavior &global) {
  int64_t bytes = sizeOf(global.declaredType);
  auto unit = static_cast<int64_t>(llvm::MinAlign(
      bytes | 4, global.alignment.value_or(alignOf(global.declaredType))));
  emitBlockLoop(b, bytes / unit, [&](Value index) {
    Value offset = arith::MulIOp::create(b, index, emitInteger(b, unit));
    ShadowAddress{offsetPointer(b, shadow, offset), {}, unit}.store(
        b, emitInteger(b, 0, 8 * unit));
  });
}

Value autodiff::emitSharedShadow(ForwardSweep &sweep, Operation *op) {
  const Behavior &global = sweep.behavior(op);
  Type type = op->getResult(0).getType();
  if (!isa<MemRefType>(type) && sizeOf(global.declaredType) == 0)
    return {};
  StringRef name = shadowOf(global.symbol, sweep.derivation().symbols);
  if (isa<MemRefType>(type)) {
    Value shadow = memref::GetGlobalOp::create(sweep, type, name);
    zeroMemRef(sweep, shadow);
    return shadow;
  }
  Value shadow = LLVM::AddressOfOp::create(sweep, type, name);
  zeroBytes(sweep, shadow, global);
  return shadow;
}

void autodiff::emitBoundary(ForwardSweep &sweep) {
  const Program &program = sweep.program();
  if (!isOnDevice(program.request()))
    return;
  auto isZeroedHere = [](auto global) {
    return !global.first->hasAttr(shadowGlobalAttrName);
  };
  auto isForAll = [](Operation *op) { return syncOf(op) == Sync::Block; };
  if (llvm::any_of(sweep.derivation().shadowedGlobals(), isZeroedHere) ||
      (!sweep.hasTangents() &&
       llvm::any_of(barriersUnder(program.entry(), program), isForAll)))
    emitBarrier(sweep);
}
