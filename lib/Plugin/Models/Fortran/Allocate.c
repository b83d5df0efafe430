// `allocate`, `deallocate` and `move_alloc`, for allocatables and for pointers.

#include "Assign.h"
#include "Description.h"

/// The runtime's own allocator for pointers. It ends the block with a word that
/// `deallocate` checks, and gives it back to `free`.
void *AllocateValidatedPointerPayload(size_t bytes, int allocator);

enum Status {
  Fine = 0,
  NotAllocated = 11,
  AlreadyAllocated = 12,
  OutOfMemory = 19,
  SameAllocatable = 109,
};

HELPER int fail(int status, const char *text, bool hasStat,
                const Descriptor *message) {
  if (!hasStat)
    stop(text);
  if (message)
    copyText(message->base, message->elementSize, text, strlen(text), 1);
  return status;
}

/// The functions that give a descriptor a type. `skips` leaves an allocated one
/// as it is, for `allocate` to report.
#define ESTABLISH(intrinsic, character, derived, attribute, skips)             \
  INLINED MODEL("_FortranA" #intrinsic, void, fortran##intrinsic,              \
                Descriptor *array, int category, int kind, int rank,           \
                int corank, Form form) {                                       \
    if (!skips || !array->base)                                                \
      establish(array, attribute, codeOfKind(category, kind),                  \
                sizeOfKind(category, kind), rank, NULL, form);                 \
  }                                                                            \
  INLINED MODEL("_FortranA" #character, void, fortran##character,              \
                Descriptor *array, int64_t length, int kind, int rank,         \
                int corank, Form form) {                                       \
    if (!skips || !array->base)                                                \
      establish(array, attribute, codeOfKind(CharacterCategory, kind),         \
                length > 0 ? length * kind : 0, rank, NULL, form);             \
  }                                                                            \
  INLINED MODEL("_FortranA" #derived, void, fortran##derived,                  \
                Descriptor *array, const struct Description *type, int rank,   \
                int corank, Form form) {                                       \
    if (!skips || !array->base)                                                \
      establish(array, attribute, TypeDerived, type->size, rank, type, form);  \
  }

ESTABLISH(AllocatableInitIntrinsic, AllocatableInitCharacter,
          AllocatableInitDerived, IsAllocatable, false)
ESTABLISH(AllocatableInitIntrinsicForAllocate,
          AllocatableInitCharacterForAllocate,
          AllocatableInitDerivedForAllocate, IsAllocatable, true)
ESTABLISH(PointerNullifyIntrinsic, PointerNullifyCharacter,
          PointerNullifyDerived, IsPointer, false)

HELPER void applyMold(Descriptor *array, const Descriptor *mold, Form form,
                      Form moldForm) {
  if (!sizeOfType(staticTypeOf(form)))
    takeType(array, mold, form, moldForm);
  array->base = NULL;
  takeBounds(array, mold, rankOf(mold, moldForm));
}

INLINED MODEL("_FortranAAllocatableApplyMold", void, allocatableApplyMold,
              Descriptor *array, const Descriptor *mold, int rank, Form form,
              Form moldForm) {
  if (!array->base)
    applyMold(array, mold, form, moldForm);
}

INLINED MODEL("_FortranAPointerApplyMold", void, pointerApplyMold,
              Descriptor *array, const Descriptor *mold, int rank, Form form,
              Form moldForm) {
  applyMold(array, mold, form, moldForm);
}

INLINED MODEL("_FortranAAllocatableSetBounds", void, allocatableSetBounds,
              Descriptor *array, int j, int64_t lower, int64_t upper) {
  if (!array->base)
    setBounds(&array->dimensions[j], lower, upper);
}

INLINED MODEL("_FortranAPointerSetBounds", void, pointerSetBounds,
              Descriptor *array, int j, int64_t lower, int64_t upper) {
  setBounds(&array->dimensions[j], lower, upper);
}

INLINED MODEL("_FortranAAllocatableCheckAllocated", int, checkUnallocated,
              Descriptor *array, const Descriptor *message, const char *file,
              int line) {
  return array->base
             ? fail(AlreadyAllocated, "Base address is not null", true, message)
             : Fine;
}

