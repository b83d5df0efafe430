// The layout of libstdc++'s std::string, and the models that others build on.

#ifndef ENZYMEMLIR_PLUGIN_MODELS_STRING_H
#define ENZYMEMLIR_PLUGIN_MODELS_STRING_H

#include "Model.h"

typedef struct {
  char *data;
  size_t size;
  /// A text that fits lies here instead.
  size_t capacity, unused;
} String;

#define CLASS "St7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE"
#define MEMBER(code, Result, name, ...)                                        \
  MODEL("_ZN" CLASS code, Result, name, String *s __VA_OPT__(, ) __VA_ARGS__)
#define CONST_MEMBER(code, Result, name, ...)                                  \
  MODEL("_ZNK" CLASS code, Result, name, String *s __VA_OPT__(, ) __VA_ARGS__)

#define DECLARED(code, Result, name, ...)                                      \
  Result name(String *s __VA_OPT__(, )                                         \
                  __VA_ARGS__) __asm__("model._ZN" CLASS code)

DECLARED("C1Ev", void, construct);
DECLARED("C1EOS4_", void, constructMoving, String *other);
DECLARED("C1EPKcmRKS3_", void, constructFromRange, const char *text,
         size_t size, void *allocator);
DECLARED("aSEOS4_", String *, assignMoving, String *other);
DECLARED("10_M_replaceEmmPKcm", String *, replaceText, size_t at,
         size_t removed, const char *text, size_t added);
DECLARED("14_M_replace_auxEmmmc", String *, replaceByCopies, size_t at,
         size_t removed, size_t added, char c);
void copyText(char *to, const char *from,
              size_t size) __asm__("model._ZN" CLASS "7_S_copyEPcPKcm");

_Noreturn void
throwOutOfRange(const char *) __asm__("_ZSt20__throw_out_of_rangePKc");

static inline size_t checkedPosition(String *s, size_t at) {
  if (at > s->size)
    throwOutOfRange("basic_string: position out of range");
  return at;
}

/// How many of `size` characters there are from `at` on.
static inline size_t limit(String *s, size_t at, size_t size) {
  size_t rest = s->size - checkedPosition(s, at);
  return size < rest ? size : rest;
}

#endif // ENZYMEMLIR_PLUGIN_MODELS_STRING_H
