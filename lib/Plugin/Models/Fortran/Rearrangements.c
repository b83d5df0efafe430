// The intrinsics that only move elements, of any type.

#include "Elements.h"
#include "Lines.h"

/// Copies an element like those of `x`, with all that it owns.
HELPER void move(char *to, const char *from, ARRAY(x)) {
  int64_t size = elementSizeOf(PASS(x));
  stepElement(AssignStep, xForm, derivedTypeOf(PASS(x)), to, size, from, size);
}

HELPER void moveLine(Line to, Line from, int64_t length, ARRAY(x)) {
  UP_TO(i, length)
  move(AT(to, i), AT(from, i), PASS(x));
}

HELPER Line skip(Line line, int64_t count) {
  return (Line){AT(line, count), line.stride};
}

/// Allocates `result`, whose extents are set, with the dynamic type of `x`.
/// Returns all its elements as one line.
HELPER Line allocateLike(struct Descriptor *result, Form resultForm, ARRAY(x)) {
  resultForm = withElements(resultForm, xForm);
  takeType(result, x, resultForm, xForm);
  char *elements = allocateResult(PASS(result));
  stepEach(InitializeStep, PASS(result));
  return (Line){elements, elementSizeOf(PASS(x))};
}

HELPER void copyShape(struct Descriptor *result, ARRAY(x)) {
  int rank = RANK(x);
  EACH_DIMENSION(j, rank,
                 result->dimensions[j].extent = x->dimensions[j].extent);
}

/// Sets `result` to the elements of `x`, as the extents and strides of `view`
/// show them.
HELPER void gather(struct Descriptor *result, Form resultForm, ARRAY(x),
                   struct Descriptor *view) {
  Form viewForm = resultForm;
  view->base = x->base;
  view->rank = RANK(result);
  copyShape(result, PASS(view));
  Line to = allocateLike(PASS(result), PASS(x));
  int64_t length = view->dimensions[0].extent;
  UP_TO(k, countLines(PASS(view), 0))
  moveLine(skip(to, k * length), lineOf(PASS(view), 0, k), length, PASS(x));
}

INLINED MODEL("_FortranATranspose", void, modelTranspose,
              struct Descriptor *result, Array x, SOURCE, Form resultForm,
              Form xForm) {
  LOCAL_DESCRIPTOR(view);
  copyDimension(&view->dimensions[0], &x->dimensions[1]);
  copyDimension(&view->dimensions[1], &x->dimensions[0]);
  gather(PASS(result), PASS(x), view);
}

HELPER void spreadDimension(struct Dimension *to, int j, ARRAY(x), int along,
                            int64_t copies) {
  int from = j < along ? j : j - 1;
  to->extent = j == along ? copies : extentAlong(PASS(x), from);
  to->stride = j == along ? 0 : strideAlong(PASS(x), from);
}

INLINED MODEL("_FortranASpread", void, modelSpread, struct Descriptor *result,
              Array x, int dim, int64_t copies, SOURCE, Form resultForm,
              Form xForm) {
  REQUIRE(dim >= 1 && dim <= RANK(result), "SPREAD has a bad DIM=");
  LOCAL_DESCRIPTOR(view);
  copies = copies > 0 ? copies : 0;
  int rank = RANK(result);
  EACH_DIMENSION(
      j, rank,
      spreadDimension(&view->dimensions[j], j, PASS(x), dim - 1, copies));
  gather(PASS(result), PASS(x), view);
}

//===----------------------------------------------------------------------===//
// Reshaping
//===----------------------------------------------------------------------===//

HELPER int64_t entryOf(ARRAY(list), int64_t j) {
  return integerAt(elementOf(PASS(list), j), TYPE(list));
}

/// Gives `view` the dimensions of `result` in the order that they are filled.
HELPER void permute(struct Descriptor *view, ARRAY(result), ARRAY(order),
                    SOURCE) {
  unsigned seen = 0;
  int rank = RANK(result);
  EACH_DIMENSION(j, rank, {
    int64_t along = entryOf(PASS(order), j) - 1;
    seen |= along >= 0 && along < MaxRank ? 1U << along : 0;
    view->dimensions[j].extent = extentAlong(PASS(result), along);
    view->dimensions[j].stride = strideAlong(PASS(result), along);
  });
  REQUIRE(seen == (1U << RANK(result)) - 1, "RESHAPE has a bad ORDER=");
  view->base = result->base;
  view->rank = RANK(result);
}

