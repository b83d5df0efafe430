// What becomes of the arguments of a Fortran procedure with a rule. It gets
// temporaries and reused arrays all the time, and the source does not show it.

#ifndef ENZYMEMLIR_LIB_RULES_CUSTOM_DUMMIES_H
#define ENZYMEMLIR_LIB_RULES_CUSTOM_DUMMIES_H

#include "../FortranMarks.h"
#include "EnzymeMLIR/Rules/Sweeps.h"

namespace mlir::autodiff::custom {

bool isFortranCall(Operation *call, const Sweep &sweep);

/// Whether `pointer` may have come through a global.
bool isInWorld(Value pointer, const Sweep &sweep);

/// Whether `operand` addresses data that leads to no other memory.
bool isFlat(OpOperand &operand, const Sweep &sweep);

bool hasUse(OpOperand &operand, DummyUse use, const Sweep &sweep);

/// Negative unless `operand` has an assumed shape and an intrinsic type.
int describedRank(OpOperand &operand, const Program &program);

/// Whether the elements of such an array may change or go after the call.
bool mayElementsChange(OpOperand &operand, const Sweep &sweep);

/// An op that is known to write the object `id` after `call`, or null.
Operation *findOverwriter(Operation *call, ObjectId id, const Sweep &sweep);

} // namespace mlir::autodiff::custom

#endif // ENZYMEMLIR_LIB_RULES_CUSTOM_DUMMIES_H
