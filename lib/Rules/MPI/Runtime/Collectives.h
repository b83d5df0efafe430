// The tangent of a collective is the same collective on numbers, and its
// adjoint is the transposed one. Any reduction is a sum of weighted terms.

#ifndef ENZYMEMLIR_MPI_COLLECTIVES_H
#define ENZYMEMLIR_MPI_COLLECTIVES_H

#include "Data.h"

typedef struct Collective {
  enum RoutineCode code;
  const char *place;
  Handle comm;
  int root, rank, size;
  /// Its blocks have counts of their own.
  bool isVarying;
  Data data[2];
  /// That of the numbers; `Integers` if there are none.
  Kind wire;
  /// The slope of the result in each number that this rank gives; null for 1.
  double *weights;
  /// The adjoints of those numbers, once they have arrived.
  char *adjoints;
} Collective;

static bool reduces(enum RoutineCode code) { return code >= CodeReduce; }

/// The number of blocks that this rank has on one side. MPI ignores the
/// arguments of a side that has none.
static int blocksOn(const Collective *c, int side) {
  bool isRoot = c->rank == c->root;
  switch (c->code) {
  case CodeBcast:
    return isRoot == (side == Out);
  case CodeGather:
    return side == Out ? 1 : isRoot * c->size;
  case CodeScatter:
    return side == In ? 1 : isRoot * c->size;
  case CodeAllgather:
    return side == Out ? 1 : c->size;
  case CodeAlltoall:
    return c->size;
  case CodeReduce:
    return side == Out || isRoot;
  case CodeReduceScatter:
    return side == In ? 1 : c->size;
  case CodeExscan:
    return side == Out || c->rank != 0;
  default:
    return 1;
  }
}

/// What is in place gets a second description, in the other side's buffer.
static void describeSides(Collective *c, const Call *call) {
  Side shapes[2] = {call->sides[Out], call->sides[In]};
  if (c->code == CodeReduceScatter && c->isVarying)
    shapes[In] =
        (Side){.count = shapes[Out].counts[c->rank], .type = shapes[Out].type};
  for (int side = Out; side <= In; ++side)
    if (blocksOn(c, side) != 0 && call->sides[side].buffer != inPlace())
      c->data[side] = describe(call, side, &shapes[side], blocksOn(c, side));
  for (int side = Out; side <= In; ++side) {
    const Data *other = &c->data[!side];
    if (blocksOn(c, side) == 0 || call->sides[side].buffer != inPlace())
      continue;
    if (reduces(c->code))
      c->data[side] = describe(call, !side, &shapes[side], blocksOn(c, side));
    else if (other->layout)
      c->data[side] =
          c->code == CodeAlltoall ? *other : blockOf(other, c->rank);
  }
}

static int callCollective(const Collective *c, enum RoutineCode code,
                          const Side *out, const Side *in, Handle op) {
#define ONE(side) side->buffer, side->count, side->type
#define EACH(side) side->buffer, side->counts, side->starts, side->type
  bool isVarying = c->isVarying;
  switch (code) {
  case CodeBcast:
    return MPI_Bcast(ONE(in), c->root, c->comm);
  case CodeGather:
    return isVarying ? MPI_Gatherv(ONE(out), EACH(in), c->root, c->comm)
                     : MPI_Gather(ONE(out), ONE(in), c->root, c->comm);
  case CodeScatter:
    return isVarying ? MPI_Scatterv(EACH(out), ONE(in), c->root, c->comm)
                     : MPI_Scatter(ONE(out), ONE(in), c->root, c->comm);
  case CodeAllgather:
    return isVarying ? MPI_Allgatherv(ONE(out), EACH(in), c->comm)
                     : MPI_Allgather(ONE(out), ONE(in), c->comm);
  case CodeAlltoall:
    return isVarying ? MPI_Alltoallv(EACH(out), EACH(in), c->comm)
                     : MPI_Alltoall(ONE(out), ONE(in), c->comm);
  case CodeReduce:
    return MPI_Reduce(out->buffer, ONE(in), op, c->root, c->comm);
  case CodeAllreduce:
    return MPI_Allreduce(out->buffer, ONE(in), op, c->comm);
  case CodeReduceScatter:
    return isVarying
               ? MPI_Reduce_scatter(out->buffer, in->buffer, out->counts,
                                    in->type, op, c->comm)
               : MPI_Reduce_scatter_block(out->buffer, ONE(in), op, c->comm);
  case CodeScan:
    return MPI_Scan(out->buffer, ONE(in), op, c->comm);
  default:
    return MPI_Exscan(out->buffer, ONE(in), op, c->comm);
  }
#undef EACH
#undef ONE
}

