// Reports a misuse that only the running program can see.

#ifndef ENZYME_DETAIL_FAIL_H
#define ENZYME_DETAIL_FAIL_H

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

namespace enzyme::detail {

[[noreturn, gnu::cold, gnu::format(printf, 1, 2)]] inline void
fail(const char *format, ...) {
  char message[256];
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(message, sizeof(message), format, arguments);
  va_end(arguments);
#ifdef __cpp_exceptions
  throw std::invalid_argument(message);
#else
  std::fprintf(stderr, "EnzymeMLIR: %s\n", message);
  std::abort();
#endif
}

} // namespace enzyme::detail

#endif // ENZYME_DETAIL_FAIL_H
