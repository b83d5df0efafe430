// The state of a gradient check, and how it is set up. Not for direct use.

#ifndef ENZYME_DETAIL_STATE_H
#define ENZYME_DETAIL_STATE_H

#include "differences.h"
#include "report.h"

#include <float.h>
#include <stdlib.h>

// NOLINTBEGIN(modernize-*,readability-identifier-naming): this is also C.

enum {
  /// The array is differentiated.
  ENZYME_IS_INPUT_ = 1,
  /// Its final contents are part of the objective.
  ENZYME_IS_OUTPUT_ = 2,
  /// The user supplies its gradient.
  ENZYME_IS_GIVEN_ = 4,
};

typedef struct {
  const char *name;
  void *data;
  size_t count, element_size;
  int roles;
  /// The shadow that `begin` allocates; until then, the user's gradient.
  void *gradient;
  void *saved, *own_shadow;
  /// What a plain run leaves in an output.
  void *baseline;
} enzyme_array_;

/// A derivative along one entry, or along a random direction in a range.
typedef struct {
  size_t array, begin, end;
  uint64_t seed;
  double expected;
  /// The largest term of `expected`, and what all typically add up to.
  double terms, typical;
  /// Small inputs get a second ladder, whose steps are not relative.
  bool is_second;
  enzyme_estimate_ first_estimate;
  bool is_rough;
  /// Larger steps back the gradient, against the smallest ones.
  bool is_disputed;
  double steepness;
  enzyme_ladder_ ladder;
  int rung;
  bool is_down;
} enzyme_probe_;

typedef enum {
  ENZYME_AT_START_,
  ENZYME_AT_BASELINE_,
  ENZYME_AT_REPEAT_,
  ENZYME_AT_PROBE_,
  ENZYME_AT_LAST_REPEAT_,
  ENZYME_AT_END_,
} enzyme_phase_;

typedef struct {
  enzyme_array_ *arrays;
  size_t array_count;
  enzyme_check_options options;
  enzyme_check_result result;
  /// The function's result in the latest run, and in a plain one.
  double value, baseline;
  bool is_single;
  double epsilon;
  /// The largest derivative: as it is, times the size of its input, and times
  /// that or 1, whichever is more.
  double largest, largest_effect, gradient_size;
  enzyme_phase_ phase;
  enzyme_probe_ probe;
  /// The number of probes that have begun in the current array.
  size_t probes;
  /// While a wrong direction is narrowed down, the end of the range at fault.
  size_t suspect_end;
  double worst;
} enzyme_checker_;

/// A hash, so that a random number can be drawn again without being stored.
static inline uint64_t enzyme_random_(uint64_t seed, uint64_t index) {
  uint64_t bits = (seed + 1) * 0x9e3779b97f4a7c15U + index;
  for (int round = 0; round < 3; ++round)
    bits = (bits ^ bits >> 31) * 0xd6e8feb86659fd93U;
  return bits ^ bits >> 32;
}

/// Between 0.5 and 1, with either sign, and exact in a `float`.
static inline double enzyme_weight_(uint64_t seed, size_t index) {
  uint64_t bits = enzyme_random_(seed, index);
  return (bits & 1 ? -1 : 1) * (double)(4096 + (bits >> 52)) / 8192;
}

static inline double enzyme_get_(const enzyme_array_ *array, const void *data,
                                 size_t index) {
  return array->element_size == sizeof(float)
             ? (double)((const float *)data)[index]
             : ((const double *)data)[index];
}

static inline void enzyme_set_(const enzyme_array_ *array, void *data,
                               size_t index, double value) {
  if (array->element_size == sizeof(float))
    ((float *)data)[index] = (float)value;
  else
    ((double *)data)[index] = value;
}

static inline size_t enzyme_bytes_(const enzyme_array_ *array) {
  return array->count * array->element_size;
}

static inline enzyme_array_ enzyme_describe_(const char *name, void *data,
                                             size_t count, size_t element_size,
                                             int roles, const void *gradient) {
  enzyme_array_ array;
  memset(&array, 0, sizeof array);
  array.name = name;
  array.data = data;
  array.count = count;
  array.element_size = element_size;
  array.roles = roles;
  memcpy((void *)&array.gradient, (const void *)&gradient, sizeof gradient);
  return array;
}

static inline void enzyme_restore_(enzyme_checker_ *checker) {
  for (size_t i = 0; i < checker->array_count; ++i) {
    enzyme_array_ *array = checker->arrays + i;
    if (array->saved && array->count > 0)
      memcpy(array->data, array->saved, enzyme_bytes_(array));
  }
}

/// Ends the check with `status`. Returns false.
static inline bool enzyme_give_up_(enzyme_checker_ *checker,
                                   enzyme_check_status status,
                                   const char *reason) {
  checker->result.status = status;
  checker->result.reason = reason;
  checker->phase = ENZYME_AT_END_;
  return false;
}

static inline double enzyme_output_weight_(const enzyme_checker_ *checker,
                                           size_t array, size_t index) {
  return enzyme_weight_(enzyme_random_(checker->options.seed, array), index);
}

