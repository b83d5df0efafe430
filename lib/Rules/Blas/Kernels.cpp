// Every call is made in column-major order, in which a row-major matrix is the
// transpose of what is stored.

#include "Kernels.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"

#include <limits>

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::blas;

using Shape = Matrix::Shape;

//===----------------------------------------------------------------------===//
// Calls
//===----------------------------------------------------------------------===//

static constexpr int columnMajor = 102;

Value Kernels::option(Value condition, Option yes, Option no) const {
  auto spell = [&](Option option) {
    return interface.isFortran ? emitInteger(b, option.letter, 8)
                               : emitInteger(b, option.code, 32);
  };
  Value first = spell(yes);
  return pick(condition, first, spell(no));
}

Value Kernels::transposition(Value isTransposed) const {
  return option(isTransposed, {'T', 112}, {'N', 111});
}

Value Kernels::storedTriangle(const Matrix &m) const {
  return option(differ(m.isLower, m.isRowMajor), {'L', 122}, {'U', 121});
}

/// The side on which a factor to the left of `m` meets what is stored.
Value Kernels::sideFor(const Matrix &m) const {
  return option(m.isRowMajor, {'R', 142}, {'L', 141});
}

static bool isWeak(FunctionOpInterface function) {
  auto llvm = dyn_cast<LLVM::LLVMFuncOp>(*function);
  return llvm && llvm.getLinkage() == LLVM::Linkage::ExternWeak;
}

FunctionOpInterface Kernels::declare(StringRef routine, Type result,
                                     TypeRange parameters) const {
  std::string name =
      (Twine(interface.isFortran ? "" : "cblas_") +
       (element.isF32() ? "s" : "d") + routine + interface.suffix)
          .str();
  Operation *table =
      SymbolTable::getNearestSymbolTable(b.getBlock()->getParentOp());
  if (auto known = dyn_cast_or_null<FunctionOpInterface>(
          SymbolTable::lookupSymbolIn(table, name))) {
    if (isWeak(known) && !interface.isOptional)
      cast<LLVM::LLVMFuncOp>(*known).setLinkage(LLVM::Linkage::External);
    return known;
  }
  auto top = OpBuilder::atBlockBegin(&table->getRegion(0).front());
  return LLVM::LLVMFuncOp::create(
      top, b.getUnknownLoc(), name,
      LLVM::LLVMFunctionType::get(result, llvm::to_vector(parameters)),
      interface.isOptional ? LLVM::Linkage::ExternWeak
                           : LLVM::Linkage::External);
}

/// Gives a call the string lengths that the user's declaration has, if any.
static void fitLengths(Emitter &b, SmallVectorImpl<Value> &passed,
                       size_t required, ArrayRef<Type> declared) {
  if (declared.size() < required)
    return;
  passed.truncate(required);
  for (Type type : declared.drop_front(required))
    passed.push_back(emitInteger(b, 1, type.isInteger(32) ? 32 : 64));
}

Value Kernels::call(StringRef routine, ArrayRef<Value> arguments,
                    function_ref<void()> fallback) const {
  SmallVector<Value> passed, lengths;
  if (!interface.isFortran && routine != "axpy" && routine != "dot")
    passed.push_back(emitInteger(b, columnMajor, 32));
  for (Value argument : arguments) {
    Type type = argument.getType();
    if (type.isInteger(8))
      lengths.push_back(integer(1));
    if (interface.isFortran && !isa<LLVM::LLVMPointerType>(type)) {
      // An i64 also serves a little-endian library that reads an i32.
      passed.push_back(allocateSlot(type));
      LLVM::StoreOp::create(b, argument, passed.back());
    } else {
      passed.push_back(type.isInteger(64)
                           ? castInteger(b, argument, interface.integer)
                           : argument);
    }
  }
  size_t required = passed.size();
  llvm::append_range(passed, lengths);
  Type result = routine == "dot" ? element : b.getType<LLVM::LLVMVoidType>();
  FunctionOpInterface callee =
      declare(routine, result, ValueRange(passed).getTypes());
  fitLengths(b, passed, required, callee.getArgumentTypes());
  // Translated Fortran declares its subroutines as returning int.
  if (routine != "dot" && callee.getNumResults() == 1)
    result = callee.getResultTypes().front();

  auto emit = [&] { return callLibrary(b, callee.getName(), result, passed); };
  if (!fallback || !isWeak(callee))
    return emit();
  Value address = LLVM::AddressOfOp::create(b, cast<LLVM::LLVMFuncOp>(*callee));
  emitIf(b, isNonNull(b, address), emit, fallback);
  return {};
}

