// In the comments, a prime marks a tangent and `^T` a transpose.

#include "Routines.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::blas;

static Operand transposed(const Views &v, const Operand &x) {
  return x.map([&](const Matrix &m) { return v.transposed(m); });
}

static Operand triangle(const Views &v, const Operand &x, bool isLower,
                        Value isStrict) {
  return x.map([&](const Matrix &m) {
    return v.triangle(m, v.truth(isLower), isStrict);
  });
}

static Operand block(const Views &v, const Operand &x, Value row, Value column,
                     Value rows, Value columns) {
  return x.map(
      [&](const Matrix &m) { return v.block(m, row, column, rows, columns); });
}

/// The tangent of `x = factor * x`.
static void rescale(Tangent &t, const Operand &x, const Scalar &factor) {
  t.scale(x.tangent, factor.value);
  t.whenActive(factor.tangent, [&] {
    // With a factor of zero, the caller need not have set `x`.
    t.transform(x.old, [&](Value value) {
      return t.primal.cleared(value, factor.value);
    });
    t.addMultiple(x.tangent, factor.tangent, x.old);
  });
}

/// `target += factor * (x' y + x y')`.
static void addProductRule(Tangent &t, const Matrix &target, Value factor,
                           const Operand &x, const Operand &y) {
  t.addProduct(target, factor, x.tangent, y.value);
  t.addProduct(target, factor, x.value, y.tangent);
}

/// `target += factor * alpha' x y`.
static void addForScalar(Tangent &t, const Matrix &target, double factor,
                         const Scalar &alpha, const Matrix &x,
                         const Matrix &y) {
  t.whenActive(alpha.tangent, [&] {
    Matrix scaled = t.temporary(y);
    t.addMultiple(scaled, alpha.tangent, y);
    t.addProduct(target, t.number(factor), x, scaled);
  });
}

/// `target += S + S^T` in a triangle, for the S that `fill` adds to a matrix.
static void addMirrored(Tangent &t, const Matrix &target,
                        function_ref<void(const Matrix &)> fill) {
  Matrix sum = t.temporary(target);
  fill(sum);
  t.add(target, t.number(1), sum);
  t.add(target, t.number(1), t.transposed(sum));
}

//===----------------------------------------------------------------------===//
// BLAS
//===----------------------------------------------------------------------===//

static void dot(Tangent &t, const Problem &p) {
  t.whenActive(p.result.tangent, [&] {
    t.addInner(p.result.tangent, p.b.value, p.a.tangent);
    t.addInner(p.result.tangent, p.a.value, p.b.tangent);
  });
}

/// Libraries differ on whether a norm with an increment below 1 is zero, so the
/// result decides.
static void whenNormIsSet(Tangent &t, const Problem &p, Tangent::Body body) {
  t.whenActive(p.result.tangent,
               [&] { t.when(t.negate(t.isZero(p.result.value)), body); });
}

static void nrm2(Tangent &t, const Problem &p) {
  whenNormIsSet(t, p, [&] {
    t.addInner(p.result.tangent, p.a.value, p.a.tangent);
    t.scale(p.result.tangent,
            arith::DivFOp::create(t.b, t.number(1), p.result.value));
  });
}

static void asum(Tangent &t, const Problem &p) {
  whenNormIsSet(t, p, [&] {
    Matrix signs = t.copyOf(p.a.value);
    t.transform(signs, [&](Value x) {
      Value zero = t.number(0), up = t.number(1), down = t.number(-1);
      Value isNegative =
          arith::CmpFOp::create(t.b, arith::CmpFPredicate::OLT, x, zero);
      Value sign = t.pick(isNegative, down, up);
      return t.pick(t.isZero(x), zero, sign);
    });
    t.addInner(p.result.tangent, signs, p.a.tangent);
  });
}

static void scal(Tangent &t, const Problem &p) {
  t.whenActive(p.c.tangent, [&] {
    t.when(t.less(t.integer(0), p.c.tangent.step),
           [&] { rescale(t, p.c, p.alpha); });
  });
}

/// In this order, and with the old A, it is right even if A is C.
static void axpy(Tangent &t, const Problem &p) {
  t.whenActive(p.c.tangent, [&] {
    t.add(p.c.tangent, p.alpha.value, p.a.tangent);
    t.addMultiple(p.c.tangent, p.alpha.tangent, p.a.old);
  });
}

static void assign(Tangent &t, const Matrix &target, const Matrix &source) {
  t.whenActive(target, [&] { t.assign(target, source); });
}

static void copy(Tangent &t, const Problem &p) {
  assign(t, p.c.tangent, p.a.tangent);
}

