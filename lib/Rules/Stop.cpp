#include "Stop.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "llvm/Demangle/Demangle.h"

using namespace mlir;

/// The innermost line or function of `loc`; empty if it has neither.
static std::string placeOf(Location loc) {
  while (auto call = dyn_cast<CallSiteLoc>(loc))
    loc = call.getCallee();
  auto line = loc->findInstanceOf<FileLineColLoc>();
  if (line && line.getLine() != 0)
    return (line.getFilename().getValue() + ":" + Twine(line.getLine())).str();
  auto function = loc->findInstanceOf<NameLoc>();
  return function ? "'" + llvm::demangle(function.getName().getValue()) + "'"
                  : "";
}

/// One line for each call that the code at `loc` was inlined through.
static std::string callersOf(Location loc) {
  auto call = dyn_cast<CallSiteLoc>(loc);
  if (!call)
    return "";
  std::string caller = placeOf(call.getCaller());
  return callersOf(call.getCallee()) +
         (caller.empty() ? "" : "\n  called from " + caller) +
         callersOf(call.getCaller());
}

std::string autodiff::startOfStop(Location loc) {
  std::string place = placeOf(loc);
  if (place.empty())
    return "EnzymeMLIR: ";
  return (place.back() == '\'' ? "EnzymeMLIR: in " : "EnzymeMLIR: ") + place +
         ": ";
}

void autodiff::stopUnless(Emitter &b, Value condition, const Twine &message) {
  cf::AssertOp::create(
      b, condition,
      (startOfStop(b.getLoc()) + message + callersOf(b.getLoc())).str());
}
