// Every BLAS routine, with every option, through both interfaces.
// REQUIRES: blas
// DEFINE: %{cc} = clang -fpass-plugin=%plugin -fuse-ld=lld %s -o %t -lopenblas -lm
// RUN: %{cc} -O0 && %t
// RUN: %{cc} -O0 -DFORTRAN -DSINGLE && %t

#include "Inputs/compare.h"

#ifdef FORTRAN
#include <f77blas.h>
#define BLAS(name) PRECISION(, name, _)
#define LAYOUT
#define INT(value) &(int){value}
#define F(value) &value
#define TRANS(flag) ((flag) ? o->unit ? "c" : "T" : "n")
#define UPLO (o->lower ? "l" : "U")
#define SIDE (o->right ? "Right" : "left")
#define DIAG (o->unit ? "u" : "N")
#else
#include <cblas.h>
#define BLAS(name) PRECISION(cblas_, name, )
#define LAYOUT o->rowMajor ? CblasRowMajor : CblasColMajor,
#define INT(value) value
#define F(value) value
#define TRANS(flag)                                                            \
  ((flag) ? o->unit ? CblasConjTrans : CblasTrans : CblasNoTrans)
#define UPLO (o->lower ? CblasLower : CblasUpper)
#define SIDE (o->right ? CblasRight : CblasLeft)
#define DIAG (o->unit ? CblasUnit : CblasNonUnit)
#endif

#define M INT(o->m)
#define N INT(o->n)
#define K INT(o->k)
#define ALPHA F(s[0])
#define BETA F(s[1])
#define MATRIX(x) x, INT(o->ld)
#define A a, INT(o->incA)
#define B b, INT(o->incB)
#define C c, INT(o->incC)
#define TA TRANS(o->transA)

// clang-format off
SUBJECT(dot) { s[2] = BLAS(dot)(N, A, B); }
SUBJECT(nrm2) { s[2] = BLAS(nrm2)(N, B); }
SUBJECT(asum) { s[2] = BLAS(asum)(N, B); }
SUBJECT(scal) { BLAS(scal)(N, ALPHA, C); }
SUBJECT(axpy) { BLAS(axpy)(N, ALPHA, A, C); }
SUBJECT(copy) { BLAS(copy)(N, A, C); }
SUBJECT(swap) { BLAS(swap)(N, B, C); }
SUBJECT(gemv) { BLAS(gemv)(LAYOUT TA, M, N, ALPHA, MATRIX(a), B, BETA, C); }
SUBJECT(symv) { BLAS(symv)(LAYOUT UPLO, N, ALPHA, MATRIX(a), B, BETA, C); }
SUBJECT(ger) { BLAS(ger)(LAYOUT M, N, ALPHA, A, B, MATRIX(c)); }
SUBJECT(syr) { BLAS(syr)(LAYOUT UPLO, N, ALPHA, A, MATRIX(c)); }
SUBJECT(syr2) { BLAS(syr2)(LAYOUT UPLO, N, ALPHA, A, B, MATRIX(c)); }
SUBJECT(trmv) { BLAS(trmv)(LAYOUT UPLO, TA, DIAG, N, MATRIX(a), B); }
SUBJECT(trsv) { BLAS(trsv)(LAYOUT UPLO, TA, DIAG, N, MATRIX(a), B); }
SUBJECT(gemm) { BLAS(gemm)(LAYOUT TA, TRANS(o->transB), M, N, K, ALPHA, MATRIX(a), MATRIX(b), BETA, MATRIX(c)); }
SUBJECT(symm) { BLAS(symm)(LAYOUT SIDE, UPLO, M, N, ALPHA, MATRIX(a), MATRIX(b), BETA, MATRIX(c)); }
SUBJECT(syrk) { BLAS(syrk)(LAYOUT UPLO, TA, N, K, ALPHA, MATRIX(a), BETA, MATRIX(c)); }
SUBJECT(syr2k) { BLAS(syr2k)(LAYOUT UPLO, TA, N, K, ALPHA, MATRIX(a), MATRIX(b), BETA, MATRIX(c)); }
SUBJECT(trmm) { BLAS(trmm)(LAYOUT SIDE, UPLO, TA, DIAG, M, N, ALPHA, MATRIX(a), MATRIX(b)); }
SUBJECT(trsm) { BLAS(trsm)(LAYOUT SIDE, UPLO, TA, DIAG, M, N, ALPHA, MATRIX(a), MATRIX(b)); }
// clang-format on

/// Overwrites all that the calls have read, so that it has to be copied.
SUBJECT(overwritten) {
  s[2] = BLAS(dot)(N, A, B);
  BLAS(trsm)(LAYOUT SIDE, UPLO, TA, DIAG, M, N, ALPHA, MATRIX(a), MATRIX(b));
  BLAS(symv)(LAYOUT UPLO, N, ALPHA, MATRIX(a), B, BETA, C);
  BLAS(gemm)(LAYOUT TA, TRANS(o->transB), M, N, K, ALPHA, MATRIX(a), MATRIX(b),
             BETA, MATRIX(c));
  memset(a, 0, o->ld * o->ld * sizeof(real));
  memset(b, 0, o->ld * o->ld * sizeof(real));
  s[0] = s[1] = 0;
}

static void check(const struct Subject *f, const struct Case *o) {
  choosePoint(o);
  compareAtPoint(f, o, 0);
  // A derivative that passes through a constant array is lost.
  if (f != &overwritten)
    compareAtPoint(f, o, lrand48() % 16);
  point.of[3][lrand48() % 2] = lrand48() % 2;
  compareAtPoint(f, o, 0);
}

int main(void) {
  const struct Subject *all[] = {
      &dot,  &nrm2, &asum, &scal,  &axpy, &copy, &swap,
      &gemv, &symv, &ger,  &syr,   &syr2, &trmv, &trsv,
      &gemm, &symm, &syrk, &syr2k, &trmm, &trsm, &overwritten};
  for (size_t i = 0; i < sizeof all / sizeof *all; ++i)
    forEachCase(all[i], check);
  return failures != 0;
}
