// Flang's names, and messages in Fortran's terms.

#ifndef ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_WORDING_H
#define ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_WORDING_H

#include "llvm/IR/Module.h"

#include <string>

namespace enzyme_mlir {
struct Position;
struct Trace;
} // namespace enzyme_mlir

namespace enzyme_mlir::fortran {

/// Whether Flang has compiled some of `module`.
bool hasFortran(const llvm::Module &module);

/// Whether `module` is one file as Flang hands it over, not the sum of a link.
bool isUnoptimizedFortran(const llvm::Module &module);

/// Whether Flang has mangled `symbol`, as it does in modules and procedures.
inline bool isInternalName(llvm::StringRef symbol) {
  return symbol.starts_with("_Q");
}

/// The same, or `symbol` looks like that of an external procedure.
bool isFortranName(llvm::StringRef symbol);

/// The name that the source gives to `symbol`.
std::string sourceName(llvm::StringRef symbol);

/// The name of the procedure that contains the internal procedure `symbol`.
std::string hostNameOf(llvm::StringRef symbol);

/// A code of Models/Fortran/Form.h, as in "real(8)".
std::string typeName(int code);

/// Respells the symbols of `module` in `message`. With `withRemedies`, also
/// what it advises a C programmer to write.
std::string inFortranTerms(llvm::StringRef message, const llvm::Module &module,
                           bool withRemedies);

/// Whether a message at `position` is read by someone who has written Fortran.
bool isFortran(const Position &position, const llvm::Module &module);

/// The file and line that Flang passes to its runtime, if `instruction` of a
/// copy is such a call. Otherwise the line is 0.
std::pair<llvm::StringRef, unsigned>
lineOfRuntimeCall(const llvm::Instruction &instruction,
                  const llvm::Module &host);

/// Drops the frames of the code that the plugin has put around a procedure.
void hideAdapters(Trace &trace);

/// Respells the messages with which `derivatives` stop the program.
void respellStops(llvm::Module &derivatives, const llvm::Module &host);

} // namespace enzyme_mlir::fortran

#endif // ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_WORDING_H
