// Messages from one rank to another, in the forward sweep and in reverse.

#ifndef ENZYMEMLIR_MPI_MESSAGES_H
#define ENZYMEMLIR_MPI_MESSAGES_H

#include "Data.h"

typedef struct Message {
  Data data;
  const char *place;
  Handle comm;
  bool isSent, isComplete;
  /// Those of a receive are known once it is complete.
  int peer, tag;
  /// Its place among the session's messages, and then the tag of its adjoint.
  int64_t order;
  /// What the library reads or writes in place of the program's buffer.
  char *staging;
  Handle request;
  /// Libraries give one handle to all sends that were complete at once.
  struct Message *sameRequest;
} Message;

static bool hasTangents(const Session *session, const Layout *layout) {
  return !session->isReverse && layout->numbers != 0;
}

/// The size of so many bytes of data together with their tangents.
static int64_t withTangents(const Session *session, const Layout *layout,
                            int64_t bytes) {
  if (!hasTangents(session, layout))
    return bytes;
  return bytes + session->width * numbersIn(layout, bytes) * layout->widest;
}

static int64_t withoutTangents(const Session *session, const Layout *layout,
                               int64_t bytes) {
  if (!hasTangents(session, layout))
    return bytes;
  int64_t each = withTangents(session, layout, layout->bytes);
  return bytes / each * layout->bytes + bytes % each * layout->bytes / each;
}

/// Moves the data and then any tangents to or from `message->staging`.
static void stage(const Session *session, const Message *message) {
  const Data *data = &message->data;
  char *next = message->staging;
  visit(session, data, 0, message->isSent ? Pack : Unpack, next);
  if (!hasTangents(session, data->layout))
    return;
  next += data->bytes;
  for (int which = 1; which <= session->width; ++which) {
    visit(session, data, which, message->isSent ? Read : Write, next);
    next += numbersOf(data) * data->layout->widest;
  }
}

static Message *newMessage(const Call *call, int side) {
  Session *session = call->session;
  const Side *arguments = &call->sides[side];
  Message *message = keep(session, sizeof(Message));
  *message = (Message){.place = call->place,
                       .comm = call->comm,
                       .isSent = side == Out,
                       .peer = arguments->peer,
                       .tag = arguments->tag};
  if (message->peer == nullRank())
    return message;
  require(message->tag != session->tokenTag, call->place,
          "has the tag that derivatives reserve; use a smaller one");
  message->data = describe(call, side, arguments, 1);
  if (session->isReverse && numbersOf(&message->data) != 0) {
    message->order = session->messages.count;
    APPEND(Message *, session->messages) = message;
    claimComm(session, call->comm, call->place);
  }
  return message;
}

/// Allocates the staging, and returns its size.
static int makeStaging(const Session *session, Message *message) {
  int64_t bytes =
      withTangents(session, message->data.layout, message->data.bytes);
  message->staging = allocate(bytes);
  return toCount(bytes, message->place);
}

static Message *startReceive(const Call *call) {
  Session *session = call->session;
  Message *message = newMessage(call, In);
  Side in = call->sides[In];
  const Layout *layout = message->data.layout;
  if (call->notes)
    visit(session, &message->data, 0, Note, NULL);
  if (layout && hasTangents(session, layout)) {
    in.count = makeStaging(session, message);
    in.buffer = message->staging;
    in.type = packedType();
  }
  check(MPI_Irecv(in.buffer, in.count, in.type, in.peer, in.tag, call->comm,
                  &message->request),
        call->place);
  return message;
}

