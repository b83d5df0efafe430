// Turns the ways in which foreign code gives up into a message, so that the
// interpreter lives on. The linker sends calls of `f` to `__wrap_f`.

#include "guard.h"
#include "refuse.h"

#include <cxxabi.h>
#include <exception>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <typeinfo>

using enzyme_mlir::fail;

// NOLINTBEGIN(readability-identifier-naming): others fix these names.
extern "C" {
[[noreturn]] void __real_abort();
int omp_get_level() __attribute__((weak));
}
// NOLINTEND(readability-identifier-naming)

namespace {

constexpr int messageSize = 2048, spareCount = 64;

struct Thread {
  /// Null outside a guarded call.
  jmp_buf *escape;
  char message[messageSize];
  /// What a derivative has printed last, which is its reason if it aborts.
  char printed[messageSize];
  /// Stands in for empty arrays, since a shadow must differ from its value.
  long double spare[spareCount];
};

/// Is thrown once the thread has its message.
struct Refusal {};

} // namespace

static thread_local Thread thread;
static pthread_mutex_t serial = PTHREAD_MUTEX_INITIALIZER;

/// Python points this elsewhere if several libraries must take turns.
pthread_mutex_t *turn __asm__("enzyme_mlir_lock") = &serial;

/// The thread that was inside at a fork does not exist in the child.
__attribute__((constructor)) static void unlockAtFork() {
  pthread_atfork(nullptr, nullptr, [] { pthread_mutex_init(turn, nullptr); });
}

void enzyme_mlir::fail(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(thread.message, messageSize, format, arguments);
  va_end(arguments);
  if (releaseLocks)
    releaseLocks();
  // No thread can leave a parallel region alone.
  if (thread.escape && !(omp_get_level && omp_get_level() > 0))
    _longjmp(*thread.escape, 1);
  fprintf(stderr, "EnzymeMLIR: in a parallel region: %s\n", thread.message);
  __real_abort();
}

static void describeException(const char *what) {
  const std::type_info *type = abi::__cxa_current_exception_type();
  char *name = type ? abi::__cxa_demangle(type->name(), nullptr, nullptr,
                                          /*status=*/nullptr)
                    : nullptr;
  snprintf(thread.message, messageSize, "the function threw %s%s%s",
           name ? name : "an exception", *what ? ": " : "", what);
  free(name);
}

static bool succeeds(void (*body)(EnzymeCall *), EnzymeCall *call) {
  jmp_buf escape;
  if (_setjmp(escape))
    return false;
  thread.escape = &escape;
  try {
    body(call);
    return true;
  } catch (Refusal) {
    return false;
  } catch (const std::exception &exception) {
    describeException(exception.what());
  } catch (const char *text) {
    describeException(text ? text : "");
  } catch (abi::__forced_unwind &) {
    throw;
  } catch (...) {
    describeException("");
  }
  return false;
}

static bool isSetUp() {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  static bool done;
  if (!enzyme_mlir::setUp || __atomic_load_n(&done, __ATOMIC_ACQUIRE))
    return true;
  pthread_mutex_lock(&mutex);
  bool ok =
      done || succeeds([](EnzymeCall *) { enzyme_mlir::setUp(); }, nullptr);
  __atomic_store_n(&done, ok, __ATOMIC_RELEASE);
  pthread_mutex_unlock(&mutex);
  if (!ok) {
    snprintf(thread.printed, messageSize, "in the setup, %s", thread.message);
    strcpy(thread.message, thread.printed);
  }
  return ok;
}

const char *enzyme_mlir::guard(void (*body)(EnzymeCall *), EnzymeCall *call,
                               bool isSerial) {
  // Another load of the same code may change `turn` during the call.
  pthread_mutex_t *lock = isSerial ? turn : nullptr;
  if (lock)
    pthread_mutex_lock(lock);
  thread.printed[0] = '\0';
  bool ok = isSetUp() && succeeds(body, call);
  thread.escape = nullptr;
  if (lock)
    pthread_mutex_unlock(lock);
  return ok ? nullptr : thread.message;
}

void enzyme_mlir::expectCounts(const EnzymeCall *call, int64_t sizes,
                               int64_t buffers) {
  if (call->sizeCount != sizes || call->bufferCount != buffers)
    fail("the kernel takes %ld sizes and %ld arrays, but got %ld and %ld",
         sizes, buffers, call->sizeCount, call->bufferCount);
}

void *enzyme_mlir::memoryOf(const EnzymeCall *call, int64_t index,
                            int64_t bytes, const char *name) {
  const EnzymeBuffer &buffer = call->buffers[index];
  if (buffer.bytes != bytes)
    fail("'%s' has %ld bytes, but its declared shape has %ld", name,
         buffer.bytes, bytes);
  return bytes ? buffer.data : &thread.spare[index % spareCount];
}

void enzyme_mlir_refuse(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(thread.message, messageSize, format, arguments);
  va_end(arguments);
  throw Refusal();
}

void enzyme_mlir_refuse_extent(const char *name, const char *unit, long actual,
                               long declared) {
  bool wasAppendedTo =
      actual == 2 * declared && strncmp(name, "result", 6) != 0;
  enzyme_mlir_refuse(
      "'%s' ended with %ld %s, but its declared shape has %ld%s", name, actual,
      unit, declared,
      wasAppendedTo ? "; it starts with those, so clear it before appending"
                    : "");
}

// NOLINTBEGIN(readability-identifier-naming): the linker fixes these names.
extern "C" {

int __wrap_dprintf(int file, const char *format, ...) {
  va_list arguments, again;
  va_start(arguments, format);
  va_copy(again, arguments);
  if (file == 2) {
    // A message may be printed in parts.
    size_t length = strlen(thread.printed);
    size_t start = length && thread.printed[length - 1] != '\n' ? length : 0;
    vsnprintf(thread.printed + start, messageSize - start, format, again);
  }
  int result = vdprintf(file, format, arguments);
  va_end(again);
  va_end(arguments);
  return result;
}

void __wrap_abort() {
  int length = strcspn(thread.printed, "\n");
  if (length)
    fail("%.*s", length, thread.printed);
  fail("the function called abort()");
}

void __wrap_exit(int status) { fail("the function called exit(%d)", status); }

void __wrap___assert_fail(const char *condition, const char *file,
                          unsigned line, const char *) {
  fail("%s:%u: the assertion '%s' failed", file, line, condition);
}
}
// NOLINTEND(readability-identifier-naming)
