// Says what to write in place of the ops that have no rule.

#include "Remedies.h"

#include "EnzymeMLIR/Support/Shaped.h"
#include "EnzymeMLIR/Support/Vectors.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;

static bool hasOtherTensors(Operation *op) {
  auto isOther = [](Type type) {
    return isa<TensorType>(type) && !autodiff::isPlainTensor(type);
  };
  return llvm::any_of(op->getOperandTypes(), isOther) ||
         llvm::any_of(op->getResultTypes(), isOther);
}

StringRef autodiff::remedyForMissingRule(Operation *op) {
  if (hasScalableVectors(op))
    return "use vectors of fixed size";
  if (hasOtherTensors(op))
    return "use ranked tensors without an encoding";
  if (op->getName().getDialectNamespace() == "linalg")
    return "write it with linalg.generic, on tensors alone or on memrefs alone";
  if (op->getName().getDialectNamespace() == "omp")
    return "use parallel regions and worksharing, without 'linear', "
           "'copyprivate' or reductions by reference";
  if (isa<OffsetSizeAndStrideOpInterface>(op) && isOnPlainTensors(op))
    return "use linalg.broadcast in place of a stride of zero";
  if (op->getName().getStringRef() == "bufferization.dealloc")
    return "run --bufferization-lower-deallocations first";
  if (isa<memref::GenericAtomicRMWOp>(op))
    return "use 'memref.atomic_rmw', or a load and a store";
  if (isa<memref::AtomicRMWOp>(op))
    return "keep the integers that it updates apart from active floats";
  if (isa<memref::ReshapeOp>(op))
    return "give its shape a static length, so that its result has a rank";
  if (isa<memref::DmaStartOp, memref::DmaWaitOp>(op))
    return "use 'memref.copy'";
  if (auto transfer = dyn_cast<VectorTransferOpInterface>(op);
      transfer && isa<MemRefType>(transfer.getShapedType()))
    return "transfer from or to a memref of the vector's own scalars";
  return "use ops that have one, or implement DifferentiableOpInterface for it";
}
