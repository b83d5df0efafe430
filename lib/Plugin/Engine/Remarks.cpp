#include "Remarks.h"

#include "../Fortran/Requests/Wording.h"
#include "../Names.h"
#include "../Trace.h"
#include "EnzymeMLIR/Support/Lines.h"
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

/// The frames of `location`, from the innermost that the user has written.
static SmallVector<Position> ownFramesOf(mlir::Location location) {
  Trace trace;
  for (mlir::Location frame : mlir::autodiff::framesOf(location))
    trace.frames.push_back(positionOf(frame));
  while (trace.startsInLibrary())
    trace.frames.erase(trace.frames.begin());
  return trace.frames;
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
  SmallVector<Position> frames = ownFramesOf(remark.getLocation());
  const Position &position = frames.front();
  const Function *owner = findOwner(*stub.getParent(), position);
  if (!owner)
    return;
  DebugLoc line;
  std::string text = remark.str();
  for (const Position &caller : drop_begin(frames))
    if (caller.line != 0)
      text +=
          "; called from " + caller.file + ":" + std::to_string(caller.line);
  if (position.line != 0 && owner->getSubprogram())
    line = toDebugLoc(position, *owner->getSubprogram());
  else
    text = "in '" + readableName(position.function) + "': " + text;
  if (fortran::hasFortran(*stub.getParent()))
    text = fortran::inFortranTerms(text, *stub.getParent(),
                                   /*withRemedies=*/false);
  stub.getContext().diagnose(
      OptimizationRemark(passName, "Tape", line, &owner->getEntryBlock())
      << text);
}

} // namespace enzyme_mlir