INLINED MODEL("_FortranAReshape", void, modelReshape, struct Descriptor *result,
              Array x, Array shape, Array pad, Array order, SOURCE,
              Form resultForm, Form xForm, Form shapeForm, Form padForm,
              Form orderForm) {
  bool isNegative = false;
  int rank = RANK(result);
  EACH_DIMENSION(j, rank,
                 result->dimensions[j].extent = entryOf(PASS(shape), j);
                 isNegative |= result->dimensions[j].extent < 0);
  int64_t total = sizeOf(PASS(result)), given = sizeOf(PASS(x));
  int64_t padding = pad ? sizeOf(PASS(pad)) : 0;
  REQUIRE(!isNegative && (given >= total || padding > 0),
          "RESHAPE has a negative extent, or too few elements for its SHAPE=");
  Line to = allocateLike(PASS(result), PASS(x));
  LOCAL_DESCRIPTOR(view);
  if (order)
    permute(view, PASS(result), PASS(order), file, line);
#define PLACE(k) (order ? elementOf(view, resultForm, k) : AT(to, k))
  int64_t length = x->dimensions[0].extent;
  UP_TO(k, countLines(PASS(x), 0)) {
    Line from = lineOf(PASS(x), 0, k);
    int64_t room = total - k * length;
    UP_TO(i, length < room ? length : room)
    move(PLACE(k * length + i), AT(from, i), PASS(x));
  }
  if (pad)
    UP_TO(k, total - given)
  move(PLACE(given + k), elementOf(PASS(pad), k % padding), PASS(x));
}

//===----------------------------------------------------------------------===//
// Shifts
//===----------------------------------------------------------------------===//

/// Zero, false or blanks.
HELPER void moveDefault(char *to, int type, int64_t size) {
  const long double zero[2] = {};
  copyIntrinsic(type, to, size, zero, characterSizeOf(type) ? 0 : size);
}

/// `shifts` has a distance for each line, or is absent and leaves `distance`.
HELPER void shift(struct Descriptor *result, Form resultForm, ARRAY(x),
                  ARRAY(shifts), int64_t distance, bool isCircular,
                  ARRAY(boundary), int dim, SOURCE) {
  REQUIRE(dim >= 1 && dim <= RANK(x), "DIM= is not a dimension of ARRAY=");
  int along = dim - 1, type = TYPE(x);
  int64_t lines = countLines(PASS(x), along);
  int64_t length = extentAlong(PASS(x), along);
  REQUIRE(
      (!shifts || RANK(shifts) == 0 || sizeOf(PASS(shifts)) == lines) &&
          (!boundary || RANK(boundary) == 0 || sizeOf(PASS(boundary)) == lines),
      "SHIFT= or BOUNDARY= does not fit the shape of ARRAY=");
  copyShape(result, PASS(x));
  int64_t size = allocateLike(PASS(result), PASS(x)).stride;
  UP_TO(k, length > 0 ? lines : 0) {
    Line to = lineOf(PASS(result), along, k), from = lineOf(PASS(x), along, k);
    int64_t by = shifts ? entryOf(PASS(shifts), k) : distance;
    if (isCircular)
      by = (by % length + length) % length;
    by = by > length ? length : by < -length ? -length : by;
    int64_t lost = by > 0 ? by : -by, kept = length - lost;
    moveLine(skip(to, by > 0 ? 0 : lost), skip(from, by > 0 ? by : 0), kept,
             PASS(x));
    Line gap = skip(to, by > 0 ? kept : 0);
    if (isCircular)
      moveLine(gap, from, lost, PASS(x));
    else if (boundary)
      moveLine(gap, (Line){elementOf(PASS(boundary), k)}, lost, PASS(x));
    else
      UP_TO(i, lost)
    moveDefault(AT(gap, i), type, size);
  }
}

