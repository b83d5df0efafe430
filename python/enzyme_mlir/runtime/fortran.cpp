// Lets Flang's run time live in a process that outlasts its errors. The linker
// sends calls of `f` to `__wrap_f`; _languages/fortran/flang.py lists them.

#include "guard.h"

#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

using enzyme_mlir::fail;

// NOLINTBEGIN(readability-identifier-naming): Flang fixes these names.
namespace Fortran::runtime {
class Terminator {
public:
  static void RegisterCrashHandler(void (*)(const char *file, int line,
                                            const char *format, va_list &));
  void InvokeCrashHandler(const char *format, ...) const;
};
} // namespace Fortran::runtime

extern "C" {
void *__real__FortranAioBeginFlush(int unit, const char *file, int line);
int __real__FortranAioEndIoStatement(void *cookie);
void _FortranAioEnableHandlers(void *cookie, bool, bool, bool, bool, bool);
}
// NOLINTEND(readability-identifier-naming)

namespace {

constexpr int errorUnit = 0, outputUnit = 6, noUnit = -1, mostStatements = 16;
constexpr char ownPrefix[] = "EnzymeMLIR: ";

/// Holds the lock of its unit until it is ended.
struct Statement {
  void *cookie;
  int unit;
};

} // namespace

/// They nest if a function in an output list does input or output itself.
static thread_local Statement statements[mostStatements];
static thread_local int statementCount;

static void *begin(void *cookie, int unit) {
  if (statementCount < mostStatements)
    statements[statementCount++] = {cookie, unit};
  return cookie;
}

static void endQuietly(void *cookie) {
  _FortranAioEnableHandlers(cookie, true, true, true, true, false);
  __real__FortranAioEndIoStatement(cookie);
}

/// Unless it goes to a terminal, Flang holds output back until the process
/// ends.
static void forgetLastStatement(void (*end)(void *)) {
  auto [cookie, unit] = statements[--statementCount];
  if (end)
    end(cookie);
  for (int i = 0; i < statementCount; ++i)
    if (statements[i].unit == unit)
      return;
  if (unit == outputUnit || unit == errorUnit)
    endQuietly(__real__FortranAioBeginFlush(unit, nullptr, 0));
}

void enzyme_mlir::releaseLocks() {
  while (statementCount)
    forgetLastStatement(endQuietly);
}

static void crash(const char *file, int line, const char *format,
                  va_list &arguments) {
  char text[1024];
  vsnprintf(text, sizeof text, format, arguments);
  if (file)
    fail("%s:%d: Fortran's run time failed: %s", file, line, text);
  fail("Fortran's run time failed: %s", text);
}

__attribute__((constructor)) static void catchCrashes() {
  Fortran::runtime::Terminator::RegisterCrashHandler(crash);
}

static const char *stopKeyword(bool isError) {
  return isError ? "error stop" : "stop";
}

// NOLINTBEGIN(readability-identifier-naming): the linker fixes these names.
extern "C" {

void __wrap__FortranAStopStatement(int code, bool isError, bool) {
  // Flang gives a bare `error stop` the code 1.
  if (code)
    fail("the function reached '%s %d'", stopKeyword(isError), code);
  fail("the function reached '%s'", stopKeyword(isError));
}

void __wrap__FortranAStopStatementText(const char *text, size_t length,
                                       bool isError, bool) {
  size_t skipped = strlen(ownPrefix);
  if (length > skipped && !memcmp(text, ownPrefix, skipped))
    fail("%.*s", static_cast<int>(length - skipped), text + skipped);
  fail("the function reached '%s': %.*s", stopKeyword(isError),
       static_cast<int>(length), text);
}

void __wrap__FortranAExit(int status) {
  fail("the function called exit(%d)", status);
}

/// Terminator::CrashArgs, which alone does not call the handler.
void __wrap__ZNK7Fortran7runtime10Terminator9CrashArgsEPKcRA1_13__va_list_tag(
    const Fortran::runtime::Terminator *self, const char *format,
    va_list &arguments) {
  char text[1024];
  vsnprintf(text, sizeof text, format, arguments);
  self->InvokeCrashHandler("%s", text);
}

int __wrap__FortranAioEndIoStatement(void *cookie) {
  int status = __real__FortranAioEndIoStatement(cookie);
  if (statementCount && statements[statementCount - 1].cookie == cookie)
    forgetLastStatement(nullptr);
  return status;
}

#define TRACK(NAME, UNIT, PARAMETERS, ...)                                     \
  void *__real__FortranAioBegin##NAME PARAMETERS;                              \
  void *__wrap__FortranAioBegin##NAME PARAMETERS {                             \
    return begin(__real__FortranAioBegin##NAME(__VA_ARGS__), UNIT);            \
  }
#define TRACK_UNIT(NAME, UNIT)                                                 \
  TRACK(NAME, UNIT, (int unit, const char *file, int line), unit, file, line)
#define TRACK_FORMATTED(NAME, UNIT)                                            \
  TRACK(NAME, UNIT,                                                            \
        (const char *format, size_t length, const void *array, int unit,       \
         const char *file, int line),                                          \
        format, length, array, unit, file, line)

TRACK_UNIT(ExternalListOutput, unit)
TRACK_FORMATTED(ExternalFormattedOutput, unit)
TRACK_UNIT(ExternalListInput, noUnit)
TRACK_FORMATTED(ExternalFormattedInput, noUnit)
TRACK_UNIT(UnformattedOutput, noUnit)
TRACK_UNIT(UnformattedInput, noUnit)
TRACK_UNIT(OpenUnit, noUnit)
TRACK_UNIT(InquireUnit, noUnit)
TRACK_UNIT(WaitAll, noUnit)
TRACK_UNIT(Flush, noUnit)
TRACK_UNIT(Backspace, noUnit)
TRACK_UNIT(Endfile, noUnit)
TRACK_UNIT(Rewind, noUnit)
TRACK(OpenNewUnit, noUnit, (const char *file, int line), file, line)
TRACK(Wait, noUnit, (int unit, int id, const char *file, int line), unit, id,
      file, line)
TRACK(InquireFile, noUnit,
      (const char *path, size_t length, const char *file, int line), path,
      length, file, line)
}
// NOLINTEND(readability-identifier-naming)
