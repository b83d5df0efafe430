#include "Stop.h"

#include "EnzymeMLIR/Support/Lines.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "llvm/Demangle/Demangle.h"

using namespace mlir;
using namespace mlir::autodiff;

/// The line of `frame`, or else its function; empty if it has neither.
static std::string placeOf(Location frame, bool isDebugging) {
  FileLineColLoc line = lineOf(frame);
  if (line && (isDebugging || !unemittedLineOf(frame)))
    return (line.getFilename().getValue() + ":" + Twine(line.getLine())).str();
  auto function = frame->findInstanceOf<NameLoc>();
  return function ? "'" + llvm::demangle(function.getName().getValue()) + "'"
                  : "";
}

std::string autodiff::startOfStop(Location loc, bool isDebugging) {
  std::string place = placeOf(framesOf(loc).front(), isDebugging);
  if (place.empty())
    return "EnzymeMLIR: ";
  return (place.back() == '\'' ? "EnzymeMLIR: in " : "EnzymeMLIR: ") + place +
         ": ";
}

void autodiff::stopUnless(Emitter &b, Value condition, const Twine &message,
                          bool isDebugging) {
  std::string text = (startOfStop(b.getLoc(), isDebugging) + message).str();
  SmallVector<Location> frames = framesOf(b.getLoc());
  for (Location caller : llvm::drop_begin(frames))
    if (std::string place = placeOf(caller, isDebugging); !place.empty())
      text += "\n  called from " + place;
  cf::AssertOp::create(b, condition, text);
}
