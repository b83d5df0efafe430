// Where a rank turns from the forward sweep to the reverse.
//
// Note [Tokens]
// Adjoints use the program's communicators, since making a private one would
// need ranks that have no part in the request. So no adjoint may reach a rank
// that can still run a receive of the program. A rank that turns sends a
// *token* to each rank that it has sent floats to, and sends no adjoint before
// it has the tokens of the ranks that it has received floats from.
//
// Only a wildcard tag could catch a token. Before the first, a rank posts a
// *guard* for each possible source: a receive of its token, which MPI matches
// first because it is older.
//
// Both ends then sort their messages by tag and order. MPI keeps messages with
// one tag in order, so this gives each the same number at both ends, from which
// the tag of its adjoint follows.

#ifndef ENZYMEMLIR_MPI_TURN_H
#define ENZYMEMLIR_MPI_TURN_H

#include "Messages.h"

typedef struct {
  int64_t messages, width;
} Token;

typedef struct Guard {
  Handle comm, request;
  int peer;
  Token token;
  struct Guard *next;
} Guard;

/// The guards that have caught a token, the oldest first. One may come from a
/// rank that is a request ahead, so they outlive the session. Weak, so that the
/// files of a program share them.
WEAK struct {
  bool isLocked;
  Guard *first;
} caught;

static void guardTokens(const Call *call) {
  Session *session = call->session;
  if (!session->isReverse || call->sides[In].tag != anyTag)
    return;
  // The tokens of a named source come after the message that is awaited.
  if (call->sides[In].peer != anySource() && !call->flag)
    return;
  if (!addUse(session, call->comm, IsGuarded))
    return;
  int isInter, size;
  MPI_Comm_test_inter(call->comm, &isInter);
  if (isInter)
    MPI_Comm_remote_size(call->comm, &size);
  else
    MPI_Comm_size(call->comm, &size);
  for (int peer = 0; peer < size; ++peer) {
    Guard *guard = APPEND(Guard *, session->guards) = allocate(sizeof(Guard));
    *guard = (Guard){.comm = call->comm, .peer = peer};
    check(MPI_Irecv(&guard->token, sizeof(Token), packedType(), peer,
                    session->tokenTag, call->comm, &guard->request),
          call->place);
  }
}

static void dismissGuards(Session *session) {
  for (size_t i = 0; i < session->guards.count; ++i) {
    Guard *guard = ITEMS(Guard *, session->guards)[i];
    Status status;
    int isCancelled;
    MPI_Cancel(&guard->request);
    MPI_Wait(&guard->request, &status);
    MPI_Test_cancelled(&status, &isCancelled);
    if (isCancelled) {
      free(guard);
      continue;
    }
    acquire(&caught.isLocked);
    Guard **link = &caught.first;
    while (*link)
      link = &(*link)->next;
    *link = guard;
    release(&caught.isLocked);
  }
  session->guards.count = 0;
}

/// The token of the rank that `message` came from.
static Token takeToken(const Session *session, const Message *message) {
  acquire(&caught.isLocked);
  Guard **link = &caught.first;
  while (*link &&
         ((*link)->comm != message->comm || (*link)->peer != message->peer))
    link = &(*link)->next;
  Guard *guard = *link;
  if (guard)
    *link = guard->next;
  release(&caught.isLocked);
  Token token = guard ? guard->token : (Token){};
  Handle request = 0;
  if (!guard) {
    MPI_Irecv(&token, sizeof(Token), packedType(), message->peer,
              session->tokenTag, message->comm, &request);
    check(MPI_Wait(&request, noStatus()), message->place);
  }
  free(guard);
  return token;
}

static int compare(int64_t x, int64_t y) { return (x > y) - (x < y); }

/// Sends come first, so that a rank sends all its tokens before it waits.
static int compareChannels(const Message *a, const Message *b) {
  return compare(b->isSent, a->isSent) ?: compare(a->comm, b->comm)
         ?: compare(a->peer, b->peer);
}

static int compareMessages(const void *x, const void *y) {
  const Message *a = *(Message *const *)x, *b = *(Message *const *)y;
  return compareChannels(a, b) ?: compare(a->tag, b->tag)
         ?: compare(a->order, b->order);
}

/// `messages` are all that have gone one way between this rank and another.
static void turnChannel(Session *session, Message **messages, size_t count) {
  const Message *first = messages[0];
  require(count < (size_t)session->tokenTag / 2, first->place,
          "is one of more messages to one rank than MPI has tags for their "
          "adjoints; send fewer, or split the request");
  for (size_t i = 0; i < count; ++i)
    messages[i]->order = session->tokenTag - 1 - (int64_t)i;
  Token own = {(int64_t)count, session->width};
  if (first->isSent)
    return dispatch(session, memcpy(allocate(sizeof(own)), &own, sizeof(own)),
                    sizeof(own), packedType(), first->peer, session->tokenTag,
                    first->comm, first->place);
  Token other = takeToken(session, first);
  require(other.width == own.width, first->place,
          "has received floats from a request of another width; give all ranks "
          "the same");
  require(other.messages == own.messages, first->place,
          "has received floats from a rank whose request has sent another "
          "number of messages; send and receive each within the request");
}

static void turn(Session *session) {
  if (session->hasTurned)
    return;
  session->hasTurned = true;
  dismissGuards(session);
  Message **messages = ITEMS(Message *, session->messages);
  size_t count = 0;
  for (size_t i = 0; i < session->messages.count; ++i)
    if (hasAdjoint(messages[i]))
      messages[count++] = messages[i];
  if (count != 0)
    qsort(messages, count, sizeof(Message *), compareMessages);
  for (size_t start = 0, end = 0; start < count; start = end) {
    while (end < count && compareChannels(messages[start], messages[end]) == 0)
      ++end;
    turnChannel(session, messages + start, end - start);
  }
}

#endif // ENZYMEMLIR_MPI_TURN_H
