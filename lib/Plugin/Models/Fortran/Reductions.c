// `sum`, `product`, `maxval`, `minval`, `norm2` and `reduce`.

#include "Number.h"

#include <float.h>
#include <math.h>

enum Operation { Sum, Product, Maximum, Minimum, Norm };

/// What to reduce: the lines of `x` along one dimension from `first` on.
#define OPERANDS                                                               \
  ARRAY(x), int type, ARRAY(mask), int along, int64_t first, int64_t count
#define PASS_OPERANDS PASS(x), type, PASS(mask), along, first, count

/// An extreme is NaN until it meets a number, and its other part says whether
/// it has met anything. The first of equal elements wins.
HELPER Number combine(enum Operation operation, int type, Number total,
                      Number next) {
  switch (operation) {
  case Sum:
    return plus(total, next);
  case Product:
    return times(total, type, next, type);
  case Norm:
    return (Number){total.re + next.re * next.re};
  default: {
    bool beats = operation == Maximum ? next.re > total.re : next.re < total.re;
    return (Number){beats || total.re != total.re ? next.re : total.re, 1};
  }
  }
}

HELPER Number fold(enum Operation operation, Number total, double scale,
                   OPERANDS) {
  int64_t length = extentAlong(PASS(x), along);
  UP_TO(k, count) {
    Line from = lineOf(PASS(x), along, first + k);
    Line flags = maskLineOf(PASS(mask), along, first + k);
    UP_TO(i, length) {
      if (!isChosen(PASS(mask), flags, i))
        continue;
      Number next = numberAt(AT(from, i), type);
      next.re *= scale;
      total = combine(operation, type, total, next);
    }
  }
  return total;
}

/// Squares that overflow or underflow are summed again, scaled. The derivative
/// at the origin is 0.
HELPER double norm(OPERANDS) {
  double squares = fold(Norm, (Number){}, 1, PASS_OPERANDS).re, scale = 1;
  if (type == TypeReal8 && (squares < 0x1p-900 || squares > DBL_MAX)) {
    scale = squares < 1 ? 0x1p600 : 0x1p-600;
    squares = fold(Norm, (Number){}, scale, PASS_OPERANDS).re;
  }
  return squares == 0 ? 0 : sqrt(squares) / scale;
}

HELPER Number reduce(enum Operation operation, OPERANDS) {
  if (operation == Norm)
    return (Number){norm(PASS_OPERANDS)};
  if (operation == Sum || operation == Product)
    return fold(operation, (Number){operation == Product}, 1, PASS_OPERANDS);
  Number extreme = fold(operation, (Number){NAN}, 1, PASS_OPERANDS);
  double huge = type == TypeReal4 ? FLT_MAX : DBL_MAX;
  double ofNothing = operation == Maximum ? -huge : huge;
  return (Number){extreme.im != 0 ? extreme.re : ofNothing};
}

HELPER void checkMask(ARRAY(x), ARRAY(mask), SOURCE) {
  REQUIRE(conforms(PASS(x), PASS(mask)), "MASK= has another shape than ARRAY=");
}

HELPER Number reduceAll(enum Operation operation, ARRAY(x), int type,
                        ARRAY(mask), SOURCE) {
  checkMask(PASS(x), PASS(mask), file, line);
  return reduce(operation, PASS(x), type, PASS(mask), 0, 0,
                countLines(PASS(x), 0));
}

#define OF_REALS(name, Real, kind, operation)                                  \
  INLINED MODEL("_FortranA" #name "Real" #kind, Real, model##name##kind,       \
                Array x, SOURCE, int dim, Array mask, Form xForm, Form,        \
                Form maskForm) {                                               \
    return reduceAll(operation, PASS(x), TypeReal##kind, PASS(mask), file,     \
                     line)                                                     \
        .re;                                                                   \
  }
#define OF_COMPLEXES(name, kind, operation)                                    \
  INLINED MODEL("_FortranACpp" #name "Complex" #kind, void,                    \
                modelComplex##name##kind, void *result, Array x, SOURCE,       \
                int dim, Array mask, Form, Form xForm, Form, Form maskForm) {  \
    storeNumber(result, TypeComplex##kind,                                     \
                reduceAll(operation, PASS(x), TypeComplex##kind, PASS(mask),   \
                          file, line));                                        \
  }
