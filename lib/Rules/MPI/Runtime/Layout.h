// Where the floats of a datatype are. A layout outlives its datatype, which the
// program may free before the reverse sweep.

#ifndef ENZYMEMLIR_MPI_LAYOUT_H
#define ENZYMEMLIR_MPI_LAYOUT_H

#include "Session.h"

/// That of a float is its size.
typedef enum { Integers, Untyped, Unsupported, Floats = 4, Doubles = 8 } Kind;

typedef struct {
  int64_t offset, bytes;
  Kind kind;
} Run;

typedef struct {
  /// In the order in which they are sent.
  List runs;
  int64_t extent, bytes;
  /// The floats of one element, and the widest kind among them.
  int64_t numbers;
  Kind widest;
  /// The bytes around those floats and the address of the element.
  int64_t low, high;
  bool isPredefined, hasUntyped, hasUnsupported, isComplex;
} Layout;

/// As Open MPI numbers the constructors of datatypes. MPICH starts at one.
typedef enum {
  Named = 0,
  Duplicate = 1,
  Contiguous = 2,
  Vector = 3,
  ByteVector = 5,
  Indexed = 6,
  ByteIndexed = 8,
  IndexedBlocks = 9,
  Struct = 11,
  Subarray = 12,
  FortranReal = 14,
  FortranComplex = 15,
  FortranInteger = 16,
  Resized = 17,
  ByteIndexedBlocks = 18,
} Combiner;

typedef struct {
  Combiner combiner;
  int integers, addresses, types;
} Envelope;

static Envelope envelopeOf(Handle type, const char *place) {
  Envelope envelope;
  int combiner;
  check(MPI_Type_get_envelope(type, &envelope.integers, &envelope.addresses,
                              &envelope.types, &combiner),
        place);
  envelope.combiner = combiner - pick(0, 1);
  return envelope;
}

static bool isPredefined(Combiner combiner) {
  return combiner == Named ||
         (combiner >= FortranReal && combiner <= FortranInteger);
}

static void addRun(Layout *layout, Run run) {
  if (run.bytes == 0)
    return;
  layout->bytes += run.bytes;
  layout->hasUntyped |= run.kind == Untyped;
  layout->hasUnsupported |= run.kind == Unsupported;
  if (run.kind >= Floats) {
    layout->numbers += run.bytes / run.kind;
    layout->widest = most(layout->widest, run.kind);
    if (run.offset < layout->low)
      layout->low = run.offset;
    if (run.offset + run.bytes > layout->high)
      layout->high = run.offset + run.bytes;
  }
  size_t count = layout->runs.count;
  Run *last = count == 0 ? NULL : &ITEMS(Run, layout->runs)[count - 1];
  if (last && last->kind == run.kind &&
      last->offset + last->bytes == run.offset)
    last->bytes += run.bytes;
  else
    APPEND(Run, layout->runs) = run;
}

/// Whether consecutive elements are one run.
static bool isDense(const Layout *layout) {
  return layout->runs.count == 1 && layout->bytes == layout->extent;
}

static void addElements(Layout *layout, const Layout *element, int64_t offset,
                        int64_t count) {
  const Run *runs = ITEMS(Run, element->runs);
  if (isDense(element))
    return addRun(
        layout, (Run){offset + runs->offset, count * runs->bytes, runs->kind});
  for (; count > 0; --count, offset += element->extent)
    for (size_t i = 0; i < element->runs.count; ++i)
      addRun(layout,
             (Run){offset + runs[i].offset, runs[i].bytes, runs[i].kind});
}

/// The names of predefined types are the same in all libraries.
static void addPredefined(Layout *layout, Handle type, Combiner combiner) {
  char name[128] = "";
  int length, bytes;
  MPI_Type_get_name(type, name, &length);
  MPI_Type_size(type, &bytes);
  layout->isComplex = combiner == FortranComplex || strstr(name, "COMPLEX");
  bool isFloat = layout->isComplex || combiner == FortranReal ||
                 strstr(name, "DOUBLE") || strstr(name, "FLOAT") ||
                 strstr(name, "REAL");
  if (!isFloat) {
    bool isUntyped = strstr(name, "BYTE") || strstr(name, "CHAR") ||
                     strstr(name, "PACKED") || strstr(name, "INT8_T");
    if (strcmp(name, "MPI_SHORT_INT") == 0)
      bytes = layout->extent;
    return addRun(layout, (Run){0, bytes, isUntyped ? Untyped : Integers});
  }
  int index = strstr(name, "_INT") ? sizeof(int) : 0;
  int part = (bytes - index) >> layout->isComplex >> (name[4] == '2');
  addRun(layout, (Run){0, bytes - index,
                       part == Floats || part == Doubles ? part : Unsupported});
  addRun(layout, (Run){bytes - index, index, Integers});
}

/// `shape` holds the rank, the sizes, the subsizes, the starts and the order.
/// `level` counts the dimensions from the slowest.
static void addSubarray(Layout *layout, const Layout *element, const int *shape,
                        int level, int64_t index) {
  int rank = shape[0];
  bool isRowMajor = shape[1 + 3 * rank] == rowMajorOrder();
  const int *dimension = shape + 1 + (isRowMajor ? level : rank - 1 - level);
  index = index * dimension[0] + dimension[2 * rank];
  if (level == rank - 1)
    return addElements(layout, element, index * element->extent,
                       dimension[rank]);
  for (int i = 0; i < dimension[rank]; ++i)
    addSubarray(layout, element, shape, level + 1, index + i);
}