/// A program may count on the library to buffer a message that its tangents
/// make too large for that. So a staged send is complete at once, and its
/// request is that of a send to nobody.
static Message *startSend(const Call *call) {
  Session *session = call->session;
  Message *message = newMessage(call, Out);
  Side out = call->sides[Out];
  const Layout *layout = message->data.layout;
  bool isReplaced = call->signature[0] == 'B';
  if (layout && (isReplaced || hasTangents(session, layout))) {
    out.count = makeStaging(session, message);
    out.buffer = message->staging;
    out.type = packedType();
    stage(session, message);
  }
  if (message->staging && call->code != CodeSsend) {
    dispatch(session, message->staging, out.count, out.type, out.peer, out.tag,
             call->comm, call->place);
    message->staging = NULL;
    out = (Side){.type = packedType(), .peer = nullRank()};
  }
#define SEND(routine)                                                          \
  routine(out.buffer, out.count, out.type, out.peer, out.tag, call->comm,      \
          &message->request)
  check(call->code == CodeSsend   ? SEND(MPI_Issend)
        : call->code == CodeBsend ? SEND(MPI_Ibsend)
                                  : SEND(MPI_Isend),
        call->place);
#undef SEND
  return message;
}

static uintptr_t envelopeKey(const Status *status) {
  return (uintptr_t)(sourceOf(status) + 1) << 32 | (uint32_t)tagOf(status);
}

/// Only the receive shows that such a size has taken in tangents.
static void checkProbedBytes(Session *session, const Message *message,
                             const Status *status, int bytes) {
  uintptr_t probed = lookUp(&session->probedBytes, envelopeKey(status));
  if (probed == 0)
    return;
  require(!message->staging || probed != (uintptr_t)bytes, message->place,
          "has received floats that were counted as bytes, tangents included; "
          "give MPI_Get_count the datatype of the receive");
  put(&session->probedBytes, envelopeKey(status), 0, outOfMemory);
}

/// The status comes to count the data alone.
static void finishReceive(Session *session, Message *message, Status *status) {
  Data *data = &message->data;
  int bytes = 0;
  MPI_Get_count(status, packedType(), &bytes);
  message->peer = sourceOf(status);
  message->tag = tagOf(status);
  require(bytes != undefined, message->place,
          "is too large for MPI to count its bytes; send it in parts");
  checkProbedBytes(session, message, status, bytes);
  data->bytes = withoutTangents(session, data->layout, bytes);
  if (!message->staging)
    return;
  require(
      withTangents(session, data->layout, data->bytes) == bytes, message->place,
      "has received floats without their tangents; send them in a request "
      "of the same mode and width, or receive them in an inactive function");
  stage(session, message);
  MPI_Status_set_elements(status, packedType(), (int)data->bytes);
}

static void finish(Session *session, Message *message, Status *status) {
  if (!message->isSent && message->data.layout)
    finishReceive(session, message, status);
  free(message->staging);
  message->staging = NULL;
  message->isComplete = true;
}

//===----------------------------------------------------------------------===//
// Adjoints
//===----------------------------------------------------------------------===//

static bool hasAdjoint(const Message *message) {
  return numbersOf(&message->data) != 0;
}

/// The reverse of the end of a message. It never waits.
static void startAdjoint(Session *session, Message *message) {
  const Data *data = &message->data;
  if (!hasAdjoint(message))
    return;
  Kind wire = data->layout->widest;
  int64_t each = numbersOf(data);
  int count = toCount(each * session->width, message->place);
  char *numbers = allocate((size_t)count * wire);
  int tag = (int)message->order;
  if (message->isSent) {
    message->staging = numbers;
    message->request = 0;
    return check(MPI_Irecv(numbers, count, wireType(wire), message->peer, tag,
                           message->comm, &message->request),
                 message->place);
  }
  for (int i = 0; i < session->width; ++i)
    visit(session, data, 1 + i, Take, numbers + i * each * wire);
  dispatch(session, numbers, count, wireType(wire), message->peer, tag,
           message->comm, message->place);
}

/// The reverse of its start, but for adding what has arrived. The adjoint of a
/// receive is left to complete by itself, since the program may have counted on
/// a send being buffered.
static void awaitAdjoint(Session *session, Message *sent) {
  if (!hasAdjoint(sent))
    return;
  if (!sent->staging)
    startAdjoint(session, sent);
  await(session, &sent->request, noStatus(), sent->place);
}

#endif // ENZYMEMLIR_MPI_MESSAGES_H
