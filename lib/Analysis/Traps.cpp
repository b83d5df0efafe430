#include "EnzymeMLIR/Analysis/Traps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

bool autodiff::mayTrap(Operation *op) {
  bool isSigned =
      isa<LLVM::SDivOp, LLVM::SRemOp, arith::DivSIOp, arith::RemSIOp,
          arith::CeilDivSIOp, arith::FloorDivSIOp>(op);
  if (!isSigned && !isa<LLVM::UDivOp, LLVM::URemOp, arith::DivUIOp,
                        arith::RemUIOp, arith::CeilDivUIOp>(op))
    return false;
  APInt divisor;
  return !matchPattern(op->getOperand(1), m_ConstantInt(&divisor)) ||
         divisor.isZero() || (isSigned && divisor.isAllOnes());
}
