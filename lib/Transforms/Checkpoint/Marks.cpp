#include "EnzymeMLIR/Support/Marks.h"

#include "Steps.h"

#include "EnzymeMLIR/Support/Receipts.h"
#include "mlir/Interfaces/CallInterfaces.h"

using namespace mlir;
using namespace mlir::autodiff;

StringRef autodiff::calleeNameOf(Operation *op) {
  auto call = dyn_cast<CallOpInterface>(op);
  auto name =
      call ? dyn_cast_if_present<SymbolRefAttr>(call.getCallableForCallee())
           : nullptr;
  return name ? name.getLeafReference().getValue() : "";
}

bool autodiff::isCheckpointMark(Operation *op) {
  return calleeNameOf(op).contains(checkpointMark);
}

void autodiff::eraseCheckpointMarks(Operation *root) {
  root->walk([](Operation *op) {
    if (!op->hasAttr(derivativeOfAttrName))
      op->removeDiscardableAttr(stepAttrName);
    if ((isCheckpointMark(op) || calleeNameOf(op) == receiptMark) &&
        op->use_empty())
      op->erase();
  });
}
