// Generates the code that copies, initializes, finalizes and destroys each
// derived type. See Note [Steps] in Models/Fortran/Steps.h.

#ifndef ENZYMEMLIR_PLUGIN_FORTRAN_STEPS_H
#define ENZYMEMLIR_PLUGIN_FORTRAN_STEPS_H

#include "../Models/Fortran/Steps.h"
#include "../Reporter.h"
#include "Forms.h"
#include "llvm/IR/ValueMap.h"

#include <functional>

namespace enzyme_mlir::fortran {

/// Gives what stands for an object of the host in the scratch module.
using Declare = std::function<llvm::Constant *(const llvm::Constant &)>;

/// One step of one type. Only `FinalizeStep` depends on the rank.
struct TypedStep {
  Step step;
  const llvm::GlobalVariable *type;
  std::optional<unsigned> rank;
};

/// Gives `function`, which takes `to` and `from`, the body of `step`.
void defineStep(llvm::Function &function, TypedStep step, Forms &forms,
                const Declare &declare);

/// Whether `step` does anything to a value of `type`.
bool hasEffect(Step step, const llvm::GlobalVariable &type);

/// Replaces the calls of Flang's runtime in the scratch module.
class RuntimeExpander {
public:
  RuntimeExpander(llvm::Module &module, Forms &forms, Reporter &reporter,
                  Declare declare)
      : module(module), forms(forms), reporter(reporter),
        declare(std::move(declare)) {}

  /// Returns whether it has generated code, which may call the host.
  bool run();

private:
  void findPuns();
  void answerQuestions();
  void dispatch(llvm::CallInst &call);
  llvm::Function *functionFor(TypedStep step, unsigned variant);

  llvm::Module &module;
  Forms &forms;
  Reporter &reporter;
  Declare declare;
  bool hidesReals = false;
  /// Where a `transfer` makes reals of integers or characters.
  std::optional<Position> revealing;
  /// Until the optimizer erases them.
  llvm::DenseMap<std::tuple<int, const void *, unsigned, unsigned>,
                 llvm::WeakVH>
      steps;
  /// The analyses confuse the arguments of all calls of one function. So each
  /// step of a loan has a variant to itself, and of all the steps inside it.
  llvm::ValueMap<const llvm::Function *, unsigned> variants;
  unsigned variantCount = 0;
};

} // namespace enzyme_mlir::fortran

#endif // ENZYMEMLIR_PLUGIN_FORTRAN_STEPS_H
