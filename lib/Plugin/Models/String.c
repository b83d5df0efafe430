// The members of libstdc++'s std::string that allocate, or that yield or move a
// pointer. A string may lie next to floats, and then its shadow must follow it.

#include "String.h"

#include <string.h>

enum { LocalCapacity = 15 };

void *operatorNew(size_t size) __asm__("_Znwm");
void operatorDelete(void *block) __asm__("_ZdlPv");
_Noreturn void
throwLengthError(const char *) __asm__("_ZSt20__throw_length_errorPKc");

static const size_t maxSize = (size_t)-1 / 4;

static char *localText(String *s) { return (char *)&s->capacity; }

/// Byte by byte, which tells the engine that these are not floats.
__attribute__((noinline)) MODEL("_ZN" CLASS "7_S_copyEPcPKcm", void, copyText,
                                char *to, const char *from, size_t size) {
  for (size_t i = 0; i < size; ++i)
    to[i] = from[i];
}

MODEL("_ZN" CLASS "13_S_copy_charsEPcPKcS7_", void, copyConstRange, char *to,
      const char *from, const char *end) {
  copyText(to, from, end - from);
}

MODEL("_ZN" CLASS "13_S_copy_charsEPcS5_S5_", void, copyRange, char *to,
      char *from, char *end) {
  copyText(to, from, end - from);
}

// The inline members use these, whose `memcpy` of unknown length would seem to
// run on over what follows the string.

MODEL("_ZNSt11char_traitsIcE4copyEPcPKcm", char *, copyCharacters, char *to,
      const char *from, size_t size) {
  copyText(to, from, size);
  return to;
}

MODEL("_ZNSt11char_traitsIcE4moveEPcPKcm", char *, moveCharacters, char *to,
      const char *from, size_t size) {
  if (to <= from)
    return copyCharacters(to, from, size);
  while (size-- > 0)
    to[size] = from[size];
  return to;
}

// Access.

CONST_MEMBER("7_M_dataEv", char *, getData) { return s->data; }
CONST_MEMBER("4dataEv", char *, constData) { return s->data; }
CONST_MEMBER("5c_strEv", char *, cString) { return s->data; }
CONST_MEMBER("5beginEv", char *, constBegin) { return s->data; }
CONST_MEMBER("3endEv", char *, constEnd) { return s->data + s->size; }
CONST_MEMBER("ixEm", char *, constElement, size_t i) { return s->data + i; }
CONST_MEMBER("13_M_local_dataEv", char *, constLocalData) {
  return localText(s);
}
CONST_MEMBER("11_M_is_localEv", bool, isLocal) {
  return s->data == localText(s);
}
CONST_MEMBER("4sizeEv", size_t, getSize) { return s->size; }
CONST_MEMBER("6lengthEv", size_t, getLength) { return s->size; }
CONST_MEMBER("16_M_get_allocatorEv", void *, constAllocator) { return s; }
MEMBER("16_M_get_allocatorEv", void *, allocator) { return s; }
MEMBER("4dataEv", char *, mutableData) { return s->data; }
MEMBER("5beginEv", char *, mutableBegin) { return s->data; }
MEMBER("3endEv", char *, mutableEnd) { return s->data + s->size; }
MEMBER("ixEm", char *, element, size_t i) { return s->data + i; }
MEMBER("5frontEv", char *, front) { return s->data; }
MEMBER("4backEv", char *, back) { return s->data + s->size - 1; }
MEMBER("13_M_local_dataEv", char *, localData) { return localText(s); }
MEMBER("7_M_dataEPc", void, setData, char *data) { s->data = data; }
MEMBER("11_M_capacityEm", void, setCapacity, size_t n) { s->capacity = n; }
MEMBER("9_M_lengthEm", void, setSize, size_t size) { s->size = size; }
MEMBER("12_Alloc_hiderC1EPcRKS3_", void, startAt, char *data, void *allocator) {
  s->data = data;
}
MEMBER("12_Alloc_hiderC1EPcOS3_", void, startAtMoving, char *data,
       void *allocator) {
  s->data = data;
}

CONST_MEMBER("8capacityEv", size_t, capacityOf) {
  return isLocal(s) ? LocalCapacity : s->capacity;
}

MEMBER("13_M_set_lengthEm", void, endAt, size_t size) {
  s->size = size;
  s->data[size] = 0;
}

// Storage.

/// Grows `capacity` to at least twice the old one, if it grows at all.
MEMBER("9_M_createERmm", char *, create, size_t *capacity, size_t old) {
  if (*capacity > maxSize)
    throwLengthError("basic_string::_M_create");
  if (*capacity > old && *capacity < 2 * old)
    *capacity = 2 * old;
  return operatorNew(*capacity + 1);
}

MEMBER("10_M_disposeEv", void, dispose) {
  if (!isLocal(s))
    operatorDelete(s->data);
}

/// Moves to a new block, with `added` characters in place of the `removed` ones
/// at `at`. They come from `text` unless that is null. The size stays as it is.
__attribute__((noinline)) MEMBER("9_M_mutateEmmPKcm", void, mutate, size_t at,
                                 size_t removed, const char *text,
                                 size_t added) {
  size_t capacity = s->size - removed + added;
  char *block = create(s, &capacity, capacityOf(s));
  copyText(block, s->data, at);
  if (text)
    copyText(block + at, text, added);
  copyText(block + at + added, s->data + at + removed, s->size - at - removed);
  dispose(s);
  s->data = block;
  s->capacity = capacity;
}

