#include "Matrix.h"

#include "EnzymeMLIR/Rules/ShadowMemory.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::blas;

using Shape = Matrix::Shape;

Value Views::plus(Value x, Value y) const {
  return b.createOrFold<arith::AddIOp>(x, y);
}

Value Views::minus(Value x, Value y) const {
  return b.createOrFold<arith::SubIOp>(x, y);
}

Value Views::times(Value x, Value y) const {
  return b.createOrFold<arith::MulIOp>(x, y);
}

Value Views::less(Value x, Value y) const {
  return b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::slt, x, y);
}

Value Views::equals(Value x, int64_t y) const {
  return b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::eq, x, integer(y));
}

Value Views::isZero(Value number) const {
  return b.createOrFold<arith::CmpFOp>(arith::CmpFPredicate::OEQ, number,
                                       emitZero(b, element));
}

Value Views::both(Value p, Value q) const {
  return b.createOrFold<arith::AndIOp>(p, q);
}

Value Views::either(Value p, Value q) const {
  return b.createOrFold<arith::OrIOp>(p, q);
}

Value Views::differ(Value p, Value q) const {
  return b.createOrFold<arith::XOrIOp>(p, q);
}

Value Views::pick(Value condition, Value x, Value y) const {
  return b.createOrFold<arith::SelectOp>(condition, x, y);
}

Matrix Views::general(Value data, Value rows, Value columns, Value step,
                      Value isRowMajor) const {
  Matrix m;
  m.data = data;
  m.rows = rows;
  m.columns = columns;
  m.step = step;
  m.isRowMajor = isRowMajor;
  return m;
}

Matrix Views::column(Value data, Value size, Value increment) const {
  Matrix m = general(data, size, integer(1), increment, truth(false));
  m.shape = Shape::Column;
  return m;
}

Matrix Views::packed(Matrix m, Value data) const {
  m.data = data;
  m.step = integer(1);
  if (!m.isVector())
    m.step = most(m.step, pick(m.isRowMajor, m.columns, m.rows));
  m.exists = {};
  return m;
}

Matrix Views::transposed(Matrix m) const {
  if (m.isVector())
    m.shape = m.shape == Shape::Row ? Shape::Column : Shape::Row;
  return transposedIf(truth(true), m);
}

Matrix Views::transposedIf(Value condition, Matrix m) const {
  Value rows = pick(condition, m.columns, m.rows);
  m.columns = pick(condition, m.rows, m.columns);
  m.rows = rows;
  m.isRowMajor = differ(m.isRowMajor, condition);
  if (m.isTriangle())
    m.isLower = differ(m.isLower, condition);
  return m;
}

Matrix Views::triangle(Matrix m, Value isLower, Value isStrict) const {
  m.shape = Shape::Triangular;
  m.isLower = isLower;
  m.isStrict = isStrict;
  return m;
}

Matrix Views::diagonal(const Matrix &m) const {
  Matrix view = column(m.data, m.rows, plus(m.step, integer(1)));
  view.exists = m.exists;
  view.isShadow = m.isShadow;
  return view;
}

Matrix Views::block(Matrix m, Value row, Value column, Value rows,
                    Value columns) const {
  if (m.data)
    m.data = addressOf(m, row, column);
  m.rows = rows;
  m.columns = columns;
  m.shape = Shape::General;
  return m;
}

/// Not `inbounds`: an empty block may start beyond the end.
Value Views::advance(Value address, Value elements) const {
  return LLVM::GEPOp::create(b, address.getType(), element, address,
                             ValueRange(elements));
}

Value Views::addressOf(const Matrix &m, Value row, Value column) const {
  Value one = integer(1);
  if (!m.isVector())
    return advance(m.data,
                   plus(times(row, pick(m.isRowMajor, m.step, one)),
                        times(column, pick(m.isRowMajor, one, m.step))));
  // With a negative increment, the first element lies last.
  Value last = minus(times(m.rows, m.columns), one);
  Value origin = pick(less(m.step, integer(0)), last, integer(0));
  return advance(m.data, times(minus(plus(row, column), origin), m.step));
}

Value Views::load(const Matrix &m, Value address) const {
  if (m.isShadow)
    return ShadowAddress{address, {}, {}}.load(b, element);
  return LLVM::LoadOp::create(b, element, address);
}

void Views::store(const Matrix &m, Value address, Value value) const {
  if (m.isShadow)
    ShadowAddress{address, {}, {}}.store(b, value);
  else
    LLVM::StoreOp::create(b, value, address);
}

void Views::accumulate(const Matrix &m, Value address, Value value) const {
  store(m, address, emitSum(b, load(m, address), value));
}

void Views::forEachPair(const Matrix &first, const Matrix &second,
                        function_ref<void(Value, Value)> visit,
                        bool isDescending) const {
  // Both are turned so that the inner loop follows the memory of the first.
  auto turn = [&](const Matrix &m) {
    if (m.isVector())
      return m.shape == Shape::Row ? transposed(m) : m;
    return transposedIf(first.isRowMajor, m);
  };
  Matrix x = turn(first), y = turn(second);
  const Matrix &bounds = x.isTriangle() ? x : y;
  emitLoop(b, x.columns, [&](Value column) {
    Value begin = integer(0), end = x.rows;
    if (bounds.isTriangle()) {
      Value next = plus(column, integer(1));
      begin = pick(bounds.isLower, pick(bounds.isStrict, next, column), begin);
      end = pick(bounds.isLower, end, pick(bounds.isStrict, column, next));
    }
    auto visitRow = [&](Value index) {
      Value row = plus(index, begin);
      Value address = addressOf(x, row, column);
      visit(address, addressOf(y, row, column));
    };
    emitLoop(b, minus(end, begin), visitRow,
             isDescending ? truth(true) : Value());
  });
}

Value Views::anyPair(const Matrix &first, const Matrix &second,
                     function_ref<Value(Value, Value)> test) const {
  Value found = allocateSlot(b.getI1Type());
  LLVM::StoreOp::create(b, truth(false), found);
  auto soFar = [&] { return LLVM::LoadOp::create(b, b.getI1Type(), found); };
  forEachPair(first, second, [&](Value here, Value there) {
    Value x = load(first, here);
    Value passes = test(x, load(second, there));
    LLVM::StoreOp::create(b, either(soFar(), passes), found);
  });
  return soFar();
}

void Views::transform(const Matrix &m,
                      function_ref<Value(Value)> compute) const {
  forEachPair(m, m, [&](Value address, Value) {
    store(m, address, compute(load(m, address)));
  });
}

Value Views::allocateSlot(Type type) const {
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(&b.getBlock()
                                  ->getParent()
                                  ->getParentOfType<FunctionOpInterface>()
                                  .front());
  return LLVM::AllocaOp::create(b, b.getType<LLVM::LLVMPointerType>(), type,
                                integer(1));
}

Value Views::allocateZeroedSlot(Type type) const {
  Value slot = allocateSlot(type);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointAfterValue(slot);
  LLVM::StoreOp::create(b, emitZero(b, type), slot);
  return slot;
}