//===----------------------------------------------------------------------===//
// Products
//===----------------------------------------------------------------------===//

void Kernels::addToColumn(const Matrix &y, Value factor, const Matrix &a,
                          const Matrix &x) const {
  Matrix stored = transposedIf(a.isRowMajor, a);
  if (a.shape == Shape::Symmetric)
    call("symv", {storedTriangle(a), a.rows, factor, a.data, a.step, x.data,
                  x.step, number(1), y.data, y.step});
  else
    call("gemv",
         {transposition(a.isRowMajor), stored.rows, stored.columns, factor,
          a.data, a.step, x.data, x.step, number(1), y.data, y.step});
}

/// `x` and `y`, exchanged if `condition` holds.
static std::pair<Matrix, Matrix> exchangedIf(const Views &v, Value condition,
                                             const Matrix &x, const Matrix &y) {
  auto choose = [&](const Matrix &usual, const Matrix &other) {
    Matrix m = usual;
    m.data = v.pick(condition, other.data, usual.data);
    m.step = v.pick(condition, other.step, usual.step);
    m.isRowMajor =
        v.pick(condition, v.negate(other.isRowMajor), usual.isRowMajor);
    return m;
  };
  return {choose(x, y), choose(y, x)};
}

void Kernels::addOuter(const Matrix &a, Value factor, const Matrix &x,
                       const Matrix &y) const {
  Matrix stored = transposedIf(a.isRowMajor, a);
  auto [first, second] = exchangedIf(*this, a.isRowMajor, x, y);
  call("ger", {stored.rows, stored.columns, factor, first.data, first.step,
               second.data, second.step, a.data, a.step});
}

void Kernels::addProduct(const Matrix &target, Value factor, const Matrix &left,
                         const Matrix &right) const {
  if (target.shape == Shape::Row)
    return addToColumn(target, factor, transposed(right), left);
  if (target.shape == Shape::Column)
    return addToColumn(target, factor, left, right);
  if (left.shape == Shape::Column)
    return addOuter(target, factor, left, right);
  Matrix c = transposedIf(target.isRowMajor, target);
  // Here `right` is laid out like `target`.
  if (left.shape == Shape::Symmetric) {
    call("symm", {sideFor(target), storedTriangle(left), c.rows, c.columns,
                  factor, left.data, left.step, right.data, right.step,
                  number(1), c.data, c.step});
    return;
  }
  auto [x, y] = exchangedIf(*this, target.isRowMajor, left, right);
  call("gemm",
       {transposition(x.isRowMajor), transposition(y.isRowMajor), c.rows,
        c.columns, left.columns, factor, x.data, x.step, y.data, y.step,
        number(1), c.data, c.step},
       [&] { addProductByLoops(target, factor, left, right); });
}

void Kernels::applyTriangle(const Matrix &triangle, const Matrix &x,
                            bool isInverse) const {
  Value uplo = storedTriangle(triangle);
  Value trans = transposition(differ(triangle.isRowMajor, x.isRowMajor));
  Value diag = option(triangle.isStrict, {'U', 132}, {'N', 131});
  if (x.isVector()) {
    call(isInverse ? "trsv" : "trmv", {uplo, trans, diag, x.rows, triangle.data,
                                       triangle.step, x.data, x.step});
    return;
  }
  Matrix stored = transposedIf(x.isRowMajor, x);
  call(isInverse ? "trsm" : "trmm",
       {sideFor(x), uplo, trans, diag, stored.rows, stored.columns, number(1),
        triangle.data, triangle.step, x.data, x.step},
       [&] { applyTriangleByLoops(triangle, x, isInverse); });
}

//===----------------------------------------------------------------------===//
// Loops
//===----------------------------------------------------------------------===//

static Value product(Emitter &b, Value x, Value y) {
  return b.createOrFold<arith::MulFOp>(x, y);
}

void Kernels::addProductByLoops(const Matrix &target, Value factor,
                                const Matrix &left, const Matrix &right) const {
  Value zero = integer(0), one = integer(1);
  emitLoop(b, target.columns, [&](Value j) {
    emitLoop(b, left.columns, [&](Value k) {
      Value weight = product(b, load(right, addressOf(right, k, j)), factor);
      Matrix to = block(target, zero, j, target.rows, one);
      add(to, weight, block(left, zero, k, target.rows, one));
    });
  });
}

