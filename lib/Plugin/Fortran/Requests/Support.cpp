#include "Support.h"

#include "../../Models/Fortran/Form.h"
#include "../../Registrations/Registrations.h"
#include "../../Trace.h"
#include "Dummies.h"
#include "Wording.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Linker/Linker.h"

using namespace llvm;

namespace enzyme_mlir::fortran {

alignas(uint32_t) static constexpr unsigned char bitcode[] = {
#include "EnzymeMLIR/FortranSupport.inc"
};

Value *callSupport(IRBuilder<> &builder, const Twine &name,
                   ArrayRef<Value *> arguments, Type *result) {
  auto types = map_to_vector(arguments, [](Value *v) { return v->getType(); });
  return builder.CreateCall(
      builder.GetInsertBlock()->getModule()->getOrInsertFunction(
          (supportPrefix + name).str(),
          FunctionType::get(result ? result : builder.getVoidTy(), types,
                            /*isVarArg=*/false)),
      arguments);
}

StringRef suffixFor(int64_t type) {
  switch (scalarCodeOf(static_cast<int>(type))) {
  case TypeReal4:
    return "Float";
  case TypeReal8:
    return "Double";
  case TypeReal10:
    return "Extended";
  default:
    return "Bytes";
  }
}

std::string placeOf(const Instruction &call) {
  Position position = positionOfRequest(call);
  if (position.line)
    return "EnzymeMLIR: " + position.file + ":" + utostr(position.line) + ": ";
  return inFortranTerms("EnzymeMLIR: in '" + position.function + "': ",
                        *call.getModule(), /*withRemedies=*/false);
}

/// Whether the function touches only descriptors. An outer request skips it.
static bool isInspection(StringRef name) {
  return name.starts_with("expect") || name.starts_with("check") ||
         name == "derivedType" || name == "haveSameStrides" ||
         name.starts_with("follow");
}

void linkSupport(Module &module) {
  auto isSupport = [](const Function &function) {
    return function.getName().starts_with(supportPrefix) &&
           !function.hasLocalLinkage();
  };
  if (none_of(module, isSupport))
    return;
  StringRef bytes(reinterpret_cast<const char *>(bitcode), sizeof(bitcode));
  std::unique_ptr<Module> support = cantFail(
      parseBitcodeFile(MemoryBufferRef(bytes, "support"), module.getContext()));
  support->setDataLayout(module.getDataLayout());
  support->setTargetTriple(module.getTargetTriple());
  while (!support->named_metadata_empty())
    support->eraseNamedMetadata(&*support->named_metadata_begin());
  for (Function &function : *support)
    for (StringRef key : {"target-cpu", "target-features", "tune-cpu"})
      function.removeFnAttr(key);
  Linker::linkModules(module, std::move(support), Linker::LinkOnlyNeeded);
  for (Function &function : module) {
    if (!isSupport(function))
      continue;
    if (isInspection(function.getName().drop_front(supportPrefix.size())))
      function.addFnAttr(inactiveKey);
    function.setLinkage(GlobalValue::InternalLinkage);
    // A later call must not find this one, which may be specialized by then.
    function.setName(function.getName() + ".own");
  }
}

} // namespace enzyme_mlir::fortran
