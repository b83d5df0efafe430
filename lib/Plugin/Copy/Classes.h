// Tells which C++ classes a virtual call may be meant for.

#ifndef ENZYMEMLIR_PLUGIN_CLASSES_H
#define ENZYMEMLIR_PLUGIN_CLASSES_H

#include "llvm/IR/GlobalVariable.h"
#include "llvm/IR/InstrTypes.h"

namespace enzyme_mlir {

/// Notes on each indirect call that is given `this` the class that `function`
/// is a member of, which inlining would lose. For code not yet optimized.
void noteClasses(llvm::Function &function);

bool isVtable(const llvm::GlobalVariable &global);

/// The vtables that `call` may go through: those of the classes that derive
/// from its object's declared class, or else all but those of exceptions.
llvm::SmallVector<llvm::GlobalVariable *>
findVtables(const llvm::CallBase &call, llvm::Module &host);

} // namespace enzyme_mlir

#endif // ENZYMEMLIR_PLUGIN_CLASSES_H
