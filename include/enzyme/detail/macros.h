// How the macros of <enzyme/check.h> expand. Not for direct use.
//
// An argument is a tuple: (kind, name, value, ...). Each kind
// has four parts: DECLARE evaluates it once, DESCRIBE gives its array to the
// checker, VALUE passes it to the function, and REQUEST to the derivative.

#ifndef ENZYME_DETAIL_MACROS_H
#define ENZYME_DETAIL_MACROS_H

#include "checker.h"

extern int enzyme_const, enzyme_dup, enzyme_out, enzyme_byref;

/// Large enough for the gradients of all arguments by value.
typedef struct {
  double words[16];
} enzyme_gradients_;

enzyme_gradients_ __enzyme_autodiff_for_check(void *function, ...);

/// Hands the gradients in `record` to the arguments that `is_by_value` marks.
static inline void enzyme_unpack_(enzyme_gradients_ record,
                                  enzyme_array_ *arrays, size_t count,
                                  const bool *is_by_value) {
  size_t offset = 0;
  for (size_t i = 0; i < count; ++i) {
    if (!is_by_value[i])
      continue;
    size_t size = arrays[i].element_size;
    offset = (offset + size - 1) / size * size;
    memcpy(arrays[i].gradient, (char *)record.words + offset, size);
    offset += size;
  }
}

// NOLINTBEGIN(bugprone-macro-parentheses): these are parts of statements.

// clang-format off
#define ENZYME_COUNT_(...) ENZYME_PICK_(__VA_ARGS__, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)
#define ENZYME_PICK_(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, count, ...) count
#define ENZYME_EACH_(m, ...) ENZYME_EACH_N_(ENZYME_COUNT_(__VA_ARGS__), m, __VA_ARGS__)
#define ENZYME_EACH_N_(n, ...) ENZYME_EACH_PASTE_(n, __VA_ARGS__)
#define ENZYME_EACH_PASTE_(n, m, ...) ENZYME_EACH_##n##_(m, 0, __VA_ARGS__)
#define ENZYME_EACH_1_(m, k, a) m(1, k, a)
#define ENZYME_EACH_2_(m, k, a, ...) m(2, k, a) ENZYME_EACH_1_(m, k + 1, __VA_ARGS__)
#define ENZYME_EACH_3_(m, k, a, ...) m(3, k, a) ENZYME_EACH_2_(m, k + 1, __VA_ARGS__)
#define ENZYME_EACH_4_(m, k, a, ...) m(4, k, a) ENZYME_EACH_3_(m, k + 1, __VA_ARGS__)
#define ENZYME_EACH_5_(m, k, a, ...) m(5, k, a) ENZYME_EACH_4_(m, k + 1, __VA_ARGS__)
#define ENZYME_EACH_6_(m, k, a, ...) m(6, k, a) ENZYME_EACH_5_(m, k + 1, __VA_ARGS__)
#define ENZYME_EACH_7_(m, k, a, ...) m(7, k, a) ENZYME_EACH_6_(m, k + 1, __VA_ARGS__)
#define ENZYME_EACH_8_(m, k, a, ...) m(8, k, a) ENZYME_EACH_7_(m, k + 1, __VA_ARGS__)
#define ENZYME_EACH_9_(m, k, a, ...) m(9, k, a) ENZYME_EACH_8_(m, k + 1, __VA_ARGS__)
#define ENZYME_EACH_10_(m, k, a, ...) m(10, k, a) ENZYME_EACH_9_(m, k + 1, __VA_ARGS__)
#define ENZYME_EACH_11_(m, k, a, ...) m(11, k, a) ENZYME_EACH_10_(m, k + 1, __VA_ARGS__)
#define ENZYME_EACH_12_(m, k, a, ...) m(12, k, a) ENZYME_EACH_11_(m, k + 1, __VA_ARGS__)
#define ENZYME_EACH_13_(m, k, a, ...) m(13, k, a) ENZYME_EACH_12_(m, k + 1, __VA_ARGS__)
#define ENZYME_EACH_14_(m, k, a, ...) m(14, k, a) ENZYME_EACH_13_(m, k + 1, __VA_ARGS__)
#define ENZYME_EACH_15_(m, k, a, ...) m(15, k, a) ENZYME_EACH_14_(m, k + 1, __VA_ARGS__)
#define ENZYME_EACH_16_(m, k, a, ...) m(16, k, a) ENZYME_EACH_15_(m, k + 1, __VA_ARGS__)
// clang-format on

#define ENZYME_OPEN_(...) __VA_ARGS__
#define ENZYME_REST_(...) ENZYME_DROP_(__VA_ARGS__)
#define ENZYME_DROP_(first, ...) __VA_ARGS__
#define ENZYME_PART_(...) ENZYME_PASTE_PART_(__VA_ARGS__)
#define ENZYME_PASTE_PART_(part, id, k, kind, ...)                             \
  ENZYME_##kind##part(enzyme_argument_##id##_, k, __VA_ARGS__)

