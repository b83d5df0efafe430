// The arguments of a call, from C or Fortran. See Note [Signatures].

#ifndef ENZYMEMLIR_MPI_CALL_H
#define ENZYMEMLIR_MPI_CALL_H

#include "Codes.h"
#include "Session.h"

enum { Out, In };

/// The arguments about what is sent, or about what is received.
typedef struct {
  bool exists, hasCount, hasType;
  /// The program keeps floats with derivatives in the buffer's object.
  bool holdsFloats;
  /// That object has at most so many bytes.
  int64_t capacity;
  char *buffer;
  int count;
  const int *counts, *starts;
  Handle type;
  int peer, tag;
} Side;

typedef struct {
  Session *session;
  enum RoutineCode code;
  const char *signature, *place;
  bool isFortran;
  /// The tracker of checkpoints must hear of what it writes.
  bool notes;
  void *arguments[MaxParameters];
  Side sides[2];
  Handle comm, op;
  int root, length;
  void *requests;
  /// Null if they are ignored.
  char *statuses;
  int *flag, *number, *numbers;
  /// Those of each side, for each direction. Null where there is none.
  char *shadows[];
} Call;

static int integerAt(const Call *call, int index) {
  void *argument = call->arguments[index];
  return call->isFortran ? *(int *)argument : (int)(intptr_t)argument;
}

#define HANDLE_AT(Kind, call, index)                                           \
  ((call)->isFortran ? FROM_FORTRAN(Kind, integerAt(call, index))              \
                     : handleAt(&(call)->arguments[index], 0))

static void decodeBuffer(const Call *call, Side *side, char *buffer) {
  side->exists = true;
  side->buffer = call->isFortran ? bufferFromFortran(buffer) : buffer;
}

static void decodeSide(Call *call, Side *side, char letter, int index) {
  void *argument = call->arguments[index];
  switch (letter) {
  case 'S':
  case 'R':
    return decodeBuffer(call, side, argument);
  case 'n':
  case 'm':
    side->hasCount = true;
    side->count = integerAt(call, index);
    return;
  case 'N':
  case 'M':
    side->hasCount = true;
    side->counts = argument;
    return;
  case 'D':
  case 'E':
    side->starts = argument;
    return;
  case 't':
  case 'u':
    side->hasType = true;
    side->type = HANDLE_AT(Type, call, index);
    return;
  case 'd':
  case 's':
    side->peer = integerAt(call, index);
    return;
  default:
    side->tag = integerAt(call, index);
  }
}

static bool isIgnoredStatus(const Call *call, const void *status) {
  return call->isFortran ? isFortranNoStatus(status) : status == noStatus();
}

static void decodeArgument(Call *call, char letter, int index) {
  void *argument = call->arguments[index];
  if (strchr("SnNDtdg", letter))
    decodeSide(call, &call->sides[Out], letter, index);
  else if (strchr("RmMEush", letter))
    decodeSide(call, &call->sides[In], letter, index);
  else if (letter == 'B')
    for (int side = Out; side <= In; ++side)
      decodeBuffer(call, &call->sides[side], argument);
  else if (letter == 'c')
    call->comm = HANDLE_AT(Comm, call, index);
  else if (letter == 'o')
    call->op = HANDLE_AT(Op, call, index);
  else if (letter == 'r')
    call->root = integerAt(call, index);
  else if (letter == 'q')
    call->requests = argument;
  else if (letter == 'z' || letter == 'Z')
    call->statuses = isIgnoredStatus(call, argument) ? NULL : argument;
  else if (letter == 'f')
    call->flag = argument;
  else if (letter == 'x')
    call->number = argument;
  else if (letter == 'X')
    call->numbers = argument;
}

static void decode(Call *call) {
  for (int i = 0; call->signature[i]; ++i)
    decodeArgument(call, call->signature[i], i);
  Side *out = &call->sides[Out], *in = &call->sides[In];
  if (!in->hasCount) {
    in->count = out->count;
    in->counts = out->counts;
  }
  if (!in->hasType)
    in->type = out->type;
}

static Handle requestAt(const Call *call, int index) {
  return call->isFortran ? FROM_FORTRAN(Request, ((int *)call->requests)[index])
                         : handleAt(call->requests, index);
}

static void setRequest(const Call *call, int index, Handle request) {
  if (call->isFortran)
    ((int *)call->requests)[index] = TO_FORTRAN(Request, request);
  else
    setHandle(call->requests, index, request);
}

static void setStatus(const Call *call, int index, const Status *status) {
  if (call->statuses)
    memcpy(call->statuses + index * statusBytes(), status, statusBytes());
}

/// Where Fortran wants the error code.
static int *errorCodeOf(const Call *call) {
  return call->arguments[strlen(call->signature)];
}

/// The bytes that a call may write through its argument `index`, other than the
/// data of a message.
static size_t outputBytes(const Call *call, int index) {
  size_t handle = call->isFortran ? sizeof(int) : handleBytes();
  size_t length = call->length < 0 ? 0 : call->length;
  switch (call->signature[index]) {
  case 'f':
  case 'x':
    return sizeof(int);
  case 'X':
    return length * sizeof(int);
  case 'a':
    return sizeof(int64_t);
  case 'H':
    return handle;
  case 'q':
    return length * handle;
  case 'z':
    length = 1;
    [[fallthrough]];
  case 'Z':
    return isIgnoredStatus(call, call->arguments[index])
               ? 0
               : length * statusBytes();
  case '\0':
    return call->isFortran ? sizeof(int) : 0;
  default:
    return 0;
  }
}

/// Tells the tracker of checkpoints about those bytes: before they are written,
/// or afterwards, when a replay gets them back from the log.
static void trackOutputs(const Call *call, bool isBefore) {
  Session *session = call->session;
  for (int i = 0, count = strlen(call->signature); i <= count; ++i) {
    size_t bytes = outputBytes(call, i);
    if (bytes != 0 && isBefore)
      session->note(session->tracker, false, call->arguments[i], bytes, 0, 1);
    else if (bytes != 0)
      session->log(session->tracker, call->arguments[i], bytes);
  }
}

#endif // ENZYMEMLIR_MPI_CALL_H
