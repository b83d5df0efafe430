// What all models share. They are compiled to bitcode, never to machine code.

#ifndef ENZYMEMLIR_PLUGIN_MODELS_MODEL_H
#define ENZYMEMLIR_PLUGIN_MODELS_MODEL_H

#include <stdbool.h>
#include <stddef.h>

/// Starts the definition of the model of `symbol`, a string. Other models can
/// call it as `name`.
#define MODEL(symbol, Result, name, ...)                                       \
  Result name(__VA_ARGS__) __asm__("model." symbol);                           \
  Result name(__VA_ARGS__)

/// Ends a declaration of the real function behind a model. LLVM drops the first
/// character of this name, so Rules/Library.cpp can give it a row of its own.
#define REAL(symbol) __asm__("\1" symbol)

/// For a model that is analyzed well only with its caller's constants.
#define INLINED __attribute__((always_inline))

#endif // ENZYMEMLIR_PLUGIN_MODELS_MODEL_H