//===----------------------------------------------------------------------===//
// Weights
//===----------------------------------------------------------------------===//

/// MPI gives a tie to the lowest rank.
static void weighExtremes(Collective *c, const char *terms, int count,
                          Handle op) {
  struct {
    double value;
    int rank;
  } *best = allocate(count * sizeof(*best));
  for (int i = 0; i < count; ++i) {
    best[i].value = numberAt(terms, c->wire, i);
    best[i].rank = c->rank;
  }
  check(MPI_Allreduce(inPlace(), best, count, doubleIntType(), op, c->comm),
        c->place);
  for (int i = 0; i < count; ++i)
    c->weights[i] = best[i].rank == c->rank;
  free(best);
}

/// The `count` numbers of each rank, one after the other.
static char *gatherAll(const Collective *c, char *numbers, int count) {
  char *all = allocate((size_t)count * c->size * c->wire);
  Handle type = wireType(c->wire);
  check(MPI_Allgather(numbers, count, type, all, count, type, c->comm),
        c->place);
  return all;
}

/// Dividing the result would fail at a zero.
static void weighFactors(Collective *c, char *terms, int count) {
  char *all = gatherAll(c, terms, count);
  for (int i = 0; i < count; ++i) {
    c->weights[i] = 1;
    for (int64_t rank = 0; rank < c->size; ++rank)
      if (rank != c->rank)
        c->weights[i] *= numberAt(all, c->wire, rank * count + i);
  }
  free(all);
}

static void weigh(Collective *c, const Call *call) {
  Handle op = call->op;
  bool isMax = op == maxOp() || op == maxlocOp();
  bool isExtreme = isMax || op == minOp() || op == minlocOp();
  require(isExtreme || (op == productOp() && !c->data[Out].layout->isComplex),
          c->place,
          "reduces floats by an operation without a derivative; gather them "
          "and combine them in a loop, or call it from an inactive function");
  require(c->code != CodeScan && c->code != CodeExscan, c->place,
          "has a derivative only with MPI_SUM; gather the terms, and combine "
          "them in a loop");
  int count = toCount(numbersOf(&c->data[Out]), c->place);
  char *terms = allocate((size_t)count * c->wire);
  visit(call->session, &c->data[Out], 0, Read, terms);
  if (isExtreme)
    weighExtremes(c, terms, count, isMax ? maxlocOp() : minlocOp());
  else
    weighFactors(c, terms, count);
  free(terms);
}

/// A term that has lost gets no NaN from an infinite derivative.
static void applyWeights(const Collective *c, char *numbers) {
  int64_t count = c->weights ? numbersOf(&c->data[Out]) : 0;
  for (int64_t i = 0; i < count; ++i)
    setNumber(
        numbers, c->wire, i,
        c->weights[i] == 0 ? 0 : c->weights[i] * numberAt(numbers, c->wire, i));
}

//===----------------------------------------------------------------------===//
// Derivatives
//===----------------------------------------------------------------------===//

static enum RoutineCode transposeOf(enum RoutineCode code) {
  switch (code) {
  case CodeBcast:
    return CodeReduce;
  case CodeReduce:
    return CodeBcast;
  case CodeGather:
    return CodeScatter;
  case CodeScatter:
    return CodeGather;
  case CodeAllgather:
    return CodeReduceScatter;
  case CodeReduceScatter:
    return CodeAllgather;
  default:
    return code;
  }
}