void Kernels::applyTriangleByLoops(const Matrix &triangle, const Matrix &x,
                                   bool isInverse) const {
  Value zero = integer(0), one = integer(1);
  auto rowOf = [&](Value i) { return block(x, i, zero, one, x.columns); };
  auto entry = [&](Value i, Value k) {
    return load(triangle, addressOf(triangle, i, k));
  };
  auto applyDiagonal = [&](Value i) {
    emitIf(b, negate(triangle.isStrict), [&] {
      Value pivot = entry(i, i);
      transform(rowOf(i), [&](Value value) -> Value {
        return isInverse ? arith::DivFOp::create(b, value, pivot)
                         : product(b, value, pivot);
      });
    });
  };
  // A solve uses the rows that are done, a product those that are not.
  Value isDescending = differ(triangle.isLower, truth(isInverse));
  auto visitRow = [&](Value i) {
    if (!isInverse)
      applyDiagonal(i);
    Value begin = pick(triangle.isLower, zero, plus(i, one));
    emitLoop(b, minus(pick(triangle.isLower, i, x.rows), begin), [&](Value at) {
      Value k = plus(at, begin);
      Value weight = entry(i, k);
      weight = product(b, weight, number(isInverse ? -1 : 1));
      Matrix to = rowOf(i);
      add(to, weight, rowOf(k));
    });
    if (isInverse)
      applyDiagonal(i);
  };
  emitLoop(b, x.rows, visitRow, isDescending);
}

void Kernels::add(const Matrix &target, Value factor,
                  const Matrix &source) const {
  auto loop = [&] {
    forEachPair(target, source, [&](Value to, Value from) {
      accumulate(target, to, product(b, load(source, from), factor));
    });
  };
  if (!target.isVector())
    return loop();
  // The adjoint of a broadcast is a sum, which an unrolled axpy gets wrong.
  emitIf(b, equals(target.step, 0), loop, [&] {
    call("axpy", {times(target.rows, target.columns), factor, source.data,
                  source.step, target.data, target.step});
  });
}

void Kernels::addInner(const Matrix &target, const Matrix &x,
                       const Matrix &y) const {
  if (x.isVector())
    return accumulate(target, target.data,
                      call("dot", {times(x.rows, x.columns), x.data, x.step,
                                   y.data, y.step}));
  forEachPair(x, y, [&](Value first, Value second) {
    Value value = load(x, first);
    accumulate(target, target.data, product(b, value, load(y, second)));
  });
}

void Kernels::copy(const Matrix &target, const Matrix &source) const {
  forEachPair(target, source, [&](Value to, Value from) {
    store(target, to, load(source, from));
  });
}

Value Kernels::cleared(Value value, Value factor) const {
  Value magnitude = math::AbsFOp::create(b, value);
  Value isWild =
      arith::CmpFOp::create(b, arith::CmpFPredicate::UEQ, magnitude,
                            number(std::numeric_limits<double>::infinity()));
  Value isCleared = both(isWild, isZero(factor));
  return pick(isCleared, number(0), value);
}

/// No shortcut depends on the run-time value of `factor`, which may itself be
/// active in an outer derivative.
void Kernels::scale(const Matrix &m, Value factor) const {
  if (matchPattern(factor, m_OneFloat()))
    return;
  transform(m, [&](Value value) {
    return matchPattern(factor, m_AnyZeroFloat())
               ? number(0)
               : product(b, cleared(value, factor), factor);
  });
}

void Kernels::exchangeRows(const Matrix &m, Pivots pivots,
                           bool isInverse) const {
  emitLoop(b, m.columns, [&](Value j) {
    auto exchange = [&](Value i) {
      Value pivot = LLVM::LoadOp::create(
          b, b.getI32Type(),
          offsetPointer(b, pivots.data, times(i, integer(4))));
      pivot = castInteger(b, pivot, b.getI64Type());
      Value here = addressOf(m, i, j);
      Value there = addressOf(m, minus(pivot, integer(1)), j);
      Value first = load(m, here), second = load(m, there);
      store(m, here, second);
      store(m, there, first);
    };
    emitLoop(b, pivots.count, exchange, isInverse ? truth(true) : Value());
  });
}
