// What the user has registered about functions and globals. Every spelling is
// first turned into IR metadata, which the rest of the plugin reads.

#ifndef ENZYMEMLIR_PLUGIN_REGISTRATIONS_H
#define ENZYMEMLIR_PLUGIN_REGISTRATIONS_H

#include "../Reporter.h"

#include "llvm/IR/InstrTypes.h"

namespace enzyme_mlir {

/// The kinds of metadata. The first two are also function attributes.
constexpr llvm::StringLiteral inactiveKey = "enzyme_inactive";
constexpr llvm::StringLiteral mathKey = "enzyme_math";
constexpr llvm::StringLiteral augmentKey = "enzyme_augment";
constexpr llvm::StringLiteral gradientKey = "enzyme_gradient";
constexpr llvm::StringLiteral derivativeKey = "enzyme_derivative";
constexpr llvm::StringLiteral shadowKey = "enzyme_shadow";

/// Function attributes, with the index of the size or of the freed pointer.
constexpr llvm::StringLiteral allocatorKey = "enzyme_mlir_allocator";
constexpr llvm::StringLiteral deallocatorKey = "enzyme_mlir_deallocator";

/// In the name of a variable whose annotation is meant for its argument.
constexpr llvm::StringLiteral carrierPrefix = "__enzyme_mark_";

/// Whether a global of this name registers something.
bool isRegistration(llvm::StringRef name);

/// Records registration globals and annotations, and reports malformed ones.
void readRegistrations(llvm::Module &module, Reporter &reporter);

bool isInactive(const llvm::GlobalObject &object);
bool isInactive(const llvm::CallBase &call);

/// The math function whose derivative `function` has, or an empty string.
llvm::StringRef mathNameOf(const llvm::Function &function);

/// The rule of kind `key` that `function` has, or null.
llvm::Function *ruleOf(const llvm::Function &function, llvm::StringRef key);

/// Whether the reverse-mode rules of `function` take the parameter at `index`
/// by address.
bool isByReference(const llvm::Function &function, unsigned index);

/// The global that the user has named as the shadow of `global`, or null.
llvm::GlobalVariable *shadowOf(const llvm::GlobalVariable &global);

/// Whether a registration gives the derivative of `function` in that mode, so
/// that its body does not matter.
bool hasRegisteredDerivative(const llvm::Function &function, bool isReverse);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_REGISTRATIONS_H
