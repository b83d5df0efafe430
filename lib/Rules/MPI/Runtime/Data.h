// The memory that a call sends or receives, and its shadows.
//
// Derivatives travel as *numbers*: the floats of the data in their order,
// without the rest, each as wide as the widest. That depends only on what MPI
// has sender and receiver agree on, whatever their datatypes look like.

#ifndef ENZYMEMLIR_MPI_DATA_H
#define ENZYMEMLIR_MPI_DATA_H

#include "Call.h"
#include "Layout.h"

#include <limits.h>

typedef struct {
  /// Null if this rank has no such data.
  const Layout *layout;
  /// The buffer that it lies in, and where in that, in elements.
  int side;
  int64_t start;
  /// It has so many blocks: of `count` elements, unless there are `counts`; and
  /// one after the other, unless there are `starts`.
  int blocks, count;
  int *counts, *starts;
  /// What it sends. A receive may get less than its elements.
  int64_t bytes;
  /// The buffer, and then its shadows, which may be null.
  char **memory;
} Data;

typedef enum {
  /// Between memory and numbers. `Take` leaves zeros behind.
  Read,
  Take,
  Write,
  Add,
  /// Between memory and all its bytes.
  Pack,
  Unpack,
  /// To the tracker of checkpoints.
  Note,
  Log,
} Action;

typedef struct {
  const Session *session;
  Action action;
  Kind wire;
  char *dense;
  int64_t remaining;
} Cursor;

typedef float Float __attribute__((aligned(1)));
typedef double Double __attribute__((aligned(1)));

static double numberAt(const char *numbers, Kind kind, int64_t index) {
  return kind == Floats ? ((const Float *)numbers)[index]
                        : ((const Double *)numbers)[index];
}

static void setNumber(char *numbers, Kind kind, int64_t index, double value) {
  if (kind == Floats)
    ((Float *)numbers)[index] = value;
  else
    ((Double *)numbers)[index] = value;
}

static void moveNumbers(char *restrict to, Kind toKind,
                        const char *restrict from, Kind fromKind, int64_t count,
                        bool adds) {
  if (toKind == fromKind && !adds)
    memcpy(to, from, count * toKind);
  else if (toKind == Doubles && fromKind == Doubles)
    for (int64_t i = 0; i < count; ++i)
      ((Double *)to)[i] += ((const Double *)from)[i];
  else
    for (int64_t i = 0; i < count; ++i)
      setNumber(to, toKind, i,
                numberAt(from, fromKind, i) +
                    (adds ? numberAt(to, toKind, i) : 0));
}

static void visitRun(Cursor *cursor, char *address, int64_t bytes, Kind kind) {
  const Session *session = cursor->session;
  Action action = cursor->action;
  bytes = least(bytes, cursor->remaining);
  cursor->remaining -= bytes;
  if (action == Note)
    return session->note(session->tracker, false, address, bytes, 0, 1);
  if (action == Log)
    return session->log(session->tracker, address, bytes);
  if (action == Pack || action == Unpack) {
    memcpy(action == Pack ? cursor->dense : address,
           action == Pack ? address : cursor->dense, bytes);
    cursor->dense += bytes;
    return;
  }
  if (kind < Floats)
    return;
  int64_t count = bytes / kind;
  if (action == Read || action == Take)
    moveNumbers(cursor->dense, cursor->wire, address, kind, count, false);
  else
    moveNumbers(address, kind, cursor->dense, cursor->wire, count,
                action == Add);
  if (action == Take)
    memset(address, 0, bytes);
  cursor->dense += count * cursor->wire;
}

static void visitBlock(Cursor *cursor, const Layout *layout, char *address,
                       int64_t count) {
  const Run *runs = ITEMS(Run, layout->runs);
  if (isDense(layout))
    return visitRun(cursor, address + runs->offset, count * runs->bytes,
                    runs->kind);
  for (; count > 0 && cursor->remaining > 0; --count, address += layout->extent)
    for (size_t i = 0; i < layout->runs.count; ++i)
      visitRun(cursor, address + runs[i].offset, runs[i].bytes, runs[i].kind);
}

static int countOfBlock(const Data *data, int block) {
  return data->counts ? data->counts[block] : data->count;
}

static int64_t startOfBlock(const Data *data, int block) {
  if (data->starts)
    return data->starts[block];
  int64_t start = 0;
  for (int i = 0; i < block; ++i)
    start += countOfBlock(data, i);
  return start;
}

