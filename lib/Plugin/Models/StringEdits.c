// The members of std::string that only rephrase those of String.c. An iterator
// is passed as a pointer, and a list or view as a pointer and a size.

#include "String.h"

#include <string.h>

#define CONST_ITERATOR "N9__gnu_cxx17__normal_iteratorIPKcS4_EE"
#define LIST "St16initializer_listIcE"
#define VIEW "St17basic_string_viewIcS2_E"

typedef struct {
  size_t size;
  const char *text;
} View;

// Access.

MEMBER("2atEm", char *, checkedElement, size_t i) {
  if (i >= s->size)
    throwOutOfRange("basic_string::at");
  return s->data + i;
}

CONST_MEMBER("2atEm", char *, checkedConstElement, size_t i) {
  return checkedElement(s, i);
}
CONST_MEMBER("5frontEv", char *, constFront) { return s->data; }
CONST_MEMBER("4backEv", char *, constBack) { return s->data + s->size - 1; }
CONST_MEMBER("6cbeginEv", char *, cBegin) { return s->data; }
CONST_MEMBER("4cendEv", char *, cEnd) { return s->data + s->size; }
CONST_MEMBER("cv" VIEW "Ev", View, view) { return (View){s->size, s->data}; }

// A reverse iterator is returned in memory.
#define REVERSE_ITERATOR(qualifier, code, name, offset)                        \
  MODEL("_ZN" qualifier CLASS code, void, name, char **result, String *s) {    \
    *result = s->data + (offset);                                              \
  }

REVERSE_ITERATOR("", "6rbeginEv", reverseBegin, s->size)
REVERSE_ITERATOR("K", "6rbeginEv", constReverseBegin, s->size)
REVERSE_ITERATOR("K", "7crbeginEv", cReverseBegin, s->size)
REVERSE_ITERATOR("", "4rendEv", reverseEnd, 0)
REVERSE_ITERATOR("K", "4rendEv", constReverseEnd, 0)
REVERSE_ITERATOR("K", "5crendEv", cReverseEnd, 0)

CONST_MEMBER("4copyEPcmm", size_t, copyOut, char *to, size_t size, size_t at) {
  size = limit(s, at, size);
  copyText(to, s->data + at, size);
  return size;
}

// Changes at an index.

MEMBER("7replaceEmmPKcm", String *, splice, size_t at, size_t removed,
       const char *text, size_t added) {
  return replaceText(s, at, limit(s, at, removed), text, added);
}

MEMBER("7replaceEmmmc", String *, spliceCopies, size_t at, size_t removed,
       size_t added, char c) {
  return replaceByCopies(s, at, limit(s, at, removed), added, c);
}

MEMBER("7replaceEmmRKS4_mm", String *, splicePart, size_t at, size_t removed,
       String *other, size_t from, size_t added) {
  return splice(s, at, removed, other->data + from, limit(other, from, added));
}

/// A member that yields the string itself, as `call` does.
#define EDIT(code, name, call, ...)                                            \
  MEMBER(code, String *, name, __VA_ARGS__) { return call; }

EDIT("7replaceEmmPKc", spliceText, splice(s, at, n, text, strlen(text)),
     size_t at, size_t n, const char *text)
EDIT("7replaceEmmRKS4_", spliceString, splicePart(s, at, n, other, 0, -1),
     size_t at, size_t n, String *other)
EDIT("5eraseEmm", eraseAt, splice(s, at, n, NULL, 0), size_t at, size_t n)
EDIT("6insertEmPKcm", insertRange, splice(s, at, 0, text, n), size_t at,
     const char *text, size_t n)
EDIT("6insertEmmc", insertCopies, spliceCopies(s, at, 0, n, c), size_t at,
     size_t n, char c)
EDIT("6insertEmRKS4_mm", insertPart, splicePart(s, at, 0, other, from, n),
     size_t at, String *other, size_t from, size_t n)
EDIT("6appendERKS4_mm", appendPart, splicePart(s, s->size, 0, other, from, n),
     String *other, size_t from, size_t n)
EDIT("6appendE" LIST, appendList, splice(s, s->size, 0, text, n),
     const char *text, size_t n)
EDIT("pLE" LIST, addList, appendList(s, text, n), const char *text, size_t n)
EDIT("6assignEPKcm", setRange, splice(s, 0, -1, text, n), const char *text,
     size_t n)
EDIT("6assignEPKc", setText, spliceText(s, 0, -1, text), const char *text)
EDIT("6assignERKS4_", setString, spliceString(s, 0, -1, other), String *other)
EDIT("6assignEOS4_", setMoving, assignMoving(s, other), String *other)
EDIT("6assignERKS4_mm", setPart, splicePart(s, 0, -1, other, from, n),
     String *other, size_t from, size_t n)
EDIT("6assignEmc", setCopies, spliceCopies(s, 0, -1, n, c), size_t n, char c)
EDIT("6assignE" LIST, setList, setRange(s, text, n), const char *text, size_t n)
EDIT("aSE" LIST, assignList, setRange(s, text, n), const char *text, size_t n)
EDIT("aSEc", assignCharacter, setCopies(s, 1, c), char c)

