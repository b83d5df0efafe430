#include "Linear.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::gather;

static int64_t multiplyAdd(uint64_t x, uint64_t y, uint64_t z) {
  return static_cast<int64_t>(x * y + z);
}

static bool isPointer(Value value) {
  return isa<LLVM::LLVMPointerType>(value.getType());
}

Linear Linear::of(Value value) {
  APInt known;
  if (matchPattern(value, m_ConstantInt(&known)))
    return number(known.sextOrTrunc(64).getSExtValue());
  return {0, 0, {{value, 1}}};
}

Linear Linear::plus(const Linear &other, int64_t scale) const {
  Linear sum{multiplyAdd(other.constant, scale, constant),
             multiplyAdd(other.stride, scale, stride), terms};
  for (Term term : other.terms) {
    Term *same = llvm::find_if(
        sum.terms, [&](Term each) { return each.value == term.value; });
    if (same == sum.terms.end())
      same = &sum.terms.emplace_back(Term{term.value, 0});
    same->scale = multiplyAdd(term.scale, scale, same->scale);
  }
  llvm::erase_if(sum.terms, [](Term term) { return term.scale == 0; });
  return sum;
}

Linear Linear::at(const Linear &index) const {
  return Linear{constant, 0, terms}.plus(index, stride);
}

Value Linear::base() const {
  for (Term term : terms)
    if (isPointer(term.value))
      return term.value;
  return {};
}

Value Linear::emit(Emitter &b) const {
  Type word = b.getI64Type();
  Value sum = emitInteger(b, constant);
  for (auto [value, scale] : terms) {
    Value wide = isPointer(value)
                     ? LLVM::PtrToIntOp::create(b, word, value)
                     : castInteger(b, value, word, /*isSigned=*/true);
    sum = b.createOrFold<arith::AddIOp>(
        b.createOrFold<arith::MulIOp>(wide, emitInteger(b, scale)), sum);
  }
  return sum;
}

Value Linear::emitAddress(Emitter &b) const {
  Value pointer = base();
  return LLVM::GEPOp::create(b, pointer.getType(), b.getI8Type(), pointer,
                             ValueRange(minus(of(pointer)).emit(b)));
}
