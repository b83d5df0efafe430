// Fortran's assignment, with its reallocation and its overlapping sides.

#ifndef ENZYMEMLIR_PLUGIN_MODELS_FORTRAN_ASSIGN_H
#define ENZYMEMLIR_PLUGIN_MODELS_FORTRAN_ASSIGN_H

#include "Elements.h"

/// False if the two are seen to lie in different objects, once the copies have
/// been simplified.
__attribute__((const, nothrow)) bool
mayAlias(const void *, const void *) __asm__("autodiff.fortran.may_alias");

/// How far the elements reach from the first one, downwards or upwards.
HELPER int64_t reachOf(const Descriptor *array, int rank, bool isUpwards) {
  int64_t reach = isUpwards ? array->elementSize : 0;
  EACH_DIMENSION(j, rank,
                 int64_t last = (array->dimensions[j].extent - 1) *
                                array->dimensions[j].stride;
                 reach += (last > 0) == isUpwards ? last : 0);
  return reach;
}

HELPER bool overlap(const Descriptor *a, int aRank, const Descriptor *b,
                    int bRank) {
  const char *p = a->base, *q = b->base;
  return mayAlias(p, q) &&
         p + reachOf(a, aRank, false) < q + reachOf(b, bRank, true) &&
         q + reachOf(b, bRank, false) < p + reachOf(a, aRank, true);
}

HELPER bool takesLength(Form form, int flags) {
  return characterSizeOf(staticTypeOf(form)) ? !(flags & KeepsLength)
                                             : flags & TakesType;
}

/// Whether the allocatable `to` lacks the storage for the value of `from`.
HELPER bool needsStorage(const Descriptor *to, const Descriptor *from,
                         int flags, Form toForm, Form fromForm) {
  bool differs = !to->base;
  EACH_DIMENSION(j, rankOf(from, fromForm),
                 differs |=
                 to->dimensions[j].extent != from->dimensions[j].extent);
  if (takesLength(toForm, flags) && !sizeOfType(staticTypeOf(toForm)))
    differs |= to->elementSize != from->elementSize;
  if (flags & TakesType && mayBeDerived(toForm))
    differs |= (to->type != from->type) |
               (derivedTypeOf(to, toForm) != derivedTypeOf(from, fromForm));
  return differs;
}

HELPER void allocateFor(Descriptor *to, const Descriptor *from, int flags,
                        Form toForm, Form fromForm) {
  if (takesLength(toForm, flags))
    takeType(to, from, toForm, fromForm);
  takeBounds(to, from, rankOf(from, fromForm));
  allocateElements(to, toForm);
  stepEach(InitializeStep, to, orElementsOf(toForm, fromForm));
}

/// `to = from`, where `step` is what assigns an element of a derived type.
HELPER void assign(int step, Descriptor *to, const Descriptor *from, int flags,
                   Form toForm, Form fromForm) {
  if (!(flags & TakesType) && !mayBeDerived(toForm))
    toForm = orElementsOf(toForm, fromForm);
  if (!mayBeDerived(fromForm))
    fromForm = orElementsOf(fromForm, toForm);
  int rank = rankOf(to, toForm), fromRank = rankOf(from, fromForm);
  bool isNew = to->attribute == IsAllocatable &&
               needsStorage(to, from, flags, toForm, fromForm);

  // A number that is spread over its own array does not change on the way, and
  // old storage is kept until the end.
  bool isNumber = sizeOfType(staticTypeOf(fromForm));
  bool isAside = !(flags & IsApart) &&
                 !(isNumber && (fromRank == 0 || isNew)) && to->base &&
                 overlap(to, rank, from, fromRank);
  LOCAL_DESCRIPTOR(source);
  void *aside = NULL;
  if (isAside) {
    clone(AssignStep, source, from, fromForm);
    aside = source->base;
  } else {
    copyDescriptor(source, from, fromForm);
  }

  if (flags & Finalizes && to->base)
    finalize(to, toForm);
  LOCAL_DESCRIPTOR(old);
  copyDescriptor(old, to, toForm);
  if (isNew)
    allocateFor(to, source, flags, toForm, fromForm);
  else if (flags & TakesBounds)
    takeBounds(to, source, fromRank);
  moveElements(step, to, source, toForm, fromForm);
  if (isNew && old->base)
    release(old, toForm);
  // Only so do the analyses see that `from` is not freed.
  source->base = aside;
  if (aside)
    release(source, fromForm);
}

#endif // ENZYMEMLIR_PLUGIN_MODELS_FORTRAN_ASSIGN_H
