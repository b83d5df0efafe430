// The deep copy on which a procedure works. See Note [Loans].

#include "Assign.h"

INLINED MODEL("_FortranA.lend", bool, lend, const Descriptor *original,
              Descriptor *copy, bool isOwner, bool isMade, Form form) {
  if (!isMade)
    return false;
  // The analyses must never see the original's memory in `copy`.
  LOCAL_DESCRIPTOR(own);
  if (original->base) {
    clone(AssignStep, own, original, form);
  } else {
    copyDescriptor(own, original, form);
    own->base = NULL;
  }
  own->attribute = original->attribute;
  copyDescriptor(copy, own, form);
  return true;
}

/// With `isOwner`, the original may be an allocatable that is itself replaced.
INLINED MODEL("_FortranA.reclaim", void, reclaim, Descriptor *original,
              Descriptor *copy, bool isOwner, bool isMade, Form form) {
  if (!isMade)
    return;
  if (!copy->base) {
    if (isOwner && original->base)
      release(original, form);
    return;
  }
  if (isOwner)
    assign(AssignStep, original, copy, TakesType | TakesBounds | IsApart, form,
           form);
  else
    moveElements(AssignStep, original, copy, form, form);
  release(copy, form);
}