#define ENZYME_DECLARE_(id, k, a) ENZYME_PART_(DECLARE_, id, k, ENZYME_OPEN_ a)
#define ENZYME_DESCRIBE_(id, k, a)                                             \
  ENZYME_PART_(DESCRIBE_, id, k, ENZYME_OPEN_ a),
#define ENZYME_VALUE_(id, k, a) , ENZYME_PART_(VALUE_, id, k, ENZYME_OPEN_ a)
#define ENZYME_REQUEST_(id, k, a)                                              \
  , ENZYME_PART_(REQUEST_, id, k, ENZYME_OPEN_ a)

#define ENZYME_HAS_TYPE_(value, type)                                          \
  __builtin_types_compatible_p(__typeof__(value), type)
#define ENZYME_FLOAT_SIZE_(value)                                              \
  (ENZYME_HAS_TYPE_(value, float) ? sizeof(float)                              \
   : ENZYME_HAS_TYPE_(value, double) || ENZYME_HAS_TYPE_(value, long double)   \
       ? sizeof(double)                                                        \
       : 0)

#define ENZYME_ARRAY_DECLARE_(v, k, name, x, n, roles, dx)                     \
  __auto_type v = &*(x);                                                       \
  _Static_assert(ENZYME_HAS_TYPE_(v, double *) ||                              \
                     ENZYME_HAS_TYPE_(v, float *),                             \
                 name " must point to doubles or floats that are not const");
#define ENZYME_ARRAY_DESCRIBE_(v, k, name, x, n, roles, dx)                    \
  enzyme_describe_(name, v, (size_t)(n), sizeof *v, roles,                     \
                   (const __typeof__(*v) *){dx})
#define ENZYME_ARRAY_VALUE_(v, k, ...) v
#define ENZYME_ARRAY_REQUEST_(v, k, ...)                                       \
  enzyme_dup, v, enzyme_arrays_[k].gradient

#define ENZYME_SCALAR_DECLARE_(v, k, name, x, type)                            \
  type v = (type)(x);                                                          \
  enzyme_by_value_[k] = true;
#define ENZYME_SCALAR_DESCRIBE_(v, k, name, ...)                               \
  enzyme_describe_(name, &v, 1, sizeof v, ENZYME_IS_INPUT_, NULL)
#define ENZYME_SCALAR_VALUE_(v, k, ...) v
#define ENZYME_SCALAR_REQUEST_(v, k, ...) enzyme_out, enzyme_byref, sizeof v, &v

#define ENZYME_FIXED_DECLARE_(v, k, name, x) __auto_type v = (x);
#define ENZYME_FIXED_DESCRIBE_(v, k, name, x)                                  \
  enzyme_describe_(name, NULL, 0, 0, 0, NULL)
#define ENZYME_FIXED_VALUE_(v, k, ...) v
#define ENZYME_FIXED_REQUEST_(v, k, ...) enzyme_const, v

#define ENZYME_KEPT_DECLARE_(v, k, name, x, n) __auto_type v = (x);
#define ENZYME_KEPT_DESCRIBE_(v, k, name, x, n)                                \
  enzyme_describe_(name, v, (size_t)(n), sizeof *v, 0, NULL)
#define ENZYME_KEPT_VALUE_(v, k, ...) v
#define ENZYME_KEPT_REQUEST_(v, k, ...) enzyme_const, v

/// Evaluates `run` in each round, after the statement `differentiate`.
#define ENZYME_CHECK_(options, title, run, differentiate, ...)                 \
  __extension__({                                                              \
    enum { enzyme_count_ = ENZYME_COUNT_(__VA_ARGS__) };                       \
    bool enzyme_by_value_[enzyme_count_] = {false};                            \
    ENZYME_EACH_(ENZYME_DECLARE_, __VA_ARGS__)                                 \
    enzyme_array_ enzyme_arrays_[] = {                                         \
        ENZYME_EACH_(ENZYME_DESCRIBE_, __VA_ARGS__)};                          \
    enzyme_checker_ enzyme_state_;                                             \
    if (enzyme_begin_(&enzyme_state_, enzyme_arrays_, enzyme_count_,           \
                      ENZYME_FLOAT_SIZE_(run), options))                       \
      differentiate;                                                           \
    while (enzyme_next_(&enzyme_state_))                                       \
      enzyme_state_.value = (double)__builtin_choose_expr(                     \
          ENZYME_FLOAT_SIZE_(run) != 0, run, ((void)(run), 0));                \
    enzyme_end_(&enzyme_state_, title);                                        \
  })

// NOLINTEND(bugprone-macro-parentheses)

#endif // ENZYME_DETAIL_MACROS_H
