// Decides whether a procedure works on a deep copy of a record.
//
// Note [Loans]
// Seeds and gradients belong to the memory that the requester has seen, but a
// procedure may deallocate or move the components of its argument. So an
// adapter lends it a copy, and afterwards assigns that to the original, which
// keeps each memory whose shape is the same. Whether that is needed shows only
// when all files are known, so each adapter has both ways. Without a loan, the
// derivative warns if memory is replaced.

#ifndef ENZYMEMLIR_PLUGIN_FORTRAN_LOANS_H
#define ENZYMEMLIR_PLUGIN_FORTRAN_LOANS_H

#include "llvm/IR/Instructions.h"

namespace enzyme_mlir::fortran {

class Forms;

/// Models of Models/Fortran/Loans.c. Both have the operands below, and the
/// first returns whether there is a loan.
constexpr llvm::StringLiteral lendName = "_FortranA.lend";
constexpr llvm::StringLiteral reclaimName = "_FortranA.reclaim";

enum LoanOperand : uint8_t { LoanOriginal, LoanCopy, LoanIsOwner, LoanIsMade };

/// If `original` in the host is one of those calls, tells `copy` whether the
/// loan is made.
void planLoan(const llvm::CallInst &original, llvm::CallInst &copy,
              Forms &forms);

} // namespace enzyme_mlir::fortran

#endif // ENZYMEMLIR_PLUGIN_FORTRAN_LOANS_H