/// An array that is passed twice is one array, with one shadow. Returns the
/// first description of the array `index`.
static inline enzyme_array_ *enzyme_merge_(enzyme_checker_ *checker,
                                           size_t index) {
  enzyme_array_ *array = checker->arrays + index;
  for (enzyme_array_ *other = checker->arrays; other != array; ++other) {
    uintptr_t a = (uintptr_t)array->data, b = (uintptr_t)other->data;
    if (!array->roles || !other->roles || array->count == 0 ||
        other->count == 0 || a >= b + enzyme_bytes_(other) ||
        b >= a + enzyme_bytes_(array))
      continue;
    if (a != b || enzyme_bytes_(array) != enzyme_bytes_(other) ||
        array->count != other->count || array->gradient)
      enzyme_give_up_(checker, ENZYME_CHECK_INVALID, "two arguments overlap");
    other->roles |= array->roles;
    array->roles = 0;
    return other;
  }
  return array;
}

static inline bool enzyme_allocate_(enzyme_array_ *array) {
  size_t count = array->count + 1, size = array->element_size;
  array->saved = calloc(count, size);
  if (array->roles & ENZYME_IS_OUTPUT_)
    array->baseline = calloc(count, size);
  if (array->roles)
    array->own_shadow = calloc(count, size);
  // A copy, since each run of the function may write the gradient again.
  if (array->own_shadow && array->gradient)
    memcpy(array->own_shadow, array->gradient, enzyme_bytes_(array));
  array->gradient = array->own_shadow;
  if (array->saved && array->count > 0)
    memcpy(array->saved, array->data, enzyme_bytes_(array));
  return array->saved && (!array->roles || array->gradient) &&
         (!(array->roles & ENZYME_IS_OUTPUT_) || array->baseline);
}

static inline bool enzyme_prepare_(enzyme_checker_ *checker) {
  enzyme_array_ *arrays = checker->arrays;
  for (size_t i = 0; i < checker->array_count; ++i) {
    if ((arrays[i].count > 0 && !arrays[i].data) ||
        arrays[i].count >= SIZE_MAX / 2 / (arrays[i].element_size + 1))
      return enzyme_give_up_(checker, ENZYME_CHECK_INVALID,
                             "an array is null, or has a negative length");
    if (arrays[i].roles & ENZYME_IS_GIVEN_ && arrays[i].count > 0 &&
        !arrays[i].gradient)
      return enzyme_give_up_(
          checker, ENZYME_CHECK_INVALID,
          "a gradient is null, or differs in length from its input");
  }
  // Merging adds roles to earlier arrays, so it goes first. Until
  // the allocation, `own_shadow` holds its answer.
  for (size_t i = 0; i < checker->array_count; ++i)
    arrays[i].own_shadow = enzyme_merge_(checker, i);
  bool has_memory = true;
  for (size_t i = 0; i < checker->array_count; ++i) {
    const enzyme_array_ *first = (const enzyme_array_ *)arrays[i].own_shadow;
    arrays[i].own_shadow = NULL;
    if (first != arrays + i)
      arrays[i].gradient = first->gradient;
    else if (arrays[i].element_size > 0)
      has_memory = enzyme_allocate_(arrays + i) && has_memory;
  }
  if (!has_memory)
    enzyme_give_up_(checker, ENZYME_CHECK_INVALID,
                    "there is too little memory");
  return checker->phase != ENZYME_AT_END_;
}

/// Saves the arrays, and seeds the shadows of outputs. `result_size` is that of
/// the function's result if it is a float, or else 0. False if it cannot check.
static inline bool enzyme_begin_(enzyme_checker_ *checker,
                                 enzyme_array_ *arrays, size_t count,
                                 size_t result_size,
                                 const enzyme_check_options *options) {
  memset(checker, 0, sizeof *checker);
  checker->arrays = arrays;
  checker->array_count = count;
  if (options)
    checker->options = *options;
  if (!enzyme_prepare_(checker))
    return false;
  int roles = result_size ? ENZYME_IS_OUTPUT_ : 0;
  checker->is_single = result_size == sizeof(float);
  for (size_t i = 0; i < count; ++i) {
    enzyme_array_ *array = arrays + i;
    if (!array->roles || array->count == 0)
      continue;
    roles |= array->roles;
    if (array->element_size == sizeof(float))
      checker->is_single = true;
    if (array->roles & ENZYME_IS_INPUT_)
      checker->result.entries += array->count;
    for (size_t j = 0; array->baseline && j < array->count; ++j)
      enzyme_set_(array, array->gradient, j,
                  enzyme_output_weight_(checker, i, j));
  }
  checker->epsilon = (checker->is_single ? FLT_EPSILON : DBL_EPSILON) / 2;
  if (checker->options.tolerance <= 0)
    checker->options.tolerance = checker->is_single ? 2e-4 : 1e-6;
  if (checker->options.entries == 0)
    checker->options.entries = 256;
  if (!(roles & ENZYME_IS_INPUT_))
    return enzyme_give_up_(checker, ENZYME_CHECK_INVALID, "there is no input");
  if (!(roles & ENZYME_IS_OUTPUT_))
    return enzyme_give_up_(checker, ENZYME_CHECK_INVALID,
                           "the function returns no float, and no argument is "
                           "marked as an output");
  return true;
}

static inline void enzyme_name_entry_(enzyme_checker_ *checker, size_t array,
                                      size_t begin, size_t end) {
  checker->result.argument = array + 1;
  checker->result.name = checker->arrays[array].name;
  checker->result.index = begin;
  checker->result.length = end - begin;
}

// NOLINTEND(modernize-*,readability-identifier-naming)

#endif // ENZYME_DETAIL_STATE_H
