// The calls that start messages, wait for them, or look at them.

#ifndef ENZYMEMLIR_MPI_REQUESTS_H
#define ENZYMEMLIR_MPI_REQUESTS_H

#include "Turn.h"

/// What a call has done, which is all that the tape holds of it.
typedef struct {
  Session *session;
  struct Collective *collective;
  Message *started[2];
  int completedCount;
  Message *completed[];
} Record;

static Record *newRecord(Session *session, int completed) {
  Record *record =
      keep(session, sizeof(Record) + completed * sizeof(Message *));
  record->session = session;
  return record;
}

/// The program keeps the library's own handle, and may copy it anywhere.
static void addPending(Session *session, Message *message) {
  message->sameRequest = (Message *)lookUp(&session->pending, message->request);
  put(&session->pending, message->request, (uintptr_t)message, outOfMemory);
  ++session->pendingCount;
}

/// Null for a request that was made elsewhere.
static Message *takePending(Session *session, Handle request) {
  Message *message = (Message *)lookUp(&session->pending, request);
  if (!message)
    return NULL;
  put(&session->pending, request, (uintptr_t)message->sameRequest, outOfMemory);
  --session->pendingCount;
  return message;
}

/// Only a wait delivers the tangents of a receive, or tells its source.
static void checkNothingAwaited(const Session *session) {
  for (size_t i = 0; i < session->pending.capacity; ++i) {
    const Message *message = (Message *)session->pending.entries[i].value;
    for (; message; message = message->sameRequest)
      require(message->isSent || !hasAdjoint(message), message->place,
              "is still pending when the differentiated function returns; wait "
              "for it before that");
  }
}

/// Any send, receive or pair of them, blocking or not.
static Record *exchange(const Call *call) {
  Session *session = call->session;
  Record *record = newRecord(session, 2);
  if (call->sides[Out].exists)
    record->started[Out] = startSend(call);
  if (call->sides[In].exists) {
    guardTokens(call);
    record->started[In] = startReceive(call);
  }
  for (int side = Out; side <= In; ++side) {
    Message *message = record->started[side];
    if (message && call->requests) {
      setRequest(call, 0, message->request);
      addPending(session, message);
    } else if (message) {
      Status status = {};
      await(session, &message->request, &status, call->place);
      finish(session, message, &status);
      if (side == In)
        setStatus(call, 0, &status);
      record->completed[record->completedCount++] = message;
    }
  }
  return record;
}

/// Waits or tests. Returns the number of requests that have completed, and puts
/// their positions in `indices`.
static int callCompletion(const Call *call, void *requests, int *indices,
                          void *statuses) {
  int length = call->length, count = 0;
  int *flag = call->flag;
  if (call->code == CodeCompleteAll) {
    check(flag ? MPI_Testall(length, requests, flag, statuses)
               : MPI_Waitall(length, requests, statuses),
          call->place);
    for (; count < length && (!flag || *flag); ++count)
      indices[count] = count;
    return count;
  }
  if (call->code == CodeCompleteAny) {
    check(flag ? MPI_Testany(length, requests, indices, flag, statuses)
               : MPI_Waitany(length, requests, indices, statuses),
          call->place);
    count = *indices != undefined;
    *call->number = *indices + (count && call->isFortran);
    return count;
  }
  check(call->code == CodeWaitSome
            ? MPI_Waitsome(length, requests, call->number, indices, statuses)
            : MPI_Testsome(length, requests, call->number, indices, statuses),
        call->place);
  for (; count < *call->number; ++count)
    call->numbers[count] = indices[count] + call->isFortran;
  return count;
}

static Record *completeRequests(const Call *call) {
  Session *session = call->session;
  require(call->length >= 0, call->place, "has a negative count");
  size_t length = call->length, slots = length + 1;
  Message **messages = allocate(slots * sizeof(Message *));
  void *requests = allocate(slots * sizeof(Handle));
  int *indices = allocate(slots * sizeof(int));
  char *statuses = allocateZeros(slots * sizeof(Status));
  // Beforehand, since another thread may get a handle as soon as it is free.
  for (size_t i = 0; i < length; ++i) {
    setHandle(requests, i, requestAt(call, i));
    messages[i] = takePending(session, handleAt(requests, i));
  }
  unlock(session);
  int count = callCompletion(call, requests, indices, statuses);
  lock(session);

  Record *record = count == 0 ? NULL : newRecord(session, count);
  if (call->code == CodeCompleteAny)
    setStatus(call, 0, (Status *)statuses);
  for (int i = 0; i < count; ++i) {
    Status status;
    memcpy(&status, statuses + i * statusBytes(), sizeof(Status));
    Message *message = messages[indices[i]];
    if (message) {
      finish(session, message, &status);
      record->completed[record->completedCount++] = message;
    }
    setStatus(call, i, &status);
    setRequest(call, indices[i], handleAt(requests, indices[i]));
  }
  for (size_t i = 0; i < length; ++i)
    if (messages[i] && !messages[i]->isComplete)
      addPending(session, messages[i]);
  free(statuses);
  free(indices);
  free(requests);
  free(messages);
  return record;
}

static void freeRequest(const Call *call) {
  Session *session = call->session;
  Handle request = requestAt(call, 0);
  Message *message = takePending(session, request);
  require(!message || message->isSent || !hasAdjoint(message), call->place,
          "gives up a receive of floats; wait for it instead");
  if (message && message->staging) {
    APPEND(Flight, session->flights) = (Flight){request, message->staging};
    message->staging = NULL;
  } else {
    check(MPI_Request_free(&request), call->place);
  }
  setRequest(call, 0, nullRequest());
}

/// In the error field of a status, which a probe leaves undefined: its count
/// takes in any tangents. Only the datatype will tell whether there are some.
enum { probedMark = 0x7a4e7a4e };

static void probeMessage(const Call *call) {
  const Side *in = &call->sides[In];
  Status status = {};
  guardTokens(call);
  unlock(call->session);
  check(call->flag
            ? MPI_Iprobe(in->peer, in->tag, call->comm, call->flag, &status)
            : MPI_Probe(in->peer, in->tag, call->comm, &status),
        call->place);
  lock(call->session);
  if (!call->session->isReverse)
    *errorOf(&status) = probedMark;
  setStatus(call, 0, &status);
}

static void countElements(const Call *call) {
  Session *session = call->session;
  Handle type = call->sides[Out].type;
  Status status;
  memcpy(&status, call->arguments[0], statusBytes());
  if (*errorOf(&status) == probedMark) {
    const Layout *layout = layoutOf(session, type, call->place);
    int bytes;
    MPI_Get_count(&status, packedType(), &bytes);
    if (bytes != 0 && layout->numbers == 0)
      put(&session->probedBytes, envelopeKey(&status), bytes, outOfMemory);
    MPI_Status_set_elements(&status, packedType(),
                            (int)withoutTangents(session, layout, bytes));
  }
  check(call->code == CodeGetCount
            ? MPI_Get_count(&status, type, call->number)
            : MPI_Get_elements(&status, type, call->number),
        call->place);
}

#endif // ENZYMEMLIR_MPI_REQUESTS_H
