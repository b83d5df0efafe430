// The memory that a call writes.

#include "Blas.h"
#include "Decoder.h"

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::blas;

namespace {
struct Outputs : Decoder {
  Outputs(Operation *op, Sweep &sweep) : Decoder(op, sweep) {}

  void visitAll(BlasOutputVisitor visit) {
    for (auto [parameter, operand] :
         llvm::zip_first(signature.parameters, op->getOperands()))
      arguments.push_back(readArgument(parameter, operand));
    decode();
    forEachArray([&](unsigned index) {
      if (signature.parameters[index].isWritten)
        visitLines(operandOf(index, problem).value, visit);
    });
  }

  /// A vector with a negative increment still starts at its lowest address.
  void visitLines(const Matrix &m, BlasOutputVisitor visit) const {
    Value bytes = k.integer(sizeOf(k.element));
    Value step = k.most(m.step, k.minus(k.integer(0), m.step));
    if (m.isVector())
      return visit(m.data, bytes, k.times(step, bytes), m.rows);
    visit(m.data, k.times(k.pick(m.isRowMajor, m.columns, m.rows), bytes),
          k.times(step, bytes), k.pick(m.isRowMajor, m.rows, m.columns));
  }
};
} // namespace

void autodiff::forEachBlasOutput(Operation *call, Sweep &sweep,
                                 BlasOutputVisitor visit) {
  Outputs(call, sweep).visitAll(visit);
}
