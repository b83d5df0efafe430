// The pointers and integers in memory that a custom rule is given.
//
// Note [Links]
// The forward sweep mirrors pointers and integers, here called *links*, into
// shadows, and the reverse sweep does not undo that: it has its addresses on
// the tape. A reverse rule has not, and follows the links that it finds.

#ifndef ENZYMEMLIR_LIB_RULES_LINKS_H
#define ENZYMEMLIR_LIB_RULES_LINKS_H

#include "EnzymeMLIR/Rules/Sweeps.h"
#include "llvm/ADT/SetVector.h"

namespace mlir::autodiff {

/// The words with links in the stack variable `id` of `size` bytes. Fails if a
/// pointer there shares its bytes with a float.
FailureOr<SmallVector<Member>> findLinks(ObjectId id, int64_t size,
                                         const Sweep &sweep);

/// Reads `links` from the variable at `base`, which may be null at run time.
SmallVector<Value> loadLinks(Emitter &b, Value base, ArrayRef<Member> links);

void storeLinks(Emitter &b, Value base, ArrayRef<Member> links,
                ValueRange values);

/// The ops that may run after `call`. The next iteration of a loop that runs
/// `origin` is left out, since it works on new memory.
llvm::SetVector<Operation *> findLaterOps(Operation *call, Operation *origin,
                                          const Program &program);

/// An op that may change a link in `id` after `call`, or null.
Operation *findLaterLinkWrite(Operation *call, ObjectId id, const Sweep &sweep);

/// The same for a float.
Operation *findLaterFloatWrite(Operation *call, ObjectId id,
                               const Sweep &sweep);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_RULES_LINKS_H
