// The steps that Fortran/Staging.cpp puts around a call of the runtime, so that
// the call writes only to memory without derivatives. Plain stores then replace
// what it has assigned, and its derivative, with a constant.

#include "Lines.h"

/// See Note [Receipts].
void receipt(void *address, int64_t size) __asm__("autodiff.receipt");

// A float that still has these bits has not been assigned, as after a null
// value or an error. They are signalling NaNs, which no input yields.
#define EXCHANGE(name, Real, Bits, unassigned)                                 \
  HELPER void name(char *own, char *staged, int64_t size, bool isBack) {       \
    Bits bits = unassigned;                                                    \
    UP_TO(i, size / sizeof(Real)) {                                            \
      if (!isBack)                                                             \
        memcpy((Real *)staged + i, &bits, sizeof(bits));                       \
      else if (memcpy(&bits, (Real *)staged + i, sizeof(bits)),                \
               bits != unassigned)                                             \
        ((Real *)own)[i] = ((Real *)staged)[i];                                \
    }                                                                          \
  }

EXCHANGE(exchangeSingles, float, uint32_t, 0x7fa5c3d1)
EXCHANGE(exchangeDoubles, double, uint64_t, 0x7ff5c3d1e7b29a4f)
EXCHANGE(exchangeExtended, long double, uint64_t, 0x7ff5c3d1e7b29a4f)

/// Prepares `staged` for the call, or takes from it what the call has assigned.
HELPER void exchange(char *own, char *staged, int64_t size, int type,
                     bool isBack) {
  if (type == TypeReal4 || type == TypeComplex4)
    exchangeSingles(own, staged, size, isBack);
  else if (type == TypeReal8 || type == TypeComplex8)
    exchangeDoubles(own, staged, size, isBack);
  else if (type == TypeReal10 || type == TypeComplex10)
    exchangeExtended(own, staged, size, isBack);
  else
    memcpy(isBack ? own : staged, isBack ? staged : own, size);
}

//===----------------------------------------------------------------------===//
// Bytes behind a bare pointer, which may be null
//===----------------------------------------------------------------------===//

INLINED MODEL("_FortranA.stageBytes", char *, stageBytes, char *own,
              int64_t size, int64_t type) {
  if (!own)
    return NULL;
  char *staged = malloc(size > 0 ? size : 1);
  exchange(own, staged, size, type, /*isBack=*/false);
  return staged;
}

INLINED MODEL("_FortranA.takeBytes", void, takeBytes, char *own, char *staged,
              int64_t size, int64_t type) {
  if (!own)
    return;
  receipt(staged, size);
  exchange(own, staged, size, type, /*isBack=*/true);
  free(staged);
}

//===----------------------------------------------------------------------===//
// The elements of a descriptor, which may be null
//===----------------------------------------------------------------------===//

INLINED MODEL("_FortranA.stage", Array, stage, Array own,
              struct Descriptor *staged, Form ownForm) {
  if (!own)
    return NULL;
  const void *derived = derivedTypeOf(PASS(own));
  establish(staged, own->attribute, TYPE(own), elementSizeOf(PASS(own)),
            RANK(own), derived, ownForm);
  takeBounds(staged, own, RANK(own));
  if (TYPE(own) == TypeDerived)
    *addendumOf(staged, ownForm) = derived;
  // The runtime takes an absent argument in this form too.
  if (own->base)
    allocateElements(staged, ownForm);
  return staged;
}

/// Exchanges one component of each element, or all of it if `size` is negative.
INLINED MODEL("_FortranA.exchange", void, exchangePart, Array own, Array staged,
              Form ownForm, int64_t offset, int64_t size, int64_t type,
              int64_t isBack) {
  if (!own || !own->base)
    return;
  int64_t length = extentAlong(PASS(own), 0), each = elementSizeOf(PASS(own));
  UP_TO(k, countLines(PASS(own), 0)) {
    Line elements = lineOf(PASS(own), 0, k);
    UP_TO(i, length)
    exchange(AT(elements, i) + offset,
             (char *)staged->base + (k * length + i) * each + offset,
             size < 0 ? each : size, type, isBack);
  }
}

INLINED MODEL("_FortranA.receive", void, receive, Array own, Array staged,
              Form ownForm) {
  if (own && own->base)
    receipt(staged->base, sizeOf(PASS(own)) * own->elementSize);
}

INLINED MODEL("_FortranA.unstage", void, unstage, Array own, Array staged) {
  if (own)
    free(staged->base);
}

/// Follows a call that has allocated integers or text for `result`.
INLINED MODEL("_FortranA.adopt", void, adopt, struct Descriptor *result,
              Form resultForm) {
  adoptResult(PASS(result));
}
