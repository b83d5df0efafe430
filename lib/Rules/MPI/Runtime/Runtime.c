// What derivatives call in place of MPI. See Note [Messages]. The compiler
// prefixes each name, and passes only pointers and 64-bit integers.

#include "Collectives.h"
#include "Requests.h"

Session *create(int64_t isReverse, int64_t width) {
  Session *session = allocateZeros(sizeof(Session));
  session->isReverse = isReverse;
  session->width = (int)width;
  return session;
}

/// Gives the session the tracker of checkpoints, and two of its functions.
void attach(Session *session, void *tracker, NoteFunction *note,
            LogFunction *log) {
  session->tracker = tracker;
  session->note = note;
  session->log = log;
}

Call *begin(Session *session, int64_t code, const char *signature,
            int64_t isFortran, const char *place, void *a, void *b, void *c,
            void *d, void *e, void *f, void *g, void *h, void *i, void *j,
            void *k, void *l, void *m) {
  Call *call =
      allocateZeros(sizeof(Call) + 2 * session->width * sizeof(char *));
  *call = (Call){.session = session,
                 .code = code,
                 .signature = signature,
                 .place = place,
                 .isFortran = isFortran,
                 .arguments = {a, b, c, d, e, f, g, h, i, j, k, l, m},
                 .length = 1};
  const char *length = strchr(signature, 'k');
  if (length)
    call->length = integerAt(call, length - signature);
  return call;
}

void setShadow(Call *call, int64_t side, int64_t direction, char *shadow,
               int64_t holdsFloats, int64_t capacity) {
  call->shadows[side * call->session->width + direction] = shadow;
  call->sides[side].holdsFloats = holdsFloats;
  call->sides[side].capacity = capacity;
}

/// Not before the first call, since the request may initialize MPI itself.
static void meetLibrary(Session *session, const char *place) {
  enum { spareTags = 16, leastBound = 32767 };
  if (session->tokenTag != 0)
    return;
  require(isKnownLibrary(), place,
          "has a derivative only with Open MPI, MPICH, and libraries with the "
          "binary interface of MPICH");
  int *bound, isKnown = false;
  check(MPI_Comm_get_attr(worldComm(), tagBoundKey(), &bound, &isKnown), place);
  session->tokenTag = (isKnown ? *bound : leastBound) - spareTags;
}

static void freeComm(const Call *call) {
  Session *session = call->session;
  void *variable = call->arguments[0];
  Handle comm = call->isFortran ? FROM_FORTRAN(Comm, *(int *)variable)
                                : handleAt(variable, 0);
  if (session->isReverse && lookUp(&session->neededComms, comm))
    APPEND(Handle, session->freedComms) = comm;
  else
    check(MPI_Comm_free(&comm), call->place);
  if (call->isFortran)
    *(int *)variable = TO_FORTRAN(Comm, nullComm());
  else
    setHandle(variable, 0, nullComm());
}

static Record *execute(const Call *call) {
  switch (call->code) {
  case CodeSend:
  case CodeSsend:
  case CodeBsend:
    return exchange(call);
  case CodeCompleteAll:
  case CodeCompleteAny:
  case CodeWaitSome:
  case CodeTestSome:
    return completeRequests(call);
  case CodeProbe:
    return probeMessage(call), NULL;
  case CodeGetCount:
  case CodeGetElements:
    return countElements(call), NULL;
  case CodeRequestFree:
    return freeRequest(call), NULL;
  case CodeCommFree:
    return freeComm(call), NULL;
  default: {
    Record *record = newRecord(call->session, 0);
    record->collective = runCollective(call);
    return record;
  }
  }
}

/// Logs all that a call has received in the first run of a step, and brings it
/// back in a replay. Returns the record of the first run.
static Record *logCall(const Call *call, Record *record) {
  Session *session = call->session;
  session->log(session->tracker, (char *)&record, sizeof(record));
  trackOutputs(call, /*isBefore=*/false);
  if (!record)
    return NULL;
  for (int side = Out; side <= In; ++side) {
    if (record->started[side])
      bind(&record->started[side]->data, call);
    if (record->collective)
      bind(&record->collective->data[side], call);
  }
  for (int i = 0; i < record->completedCount; ++i)
    if (!record->completed[i]->isSent)
      visit(session, &record->completed[i]->data, 0, Log, NULL);
  if (record->collective)
    visit(session, &record->collective->data[In], 0, Log, NULL);
  return record;
}

/// Makes the call, unless it is a replay, and ends `call`.
Record *run(Call *call, int64_t isReplay, int64_t notes) {
  Session *session = call->session;
  Record *record = NULL;
  lock(session);
  ++session->busy;
  decode(call);
  if (!isReplay) {
    meetLibrary(session, call->place);
    if ((call->notes = notes))
      trackOutputs(call, /*isBefore=*/true);
    record = execute(call);
    if (call->isFortran)
      *errorCodeOf(call) = 0;
  }
  if (session->tracker)
    record = logCall(call, record);
  if (--session->busy == 0 && session->pendingCount == 0 && !session->isReverse)
    releaseKept(session);
  unlock(session);
  free(call);
  return record;
}

/// The two that surround a passive call in a request with checkpoints.
void notePassive(Call *call) { trackOutputs(call, /*isBefore=*/true); }

void logPassive(Call *call) {
  trackOutputs(call, /*isBefore=*/false);
  free(call);
}

void reverse(Record *record) {
  if (!record)
    return;
  Session *session = record->session;
  lock(session);
  if (!session->hasTurned)
    checkNothingAwaited(session);
  turn(session);
  for (int i = record->completedCount - 1; i >= 0; --i)
    startAdjoint(session, record->completed[i]);
  if (record->started[Out])
    awaitAdjoint(session, record->started[Out]);
  unlock(session);
  if (record->collective && record->collective->wire != Integers)
    passAdjoints(session, record->collective);
}

/// Follows the reverse of a call that sends. It waits for nothing, so other
/// threads can be kept from the shadows meanwhile.
void addAdjoints(Record *record) {
  Message *sent = record->started[Out];
  Collective *c = record->collective;
  if (sent)
    addNumbers(record->session, &sent->data, &sent->staging);
  if (c)
    addNumbers(record->session, &c->data[Out], &c->adjoints);
}

void destroy(Session *session) {
  if (!session->isReverse)
    checkNothingAwaited(session);
  dismissGuards(session);
  land(session, /*waits=*/true);
  releaseComms(session);
  for (size_t i = 0; i < session->freedComms.count; ++i)
    MPI_Comm_free(&ITEMS(Handle, session->freedComms)[i]);
  for (size_t i = 0; i < session->allLayouts.count; ++i) {
    Layout *layout = ITEMS(Layout *, session->allLayouts)[i];
    free(layout->runs.buffer.data);
    free(layout);
  }
  releaseKept(session);
  List *lists[] = {&session->allLayouts, &session->messages, &session->flights,
                   &session->guards, &session->freedComms};
  for (size_t i = 0; i < sizeof(lists) / sizeof(*lists); ++i)
    free(lists[i]->buffer.data);
  free(session->layouts.entries);
  free(session->pending.entries);
  free(session->probedBytes.entries);
  free(session->neededComms.entries);
  free(session);
}

/// Nothing calls it, so a module that still has it has all the others.
void complete(void) {}
