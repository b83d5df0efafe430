// Every LAPACK routine, through both interfaces. No link line names BLAS. In
// the last run, the derivative is linked so that it cannot find one either.
// REQUIRES: blas
// RUN: clang -fpass-plugin=%plugin -fuse-ld=lld -DFORTRAN -DSINGLE %s \
// RUN:   -llapack -lm -o %t && %t
// RUN: clang -fpass-plugin=%plugin -c %s -o %t.o
// RUN: clang %t.o -llapacke -lm -o %t && %t
// RUN: llvm-objcopy --redefine-sym dgemm_=no_gemm --redefine-sym dtrsm_=no_trsm \
// RUN:   --redefine-sym dtrmm_=no_trmm %t.o
// RUN: clang %t.o -llapacke -lm -o %t && %t

#include "Inputs/compare.h"

#include <lapacke.h>

#ifdef FORTRAN
#define LAPACK(name, ...) PRECISION(LAPACK_, name, )(__VA_ARGS__, &(int){0})
#define INT(value) &(int){value}
#define LETTER(value) &(char){value}
#else
#define LAPACK(name, ...)                                                      \
  PRECISION(LAPACKE_, name, )(                                                 \
      o->rowMajor ? LAPACK_ROW_MAJOR : LAPACK_COL_MAJOR, __VA_ARGS__)
#define INT(value) value
#define LETTER(value) value
#endif

#define UPLO LETTER(o->lower ? 'l' : 'U')
#define TRANS LETTER(o->transA ? 'T' : 'n')
#define N INT(o->n)
#define K INT(o->k)
#define A a, INT(o->ld)
#define B b, INT(o->ld)

static int pivots[160];

SUBJECT(potrf) { LAPACK(potrf, UPLO, N, A); }
SUBJECT(potrs) { LAPACK(potrs, UPLO, N, K, A, B); }
SUBJECT(posv) { LAPACK(posv, UPLO, N, K, A, B); }
SUBJECT(getrf) { LAPACK(getrf, INT(o->m), N, A, pivots); }
SUBJECT(gesv) { LAPACK(gesv, N, K, A, pivots, B); }

SUBJECT(trtrs) {
  // Here OpenBLAS takes only capitals.
  LAPACK(trtrs, LETTER("UL"[o->lower]), LETTER("NT"[o->transA]),
         LETTER("NU"[o->unit]), N, K, A, B);
}

SUBJECT(getrs) {
  LAPACK(getrf, N, N, A, pivots);
  LAPACK(getrs, TRANS, N, K, A, pivots, B);
  memset(pivots, 0, sizeof pivots);
  memset(a, 0, o->ld * o->ld * sizeof(real));
}

/// Moves the large elements off the diagonal, so that rows are exchanged.
static void shuffle(const struct Subject *f, const struct Case *o) {
  int size = f == &getrf && o->m < o->n ? o->m : o->n;
  for (int i = 1; i < size; ++i) {
    real *row = point.of[0] + i * o->ld,
         *other = point.of[0] + lrand48() % i * o->ld;
    for (int j = 0; j < o->ld; ++j) {
      real kept = row[j];
      row[j] = other[j];
      other[j] = kept;
    }
  }
}

static void check(const struct Subject *f, const struct Case *o) {
  choosePoint(o);
  if (f == &getrf || f == &getrs || f == &gesv)
    shuffle(f, o);
  for (int constants = 0; constants < 3; ++constants)
    compareAtPoint(f, o, constants);
}

int main(void) {
  const struct Subject *all[] = {&potrf, &potrs, &posv, &getrf,
                                 &gesv,  &trtrs, &getrs};
  for (size_t i = 0; i < sizeof all / sizeof *all; ++i) {
    forEachCase(all[i], check);
    // Large enough to be differentiated in blocks.
    for (int bits = 0; bits < 3; ++bits)
      check(all[i], &(struct Case){.rowMajor = bits & 1,
                                   .lower = bits >> 1,
                                   .m = bits >> 1 ? 140 : 70,
                                   .n = 130,
                                   .k = 2,
                                   .ld = 141});
  }
  return failures != 0;
}