static void swap(Tangent &t, const Problem &p) {
  Matrix saved = t.temporary(p.b.tangent.data ? p.b.tangent : p.c.tangent);
  t.assign(saved, p.b.tangent);
  assign(t, p.b.tangent, p.c.tangent);
  assign(t, p.c.tangent, saved);
}

/// C = alpha A B + beta C.
static void gemm(Tangent &t, const Problem &p) {
  t.whenActive(p.c.tangent, [&] {
    rescale(t, p.c, p.beta);
    addProductRule(t, p.c.tangent, p.alpha.value, p.a, p.b);
    addForScalar(t, p.c.tangent, 1, p.alpha, p.a.value, p.b.value);
  });
}

/// Unlike gemm, it does not apply beta if the sums are empty.
static void gemv(Tangent &t, const Problem &p) {
  t.when(t.less(t.integer(0), p.a.value.columns), [&] { gemm(t, p); });
}

static void ger(Tangent &t, const Problem &p) {
  Problem outer = p;
  outer.b = transposed(t, p.b);
  gemm(t, outer);
}

/// C = alpha A A^T + beta C.
static void syrk(Tangent &t, const Problem &p) {
  Matrix turned = t.transposed(p.a.value);
  t.whenActive(p.c.tangent, [&] {
    rescale(t, p.c, p.beta);
    t.whenActive(p.a.tangent, [&] {
      addMirrored(t, p.c.tangent, [&](const Matrix &sum) {
        t.addProduct(sum, p.alpha.value, p.a.tangent, turned);
      });
    });
    t.whenActive(p.alpha.tangent, [&] {
      addMirrored(t, p.c.tangent, [&](const Matrix &sum) {
        addForScalar(t, sum, 0.5, p.alpha, p.a.value, turned);
      });
    });
  });
}

/// C = alpha (A B^T + B A^T) + beta C.
static void syr2k(Tangent &t, const Problem &p) {
  Operand turned = transposed(t, p.b);
  t.whenActive(p.c.tangent, [&] {
    rescale(t, p.c, p.beta);
    addMirrored(t, p.c.tangent, [&](const Matrix &sum) {
      addProductRule(t, sum, p.alpha.value, p.a, turned);
      addForScalar(t, sum, 1, p.alpha, p.a.value, turned.value);
    });
  });
}

/// B = alpha A B.
static void trmm(Tangent &t, const Problem &p) {
  t.whenActive(p.b.tangent, [&] {
    rescale(t, p.b, p.alpha);
    t.multiply(p.a.value, p.b.tangent);
    t.addProduct(p.b.tangent, p.alpha.value, p.a.tangent, p.b.old);
  });
}

/// From A X = B: A X' = B' - A' X.
static void solve(Tangent &t, const Operand &a, const Matrix &x,
                  const Matrix &tangent) {
  t.addProduct(tangent, t.number(-1), a.tangent, x);
  t.solve(a.value, tangent);
}

static void whenSolved(Tangent &t, const Problem &p, Tangent::Body body) {
  t.whenActive(p.b.tangent, [&] { t.when(t.equals(p.info, 0), body); });
}

static void trsm(Tangent &t, const Problem &p) {
  whenSolved(t, p, [&] {
    rescale(t, p.b, p.alpha);
    solve(t, p.a, p.b.value, p.b.tangent);
  });
}

//===----------------------------------------------------------------------===//
// LAPACK
//===----------------------------------------------------------------------===//

/// The tangent of solving F G X = B, for triangular F and G.
static void solveTwice(Tangent &t, const Operand &f, const Operand &g,
                       const Matrix &x, const Matrix &tangent) {
  t.whenActive(f.tangent, [&] {
    Matrix between = t.copyOf(x);
    t.primal.applyTriangle(g.value, between, /*isInverse=*/false);
    t.addProduct(tangent, t.number(-1), f.tangent, between);
  });
  t.solve(f.value, tangent);
  solve(t, g, x, tangent);
}

static Matrix symmetric(Matrix m) {
  m.shape = Matrix::Shape::Symmetric;
  return m;
}

/// The L of A = L L^T, whichever triangle holds it.
static Operand choleskyFactor(const Views &v, const Operand &a) {
  Value isUpper = v.negate(a.value.isLower);
  return a.map([&](const Matrix &m) { return v.transposedIf(isUpper, m); });
}

/// The columns that a factorization has finished, out of `count`.
static Value finishedColumns(const Views &v, const Problem &p, Value count) {
  return v.pick(v.equals(p.info, 0), count, v.minus(p.info, v.integer(1)));
}