MEMBER("7reserveEv", void, shrink) {
  String tight;
  constructFromRange(&tight, s->data, s->size, NULL);
  assignMoving(s, &tight);
}

MEMBER("13shrink_to_fitEv", void, shrinkToFit) { shrink(s); }

// Changes at an iterator.

MEMBER("5eraseE" CONST_ITERATOR "S9_", char *, eraseBetween, char *from,
       char *end) {
  size_t at = from - s->data;
  return eraseAt(s, at, end - from)->data + at;
}

MEMBER("5eraseE" CONST_ITERATOR, char *, eraseOne, char *place) {
  return eraseBetween(s, place, place + 1);
}

MEMBER("6insertE" CONST_ITERATOR "mc", char *, putCopies, char *place, size_t n,
       char c) {
  size_t at = place - s->data;
  return insertCopies(s, at, n, c)->data + at;
}

MEMBER("6insertE" CONST_ITERATOR "c", char *, putOne, char *place, char c) {
  return putCopies(s, place, 1, c);
}

MEMBER("6insertE" CONST_ITERATOR LIST, char *, putList, char *place,
       const char *text, size_t n) {
  size_t at = place - s->data;
  return insertRange(s, at, text, n)->data + at;
}

/// Replaces what lies between two iterators by `size` characters at `text`.
#define BETWEEN(code, name, text, size, ...)                                   \
  EDIT("7replaceE" CONST_ITERATOR "S9_" code, name,                            \
       splice(s, from - s->data, end - from, text, size), char *from,          \
       char *end, __VA_ARGS__)

BETWEEN("S8_", textBetween, a, strlen(a), char *a)
BETWEEN("S8_m", rangeBetween, a, n, char *a, size_t n)
BETWEEN(LIST, listBetween, a, n, char *a, size_t n)
BETWEEN("RKS4_", stringBetween, other->data, other->size, String *other)
BETWEEN("PcSA_", pointersBetween, a, b - a, char *a, char *b)
BETWEEN("S8_S8_", constPointersBetween, a, b - a, char *a, char *b)
BETWEEN("NS6_IPcS4_EESB_", iteratorsBetween, a, b - a, char *a, char *b)
BETWEEN("S9_S9_", constIteratorsBetween, a, b - a, char *a, char *b)
EDIT("7replaceE" CONST_ITERATOR "S9_mc", copiesBetween,
     spliceCopies(s, from - s->data, end - from, n, c), char *from, char *end,
     size_t n, char c)

// Construction. The last parameter may be the allocator, which is empty.

#define CONSTRUCTOR(code, name, call, ...)                                     \
  MEMBER("C1E" code, void, name, __VA_ARGS__) {                                \
    construct(s);                                                              \
    call;                                                                      \
  }

CONSTRUCTOR("RKS4_mm", fromPart, setPart(s, other, at, n), String *other,
            size_t at, size_t n)
CONSTRUCTOR("RKS4_mmRKS3_", fromPartWith, setPart(s, other, at, n),
            String *other, size_t at, size_t n, void *a)
CONSTRUCTOR("RKS4_mRKS3_", fromRest, setPart(s, other, at, -1), String *other,
            size_t at, void *a)
CONSTRUCTOR("RKS4_RKS3_", fromString, setString(s, other), String *other,
            void *a)
CONSTRUCTOR("OS4_RKS3_", fromMoving, assignMoving(s, other), String *other,
            void *a)
CONSTRUCTOR("mcRKS3_", fromCopies, setCopies(s, n, c), size_t n, char c,
            void *a)
CONSTRUCTOR(LIST "RKS3_", fromList, setRange(s, text, n), const char *text,
            size_t n, void *a)
CONSTRUCTOR("NS4_12__sv_wrapperERKS3_", fromView, setRange(s, text, n),
            size_t n, const char *text, void *a)

// What the library's templates call.

MODEL("_ZN" CLASS "17_S_to_string_viewE" VIEW, View, sameView, View view) {
  return view;
}
MODEL("_ZN" CLASS "12__sv_wrapperC1E" VIEW, void, wrapView, View *to,
      View view) {
  *to = view;
}
MODEL("_ZN" CLASS "13_S_copy_charsEPc" CONST_ITERATOR "SA_", void,
      copyConstIterators, char *to, char *from, char *end) {
  copyText(to, from, end - from);
}

MODEL("_ZN" CLASS
      "13_S_copy_charsEPcN9__gnu_cxx17__normal_iteratorIS5_S4_EES8_",
      void, copyIterators, char *to, char *from, char *end) {
  copyText(to, from, end - from);
}

CONST_MEMBER("8_M_checkEmPKc", size_t, checkPosition, size_t at,
             const char *caller) {
  return checkedPosition(s, at);
}

CONST_MEMBER("8_M_limitEmm", size_t, limitSize, size_t at, size_t size) {
  return limit(s, at, size);
}
