#include "Stop.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"

using namespace mlir;

void autodiff::stopUnless(Emitter &b, Value condition, const Twine &message) {
  std::string text = "EnzymeMLIR: ";
  llvm::raw_string_ostream stream(text);
  auto place = b.getLoc()->findInstanceOf<FileLineColLoc>();
  if (place && place.getLine() != 0)
    stream << place.getFilename().getValue() << ':' << place.getLine() << ": ";
  stream << message;
  cf::AssertOp::create(b, condition, text);
}
