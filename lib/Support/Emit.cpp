#include "EnzymeMLIR/Support/Emit.h"

#include "EnzymeMLIR/Support/TakenNames.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::autodiff;

Value autodiff::emitInteger(Emitter &b, int64_t value, unsigned width) {
  return arith::ConstantIntOp::create(b, value, width);
}

Value autodiff::emitBool(Emitter &b, bool value) {
  return arith::ConstantOp::create(b, b.getBoolAttr(value));
}

Value autodiff::emitPoison(Emitter &b, Type type) {
  return ub::PoisonOp::create(b, type);
}

Value autodiff::emitZero(Emitter &b, Type type) {
  if (getElementTypeOrSelf(type).isIntOrIndexOrFloat())
    return arith::ConstantOp::create(b, b.getZeroAttr(type));
  if (auto pair = dyn_cast<ComplexType>(type)) {
    Attribute zero = b.getZeroAttr(pair.getElementType());
    return complex::ConstantOp::create(b, type, b.getArrayAttr({zero, zero}));
  }
  return LLVM::ZeroOp::create(b, type);
}

Value autodiff::emitFloat(Emitter &b, Type type, double value) {
  if (auto pair = dyn_cast<ComplexType>(type))
    return complex::ConstantOp::create(
        b, type,
        b.getArrayAttr({b.getFloatAttr(pair.getElementType(), value),
                        b.getZeroAttr(pair.getElementType())}));
  TypedAttr attr = b.getFloatAttr(getElementTypeOrSelf(type), value);
  if (auto vector = dyn_cast<VectorType>(type))
    attr = DenseElementsAttr::get(vector, Attribute(attr));
  return arith::ConstantOp::create(b, attr);
}

Value autodiff::emitSum(Emitter &b, Value x, Value y) {
  using Flags = arith::FastMathFlags;
  constexpr Flags flags = Flags::reassoc | Flags::contract | Flags::nsz;
  if (isa<ComplexType>(x.getType()))
    return complex::AddOp::create(b, x, y, flags);
  return arith::AddFOp::create(b, x, y, flags);
}

Value autodiff::isNonNull(Emitter &b, Value pointer) {
  return LLVM::ICmpOp::create(b, LLVM::ICmpPredicate::ne, pointer,
                              emitZero(b, pointer.getType()));
}

Value autodiff::castInteger(Emitter &b, Value value, Type type, bool isSigned) {
  Type from = value.getType();
  if (from == type)
    return value;
  if (from.isIndex() || type.isIndex())
    return b.createOrFold<arith::IndexCastOp>(type, value);
  if (from.getIntOrFloatBitWidth() > type.getIntOrFloatBitWidth())
    return b.createOrFold<arith::TruncIOp>(type, value);
  if (isSigned)
    return b.createOrFold<arith::ExtSIOp>(type, value);
  return b.createOrFold<arith::ExtUIOp>(type, value);
}

Value autodiff::offsetPointer(Emitter &b, Value pointer, Value bytes) {
  if (matchPattern(bytes, m_Zero()))
    return pointer;
  return LLVM::GEPOp::create(b, pointer.getType(), b.getI8Type(), pointer,
                             ValueRange(bytes), LLVM::GEPNoWrapFlags::inbounds);
}

Value autodiff::offsetPointer(Emitter &b, Value pointer, int64_t bytes) {
  return bytes == 0 ? pointer
                    : offsetPointer(b, pointer, emitInteger(b, bytes));
}

void autodiff::emitMemset(Emitter &b, Value pointer, Value bytes, Value byte) {
  LLVM::MemsetOp::create(b, pointer, byte ? byte : emitInteger(b, 0, 8), bytes,
                         /*isVolatile=*/false);
}

void autodiff::emitIf(Emitter &b, Value condition, function_ref<void()> then,
                      function_ref<void()> otherwise) {
  if (!condition)
    return then();
  auto op = scf::IfOp::create(b, condition, static_cast<bool>(otherwise));
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPoint(op.thenYield());
  then();
  if (!otherwise)
    return;
  b.setInsertionPoint(op.elseYield());
  otherwise();
}

Value autodiff::emitChoice(Emitter &b, Value condition, Type type,
                           function_ref<Value()> then,
                           function_ref<Value()> otherwise) {
  if (!condition)
    return then();
  auto op = scf::IfOp::create(b, type, condition, /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToEnd(op.thenBlock());
  scf::YieldOp::create(b, then());
  b.setInsertionPointToEnd(op.elseBlock());
  scf::YieldOp::create(b, otherwise());
  return op.getResult(0);
}

void autodiff::emitLoop(Emitter &b, Value count, function_ref<void(Value)> body,
                        Value descending) {
  Value zero = emitInteger(b, 0);
  if (matchPattern(count, m_One()))
    return body(zero);
  Value one = emitInteger(b, 1);
  auto loop = scf::ForOp::create(b, zero, count, one);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBody());
  Value index = loop.getInductionVar();
  if (descending) {
    Value last = arith::SubIOp::create(b, count, one);
    index = arith::SelectOp::create(
        b, descending, arith::SubIOp::create(b, last, index), index);
  }
  body(index);
}