static int64_t numbersOf(const Data *data) {
  return data->layout ? numbersIn(data->layout, data->bytes) : 0;
}

/// Acts on `data->memory[which]`. Memory without a shadow reads as zeros.
static void visit(const Session *session, const Data *data, int which,
                  Action action, char *dense) {
  const Layout *layout = data->layout;
  if (!layout || data->bytes == 0)
    return;
  char *memory = data->memory[which];
  if (which != 0 && !memory) {
    if (action == Read || action == Take)
      memset(dense, 0, numbersOf(data) * layout->widest);
    return;
  }
  Cursor cursor = {session, action, layout->widest, dense, data->bytes};
  int64_t start = data->start;
  for (int block = 0; block < data->blocks; ++block) {
    if (data->starts)
      start = data->starts[block];
    visitBlock(&cursor, layout, memory + start * layout->extent,
               countOfBlock(data, block));
    start += countOfBlock(data, block);
  }
}

/// Adds the numbers of each direction to its shadow, and frees them.
static void addNumbers(const Session *session, const Data *data,
                       char **numbers) {
  if (!*numbers)
    return;
  int64_t bytes = data->layout ? numbersOf(data) * data->layout->widest : 0;
  for (int i = 0; i < session->width; ++i)
    visit(session, data, 1 + i, Add, *numbers + i * bytes);
  free(*numbers);
  *numbers = NULL;
}

static Handle wireType(Kind kind) {
  return kind == Floats ? floatType() : doubleType();
}

static int toCount(int64_t count, const char *place) {
  require(count <= INT_MAX, place,
          "is too large for MPI to count its derivative; send it in parts");
  return (int)count;
}

/// Takes the addresses of `call`. Those of a replay may be others.
static void bind(Data *data, const Call *call) {
  int width = call->session->width;
  if (!data->layout)
    return;
  data->memory[0] = call->sides[data->side].buffer;
  memcpy(data->memory + 1, call->shadows + data->side * width,
         width * sizeof(char *));
}

static int *keepCounts(Session *session, const int *counts, int blocks) {
  size_t bytes = blocks * sizeof(int);
  return counts ? memcpy(keep(session, bytes), counts, bytes) : NULL;
}

static void checkData(const Data *data, const Call *call) {
  const Layout *layout = data->layout;
  if (data->bytes == 0)
    return;
  require(data->memory[0] || layout->numbers == 0, call->place,
          "has floats at MPI_BOTTOM; pass the address of the object, and a "
          "datatype with offsets from that");
  const Side *side = &call->sides[data->side];
  require(!data->memory[1] || layout->high - layout->low <= side->capacity,
          call->place,
          "has a datatype with floats outside its buffer; keep them in one "
          "struct or array, or send each variable by itself");
  if (!data->memory[1] || !side->holdsFloats)
    return;
  require(!layout->hasUnsupported, call->place,
          "has a datatype of floats other than float and double, which has no "
          "derivative; convert them to double");
  require(!layout->hasUntyped || layout->numbers != 0, call->place,
          "moves active floats as bytes; give it a datatype that names them, "
          "such as MPI_DOUBLE or one from MPI_Type_create_struct");
}

/// The data that `shape` describes, in the buffer `side` of `call`.
static Data describe(const Call *call, int side, const Side *shape,
                     int blocks) {
  Session *session = call->session;
  Data data = {.layout = layoutOf(session, shape->type, call->place),
               .side = side,
               .blocks = blocks,
               .count = shape->count,
               .counts = keepCounts(session, shape->counts, blocks),
               .starts = keepCounts(session, shape->starts, blocks),
               .memory = keep(session, (1 + session->width) * sizeof(char *))};
  for (int block = 0; block < blocks; ++block)
    data.bytes += countOfBlock(&data, block) * data.layout->bytes;
  require(data.bytes >= 0, call->place, "has a negative count");
  bind(&data, call);
  checkData(&data, call);
  return data;
}

/// One block of `all`.
static Data blockOf(const Data *all, int block) {
  int count = countOfBlock(all, block);
  return (Data){.layout = all->layout,
                .side = all->side,
                .start = startOfBlock(all, block),
                .blocks = 1,
                .count = count,
                .bytes = count * all->layout->bytes,
                .memory = all->memory};
}

#endif // ENZYMEMLIR_MPI_DATA_H
