// The form in which OpenMP is differentiated, whichever front end it came from.
//
// Note [Parallel regions]
// A region is a function that every thread of a team calls. Until the tapes are
// planned, a fork is an ordinary call of it, and the analyses see the program
// as one of the threads does. That is enough for a program without races:
// between two barriers, an address that a thread writes is its own. The calls
// that deal out work are inactive and their answers are taped, so each thread
// reverses the very iterations that it ran.
//
// Note [Turns]
// A barrier is its own reverse. Any other order among threads, such as that of
// a lock, is recorded: a thread takes a number after it acquires and before it
// releases, and the reverse sweep passes these turns by falling numbers. That
// is the reverse of a run that has happened, so it cannot deadlock.

#ifndef ENZYMEMLIR_SUPPORT_OPENMP_H
#define ENZYMEMLIR_SUPPORT_OPENMP_H

#include "llvm/ADT/StringRef.h"

namespace mlir::autodiff::openmp {

/// On a region and on its derivatives. The first parameter is an i32: the
/// number of threads, or 0 for the default.
constexpr llvm::StringLiteral regionAttrName = "autodiff.parallel_region";

/// On an atomic sum whose order does not matter to any derivative.
constexpr llvm::StringLiteral unorderedAttrName = "autodiff.unordered";

/// The functions of Transforms/OpenMP/Runtime start like this.
constexpr llvm::StringLiteral prefix = "__enzyme_mlir_omp_";

/// `void()`. See Note [Turns].
constexpr llvm::StringLiteral turnName = "__enzyme_mlir_omp_turn";

/// `void()`, around the code with which a thread adds its part of a reduction,
/// and around an atomic update that has become a load and a store. Each pair is
/// a lock with its turns.
constexpr llvm::StringLiteral beginCombiningName =
    "__enzyme_mlir_omp_beginCombining";
constexpr llvm::StringLiteral endCombiningName =
    "__enzyme_mlir_omp_endCombining";
constexpr llvm::StringLiteral beginAtomicName = "__enzyme_mlir_omp_beginAtomic";
constexpr llvm::StringLiteral endAtomicName = "__enzyme_mlir_omp_endAtomic";

/// `ptr(ptr, i32 isSource)`, a barrier that yields the pointer of one thread to
/// all. Another barrier must follow before the next.
constexpr llvm::StringLiteral broadcastName = "__enzyme_mlir_omp_broadcast";

/// `ptr(ptr variable, ptr copy, i64 size)` yields `copy`, which is the calling
/// thread's instance of a global.
constexpr llvm::StringLiteral ownCopyName = "__enzyme_mlir_omp_ownCopy";

} // namespace mlir::autodiff::openmp

#endif // ENZYMEMLIR_SUPPORT_OPENMP_H