INLINED MODEL("_FortranACshift", void, modelCshift, struct Descriptor *result,
              Array x, Array shifts, int dim, SOURCE, Form resultForm,
              Form xForm, Form shiftsForm) {
  shift(PASS(result), PASS(x), PASS(shifts), 0, true, NULL, 0, dim, file, line);
}

INLINED MODEL("_FortranACshiftVector", void, modelCshiftVector,
              struct Descriptor *result, Array x, int64_t distance, SOURCE,
              Form resultForm, Form xForm) {
  shift(PASS(result), PASS(x), NULL, 0, distance, true, NULL, 0, 1, file, line);
}

INLINED MODEL("_FortranAEoshift", void, modelEoshift, struct Descriptor *result,
              Array x, Array shifts, Array boundary, int dim, SOURCE,
              Form resultForm, Form xForm, Form shiftsForm, Form boundaryForm) {
  shift(PASS(result), PASS(x), PASS(shifts), 0, false, PASS(boundary), dim,
        file, line);
}

INLINED MODEL("_FortranAEoshiftVector", void, modelEoshiftVector,
              struct Descriptor *result, Array x, int64_t distance,
              Array boundary, SOURCE, Form resultForm, Form xForm,
              Form boundaryForm) {
  shift(PASS(result), PASS(x), NULL, 0, distance, false, PASS(boundary), 1,
        file, line);
}

//===----------------------------------------------------------------------===//
// Packing
//===----------------------------------------------------------------------===//

/// How many elements of `x` the mask chooses.
HELPER int64_t countChosen(ARRAY(x), ARRAY(mask)) {
  int64_t count = 0;
  UP_TO(k, countLines(PASS(x), 0)) {
    Line flags = lineOf(PASS(mask), 0, k);
    UP_TO(i, x->dimensions[0].extent)
    count += isChosen(PASS(mask), flags, i);
  }
  return count;
}

INLINED MODEL("_FortranAPack", void, modelPack, struct Descriptor *result,
              Array x, Array mask, Array vector, SOURCE, Form resultForm,
              Form xForm, Form maskForm, Form vectorForm) {
  REQUIRE(conforms(PASS(x), PASS(mask)), "MASK= has another shape than ARRAY=");
  int64_t chosen = countChosen(PASS(x), PASS(mask)), next = 0;
  int64_t total = vector ? vector->dimensions[0].extent : chosen;
  REQUIRE(total >= chosen, "PACK chooses more elements than VECTOR= has");
  result->dimensions[0].extent = total;
  Line to = allocateLike(PASS(result), PASS(x));
  UP_TO(k, countLines(PASS(x), 0)) {
    Line from = lineOf(PASS(x), 0, k), flags = lineOf(PASS(mask), 0, k);
    UP_TO(i, x->dimensions[0].extent)
    if (isChosen(PASS(mask), flags, i))
      move(AT(to, next++), AT(from, i), PASS(x));
  }
  if (vector)
    moveLine(skip(to, chosen), skip(lineOf(PASS(vector), 0, 0), chosen),
             total - chosen, PASS(x));
}

INLINED MODEL("_FortranAUnpack", void, modelUnpack, struct Descriptor *result,
              Array x, Array mask, Array field, SOURCE, Form resultForm,
              Form xForm, Form maskForm, Form fieldForm) {
  REQUIRE(conforms(PASS(mask), PASS(field)) &&
              countChosen(PASS(mask), PASS(mask)) <= x->dimensions[0].extent,
          "UNPACK has too short a VECTOR=, or a FIELD= of another shape");
  copyShape(result, PASS(mask));
  Line to = allocateLike(PASS(result), PASS(x)), from = lineOf(PASS(x), 0, 0);
  int64_t length = mask->dimensions[0].extent, next = 0;
  UP_TO(k, countLines(PASS(mask), 0)) {
    Line flags = lineOf(PASS(mask), 0, k), other = lineOf(PASS(field), 0, k);
    UP_TO(i, length) {
      if (isChosen(PASS(mask), flags, i))
        move(AT(to, k * length + i), AT(from, next++), PASS(x));
      else
        move(AT(to, k * length + i), AT(other, i), PASS(x));
    }
  }
}
