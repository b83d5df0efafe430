// Checks a gradient against finite differences, in C. For C++, include
// <enzyme/check>. Each macro is an expression of type `enzyme_check_result`.
//
//   ENZYME_CHECK_GRADIENT(loss, ENZYME_INPUT(x, n), ENZYME_CONST(n))
//   ENZYME_COMPARE_GRADIENT(loss(x, n), ENZYME_GIVEN(x, n, dx))

#ifndef ENZYME_CHECK_H
#define ENZYME_CHECK_H

#ifdef __cplusplus
#include "check"
#else
#include "detail/macros.h"

/// Differentiates `function` in reverse mode, and checks that gradient. One of
/// the macros below stands for each of its arguments, of which 16 may be given.
#define ENZYME_CHECK_GRADIENT(function, ...)                                   \
  ENZYME_CHECK_GRADIENT_WITH(NULL, function, __VA_ARGS__)

/// The same, with a pointer to `enzyme_check_options`.
#define ENZYME_CHECK_GRADIENT_WITH(options, function, ...)                     \
  ENZYME_CHECK_(                                                               \
      options, #function,                                                      \
      (function(ENZYME_REST_(~ENZYME_EACH_(ENZYME_VALUE_, __VA_ARGS__)))),     \
      enzyme_unpack_(                                                          \
          __enzyme_autodiff_for_check(                                         \
              (void *)(function)ENZYME_EACH_(ENZYME_REQUEST_, __VA_ARGS__)),   \
          enzyme_arrays_, enzyme_count_, enzyme_by_value_),                    \
      __VA_ARGS__)

/// Checks a gradient that you have computed, of the float `expression`. Each
/// further argument is an `ENZYME_GIVEN` or an `ENZYME_STATE`.
#define ENZYME_COMPARE_GRADIENT(expression, ...)                               \
  ENZYME_COMPARE_GRADIENT_WITH(NULL, expression, __VA_ARGS__)

/// The same, with a pointer to `enzyme_check_options`.
#define ENZYME_COMPARE_GRADIENT_WITH(options, expression, ...)                 \
  ENZYME_CHECK_(options, #expression, (expression), (void)enzyme_by_value_,    \
                __VA_ARGS__)

/// `count` doubles or floats to differentiate by. The function may overwrite
/// them.
#define ENZYME_INPUT(array, count)                                             \
  (ARRAY_, #array, array, count, ENZYME_IS_INPUT_, NULL)

/// `count` doubles or floats that the function computes.
#define ENZYME_OUTPUT(array, count)                                            \
  (ARRAY_, #array, array, count, ENZYME_IS_OUTPUT_, NULL)

/// Both: the function updates them in place.
#define ENZYME_INOUT(array, count)                                             \
  (ARRAY_, #array, array, count, ENZYME_IS_INPUT_ | ENZYME_IS_OUTPUT_, NULL)

/// The value of a parameter of type `double`, to differentiate by.
#define ENZYME_DOUBLE(...) (SCALAR_, #__VA_ARGS__, (__VA_ARGS__), double)

/// The value of a parameter of type `float`, to differentiate by.
#define ENZYME_FLOAT(...) (SCALAR_, #__VA_ARGS__, (__VA_ARGS__), float)

/// An argument without a derivative, of any type.
#define ENZYME_CONST(...) (FIXED_, #__VA_ARGS__, (__VA_ARGS__))

/// The same for a pointer to `count` objects that the function changes, such as
/// the state of a random generator. They are restored before each run.
#define ENZYME_STATE(pointer, count) (KEPT_, #pointer, pointer, count)

/// An input, and the gradient that you claim for it.
#define ENZYME_GIVEN(array, count, gradient)                                   \
  (ARRAY_, #array, array, count, ENZYME_IS_INPUT_ | ENZYME_IS_GIVEN_, gradient)
#endif

#endif // ENZYME_CHECK_H