/// L' = L P, where P is the lower triangle of inv(L) A' inv(L)^T with half of
/// its diagonal.
static void choleskyBlock(Tangent &t, const Operand &l) {
  Matrix part = t.expanded(symmetric(l.tangent));
  t.solve(l.value, part);
  t.solve(l.value, t.transposed(part));
  Value zero = t.number(0);
  t.scale(t.triangle(part, t.truth(false), t.truth(true)), zero);
  t.scale(t.diagonal(part), t.number(0.5));
  t.multiply(l.value, part);
  t.scale(l.tangent, zero);
  t.add(l.tangent, t.number(1), part);
}

/// Block column by block column, which takes twice the work of the factor.
static void potrf(Tangent &t, const Problem &p) {
  Operand l = choleskyFactor(t, p.a);
  Value zero = t.integer(0), minusOne = t.number(-1), no = t.truth(false);
  Value n = finishedColumns(t, p, l.value.rows);
  auto visit = [&](Value start, Value size) {
    Value end = t.plus(start, size), rest = t.minus(n, end);
    Operand d = triangle(t, block(t, l, start, start, size, size), true, no);
    Operand left = block(t, l, start, zero, size, start);
    Operand turned = transposed(t, left);
    Operand below = block(t, l, end, start, rest, size);
    t.when(t.less(zero, start), [&] {
      addMirrored(t, d.tangent, [&](const Matrix &sum) {
        t.addProduct(sum, minusOne, left.tangent, turned.value);
      });
    });
    choleskyBlock(t, d);
    t.when(t.less(zero, rest), [&] {
      addProductRule(t, below.tangent, minusOne,
                     block(t, l, end, zero, rest, start), turned);
      Operand x = transposed(t, below);
      solve(t, d, x.value, x.tangent);
    });
  };
  t.whenNonZero(l.tangent, [&] {
    t.forEachRange(n, visit);
    Value failed = t.minus(l.value.rows, n);
    t.spoil(t.block(l.tangent, n, zero, failed, n));
    Matrix corner = t.block(l.tangent, n, n, failed, failed);
    t.spoil(t.triangle(corner, t.truth(true), no));
  });
}

static void potrs(Tangent &t, const Problem &p) {
  whenSolved(t, p, [&] {
    Operand l = choleskyFactor(t, p.a);
    solveTwice(t, l, transposed(t, l), p.b.value, p.b.tangent);
  });
}

/// The solution comes from A' itself, which is cheaper than from L'.
static void posv(Tangent &t, const Problem &p) {
  whenSolved(t, p, [&] {
    Matrix l = choleskyFactor(t, p.a).value;
    t.addProduct(p.b.tangent, t.number(-1), symmetric(p.a.tangent), p.b.value);
    t.solve(l, p.b.tangent);
    t.solve(t.transposed(l), p.b.tangent);
  });
  potrf(t, p);
}

/// The triangles of an LU factorization, or of its transpose.
static std::pair<Operand, Operand> luFactors(const Views &v, const Operand &a,
                                             Value isTransposed) {
  Operand lower = triangle(v, a, true, v.negate(isTransposed));
  return {lower, triangle(v, a, false, isTransposed)};
}

/// With F = inv(L) A' inv(U): L' is L times the strictly lower triangle of F,
/// and U' is the upper triangle of F times U.
static void luBlock(Tangent &t, const Matrix &tangent, const Operand &l,
                    const Operand &u) {
  Matrix turned = t.transposed(u.value);
  t.solve(l.value, tangent);
  t.solve(turned, t.transposed(tangent));
  Matrix lower = t.expanded(l.tangent), upper = t.expanded(u.tangent);
  t.multiply(l.value, lower);
  t.multiply(turned, t.transposed(upper));
  t.scale(tangent, t.number(0));
  t.add(l.tangent, t.number(1), lower);
  t.add(u.tangent, t.number(1), upper);
}

