// Declarations of the calling convention, for C and C++. A program may as well
// write the few that it needs itself.

#ifndef ENZYME_ENZYME_H
#define ENZYME_ENZYME_H

#include <stddef.h>

// CUDA compiles a file twice, and requests may be on either side.
#ifdef __CUDA__
#define ENZYME_MARKER extern __attribute__((device))
#define ENZYME_ANYWHERE __attribute__((host, device))
#else
#define ENZYME_MARKER extern
#define ENZYME_ANYWHERE
#endif

#ifdef __cplusplus
extern "C" {
#endif

// Before one argument.
ENZYME_MARKER int enzyme_const, enzyme_out, enzyme_dup, enzyme_dupnoneed,
    enzyme_dupv, enzyme_dupnoneedv, enzyme_byref, enzyme_not_overwritten;

// About the whole request.
ENZYME_MARKER int enzyme_interleave, enzyme_width, enzyme_primal_return,
    enzyme_noret, enzyme_const_return, enzyme_active_return, enzyme_dup_return,
    enzyme_runtime_activity, enzyme_strong_zero;

// About the tape of split mode.
ENZYME_MARKER int enzyme_allocated, enzyme_tape, enzyme_nofree;

size_t __enzyme_augmentsize(void *function, ...);

// Releases a tape without sweeping it. `enzyme_allocated` follows a buffer.
void __enzyme_free_tape(void *tape, ...);

// What the memory at `address` holds. A number of bytes may follow.
ENZYME_ANYWHERE void __enzyme_double(const void *address, ...);
ENZYME_ANYWHERE void __enzyme_float(const void *address, ...);
ENZYME_ANYWHERE void __enzyme_integer(const void *address, ...);
ENZYME_ANYWHERE void __enzyme_pointer(const void *address, ...);

// In the body of a loop: reverse mode keeps this many snapshots of the loop's
// state, or as many as fit in this many bytes, in place of its tape.
void __enzyme_checkpoint(size_t snapshots);
void __enzyme_checkpoint_bytes(size_t bytes);

// NOLINTBEGIN(misc-definitions-in-headers): for code without the plugin.
__attribute__((weak)) void __enzyme_checkpoint(size_t snapshots) {
  (void)snapshots;
}
__attribute__((weak)) void __enzyme_checkpoint_bytes(size_t bytes) {
  (void)bytes;
}
// NOLINTEND(misc-definitions-in-headers)

size_t __enzyme_iter(size_t count, size_t perRequest);
void *__enzyme_virtualreverse(void *function);

#ifdef __cplusplus
}

template <typename Result = double, typename... Arguments>
ENZYME_ANYWHERE Result __enzyme_autodiff(Arguments...);
template <typename Result = double, typename... Arguments>
ENZYME_ANYWHERE Result __enzyme_fwddiff(Arguments...);
template <typename Result = double, typename... Arguments>
ENZYME_ANYWHERE Result __enzyme_call_inactive(Arguments...);
template <typename Result = void *, typename... Arguments>
ENZYME_ANYWHERE Result __enzyme_augmentfwd(Arguments...);
template <typename Result = double, typename... Arguments>
ENZYME_ANYWHERE Result __enzyme_reverse(Arguments...);
template <typename Result = double, typename... Arguments>
ENZYME_ANYWHERE Result __enzyme_fwdsplit(Arguments...);
#else
double __enzyme_autodiff(void *function, ...);
double __enzyme_fwddiff(void *function, ...);
double __enzyme_call_inactive(void *function, ...);
void *__enzyme_augmentfwd(void *function, ...);
double __enzyme_reverse(void *function, ...);
double __enzyme_fwdsplit(void *function, ...);
#endif

#undef ENZYME_MARKER
#undef ENZYME_ANYWHERE

/// On a function or global: it carries no derivative.
#define ENZYME_INACTIVE __attribute__((annotate("enzyme_inactive")))

/// On a function: it has the derivative of the math function with this name, a
/// string.
#define ENZYME_FUNCTION_LIKE(name)                                             \
  __attribute__((annotate("enzyme_function_like", name)))

/// On the definition of a global: its derivatives are in the global `shadow`.
#define ENZYME_SHADOW(shadow)                                                  \
  __attribute__((annotate("enzyme_shadow", &(shadow))))

// NOLINTBEGIN(bugprone-macro-parentheses): these are declarations.

/// At file scope: registers the two rules of `function` for reverse mode.
#define ENZYME_REGISTER_GRADIENT(function, forward, reverse)                   \
  __attribute__((                                                              \
      used)) static void *__enzyme_register_gradient_##reverse[] = {           \
      (void *)(function), (void *)(forward), (void *)(reverse)}

/// At file scope: registers the rule of `function` for forward mode.
#define ENZYME_REGISTER_DERIVATIVE(function, rule)                             \
  __attribute__((used)) static void *__enzyme_register_derivative_##rule[] = { \
      (void *)(function), (void *)(rule)}

// NOLINTEND(bugprone-macro-parentheses)

#endif // ENZYME_ENZYME_H