/// `source` may be null. Like Flang's inline code, this leaves a lack of memory
/// unchecked where no status is asked for.
HELPER int allocate(bool isPointer, Descriptor *array, const Descriptor *source,
                    bool hasStat, const Descriptor *message, Form form,
                    Form sourceForm) {
  if (!isPointer && array->base)
    return fail(AlreadyAllocated, "Base address is not null", hasStat, message);
  if (isPointer)
    array->base = AllocateValidatedPointerPayload(
        setStrides(array, rankOf(array, form), elementSizeOf(array, form)), 0);
  else
    allocateElements(array, form);
  if (hasStat && !array->base)
    return fail(OutOfMemory, "Memory allocation failed", true, message);
  stepEach(InitializeStep, array, form);
  if (source)
    moveElements(AssignStep, array, source, form, sourceForm);
  return Fine;
}

INLINED MODEL("_FortranAAllocatableAllocate", int, allocatableAllocate,
              Descriptor *array, void *stream, bool hasStat,
              const Descriptor *message, const char *file, int line, void *copy,
              Form form) {
  return allocate(false, array, NULL, hasStat, message, form, 0);
}

INLINED MODEL("_FortranAPointerAllocate", int, pointerAllocate,
              Descriptor *array, bool hasStat, const Descriptor *message,
              const char *file, int line, void *copy, Form form) {
  return allocate(true, array, NULL, hasStat, message, form, 0);
}

/// `declared` is the type that a polymorphic one returns to; null for none.
HELPER void forgetType(Descriptor *array, const struct Description *declared,
                       Form form) {
  array->type = declared ? TypeDerived : TypeOther;
  setDerivedType(array, declared, form);
}

HELPER int deallocate(Descriptor *array, bool hasStat,
                      const Descriptor *message, Form form) {
  if (!array->base)
    return fail(NotAllocated, "Base address is null", hasStat, message);
  finalize(array, form);
  release(array, form);
  return Fine;
}

#define BOTH_ENDS(kind, isPointer)                                             \
  INLINED MODEL("_FortranA" #kind "AllocateSource", int, allocateFrom##kind,   \
                Descriptor *array, const Descriptor *source, bool hasStat,     \
                const Descriptor *message, const char *file, int line,         \
                Form form, Form sourceForm) {                                  \
    return allocate(isPointer, array, source, hasStat, message, form,          \
                    sourceForm);                                               \
  }                                                                            \
  INLINED MODEL("_FortranA" #kind "Deallocate", int, deallocate##kind,         \
                Descriptor *array, bool hasStat, const Descriptor *message,    \
                const char *file, int line, Form form) {                       \
    return deallocate(array, hasStat, message, form);                          \
  }                                                                            \
  INLINED MODEL("_FortranA" #kind "DeallocatePolymorphic", int,                \
                deallocatePolymorphic##kind, Descriptor *array,                \
                const struct Description *declared, bool hasStat,              \
                const Descriptor *message, const char *file, int line,         \
                Form form) {                                                   \
    int status = deallocate(array, hasStat, message, form);                    \
    if (status == Fine)                                                        \
      forgetType(array, declared, form);                                       \
    return status;                                                             \
  }

BOTH_ENDS(Allocatable, false)
BOTH_ENDS(Pointer, true)

INLINED MODEL("_FortranAAllocatableDeallocateNoFinal", void, deallocateQuietly,
              Descriptor *array, const char *file, int line, Form form) {
  if (array->base)
    release(array, form);
}

INLINED MODEL("_FortranAMoveAlloc", int, moveAllocation, Descriptor *to,
              Descriptor *from, const struct Description *declared,
              bool hasStat, const Descriptor *message, const char *file,
              int line, Form toForm, Form fromForm) {
  if (to == from && from->base)
    return fail(SameAllocatable,
                "MOVE_ALLOC passed the same address as to and from", hasStat,
                message);
  // `from` may be a component of what `to` holds.
  LOCAL_DESCRIPTOR(moved);
  copyDescriptor(moved, from, fromForm);
  from->base = NULL;
  if (declared)
    forgetType(from, declared, fromForm);
  if (to->base)
    deallocate(to, true, NULL, toForm);
  to->base = moved->base;
  if (!moved->base)
    return Fine;
  takeType(to, moved, toForm, fromForm);
  EACH_DIMENSION(j, rankOf(moved, fromForm),
                 copyDimension(&to->dimensions[j], &moved->dimensions[j]));
  return Fine;
}