/// Follows the elimination up to a pivot of zero. What remains then is right if
/// it is one row, which gives the determinant of most singular matrices.
static void getrf(Tangent &t, const Problem &p) {
  const Operand &a = p.a;
  Value m = a.value.rows, n = a.value.columns;
  Value finished = finishedColumns(t, p, t.least(m, n));
  auto visit = [&](Value start, Value size) {
    Value end = t.plus(start, size);
    Value rows = t.minus(m, end), columns = t.minus(n, end);
    Operand d = block(t, a, start, start, size, size);
    Operand l, u;
    std::tie(l, u) = luFactors(t, d, t.truth(false));
    luBlock(t, d.tangent, l, u);
    Operand right = block(t, a, start, end, size, columns);
    Operand below = block(t, a, end, start, rows, size);
    Operand turned = transposed(t, below), uTurned = transposed(t, u);
    t.when(t.less(t.integer(0), t.plus(rows, columns)), [&] {
      solve(t, l, right.value, right.tangent);
      solve(t, uTurned, turned.value, turned.tangent);
      Matrix rest = t.block(a.tangent, end, end, rows, columns);
      addProductRule(t, rest, t.number(-1), below, right);
    });
  };
  t.whenNonZero(a.tangent, [&] {
    t.exchangeRows(a.tangent, p.pivots, /*isInverse=*/false);
    t.forEachRange(finished, visit);
    Value rows = t.minus(m, finished), columns = t.minus(n, finished);
    t.when(t.less(t.integer(1), rows), [&] {
      t.spoil(t.block(a.tangent, finished, finished, rows, columns));
    });
  });
}

/// From P A = L U: L U X = P B, or transposed U^T L^T P X = B.
static void getrs(Tangent &t, const Problem &p) {
  whenSolved(t, p, [&] {
    auto [first, second] = luFactors(t, p.a, p.isTransposed);
    Value zero = t.integer(0);
    Pivots before = p.pivots, after = p.pivots;
    before.count = t.pick(p.isTransposed, zero, p.pivots.count);
    after.count = t.pick(p.isTransposed, p.pivots.count, zero);
    Matrix x = p.b.value;
    if (p.a.tangent.data) {
      x = t.copyOf(x);
      t.primal.exchangeRows(x, after, /*isInverse=*/false);
    }
    t.exchangeRows(p.b.tangent, before, /*isInverse=*/false);
    solveTwice(t, first, second, x, p.b.tangent);
    t.exchangeRows(p.b.tangent, after, /*isInverse=*/true);
  });
}

static void gesv(Tangent &t, const Problem &p) {
  whenSolved(t, p, [&] {
    auto [l, u] = luFactors(t, p.a, t.truth(false));
    t.addProduct(p.b.tangent, t.number(-1), p.a.tangent, p.b.value);
    t.exchangeRows(p.b.tangent, p.pivots, /*isInverse=*/false);
    t.solve(l.value, p.b.tangent);
    t.solve(u.value, p.b.tangent);
  });
  getrf(t, p);
}

static constexpr Routine routines[] = {
    {"dot", "= n A:n B:n", dot},
    {"nrm2", "= n A:n", nrm2},
    {"asum", "= n A:n", asum},
    {"scal", "n alpha !C:n", scal},
    {"axpy", "n alpha A:n !C:n", axpy},
    {"copy", "n A:n !C:n", copy},
    {"swap", "n !B:n !C:n", swap},
    {"gemv", "trans m n alpha A:mn B:n beta !C:m", gemv},
    {"symv", "uplo n alpha A:n= B:n beta !C:n", gemm},
    {"ger", "m n alpha A:m B:n !C:mn", ger},
    {"syr", "uplo n alpha A:n !C:n=", syrk},
    {"syr2", "uplo n alpha A:n B:n !C:n=", syr2k},
    {"trmv", "uplo transa diag n A:n/ !B:n", trmm},
    {"trsv", "uplo transa diag n A:n/ !B:n", trsm},
    {"gemm", "transa transb m n k alpha A:mk B:kn beta !C:mn", gemm},
    {"symm", "side uplo m n alpha A:m= B:mn beta !C:mn", gemm},
    {"syrk", "uplo transa n k alpha A:nk beta !C:n=", syrk},
    {"syr2k", "uplo transab n k alpha A:nk B:nk beta !C:n=", syr2k},
    {"trmm", "side uplo transa diag m n alpha A:m/ !B:mn", trmm},
    {"trsm", "side uplo transa diag m n alpha A:m/ !B:mn", trsm},
    {"trtrs", "uplo transa diag n k A:n/ !B:nk !info", trsm},
    {"potrf", "uplo n !A:n/ !info", potrf},
    {"potrs", "uplo n k A:n/ !B:nk !info", potrs},
    {"posv", "uplo n k !A:n/ !B:nk !info", posv},
    {"getrf", "m n !A:mn !pivots !info", getrf},
    {"getrs", "transa n k A:nn pivots !B:nk !info", getrs},
    {"gesv", "n k !A:nn !pivots !B:nk !info", gesv},
};

const Routine *blas::findRoutine(StringRef name) {
  const Routine *found = llvm::find_if(
      routines, [&](const Routine &routine) { return routine.name == name; });
  return found == std::end(routines) ? nullptr : found;
}
