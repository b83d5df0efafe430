// Linked into each derivative. Julia throws with `longjmp`, which would leak
// the tape. So a call that throws is put off until C++ has unwound the
// derivative. No safepoint lies between the two, so its objects need no root.

#include <cstdarg>
#include <cstddef>
#include <cstdio>

extern "C" {
void enzyme_julia_derivative(void **boxes);

void *jl_get_ptls_states();
void *ijl_gc_alloc_typed(void *thread, size_t bytes, void *type);
void *ijl_new_bits(void *type, void *data);
void *jl_f_tuple(void *, void **values, unsigned count);
}

namespace {
/// No function that throws takes more, and all of them are words.
struct Call {
  void (*function)(void *, void *, void *);
  void *first, *second, *third;
};

thread_local char message[1024];
} // namespace

/// Starts the function that the linker calls in place of `name`.
#define WRAP(name, ...) extern "C" void __wrap_##name(__VA_ARGS__)

#define PUT_OFF(name)                                                          \
  extern "C" void __real_##name(void *, void *, void *);                       \
  WRAP(name, void *first, void *second, void *third) {                         \
    throw Call{__real_##name, first, second, third};                           \
  }

PUT_OFF(ijl_throw)
PUT_OFF(ijl_error)
PUT_OFF(ijl_type_error)
PUT_OFF(ijl_bounds_error_int)
PUT_OFF(ijl_undefined_var_error)

// These two point into the stack, which is about to be unwound.
WRAP(ijl_bounds_error_unboxed_int, void *data, void *type, void *index) {
  __wrap_ijl_bounds_error_int(ijl_new_bits(type, data), index, nullptr);
}
WRAP(ijl_bounds_error_tuple_int, void **values, size_t count, void *index) {
  __wrap_ijl_bounds_error_int(jl_f_tuple(nullptr, values, count), index,
                              nullptr);
}

// A derivative's own checks print and abort, from code that cannot be unwound.
WRAP(dprintf, int, const char *format, ...) {
  va_list values;
  va_start(values, format);
  vsnprintf(message, sizeof message, format, values);
  va_end(values);
}
WRAP(abort) { __real_ijl_error(message, nullptr, nullptr); }

extern "C" void *enzyme_julia_allocate(size_t bytes, void *type) {
  return ijl_gc_alloc_typed(jl_get_ptls_states(), bytes, type);
}

extern "C" void enzyme_julia_run(void **boxes) {
  Call failure;
  try {
    return enzyme_julia_derivative(boxes);
  } catch (const Call &call) {
    failure = call;
  }
  failure.function(failure.first, failure.second, failure.third);
}