/// Like `mutate`, but in place if it can be, and it sets the size.
__attribute__((noinline)) MEMBER("10_M_replaceEmmPKcm", String *, replaceText,
                                 size_t at, size_t removed, const char *text,
                                 size_t added) {
  if (added > maxSize)
    throwLengthError("basic_string::_M_replace");
  size_t size = s->size - removed + added, tail = s->size - at - removed;
  bool overlaps = text >= s->data && text < s->data + s->size;
  if (size > capacityOf(s) || overlaps || (tail != 0 && added > removed)) {
    mutate(s, at, removed, text, added);
  } else {
    if (text)
      copyText(s->data + at, text, added);
    copyText(s->data + at + added, s->data + at + removed, tail);
  }
  endAt(s, size);
  return s;
}

MEMBER("14_M_replace_auxEmmmc", String *, replaceByCopies, size_t at,
       size_t removed, size_t added, char c) {
  replaceText(s, at, removed, NULL, added);
  for (size_t i = 0; i < added; ++i)
    s->data[at + i] = c;
  return s;
}

MEMBER("7reserveEm", void, reserve, size_t capacity) {
  if (capacity <= capacityOf(s))
    return;
  mutate(s, s->size, 0, NULL, capacity - s->size);
  endAt(s, s->size);
}

// Changes.

MEMBER("9_M_appendEPKcm", String *, append, const char *text, size_t size) {
  return replaceText(s, s->size, 0, text, size);
}

MEMBER("6appendEPKcm", String *, appendRange, const char *text, size_t size) {
  return append(s, text, size);
}
MEMBER("6appendEPKc", String *, appendText, const char *text) {
  return append(s, text, strlen(text));
}
MEMBER("6appendERKS4_", String *, appendString, String *other) {
  return append(s, other->data, other->size);
}
MEMBER("6appendEmc", String *, appendCopies, size_t count, char c) {
  return replaceByCopies(s, s->size, 0, count, c);
}
MEMBER("pLEPKc", String *, addText, const char *text) {
  return appendText(s, text);
}
MEMBER("pLERKS4_", String *, addString, String *other) {
  return appendString(s, other);
}
MEMBER("pLEc", String *, addCharacter, char c) { return appendCopies(s, 1, c); }
MEMBER("9push_backEc", void, pushBack, char c) { appendCopies(s, 1, c); }
MEMBER("8pop_backEv", void, popBack) { endAt(s, s->size - 1); }
MEMBER("5clearEv", void, clearText) { endAt(s, 0); }
MEMBER("8_M_eraseEmm", void, eraseText, size_t at, size_t count) {
  replaceText(s, at, count, NULL, 0);
}
MEMBER("6insertEmPKc", String *, insertText, size_t at, const char *text) {
  return replaceText(s, checkedPosition(s, at), 0, text, strlen(text));
}
MEMBER("6insertEmRKS4_", String *, insertString, size_t at, String *other) {
  return replaceText(s, checkedPosition(s, at), 0, other->data, other->size);
}

MEMBER("6resizeEmc", void, resize, size_t size, char c) {
  if (size > s->size)
    appendCopies(s, size - s->size, c);
  else
    endAt(s, size);
}

MEMBER("6resizeEm", void, resizeWithZeros, size_t size) { resize(s, size, 0); }

MEMBER("9_M_assignERKS4_", void, assign, String *other) {
  if (s != other)
    replaceText(s, 0, s->size, other->data, other->size);
}

MEMBER("aSERKS4_", String *, assignString, String *other) {
  assign(s, other);
  return s;
}

MEMBER("aSEPKc", String *, assignText, const char *text) {
  return replaceText(s, 0, s->size, text, strlen(text));
}

// Construction and destruction, of a member or variable (1) or of a base (2).

MEMBER("C1Ev", void, construct) {
  s->data = localText(s);
  endAt(s, 0);
}

MEMBER("C1ERKS4_", void, constructCopy, String *other) {
  construct(s);
  appendString(s, other);
}

MEMBER("C1EOS4_", void, constructMoving, String *other) {
  s->size = other->size;
  if (isLocal(other)) {
    s->data = localText(s);
    copyText(localText(s), localText(other), other->size + 1);
  } else {
    s->data = other->data;
    s->capacity = other->capacity;
  }
  construct(other);
}

MEMBER("12_M_constructEmc", void, constructCopies, size_t count, char c) {
  construct(s);
  appendCopies(s, count, c);
}

MEMBER("C1EPKcRKS3_", void, constructFromText, const char *text,
       void *allocator) {
  construct(s);
  appendText(s, text);
}

MEMBER("C1EPKcmRKS3_", void, constructFromRange, const char *text, size_t size,
       void *allocator) {
  construct(s);
  append(s, text, size);
}

MEMBER("C1ERKS3_", void, constructEmpty, void *allocator) { construct(s); }
MEMBER("D1Ev", void, destroy) { dispose(s); }
MEMBER("D2Ev", void, destroyBase) { dispose(s); }

MEMBER("aSEOS4_", String *, assignMoving, String *other) {
  if (s != other) {
    dispose(s);
    constructMoving(s, other);
  }
  return s;
}

MEMBER("4swapERS4_", void, swapStrings, String *other) {
  String held;
  constructMoving(&held, s);
  assignMoving(s, other);
  assignMoving(other, &held);
}

/// `s` is the result.
CONST_MEMBER("6substrEmm", void, substring, String *whole, size_t at,
             size_t size) {
  constructFromRange(s, whole->data + at, limit(whole, at, size), NULL);
}