#define OF_KIND(Real, kind)                                                    \
  OF_REALS(Sum, Real, kind, Sum)                                               \
  OF_REALS(Product, Real, kind, Product)                                       \
  OF_REALS(Maxval, Real, kind, Maximum)                                        \
  OF_REALS(Minval, Real, kind, Minimum)                                        \
  OF_COMPLEXES(Sum, kind, Sum)                                                 \
  OF_COMPLEXES(Product, kind, Product)                                         \
  INLINED MODEL("_FortranANorm2_" #kind, Real, modelNorm##kind, Array x,       \
                SOURCE, int dim, Form xForm) {                                 \
    return reduceAll(Norm, PASS(x), TypeReal##kind, NULL, 0, file, line).re;   \
  }

OF_KIND(float, 4)
OF_KIND(double, 8)

//===----------------------------------------------------------------------===//
// Along one dimension
//===----------------------------------------------------------------------===//

/// Allocates one element for each line of `x` along `dim`.
HELPER char *allocateReduced(struct Descriptor *result, Form resultForm,
                             ARRAY(x), ARRAY(mask), int dim, SOURCE) {
  REQUIRE(dim >= 1 && dim <= RANK(x), "DIM= is not a dimension of ARRAY=");
  checkMask(PASS(x), PASS(mask), file, line);
  int rank = RANK(result);
  EACH_DIMENSION(j, rank, int64_t before = x->dimensions[j].extent;
                 int64_t after = x->dimensions[j + 1].extent;
                 result->dimensions[j].extent = j + 1 < dim ? before : after);
  return allocateResult(PASS(result));
}

HELPER void reduceLines(enum Operation operation, struct Descriptor *result,
                        Form resultForm, ARRAY(x), ARRAY(mask), int dim,
                        SOURCE) {
  int type = TYPE(x);
  int64_t size = sizeOfType(type);
  char *to =
      allocateReduced(PASS(result), PASS(x), PASS(mask), dim, file, line);
  UP_TO(k, countLines(PASS(x), dim - 1))
  storeNumber(to + k * size, type,
              reduce(operation, PASS(x), type, PASS(mask), dim - 1, k, 1));
}

// Integers and text go to the runtime, and so do the reals that are an error if
// they are active.
#define ALONG(name, operation)                                                 \
  void passive##name(struct Descriptor *, Array, int, SOURCE, Array)           \
      REAL("_FortranA" #name "Dim");                                           \
  void refused##name(struct Descriptor *, Array, int, SOURCE,                  \
                     Array) __asm__("_FortranA" #name "Dim");                  \
  INLINED MODEL("_FortranA" #name "Dim", void, model##name##Dim,               \
                struct Descriptor *result, Array x, int dim, SOURCE,           \
                Array mask, Form resultForm, Form xForm, Form,                 \
                Form maskForm) {                                               \
    int type = TYPE(x);                                                        \
    if (IS_NUMBER(type)) {                                                     \
      reduceLines(operation, PASS(result), PASS(x), PASS(mask), dim, file,     \
                  line);                                                       \
    } else if (type >= TypeReal2 && type <= TypeComplex16) {                   \
      refused##name(result, x, dim, file, line, mask);                         \
    } else {                                                                   \
      passive##name(result, x, dim, file, line, mask);                         \
      adoptResult(PASS(result));                                               \
    }                                                                          \
  }

ALONG(Sum, Sum)
ALONG(Product, Product)
ALONG(Maxval, Maximum)
ALONG(Minval, Minimum)

void refusedNorm(struct Descriptor *, Array, int,
                 SOURCE) __asm__("_FortranANorm2Dim");

INLINED MODEL("_FortranANorm2Dim", void, modelNormDim,
              struct Descriptor *result, Array x, int dim, SOURCE,
              Form resultForm, Form xForm) {
  if (IS_NUMBER(TYPE(x)))
    reduceLines(Norm, PASS(result), PASS(x), NULL, 0, dim, file, line);
  else
    refusedNorm(result, x, dim, file, line);
}

//===----------------------------------------------------------------------===//
// With the user's operation
//===----------------------------------------------------------------------===//

#define REDUCE_OPTIONS(T)                                                      \
  void *operation, SOURCE, int dim, Array mask, const T *identity, bool

#define REDUCE_ALONG(name, T, passing, isByValue)                              \
  INLINED MODEL("_FortranA" #name "Dim" #passing, void,                        \
                model##name##Dim##passing, struct Descriptor *result, Array x, \
                REDUCE_OPTIONS(T), Form resultForm, Form xForm, Form, Form,    \
                Form maskForm) {                                               \
    T *to = (T *)allocateReduced(PASS(result), PASS(x), PASS(mask), dim, file, \
                                 line);                                        \
    UP_TO(k, countLines(PASS(x), dim - 1))                                     \
    to[k] = apply##name(operation, isByValue, identity, PASS(x), PASS(mask),   \
                        dim - 1, k, 1, file, line);                            \
  }

#define REDUCE_WHOLE(name, T, passing, isByValue)                              \
  INLINED MODEL("_FortranA" #name #passing, T, model##name##passing, Array x,  \
                REDUCE_OPTIONS(T), Form xForm, Form, Form, Form maskForm) {    \
    checkMask(PASS(x), PASS(mask), file, line);                                \
    return apply##name(operation, isByValue, identity, PASS(x), PASS(mask), 0, \
                       0, countLines(PASS(x), 0), file, line);                 \
  }

#define REDUCE(name, T)                                                        \
  HELPER T apply##name(void *operation, bool isByValue, const T *identity,     \
                       ARRAY(x), ARRAY(mask), int along, int64_t first,        \
                       int64_t count, SOURCE) {                                \
    T total = 0;                                                               \
    bool isStarted = false;                                                    \
    UP_TO(k, count) {                                                          \
      Line from = lineOf(PASS(x), along, first + k);                           \
      Line flags = maskLineOf(PASS(mask), along, first + k);                   \
      UP_TO(i, extentAlong(PASS(x), along)) {                                  \
        if (!isChosen(PASS(mask), flags, i))                                   \
          continue;                                                            \
        T before = total, *next = (T *)AT(from, i);                            \
        total = !isStarted  ? *next                                            \
                : isByValue ? ((T (*)(T, T))operation)(before, *next)          \
                            : ((T (*)(T *, T *))operation)(&before, next);     \
        isStarted = true;                                                      \
      }                                                                        \
    }                                                                          \
    REQUIRE(isStarted || identity, "REDUCE of no elements needs IDENTITY=");   \
    return isStarted ? total : *identity;                                      \
  }                                                                            \
  REDUCE_WHOLE(name, T, Ref, false)                                            \
  REDUCE_WHOLE(name, T, Value, true)                                           \
  REDUCE_ALONG(name, T, Ref, false)                                            \
  REDUCE_ALONG(name, T, Value, true)

REDUCE(ReduceReal4, float)
REDUCE(ReduceReal8, double)
REDUCE(ReduceInteger4, int32_t)
