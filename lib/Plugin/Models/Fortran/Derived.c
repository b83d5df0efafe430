// The life of a value of a derived type, and the parts from which the plugin
// builds the steps of each type. See Note [Steps].

#include "Assign.h"
#include "Description.h"

INLINED MODEL("_FortranAInitialize", void, initialize, const Descriptor *array,
              const char *file, int line, Form form) {
  stepEach(InitializeStep, array, form);
}

/// For a `private` copy of OpenMP, after `initialize`.
INLINED MODEL("_FortranAInitializeClone", void, initializeClone,
              const Descriptor *array, const Descriptor *original,
              const char *file, int line, Form form) {
  int rank = rankOf(array, form);
  if (mayBeDerived(form) && hasStep(MoldStep, form) &&
      derivedTypeOf(array, form))
    stepStrided(MoldStep, form, array, rank, original, rank,
                derivedTypeOf(array, form));
}

INLINED MODEL("_FortranAFinalize", void, finalizeOnly, const Descriptor *array,
              const char *file, int line, Form form) {
  if (array->base)
    finalize(array, form);
}

INLINED MODEL("_FortranADestroyWithoutFinalization", void, destroyOnly,
              const Descriptor *array, Form form) {
  if (array->base)
    stepEach(DestroyStep, array, form);
}

INLINED MODEL("_FortranADestroy", void, destroy, const Descriptor *array,
              Form form) {
  finalizeOnly(array, NULL, 0, form);
  destroyOnly(array, form);
}

INLINED MODEL("_FortranAClassIs", bool, classIs, const Descriptor *value,
              const struct Description *type, Form form) {
  return extends(derivedTypeOf(value, form), type);
}

INLINED MODEL("_FortranASameTypeAs", bool, sameTypeAs, const Descriptor *a,
              const Descriptor *b, Form aForm, Form bForm) {
  return a->type == b->type && a->type != TypeOther &&
         derivedTypeOf(a, aForm) == derivedTypeOf(b, bForm);
}

INLINED MODEL("_FortranAExtendsTypeOf", bool, extendsTypeOf,
              const Descriptor *value, const Descriptor *mold, Form form,
              Form moldForm) {
  if (mold->type != TypeDerived)
    return mold->type == TypeOther || mold->type == value->type;
  return extends(derivedTypeOf(value, form), derivedTypeOf(mold, moldForm));
}

/// The plugin calls these by `name`, and passes the forms itself.
#define PART(name, ...)                                                        \
  INLINED MODEL("_FortranA." #name, void, name##Part, __VA_ARGS__)

PART(unknownType, void) {
  stop("this value has a type that was not known when the derivative was "
       "compiled; use the module that defines it, or link with LTO");
}

/// For a component without a descriptor. `from` is null for a step that takes
/// one element.
PART(stepData, int step, char *to, const char *from, int64_t size,
     int64_t count, const void *type, Form form) {
  if (count == 1)
    stepElement(step, form, type, to, size, from, size);
  else
    stepDense(step, form, type, to, size, from, from ? size : 0, count);
}

PART(copyPointer, void **to, void *const *from) { *to = *from; }

PART(copyDescriptor, Descriptor *to, const Descriptor *from, Form form) {
  copyDescriptor(to, from, form);
}

PART(establish, Descriptor *array, int attribute, int type, int64_t size,
     const void *derived, Form form) {
  establish(array, attribute, type, size, rankOf(array, form), derived, form);
}

PART(release, Descriptor *array, Form form) {
  if (array->base)
    release(array, form);
}

/// Moves what `from` holds to `to`.
PART(detach, Descriptor *to, Descriptor *from, Form form) {
  copyDescriptor(to, from, form);
  from->base = NULL;
}

/// Storage of the right shape is kept, and with it the caller's shadow.
PART(assignAllocatable, int step, Descriptor *to, const Descriptor *from,
     Form form) {
  to->attribute = IsAllocatable;
  if (from->base)
    assign(step, to, from, TakesType | TakesBounds | IsApart, form, form);
  else
    releasePart(to, form);
}

PART(moldAllocatable, Descriptor *to, const Descriptor *from, Form form) {
  if (!from->base)
    return;
  allocateFor(to, from, TakesType, form, form);
  initializeClone(to, from, NULL, 0, form);
}

PART(finalizeAllocatable, const Descriptor *array, Form form) {
  finalizeOnly(array, NULL, 0, form);
}

PART(stepEach, int step, const Descriptor *array, Form form) {
  stepEach(step, array, form);
}

/// Makes `view` a pointer to dense elements, whose extents are set already.
PART(point, Descriptor *view, void *base, Form form) {
  view->base = base;
  setStrides(view, rankOf(view, form), view->elementSize);
}

PART(setExtent, Descriptor *view, int j, int64_t extent) {
  view->dimensions[j].extent = extent;
}

/// Makes `view` a pointer to the part of `array` that has the type `parent`.
PART(viewParent, Descriptor *view, const Descriptor *array,
     const struct Description *parent, Form form) {
  copyDescriptor(view, array, form);
  view->attribute = IsPointer;
  view->elementSize = parent->size;
  setDerivedType(view, parent, form);
}

/// Calls a final procedure of explicit shape, which expects dense elements.
PART(finalizeDense, void (*procedure)(void *), const Descriptor *array,
     Form form) {
  int rank = rankOf(array, form);
  LOCAL_DESCRIPTOR(dense);
  if (rank == 0)
    return procedure(array->base);
  clone(CopyStep, dense, array, form);
  procedure(dense->base);
  moveElements(CopyStep, array, dense, form, form);
  free(dense->base);
}
