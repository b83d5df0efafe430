#include "Bytecode.h"

using namespace mlir;
using namespace mlir::autodiff;

void AutodiffBytecode::writeVersion(DialectBytecodeWriter &writer) const {
  writer.writeVarInt(AutodiffVersion::current);
}

std::unique_ptr<DialectVersion>
AutodiffBytecode::readVersion(DialectBytecodeReader &reader) const {
  auto version = std::make_unique<AutodiffVersion>();
  if (failed(reader.readVarInt(version->number)))
    return nullptr;
  if (version->number <= AutodiffVersion::current)
    return version;
  reader.emitError() << "this bytecode has version " << version->number
                     << " of the autodiff dialect, but this EnzymeMLIR reads "
                        "only up to version "
                     << AutodiffVersion::current
                     << "; use a newer one, or pass the module as text";
  return nullptr;
}