/// Room for the numbers of one side, as the arguments of a collective.
static Side numbersOn(const Collective *c, int side) {
  const Data *data = &c->data[side];
  // A rank without this side still has its part in a reduction.
  if (!data->layout && (c->code == CodeBcast || reduces(c->code)))
    data = &c->data[!side];
  int *counts = allocate(2 * data->blocks * sizeof(int));
  int *starts = counts + data->blocks;
  int64_t total = 0;
  for (int i = 0; i < data->blocks; ++i) {
    starts[i] = c->isVarying ? toCount(total, c->place) : 0;
    counts[i] =
        toCount(countOfBlock(data, i) * data->layout->numbers, c->place);
    total += counts[i];
  }
  return (Side){.buffer = data == &c->data[side]
                              ? allocate(total * c->wire)
                              : allocateZeros(total * c->wire),
                .count = data->blocks == 0 ? 0 : counts[0],
                .counts = counts,
                .starts = starts,
                .type = wireType(c->wire)};
}

/// A difference of sums from the front would cancel.
static void sumLaterRanks(const Collective *c, const Side *from, Side *to) {
  size_t bytes = (size_t)from->count * c->wire;
  char *all = gatherAll(c, from->buffer, from->count);
  memset(to->buffer, 0, bytes);
  for (int rank = c->rank + (c->code == CodeExscan); rank < c->size; ++rank)
    moveNumbers(to->buffer, c->wire, all + rank * bytes, c->wire, from->count,
                true);
  free(all);
}

static void transfer(const Collective *c, enum RoutineCode code,
                     const Side *from, const Side *to) {
  if (code == CodeBcast && c->rank == c->root)
    memcpy(to->buffer, from->buffer, (size_t)to->count * c->wire);
  check(callCollective(c, code, from, to, sumOp()), c->place);
}

static void freeNumbers(const Side *side) {
  free(side->buffer);
  free((void *)side->counts);
}

static void passTangents(const Session *session, const Collective *c) {
  Side out = numbersOn(c, Out), in = numbersOn(c, In);
  for (int which = 1; which <= session->width; ++which) {
    visit(session, &c->data[Out], which, Read, out.buffer);
    applyWeights(c, out.buffer);
    transfer(c, c->code, &out, &in);
    visit(session, &c->data[In], which, Write, in.buffer);
  }
  freeNumbers(&out);
  freeNumbers(&in);
}

static void passAdjoints(const Session *session, Collective *c) {
  Side out = numbersOn(c, Out), in = numbersOn(c, In);
  size_t bytes = numbersOf(&c->data[Out]) * c->wire;
  c->adjoints = allocate(session->width * bytes);
  for (int i = 0; i < session->width; ++i) {
    visit(session, &c->data[In], 1 + i, Take, in.buffer);
    if (c->code == CodeScan || c->code == CodeExscan)
      sumLaterRanks(c, &in, &out);
    else
      transfer(c, transposeOf(c->code), &in, &out);
    applyWeights(c, out.buffer);
    memcpy(c->adjoints + i * bytes, out.buffer, bytes);
  }
  freeNumbers(&out);
  freeNumbers(&in);
}

static Collective *runCollective(const Call *call) {
  Session *session = call->session;
  Collective *c = keep(session, sizeof(Collective));
  *c = (Collective){.code = call->code,
                    .place = call->place,
                    .comm = call->comm,
                    .root = call->root,
                    .isVarying = strpbrk(call->signature, "NM") != NULL};
  int isInter;
  check(MPI_Comm_test_inter(c->comm, &isInter), c->place);
  require(!isInter, c->place,
          "has no derivative on an intercommunicator; use MPI_Intercomm_merge");
  MPI_Comm_rank(c->comm, &c->rank);
  MPI_Comm_size(c->comm, &c->size);
  describeSides(c, call);
  for (int side = Out; side <= In; ++side)
    if (c->data[side].layout)
      c->wire = most(c->wire, c->data[side].layout->widest);
  if (c->wire != Integers)
    addUse(session, c->comm, IsNeeded);
  if (c->wire != Integers && reduces(c->code) && call->op != sumOp())
    c->weights = keep(session, numbersOf(&c->data[Out]) * sizeof(double));
  if (call->notes)
    visit(session, &c->data[In], 0, Note, NULL);

  unlock(session);
  if (c->weights)
    weigh(c, call);
  check(
      callCollective(c, c->code, &call->sides[Out], &call->sides[In], call->op),
      c->place);
  if (!session->isReverse && c->wire != Integers)
    passTangents(session, c);
  lock(session);
  return c;
}

#endif // ENZYMEMLIR_MPI_COLLECTIVES_H