/// Adds the block `i` of a derived type whose constructor got these arguments.
static void addBlock(Layout *layout, const Layout *element, Combiner combiner,
                     const int *integers, const int64_t *addresses, int i) {
  int64_t extent = element->extent;
  switch (combiner) {
  case Duplicate:
  case Resized:
    layout->isComplex = element->isComplex;
    return addElements(layout, element, 0, 1);
  case Contiguous:
    return addElements(layout, element, 0, integers[0]);
  case Vector:
    return addElements(layout, element, extent * i * integers[2], integers[1]);
  case ByteVector:
    return addElements(layout, element, i * addresses[0], integers[1]);
  case Indexed:
    return addElements(layout, element, extent * integers[1 + integers[0] + i],
                       integers[1 + i]);
  case ByteIndexed:
  case Struct:
    return addElements(layout, element, addresses[i], integers[1 + i]);
  case IndexedBlocks:
    return addElements(layout, element, extent * integers[2 + i], integers[1]);
  case ByteIndexedBlocks:
    return addElements(layout, element, addresses[i], integers[1]);
  case Subarray:
    return addSubarray(layout, element, integers, 0, 0);
  default:
    return;
  }
}

static int blocksOf(Combiner combiner, const int *integers, const char *place) {
  switch (combiner) {
  case Duplicate:
  case Resized:
  case Contiguous:
  case Subarray:
    return 1;
  case Vector:
  case ByteVector:
  case Indexed:
  case ByteIndexed:
  case Struct:
  case IndexedBlocks:
  case ByteIndexedBlocks:
    return integers[0];
  default:
    stop("%s has a datatype from a constructor without a derivative, such as "
         "MPI_Type_create_darray; use MPI_Type_create_subarray or "
         "MPI_Type_indexed\n",
         place);
  }
}

static Layout flatten(Handle type, const char *place);

/// The library hands out the parts of a derived type for the caller to free.
static Layout flattenPart(Handle type, const char *place) {
  Layout layout = flatten(type, place);
  if (!layout.isPredefined)
    MPI_Type_free(&type);
  return layout;
}

static void addDerived(Layout *layout, Handle type, Envelope envelope,
                       const char *place) {
  int *integers = allocate(envelope.integers * sizeof(int));
  int64_t *addresses = allocate(envelope.addresses * sizeof(int64_t));
  void *types = allocate(envelope.types * sizeof(Handle));
  check(MPI_Type_get_contents(type, envelope.integers, envelope.addresses,
                              envelope.types, integers, addresses, types),
        place);
  int blocks = blocksOf(envelope.combiner, integers, place);
  bool isStruct = envelope.combiner == Struct;
  for (int part = 0; part < envelope.types; ++part) {
    Layout element = flattenPart(handleAt(types, part), place);
    for (int i = part; i < (isStruct ? part + 1 : blocks); ++i)
      addBlock(layout, &element, envelope.combiner, integers, addresses, i);
    free(element.runs.buffer.data);
  }
  free(types);
  free(addresses);
  free(integers);
}

static Layout flatten(Handle type, const char *place) {
  Layout layout = {};
  Envelope envelope = envelopeOf(type, place);
  int64_t lowerBound;
  MPI_Type_get_extent(type, &lowerBound, &layout.extent);
  layout.isPredefined = isPredefined(envelope.combiner);
  if (layout.isPredefined)
    addPredefined(&layout, type, envelope.combiner);
  else
    addDerived(&layout, type, envelope, place);
  return layout;
}

static bool isSameLayout(const Layout *a, const Layout *b) {
  bool isSame = a->extent == b->extent && a->isComplex == b->isComplex &&
                a->runs.count == b->runs.count;
  const Run *x = ITEMS(Run, a->runs), *y = ITEMS(Run, b->runs);
  for (size_t i = 0; isSame && i < a->runs.count; ++i)
    isSame = x[i].offset == y[i].offset && x[i].bytes == y[i].bytes &&
             x[i].kind == y[i].kind;
  return isSame;
}

/// A derived type is read again at each use: its handle may have been freed,
/// and given to another, by code that the derivative does not see.
static const Layout *layoutOf(Session *session, Handle type,
                              const char *place) {
  Layout *layout = (Layout *)lookUp(&session->layouts, type);
  if (layout && layout->isPredefined)
    return layout;
  Layout made = flatten(type, place);
  if (layout && isSameLayout(layout, &made)) {
    free(made.runs.buffer.data);
    return layout;
  }
  layout = APPEND(Layout *, session->allLayouts) = allocate(sizeof(Layout));
  *layout = made;
  put(&session->layouts, type, (uintptr_t)layout, outOfMemory);
  return layout;
}

/// The floats among the first `bytes` that elements of `layout` send.
static int64_t numbersIn(const Layout *layout, int64_t bytes) {
  if (layout->numbers == 0)
    return 0;
  int64_t numbers = bytes / layout->bytes * layout->numbers;
  bytes %= layout->bytes;
  for (const Run *run = ITEMS(Run, layout->runs); bytes > 0; ++run) {
    if (run->kind >= Floats)
      numbers += least(bytes, run->bytes) / run->kind;
    bytes -= run->bytes;
  }
  return numbers;
}

#endif // ENZYMEMLIR_MPI_LAYOUT_H
