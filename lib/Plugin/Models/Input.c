// Input of floats. The library reads into a variable of the model, and a plain
// store then replaces the destination, and its derivative, with that constant.

#include "Model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  const char *end;
  int error;
} Parsed;

// `>>` never yields a NaN, and stores nothing if the stream has failed.
#define READ_FLOAT(code, Float, name)                                          \
  void *name##Real(void *, Float *)                                            \
      REAL("_ZNSi10_M_extractI" code "EERSiRT_");                              \
  MODEL("_ZNSi10_M_extractI" code "EERSiRT_", void *, name, void *stream,      \
        Float *to) {                                                           \
    Float value = NAN;                                                         \
    name##Real(stream, &value);                                                \
    if (!isnan(value))                                                         \
      *to = value;                                                             \
    return stream;                                                             \
  }                                                                            \
  MODEL("_ZNSirsER" code, void *, name##Operator, void *stream, Float *to) {   \
    return name(stream, to);                                                   \
  }                                                                            \
  Parsed name##TextReal(const char *, const char *, Float *, int)              \
      REAL("_ZSt10from_charsPKcS0_R" code "St12chars_format");                 \
  MODEL("_ZSt10from_charsPKcS0_R" code "St12chars_format", Parsed, name##Text, \
        const char *text, const char *end, Float *to, int format) {            \
    Float value;                                                               \
    Parsed parsed = name##TextReal(text, end, &value, format);                 \
    if (parsed.error == 0)                                                     \
      *to = value;                                                             \
    return (Parsed){text + (parsed.end - text), parsed.error};                 \
  }

READ_FLOAT("f", float, readFloat)
READ_FLOAT("d", double, readDouble)
READ_FLOAT("e", long double, readLongDouble)

// Shows that the end of a number lies in its text, so that it has a shadow.
#define PARSE(symbol, Number, name, arguments, ...)                            \
  Number name##Real(char *text, char **end __VA_OPT__(, ) __VA_ARGS__)         \
      REAL(symbol);                                                            \
  INLINED MODEL(symbol, Number, name, char *text,                              \
                char **end __VA_OPT__(, ) __VA_ARGS__) {                       \
    char *found = text;                                                        \
    Number number = name##Real arguments;                                      \
    if (end)                                                                   \
      *end = text + (found - text);                                            \
    return number;                                                             \
  }
#define PARSE_FLOAT(symbol, Float, name)                                       \
  PARSE(symbol, Float, name, (text, &found))
#define PARSE_INTEGER(symbol, Integer, name)                                   \
  PARSE(symbol, Integer, name, (text, &found, base), int base)                 \
  PARSE("__isoc23_" symbol, Integer, name##C23, (text, &found, base), int base)

PARSE_FLOAT("strtof", float, parseFloat)
PARSE_FLOAT("strtod", double, parseDouble)
PARSE_FLOAT("strtold", long double, parseLongDouble)
PARSE_INTEGER("strtol", long, parseLong)
PARSE_INTEGER("strtoul", unsigned long, parseUnsignedLong)
PARSE_INTEGER("strtoll", long long, parseLongLong)
PARSE_INTEGER("strtoull", unsigned long long, parseUnsignedLongLong)

char *readLineReal(char *, int, void *) REAL("fgets");

INLINED MODEL("fgets", char *, readLine, char *to, int size, void *file) {
  return readLineReal(to, size, file) ? to : NULL;
}

INLINED static void *newBuffer(size_t size) {
  void *buffer = malloc(size + 1);
  if (!buffer)
    abort();
  return buffer;
}

size_t readItemsReal(void *, size_t, size_t, void *) REAL("fread");

INLINED MODEL("fread", size_t, readItems, void *to, size_t size, size_t count,
              void *file) {
  void *buffer = newBuffer(size * count);
  size_t found = readItemsReal(buffer, size, count, file);
  memcpy(to, buffer, size * found);
  free(buffer);
  return found;
}

void *readBytesReal(void *, char *, long) REAL("_ZNSi4readEPcl");
long lastCount(void *) __asm__("_ZNKSi6gcountEv");

INLINED MODEL("_ZNSi4readEPcl", void *, readBytes, void *stream, char *to,
              long size) {
  char *buffer = newBuffer(size > 0 ? size : 0);
  readBytesReal(stream, buffer, size);
  memcpy(to, buffer, lastCount(stream));
  free(buffer);
  return stream;
}
