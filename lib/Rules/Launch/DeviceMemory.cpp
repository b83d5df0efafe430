#include "DeviceMemory.h"

#include "../../Transforms/Launch/Outline.h"
#include "EnzymeMLIR/Rules/Derivation.h"
#include "EnzymeMLIR/Support/Shaped.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::autodiff;

void device::defineDeallocator(Sweep &sweep) {
  SymbolTable &table = sweep.derivation().symbols.getSymbolTable(
      sweep.program().entry()->getParentOp());
  if (table.lookup(deallocator))
    return;
  Emitter b(sweep.getLoc(), sweep.getContext());
  Type pointer = b.getType<LLVM::LLVMPointerType>();
  auto function = func::FuncOp::create(b.getLoc(), deallocator,
                                       b.getFunctionType(pointer, {}));
  function.setPrivate();
  function->setAttr(
      "llvm.linkage",
      LLVM::LinkageAttr::get(b.getContext(), LLVM::Linkage::Internal));
  table.insert(function);
  b.setInsertionPointToEnd(function.addEntryBlock());
  callLibrary(b, "mgpuMemFree", {},
              {function.getArgument(0), emitZero(b, pointer)});
  func::ReturnOp::create(b);
}

Value device::allocate(Emitter &b, MemRefType type, ValueRange sizes) {
  return gpu::AllocOp::create(b, type, /*asyncToken=*/Type(), ValueRange(),
                              sizes, ValueRange())
      .getMemref();
}

namespace {
/// The elements that a memref lies between, counted from its offset.
struct Span {
  Span(Emitter &b, Value memref);

  memref::ExtractStridedMetadataOp layout;
  Value begin, end;
};
} // namespace

Span::Span(Emitter &b, Value memref)
    : layout(memref::ExtractStridedMetadataOp::create(b, memref)) {
  Value zero = arith::ConstantIndexOp::create(b, 0);
  Value one = arith::ConstantIndexOp::create(b, 1);
  Value isEmpty = emitBool(b, false);
  begin = zero;
  end = one;
  for (auto [size, stride] :
       llvm::zip(layout.getSizes(), layout.getStrides())) {
    Value reach =
        arith::MulIOp::create(b, arith::SubIOp::create(b, size, one), stride);
    begin =
        arith::AddIOp::create(b, begin, arith::MinSIOp::create(b, reach, zero));
    end = arith::AddIOp::create(b, end, arith::MaxSIOp::create(b, reach, zero));
    isEmpty = arith::OrIOp::create(
        b, isEmpty,
        arith::CmpIOp::create(b, arith::CmpIPredicate::eq, size, zero));
  }
  end = arith::SelectOp::create(b, isEmpty, begin, end);
}

Value device::allocateLike(Emitter &b, Value memref) {
  auto type = cast<MemRefType>(memref.getType());
  if (type.getLayout().isIdentity())
    return allocate(b, type, emitDynamicSizes(b, memref));
  Span span(b, memref);
  Value start = span.layout.getOffset();
  OpFoldResult offset = span.layout.getConstifiedMixedOffset();
  if (ShapedType::isDynamic(type.getStridesAndOffset().second))
    offset = start = arith::SubIOp::create(
        b, arith::ConstantIndexOp::create(b, 0), span.begin);
  auto flat =
      MemRefType::get({ShapedType::kDynamic}, type.getElementType(),
                      MemRefLayoutAttrInterface(), type.getMemorySpace());
  Value count = arith::AddIOp::create(b, start, span.end);
  return memref::ReinterpretCastOp::create(
      b, type, allocate(b, flat, count), offset,
      span.layout.getConstifiedMixedSizes(),
      span.layout.getConstifiedMixedStrides());
}

Value device::duplicate(Sweep &sweep, Value memref) {
  Value to = allocateLike(sweep, memref);
  if (cast<MemRefType>(memref.getType()).getLayout().isIdentity())
    copy(sweep, to, memref);
  else
    launchForEachElement(
        sweep, memref, "copy", sweep.derivation().symbols, [&](ValueRange at) {
          memref::StoreOp::create(
              sweep, memref::LoadOp::create(sweep, memref, at), to, at);
        });
  return to;
}

void device::copy(Emitter &b, Value to, Value from) {
  gpu::MemcpyOp::create(b, /*asyncToken=*/Type(), ValueRange(), to, from);
}

void device::zero(Emitter &b, Value memref) {
  gpu::MemsetOp::create(b, /*asyncToken=*/Type(), ValueRange(), memref,
                        emitZero(b, getElementTypeOrSelf(memref)));
}

void device::release(Emitter &b, Value memref) {
  gpu::DeallocOp::create(b, /*asyncToken=*/Type(), ValueRange(), memref);
}

static std::pair<Value, Value> findAddresses(Emitter &b, Value memref) {
  Span span(b, memref);
  Value base = memref::ExtractAlignedPointerAsIndexOp::create(b, memref);
  Value unit =
      arith::ConstantIndexOp::create(b, strideOf(getElementTypeOrSelf(memref)));
  auto addressOf = [&](Value element) -> Value {
    element = arith::AddIOp::create(b, span.layout.getOffset(), element);
    return arith::AddIOp::create(b, base,
                                 arith::MulIOp::create(b, element, unit));
  };
  return {addressOf(span.begin), addressOf(span.end)};
}

Value device::overlap(Emitter &b, Value first, Value second) {
  auto [begin, end] = findAddresses(b, first);
  auto [otherBegin, otherEnd] = findAddresses(b, second);
  Value from = arith::MaxUIOp::create(b, begin, otherBegin);
  Value to = arith::MinUIOp::create(b, end, otherEnd);
  return arith::CmpIOp::create(b, arith::CmpIPredicate::ult, from, to);
}

Value device::coincide(Emitter &b, Value first, Value second) {
  auto isEqual = [&](Value x, Value y) {
    return b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::eq, x, y);
  };
  Value same =
      isEqual(memref::ExtractAlignedPointerAsIndexOp::create(b, first),
              memref::ExtractAlignedPointerAsIndexOp::create(b, second));
  for (int64_t axis = 1; axis < cast<MemRefType>(first.getType()).getRank();
       ++axis)
    same = b.createOrFold<arith::AndIOp>(
        same, isEqual(b.createOrFold<memref::DimOp>(first, axis),
                      b.createOrFold<memref::DimOp>(second, axis)));
  return same;
}
