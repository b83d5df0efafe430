// What passes text between the library and a std::string. The library works on
// a string that has no shadow, and the model copies from that.

#include "String.h"

#include <float.h>
#include <stdio.h>

void destroyReal(String *) REAL("_ZN" CLASS "D1Ev");

#define STREAM_TEXT(qualifier, Stream, name)                                   \
  MODEL("_ZN" qualifier "St7__cxx11" Stream                                    \
        "IcSt11char_traitsIcESaIcEE3strEv",                                    \
        void, name, String *s, void *stream) {                                 \
    void name##Real(String *, void *)                                          \
        REAL("_ZNKSt7__cxx11" Stream "IcSt11char_traitsIcESaIcEE3strEv");      \
    String text;                                                               \
    name##Real(&text, stream);                                                 \
    constructFromRange(s, text.data, text.size, NULL);                         \
    destroyReal(&text);                                                        \
  }

// C++20 declares these for lvalues (R) alone.
STREAM_TEXT("K", "19basic_ostringstream", outputStreamText)
STREAM_TEXT("K", "19basic_istringstream", inputStreamText)
STREAM_TEXT("K", "18basic_stringstream", streamText)
STREAM_TEXT("K", "15basic_stringbuf", bufferText)
STREAM_TEXT("KR", "19basic_ostringstream", namedOutputStreamText)
STREAM_TEXT("KR", "19basic_istringstream", namedInputStreamText)
STREAM_TEXT("KR", "18basic_stringstream", namedStreamText)
STREAM_TEXT("KR", "15basic_stringbuf", namedBufferText)

#define READS_STRING                                                           \
  "IcSt11char_traitsIcESaIcEERSt13basic_istreamIT_T0_ES7_RNSt7__cxx1112basic_" \
  "stringIS4_S5_T1_EE"

void *readLineReal(void *, String *, char)
    REAL("_ZSt7getline" READS_STRING "S4_");
void *readWordReal(void *, String *) REAL("_ZStrs" READS_STRING);

/// A stream that has failed leaves the string as it was. To tell, `text` starts
/// as the delimiter, which no read can yield.
static void startWith(String *text, char delimiter) {
  construct(text);
  text->data[text->size++] = delimiter;
}

static void keepIfRead(String *s, String *text, char delimiter) {
  if (text->size != 1 || text->data[0] != delimiter)
    replaceText(s, 0, s->size, text->data, text->size);
  destroyReal(text);
}

MODEL("_ZSt7getline" READS_STRING "S4_", void *, readUntil, void *stream,
      String *s, char delimiter) {
  String text;
  startWith(&text, delimiter);
  readLineReal(stream, &text, delimiter);
  keepIfRead(s, &text, delimiter);
  return stream;
}

MODEL("_ZSt7getline" READS_STRING, void *, readLine, void *stream, String *s) {
  return readUntil(stream, s, '\n');
}

MODEL("_ZStrs" READS_STRING, void *, readWord, void *stream, String *s) {
  String text;
  startWith(&text, ' ');
  readWordReal(stream, &text);
  keepIfRead(s, &text, ' ');
  return stream;
}

// The library's own `to_string` is variadic.
#define TO_STRING(code, Real, format, digits, name)                            \
  MODEL("_ZNSt7__cxx119to_stringE" code, void, name, String *s, Real value) {  \
    char text[(digits) + 20];                                                  \
    int size = snprintf(text, sizeof(text), format, value);                    \
    constructFromRange(s, text, size, NULL);                                   \
  }

TO_STRING("f", float, "%f", FLT_MAX_10_EXP, floatText)
TO_STRING("d", double, "%f", DBL_MAX_10_EXP, doubleText)
TO_STRING("e", long double, "%Lf", LDBL_MAX_10_EXP, longDoubleText)

// The inline versions of these catch exceptions, or make virtual calls into the
// library, which has the same functions out of line.
#define OUT_OF_LINE(symbol, Result, name, arguments, ...)                      \
  Result name##Real(__VA_ARGS__) REAL(symbol);                                 \
  MODEL(symbol, Result, name, __VA_ARGS__) { return name##Real arguments; }

#define FILE_BUFFER "_ZNSt13basic_filebufIcSt11char_traitsIcEE"
#define BUFFER "_ZNSt15basic_streambufIcSt11char_traitsIcEE"
#define STATE "_ZNKSt9basic_iosIcSt11char_traitsIcEE"

OUT_OF_LINE(FILE_BUFFER "D1Ev", void, destroyFileBuffer, (b), void *b)
OUT_OF_LINE(FILE_BUFFER "D2Ev", void, destroyBaseFileBuffer, (b), void *b)
OUT_OF_LINE(BUFFER "5sgetcEv", int, peekCharacter, (b), void *b)
OUT_OF_LINE(BUFFER "6sbumpcEv", int, takeCharacter, (b), void *b)
OUT_OF_LINE(BUFFER "6snextcEv", int, nextCharacter, (b), void *b)
OUT_OF_LINE(BUFFER "7pubsyncEv", int, synchronize, (b), void *b)
OUT_OF_LINE(BUFFER "5sputcEc", int, putCharacter, (b, c), void *b, char c)
OUT_OF_LINE(BUFFER "5sputnEPKcl", long, putText, (b, text, n), void *b,
            const char *text, long n)
OUT_OF_LINE(STATE "5widenEc", char, widen, (stream, c), void *stream, char c)
