#include "Tangent.h"

#include "../Heap.h"
#include "EnzymeMLIR/Analysis/Bytes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"
#include "llvm/Support/SaveAndRestore.h"

#include <limits>

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::blas;

using Shape = Matrix::Shape;

/// The columns of a factorization that are differentiated together.
static constexpr int64_t rangeSize = 64;

void Tangent::step(Body forward, Body transposed) {
  if (!isReverse)
    return forward();
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointAfter(firstStep);
  transposed();
}

void Tangent::group(Body body) {
  size_t outer = temporaries.size();
  llvm::SaveAndRestore marker(firstStep, truth(true).getDefiningOp());
  OpBuilder::InsertPoint end = b.saveInsertionPoint();
  if (isReverse)
    b.setInsertionPoint(firstStep);
  body();
  b.restoreInsertionPoint(end);
  firstStep->erase();
  while (temporaries.size() > outer)
    callLibrary(b, "free", {}, temporaries.pop_back_val());
}

void Tangent::when(Value condition, Body body) {
  if (condition && matchPattern(condition, m_Zero()))
    return;
  if (condition && matchPattern(condition, m_One()))
    condition = {};
  step([&] { emitIf(b, condition, [&] { group(body); }); });
}

void Tangent::whenActive(const Matrix &tangent, Body body) {
  if (tangent.data)
    when(tangent.exists, body);
}

void Tangent::whenNonZero(const Matrix &tangent, Body body) {
  auto isSet = [&](Value x, Value) { return negate(isZero(x)); };
  whenActive(tangent, [&] {
    step([&] {
      emitIf(b, mayTestZero ? anyPair(tangent, tangent, isSet) : Value(),
             [&] { group(body); });
    });
  });
}

void Tangent::forEachRange(Value count, function_ref<void(Value, Value)> body) {
  Value size = integer(rangeSize);
  Value ranges =
      b.createOrFold<arith::DivSIOp>(plus(count, integer(rangeSize - 1)), size);
  auto visit = [&](Value index) {
    Value start = times(index, size);
    group([&] { body(start, least(size, minus(count, start))); });
  };
  step([&] { emitLoop(b, ranges, visit, isReverse ? truth(true) : Value()); });
}

Matrix Tangent::temporary(const Matrix &like) {
  temporaries.push_back(allocateOrStop(
      b, "calloc", {times(like.rows, like.columns), integer(sizeOf(element))},
      "a temporary matrix"));
  Matrix m = packed(like, temporaries.back());
  if (m.isTriangle())
    m.shape = Shape::General;
  m.isShadow = true;
  return m;
}

Matrix Tangent::copyOf(const Matrix &value) {
  Matrix m = temporary(value);
  m.isShadow = false;
  primal.copy(m, value);
  return m;
}

Matrix Tangent::expanded(const Matrix &tangent) {
  if (!tangent.isTriangle())
    return tangent;
  Matrix m = temporary(tangent);
  add(m, number(1), tangent);
  if (tangent.shape == Shape::Symmetric) {
    Matrix mirrored = triangle(tangent, tangent.isLower, truth(true));
    add(m, number(1), transposed(mirrored));
  }
  return m;
}

void Tangent::add(const Matrix &target, Value factor, const Matrix &source) {
  whenActive(source, [&] {
    step([&] { primal.add(target, factor, source); },
         [&] { primal.add(source, factor, target); });
  });
}

void Tangent::addProduct(const Matrix &target, Value factor, const Matrix &left,
                         const Matrix &right) {
  whenActive(left.isShadow ? left : right, [&] {
    Matrix x = left.isShadow ? expanded(left) : left;
    Matrix y = left.isShadow ? right : expanded(right);
    auto spread = [&] {
      if (left.isShadow)
        primal.addProduct(x, factor, target, transposed(y));
      else
        primal.addProduct(y, factor, transposed(x), target);
    };
    step([&] { primal.addProduct(target, factor, x, y); }, spread);
  });
}

void Tangent::addMultiple(const Matrix &target, const Matrix &scalar,
                          const Matrix &value) {
  whenActive(scalar, [&] {
    step([&] { primal.add(target, load(scalar, scalar.data), value); },
         [&] { primal.addInner(scalar, target, value); });
  });
}

void Tangent::addInner(const Matrix &scalar, const Matrix &value,
                       const Matrix &source) {
  whenActive(source, [&] {
    step([&] { primal.addInner(scalar, source, value); },
         [&] { primal.add(source, load(scalar, scalar.data), value); });
  });
}

void Tangent::assign(const Matrix &target, const Matrix &source) {
  auto moveBack = [&](Value to, Value from) {
    Value adjoint = load(target, to);
    store(target, to, number(0));
    accumulate(source, from, adjoint);
  };
  whenActive(source, [&] {
    step([&] { primal.copy(target, source); },
         [&] { forEachPair(target, source, moveBack, /*isDescending=*/true); });
  });
  if (!source.data || source.exists)
    when(source.data ? negate(source.exists) : Value(),
         [&] { scale(target, number(0)); });
}

void Tangent::scale(const Matrix &target, Value factor) {
  step([&] { primal.scale(target, factor); });
}

void Tangent::multiply(const Matrix &triangle, const Matrix &target) {
  step([&] { primal.applyTriangle(triangle, target, false); },
       [&] { primal.applyTriangle(transposed(triangle), target, false); });
}

void Tangent::solve(const Matrix &triangle, const Matrix &target) {
  step([&] { primal.applyTriangle(triangle, target, true); },
       [&] { primal.applyTriangle(transposed(triangle), target, true); });
}

void Tangent::exchangeRows(const Matrix &target, Pivots pivots,
                           bool isInverse) {
  step([&] { primal.exchangeRows(target, pivots, isInverse != isReverse); });
}

void Tangent::spoil(const Matrix &target) {
  Value nan = number(std::numeric_limits<double>::quiet_NaN());
  step([&] {
    transform(target,
              [&](Value value) { return pick(isZero(value), value, nan); });
  });
}
