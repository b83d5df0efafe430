// `dot_product` and `matmul`, for any mix of real, complex and integer factors.

#include "Number.h"

HELPER Number dot(Line x, int xType, Line y, int yType, int64_t length,
                  bool conjugates) {
  Number total = {};
  UP_TO(i, length) {
    Number left = numberAt(AT(x, i), xType);
    if (conjugates)
      left.im = -left.im;
    total = plus(total, times(left, xType, numberAt(AT(y, i), yType), yType));
  }
  return total;
}

HELPER Number dotProduct(ARRAY(x), ARRAY(y), SOURCE) {
  int64_t length = x->dimensions[0].extent;
  REQUIRE(length == y->dimensions[0].extent,
          "DOT_PRODUCT of vectors of different sizes");
  return dot(lineOf(PASS(x), 0, 0), TYPE(x), lineOf(PASS(y), 0, 0), TYPE(y),
             length, /*conjugates=*/true);
}

#define DOT_PRODUCT(Real, kind)                                                \
  INLINED MODEL("_FortranADotProductReal" #kind, Real, modelDot##kind,         \
                Array x, Array y, SOURCE, Form xForm, Form yForm) {            \
    return dotProduct(PASS(x), PASS(y), file, line).re;                        \
  }                                                                            \
  INLINED MODEL("_FortranACppDotProductComplex" #kind, void,                   \
                modelComplexDot##kind, void *result, Array x, Array y, SOURCE, \
                Form, Form xForm, Form yForm) {                                \
    storeNumber(result, TypeComplex##kind,                                     \
                dotProduct(PASS(x), PASS(y), file, line));                     \
  }

DOT_PRODUCT(float, 4)
DOT_PRODUCT(double, 8)

/// Sets `to` to `x` times the vector `y`, a column of `x` at a time.
HELPER void combineColumns(Line to, int type, ARRAY(x), Line y, int yType) {
  int64_t rows = x->dimensions[0].extent;
  UP_TO(i, rows)
  storeNumber(AT(to, i), type, (Number){});
  UP_TO(k, x->dimensions[1].extent) {
    Line column = lineOf(PASS(x), 0, k);
    Number factor = numberAt(AT(y, k), yType);
    UP_TO(i, rows) {
      Number term =
          times(numberAt(AT(column, i), TYPE(x)), TYPE(x), factor, yType);
      storeNumber(AT(to, i), type, plus(numberAt(AT(to, i), type), term));
    }
  }
}

/// A vector on the left is a column, and is transposed.
HELPER void multiply(struct Descriptor *result, Form resultForm, ARRAY(x),
                     bool transposes, ARRAY(y), SOURCE) {
  int inner = transposes ? 0 : 1, type = TYPE(result);
  int64_t length = y->dimensions[0].extent, size = sizeOfType(type);
  int64_t rows = countLines(PASS(x), inner), columns = countLines(PASS(y), 0);
  REQUIRE(length == x->dimensions[inner].extent,
          "MATMUL of factors whose shapes do not fit");
  result->dimensions[0].extent = RANK(x) == 1 ? columns : rows;
  if (RANK(result) == 2)
    result->dimensions[1].extent = columns;
  char *elements = allocateResult(PASS(result));
  UP_TO(j, columns) {
    Line to = {elements + j * rows * size, size};
    Line right = lineOf(PASS(y), 0, j);
    if (transposes)
      UP_TO(i, rows)
    storeNumber(AT(to, i), type,
                dot(lineOf(PASS(x), 0, i), TYPE(x), right, TYPE(y), length,
                    /*conjugates=*/false));
    else combineColumns(to, type, PASS(x), right, TYPE(y));
  }
}

// The runtime has a function for each pair of types. The plugin calls these.

INLINED MODEL("_FortranA.matmul", void, modelMatmul, struct Descriptor *result,
              Array x, Array y, SOURCE, Form resultForm, Form xForm,
              Form yForm) {
  multiply(PASS(result), PASS(x), RANK(x) == 1, PASS(y), file, line);
}

INLINED MODEL("_FortranA.matmulTranspose", void, modelMatmulTranspose,
              struct Descriptor *result, Array x, Array y, SOURCE,
              Form resultForm, Form xForm, Form yForm) {
  multiply(PASS(result), PASS(x), true, PASS(y), file, line);
}
