#include "Remarks.h"

#include "../Names.h"
#include "Locations.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/LLVMRemarkStreamer.h"

using namespace llvm;

namespace enzyme_mlir {

static constexpr const char *passName = "enzyme";

bool wantsRemarks(LLVMContext &context) {
  return context.getLLVMRemarkStreamer() ||
         context.getDiagHandlerPtr()->isPassedOptRemarkEnabled(passName);
}

/// The calls that the code at `location` was inlined through, innermost first.
static std::string describeCallers(mlir::Location location) {
  auto call = dyn_cast<mlir::CallSiteLoc>(location);
  if (!call)
    return "";
  Position caller = positionOf(call.getCaller());
  std::string own;
  if (caller.line != 0)
    own = "; called from " + caller.file + ":" + std::to_string(caller.line);
  return describeCallers(call.getCallee()) + own +
         describeCallers(call.getCaller());
}

/// A remark must belong to a body in the host: that of its own function, if
/// the host still has it.
static const Function *findOwner(const Module &host, const Position &position) {
  const Function *own = host.getFunction(position.function);
  if (own && !own->isDeclaration())
    return own;
  auto other = find_if(host, [&](const Function &function) {
    return !function.isDeclaration() &&
           (function.getSubprogram() || position.line == 0);
  });
  return other == host.end() ? nullptr : &*other;
}

void forwardRemark(mlir::Diagnostic &remark, const Function &stub) {
  Position position = positionOf(remark.getLocation());
  const Function *owner = findOwner(*stub.getParent(), position);
  if (!owner)
    return;
  DebugLoc line;
  std::string text = remark.str() + describeCallers(remark.getLocation());
  if (position.line != 0 && owner->getSubprogram())
    line = toDebugLoc(position, *owner->getSubprogram());
  else
    text = "in '" + readableName(position.function) + "': " + text;
  stub.getContext().diagnose(
      OptimizationRemark(passName, "Tape", line, &owner->getEntryBlock())
      << text);
}

} // namespace enzyme_mlir
