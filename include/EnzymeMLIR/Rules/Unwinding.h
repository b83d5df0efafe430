// The calls that stand for exception handling while code is in MLIR.
//
// Note [Unwinding]
// Structured control flow has no unwind edges. So the plugin moves the code
// that runs only on the way out into functions that MLIR never sees, and leaves
// markers, which it turns back into landing pads after the export:
//
//   stop(@f, values...)            calls @f, which ends the program
//   exit(@f, values...)            calls @f, which may throw but never returns
//   %t = guard(@f, values...)      @f runs if a call throws before end(%t)
//   end(%t)                        may be left out if the function ends first
//   %t = try(@f)                   catches what the landing pad in @f catches
//   %e = caught(%t)                ends a try; %e is null if nothing was thrown
//   %n = type_id(@type)            llvm.eh.typeid.for
//
// To the analyses a marker is inactive and writes nothing, so it costs a
// derivative no tape. Each differentiation appends the shadows of the `values`
// of an exit or a guard, which lets the plugin free the shadow of each block
// that @f frees. With several directions, it appends their number as a tag, and
// then the shadows of each.

#ifndef ENZYMEMLIR_RULES_UNWINDING_H
#define ENZYMEMLIR_RULES_UNWINDING_H

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringRef.h"

namespace mlir {
class ImplicitLocOpBuilder;
class Value;
} // namespace mlir

namespace mlir::autodiff {

class Rule;

constexpr llvm::StringLiteral unwindMarkerPrefix = "autodiff.unwind.";
constexpr llvm::StringLiteral stopMarker = "autodiff.unwind.stop";
constexpr llvm::StringLiteral exitMarker = "autodiff.unwind.exit";
constexpr llvm::StringLiteral guardMarker = "autodiff.unwind.guard";
constexpr llvm::StringLiteral endMarker = "autodiff.unwind.end";
constexpr llvm::StringLiteral tryMarker = "autodiff.unwind.try";
constexpr llvm::StringLiteral caughtMarker = "autodiff.unwind.caught";
constexpr llvm::StringLiteral typeIdMarker = "autodiff.unwind.type_id";

/// The size of the tag, which no value of a source language has.
constexpr unsigned widthTagBits = 13;

/// The rule for the calls of `name`, or null if that is no marker.
const Rule *findUnwindRule(llvm::StringRef name);

/// Has an exception run what `cleanup` emits for `pointer`, from here on.
/// Returns the guard's token; or null, if the module does not declare the
/// marker because nothing in it can throw.
Value emitGuard(
    ImplicitLocOpBuilder &b, Value pointer,
    llvm::function_ref<void(ImplicitLocOpBuilder &, Value)> cleanup);

void endGuard(ImplicitLocOpBuilder &b, Value token);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_RULES_UNWINDING_H
