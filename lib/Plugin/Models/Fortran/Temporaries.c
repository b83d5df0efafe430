// The temporaries of array constructors, `forall` and `where`. Only these
// models look inside them, so their layout is our own.

#include "Elements.h"

struct Constructor {
  Descriptor *result;
  int64_t count, capacity;
  /// Whether the first value sets the length of the characters.
  bool takesLength;
};

INLINED MODEL("_FortranAInitArrayConstructorVector", void, startConstructor,
              struct Constructor *constructor, Descriptor *result,
              bool takesLength, const char *file, int line) {
  constructor->result = result;
  constructor->count = 0;
  constructor->capacity = result->base ? result->dimensions[0].extent : 0;
  constructor->takesLength = takesLength;
}

/// Makes `slots` the place of `count` more elements.
HELPER void append(Descriptor *slots, struct Constructor *constructor,
                   int64_t count, Form form) {
  Descriptor *result = constructor->result;
  int64_t size = elementSizeOf(result, form), start = constructor->count;
  constructor->count += count;
  if (!result->base || constructor->count > constructor->capacity) {
    int64_t capacity = 2 * constructor->count;
    char *grown = malloc(capacity * size + 1);
    stepDense(CopyStep, form, derivedTypeOf(result, form), grown, size,
              result->base, size, start);
    free(result->base);
    result->base = grown;
    result->dimensions[0].stride = size;
    constructor->capacity = capacity;
  }
  if (result->dimensions[0].extent < constructor->count)
    setBounds(&result->dimensions[0], 1, constructor->count);
  copyDescriptor(slots, result, form);
  slots->base = (char *)result->base + start * result->dimensions[0].stride;
}

/// The form of a constructor is that of its result.
INLINED MODEL("_FortranAPushArrayConstructorValue", void, pushElements,
              struct Constructor *constructor, const Descriptor *value,
              Form resultForm, Form form) {
  resultForm = withRank(orElementsOf(resultForm, form), 1);
  if (constructor->takesLength && !constructor->result->base)
    constructor->result->elementSize = value->elementSize;
  int rank = rankOf(value, form);
  LOCAL_DESCRIPTOR(slots);
  append(slots, constructor, countOf(value, rank), resultForm);

  const void *type = derivedTypeOf(slots, resultForm);
  Form shaped = withElements(form, resultForm);
  LOCAL_DESCRIPTOR(target);
  establish(target, IsPointer, slots->type, slots->elementSize, rank, type,
            shaped);
  target->base = slots->base;
  takeBounds(target, value, rank);
  setStrides(target, rank, slots->dimensions[0].stride);
  stepEach(InitializeStep, target, shaped);
  stepStrided(AssignStep, shaped, target, rank, value, rank, type);
}

INLINED MODEL("_FortranAPushArrayConstructorSimpleScalar", void, pushScalar,
              struct Constructor *constructor, void *value, Form form) {
  form = withRank(form, 1);
  LOCAL_DESCRIPTOR(slot);
  append(slot, constructor, 1, form);
  stepElement(CopyStep, form, derivedTypeOf(slot, form), slot->base,
              slot->elementSize, value, slot->elementSize);
}

struct Stack {
  Descriptor **entries;
  int64_t count, capacity;
};

HELPER Descriptor *push(struct Stack *stack, int rank) {
  if (stack->count == stack->capacity) {
    stack->capacity = 2 * stack->capacity + 16;
    Descriptor **grown = malloc(stack->capacity * sizeof *grown);
    for (int64_t i = 0; i < stack->count; ++i)
      grown[i] = stack->entries[i];
    free(stack->entries);
    stack->entries = grown;
  }
  return stack->entries[stack->count++] =
             malloc(sizeof(Descriptor) + (rank + 1) * sizeof(struct Dimension));
}

#define STACK(Kind, ownsValues)                                                \
  INLINED MODEL("_FortranACreate" #Kind "Stack", struct Stack *,               \
                create##Kind##s, const char *file, int line) {                 \
    struct Stack *stack = malloc(sizeof *stack);                               \
    stack->entries = NULL;                                                     \
    stack->count = stack->capacity = 0;                                        \
    return stack;                                                              \
  }                                                                            \
  INLINED MODEL("_FortranAPush" #Kind, void, push##Kind, struct Stack *stack,  \
                const Descriptor *value, Form stackForm, Form form) {          \
    Descriptor *entry = push(stack, rankOf(value, form));                      \
    if (ownsValues)                                                            \
      clone(AssignStep, entry, value, form);                                   \
    else                                                                       \
      copyDescriptor(entry, value, form);                                      \
  }                                                                            \
  INLINED MODEL("_FortranA" #Kind "At", void, read##Kind, struct Stack *stack, \
                uint64_t i, Descriptor *result, Form stackForm, Form form) {   \
    copyDescriptor(result, stack->entries[i], form);                           \
  }                                                                            \
  INLINED MODEL("_FortranADestroy" #Kind "Stack", void, destroy##Kind##s,      \
                struct Stack *stack, Form form) {                              \
    for (int64_t i = 0; i < stack->count; ++i) {                               \
      if (ownsValues)                                                          \
        release(stack->entries[i], form);                                      \
      free(stack->entries[i]);                                                 \
    }                                                                          \
    free(stack->entries);                                                      \
    free(stack);                                                               \
  }

// The form of a stack is that of what is pushed on it.
STACK(Value, true)
STACK(Descriptor, false)
