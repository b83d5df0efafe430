// Note [Tracked calls]
// To the analyses, a call with a custom rule or of an inactive function is
// opaque, but the tracker must hear of all that it writes. So the code that the
// forward sweep runs for it, the function or its forward rule, is surveyed like
// a step, as a request of its own in which nothing is active. The untaped
// sweeps of that request replace the call.
//
// Every run of a step thus runs the forward rule, as the unmarked loop does. To
// run the function itself where no tape is needed would be faster, but a rule
// may round differently, or keep state that must advance in order. The tapes
// that no reverse rule will see are freed by the tracker; see Runtime/Rules.h.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_CHECKPOINT_BODIES_H
#define ENZYMEMLIR_LIB_TRANSFORMS_CHECKPOINT_BODIES_H

#include "EnzymeMLIR/Rules/Derivation.h"

#include <map>

namespace mlir::autodiff {

/// An opaque call, and what the forward sweep runs for it.
struct OpaqueCall {
  Operation *op;
  FunctionOpInterface callee;
  /// If `callee` is a forward rule, these of its parameters are shadows.
  SmallVector<unsigned> shadows;
  bool isRule = false;
  bool isInRegion = false;
};

/// The memory that a body uses, beyond what it allocates.
struct Footprint {
  /// The writable globals that it names.
  SmallVector<Operation *> globals;
  /// It follows pointers that it finds in globals, or in its arguments.
  bool usesWorld = false, usesInnerPointers = false;
  bool writes = false;
};

/// What replaces the calls of a function.
struct TrackedBody {
  StringAttr replaced;
  Footprint footprint;
  /// For the first run of a step, and for replays. Both take the arguments, the
  /// two trackers and an arena, and return the results and an empty tape.
  func::FuncOp noting, quiet;
};

/// The function that holds the code of `function`, or null.
FunctionOpInterface findBody(FunctionOpInterface function,
                             SymbolTableCollection &symbols);

/// The requests in the code that may be tracked for the opaque calls of
/// `program`. They must become ordinary code first.
SmallVector<DiffOp> findRequestsInBodies(const Program &program);

/// The tracked bodies of one request.
class Bodies {
public:
  explicit Bodies(const Derivation &derivation) : derivation(derivation) {}

  /// Nothing unless `op` is an opaque call of code that is in the module.
  std::optional<OpaqueCall> match(Operation *op) const;

  /// Null after an error.
  const TrackedBody *track(const OpaqueCall &call);

  /// A number for each allocation that may reuse blocks, in any of the code.
  int64_t allocationSites = 0;

private:
  FailureOr<TrackedBody> derive(const OpaqueCall &call, DiffOp request);

  const Derivation &derivation;
  std::map<std::pair<Operation *, bool>, FailureOr<TrackedBody>> tracked;
};

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_CHECKPOINT_BODIES_H
