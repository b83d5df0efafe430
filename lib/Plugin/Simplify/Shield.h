// Keeps the optimizer from changing a derivative.

#ifndef ENZYMEMLIR_PLUGIN_SHIELD_H
#define ENZYMEMLIR_PLUGIN_SHIELD_H

#include "llvm/ADT/StringMap.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"

#include <string>

namespace enzyme_mlir {

/// Replaces instructions by calls of pure functions without a body, which LLVM
/// can move, merge and delete but not reason about, and puts them back.
class Shield {
public:
  explicit Shield(llvm::Module &module) : module(module) {}

  /// Hides comparisons of floats, and the operations that have ties or special
  /// cases. What LLVM learns from them holds for values, not for derivatives:
  /// under `x == 1`, `x * y` is `y`.
  bool hide(llvm::Function &function);
  /// Puts back those that constant operands have made harmless.
  bool revealConstant(llvm::Function &function);
  bool revealAll(llvm::Function &function);

  /// Keeps in their branches the operations whose derivative can be infinite.
  /// Were one to run needlessly, that times a zero adjoint would be NaN.
  bool pin(llvm::Function &function);
  bool unpin(llvm::Function &function);

private:
  /// What the calls of one stand-in replace.
  struct Original {
    unsigned opcode;
    llvm::CmpInst::Predicate predicate;
    /// For a call, the name of the function.
    std::string callee;
    llvm::AttributeList calleeAttributes;
    bool isPinned;
  };

  llvm::Function *standInFor(llvm::Instruction &instruction, bool isPinned);
  void replace(llvm::Instruction &instruction, bool isPinned);
  void restore(llvm::CallInst &call, const Original &original);
  bool restoreIf(
      llvm::Function &function,
      llvm::function_ref<bool(llvm::CallInst &, const Original &)> condition);

  llvm::Module &module;
  /// By name, since the optimizer deletes unused declarations.
  llvm::StringMap<Original> originals;
};

/// Removes the promises that no value is NaN or infinite. They do not extend to
/// derivatives, and would let LLVM fold away what the shield protects.
void dropFiniteMathFlags(llvm::Function &function);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_SHIELD_H
