// The buffers in which a thread sums for itself. See Note [Shared sums].

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_OPENMP_RUNTIME_OWNSUMS_H
#define ENZYMEMLIR_LIB_TRANSFORMS_OPENMP_RUNTIME_OWNSUMS_H

#include "Pages.h"

/// What a loop nest does to one array. The compiler knows the first seven
/// fields.
typedef struct {
  /// The bytes that the nest has reached so far.
  int64_t first, last;
  /// Those that it may reach without a call.
  int64_t low, high;
  /// From a shadow to the thread's own sum for it.
  int64_t distance;
  /// The size of the floats that are summed; 0 if the nest reads or clears the
  /// shadows themselves.
  int64_t width;
  /// A longer span would take more time to add up than the nest itself.
  uint64_t limit;
  /// The bytes that the buffer has room for.
  int64_t begin, end;
  char *buffer;
} Span;

typedef struct {
  int64_t count, isExclusive;
  Span spans[];
} Nest;

enum { MaxSpanBytes = 1 << 28 };

static int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
static int64_t most(int64_t a, int64_t b) { return a > b ? a : b; }

static void allowEverything(Nest *nest) {
  for (int64_t i = 0; i < nest->count; ++i)
    nest->spans[i] = (Span){.low = INT64_MIN, .high = INT64_MAX};
}

void beginNest(Nest *nest, int64_t count) {
  nest->count = count;
  nest->isExclusive = false;
  for (Span *span = nest->spans; span != nest->spans + count; ++span)
    *span = (Span){INT64_MAX, INT64_MIN,   INT64_MAX,  INT64_MIN,
                   0,         span->width, span->limit};
  if (isAlone())
    allowEverything(nest);
}

/// A shadow whose sum is zero may be another thread's, or no shadow at all.
static void addSums(int64_t from, int64_t to, const Span *span) {
  for (int64_t at = from; at <= to; at += span->width) {
    void *sum = (void *)(at + span->distance);
    if (span->width == sizeof(double) && *(double *)sum != 0)
      *(double *)at += *(double *)sum;
    else if (span->width == sizeof(float) && *(float *)sum != 0)
      *(float *)at += *(float *)sum;
  }
}

static void addToShadows(const Span *span) {
  for (int64_t from = span->first & -span->width, to; from <= span->last;
       from = to + 1) {
    to = from | ((1 << PageBits) - 1);
    if (to > span->last)
      to = span->last;
    hold(from, to);
    addSums(from, to, span);
    letGo();
  }
}

static void mergeSums(Nest *nest) {
  for (Span *span = nest->spans; span != nest->spans + nest->count; ++span) {
    if (!span->buffer)
      continue;
    addToShadows(span);
    free(span->buffer);
  }
}

void endNest(Nest *nest) {
  mergeSums(nest);
  if (nest->isExclusive)
    admitOthers();
}

/// Gives the buffer room for all that the span allows.
static bool growBuffer(Span *span) {
  int64_t begin = span->low & -64, end = (span->high + 64) & -64;
  if (span->buffer) {
    begin = least(begin, span->begin);
    end = most(end, span->end);
    if (end - begin == span->end - span->begin)
      return true;
  }
  char *buffer = calloc(end - begin, 1);
  if (!buffer)
    return false;
  if (span->buffer)
    memcpy(buffer + (span->begin - begin), span->buffer,
           span->end - span->begin);
  free(span->buffer);
  span->buffer = buffer;
  span->begin = begin;
  span->end = end;
  span->distance = (int64_t)buffer - begin;
  return true;
}

/// Splits the gap between two spans. Fails if there is none.
static bool keepApart(Span *a, Span *b) {
  Span *lower = a->first < b->first ? a : b, *upper = lower == a ? b : a;
  if (lower->last >= upper->first)
    return false;
  int64_t middle = lower->last + (upper->first - lower->last) / 2;
  lower->high = least(lower->high, middle);
  upper->low = most(upper->low, middle + 1);
  return true;
}

/// Allows `span` as much again as it has reached, on a side that grows. No
/// shadow that the nest reads may have a sum waiting.
static bool makeRoom(Nest *nest, Span *span) {
  uint64_t size = (uint64_t)span->last - (uint64_t)span->first;
  if (span->first <= 0 || span->last >= INT64_MAX / 2 ||
      (span->width != 0 && (size > span->limit || size > MaxSpanBytes)))
    return false;
  int64_t slack = span->low > span->high ? 0 : size;
  if (span->first < span->low)
    span->low = span->first - slack;
  if (span->last > span->high)
    span->high = span->last + slack;
  for (Span *other = nest->spans; other != nest->spans + nest->count; ++other)
    if ((other->width == 0) != (span->width == 0) &&
        other->first <= other->last && !keepApart(span, other))
      return false;
  return span->width == 0 || growBuffer(span);
}

/// The nest is about to go further than a span allows. If the sums cannot be
/// kept apart any longer, the rest of it adds to the shadows while other
/// threads wait.
void extendSpan(Nest *nest, int64_t index, int64_t first, int64_t last) {
  Span wider = nest->spans[index];
  wider.first = least(first, wider.first);
  wider.last = most(last, wider.last);
  if (makeRoom(nest, &wider)) {
    nest->spans[index] = wider;
    return;
  }
  excludeOthers();
  mergeSums(nest);
  allowEverything(nest);
  nest->isExclusive = true;
}

#endif // ENZYMEMLIR_LIB_TRANSFORMS_OPENMP_RUNTIME_OWNSUMS_H