void autodiff::emitElementLoop(Emitter &b, Value memref,
                               function_ref<void(ValueRange)> body) {
  OpBuilder::InsertionGuard guard(b);
  Value zero = arith::ConstantIndexOp::create(b, 0);
  Value one = arith::ConstantIndexOp::create(b, 1);
  SmallVector<Value> indices;
  for (int64_t dim : llvm::seq(cast<MemRefType>(memref.getType()).getRank())) {
    Value size = b.createOrFold<memref::DimOp>(memref, dim);
    auto loop = scf::ForOp::create(b, zero, size, one);
    indices.push_back(loop.getInductionVar());
    b.setInsertionPointToStart(loop.getBody());
  }
  body(indices);
}

/// Whether `symbol` can be the function that is wanted. A declaration in the
/// LLVM dialect may lack a prototype, or have a loose one.
static bool canServe(Operation *symbol, Type result, TypeRange parameters) {
  if (!isa<func::FuncOp, LLVM::LLVMFuncOp>(symbol))
    return false;
  auto function = cast<FunctionOpInterface>(symbol);
  if (isa<LLVM::LLVMFuncOp>(symbol) && function.isExternal())
    return true;
  bool isResultUsed = result && !isa<LLVM::LLVMVoidType>(result);
  if (isResultUsed && function.getResultTypes() != ArrayRef(result))
    return false;
  return llvm::equal(function.getArgumentTypes(), parameters);
}

Value autodiff::callLibrary(Emitter &b, StringRef name, Type result,
                            ValueRange arguments) {
  Operation *table =
      SymbolTable::getNearestSymbolTable(b.getBlock()->getParentOp());
  Operation *known = SymbolTable::lookupSymbolIn(table, name);
  if (known && !canServe(known, result, arguments.getTypes()))
    return callLibrary(b, (takenNamePrefix + name).str(), result, arguments);
  auto first = [](Operation *call) {
    return call->getNumResults() == 0 ? Value() : call->getResult(0);
  };
  if (auto function = dyn_cast_or_null<func::FuncOp>(known))
    return first(func::CallOp::create(b, function, arguments));

  auto type = LLVM::LLVMFunctionType::get(
      result ? result : LLVM::LLVMVoidType::get(b.getContext()),
      llvm::to_vector(arguments.getTypes()));
  auto function = cast_or_null<LLVM::LLVMFuncOp>(known);
  if (!function) {
    auto top = OpBuilder::atBlockBegin(&table->getRegion(0).front());
    function = LLVM::LLVMFuncOp::create(top, b.getUnknownLoc(), name, type);
  }
  if (function.getFunctionType() == type)
    return first(LLVM::CallOp::create(b, function, arguments));
  SmallVector<Value> operands{LLVM::AddressOfOp::create(b, function)};
  llvm::append_range(operands, arguments);
  return first(LLVM::CallOp::create(b, type, operands));
}

void autodiff::dropPromises(Operation *op) {
  if (auto access = dyn_cast<LLVM::AliasAnalysisOpInterface>(op)) {
    access.setAliasScopes(nullptr);
    access.setNoAliasScopes(nullptr);
  }
  if (auto access = dyn_cast<LLVM::AccessGroupOpInterface>(op))
    access.setAccessGroups(nullptr);
  if (auto math = dyn_cast<LLVM::FastmathFlagsInterface>(op)) {
    using Flags = LLVM::FastmathFlags;
    op->setAttr(
        math.getFastmathAttrName(),
        LLVM::FastmathFlagsAttr::get(
            op->getContext(), bitEnumClear(math.getFastmathAttr().getValue(),
                                           Flags::nnan | Flags::ninf)));
  }
  auto math = dyn_cast<arith::ArithFastMathInterface>(op);
  if (math && math.getFastMathFlagsAttr()) {
    using Flags = arith::FastMathFlags;
    op->setAttr(math.getFastMathAttrName(),
                arith::FastMathFlagsAttr::get(
                    op->getContext(),
                    bitEnumClear(math.getFastMathFlagsAttr().getValue(),
                                 Flags::nnan | Flags::ninf)));
  }
}
