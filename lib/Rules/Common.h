// The rules that dialects share. Each differentiates from a Behavior alone, so
// a dialect only has to describe its ops.

#ifndef ENZYMEMLIR_LIB_RULES_COMMON_H
#define ENZYMEMLIR_LIB_RULES_COMMON_H

#include "EnzymeMLIR/Rules/Registration.h"
#include "EnzymeMLIR/Rules/Sweeps.h"

namespace mlir::autodiff {

/// For ops that are never involved in a derivative.
template <Behavior::Kind K, unsigned Cost = 1>
struct PassiveRule : Rule {
  Behavior describe(Operation *, SymbolTableCollection &) const override {
    return K;
  }
  unsigned cost(Operation *) const override { return Cost; }
};
using DiscreteRule = PassiveRule<Behavior::Kind::Discrete>;
using InactiveRule = PassiveRule<Behavior::Kind::Inactive>;
using MarkerRule = PassiveRule<Behavior::Kind::Marker>;

/// Integer arithmetic, which is repeated on the shadows of pointers.
struct IntegerMathRule : Rule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override;
  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override;
  void reverse(Operation *op, ReverseSweep &sweep) const override;
};

struct DivisionRule : IntegerMathRule {
  unsigned cost(Operation *) const override { return 20; }
};

struct ProductRule : IntegerMathRule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override;
};

/// For a Move: derivatives travel with the bytes of their floats. An op that
/// is described as IntegerMath instead is treated as such.
struct MoveRule : IntegerMathRule {
  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override;
  void reverse(Operation *op, ReverseSweep &sweep) const override;
};

/// Keeps the low bytes of its operand: bit casts, truncation, zero extension.
struct ReinterpretRule : MoveRule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override;
};

enum class BitOp : uint8_t { ShiftLeft, ShiftRight, And, Or, Xor };

/// A Move where the op shifts, masks or joins whole bytes, as code does to pass
/// small structs in integers; IntegerMath otherwise.
Behavior describeBitOp(Operation *op, BitOp kind,
                       SymbolTableCollection &symbols);

/// The derivative of an op that is described as `isBitwise`.
LogicalResult forwardBitwise(Operation *op, BitOp kind, ForwardSweep &sweep);
void reverseBitwise(Operation *op, BitOp kind, ReverseSweep &sweep);

/// Emits the shadow of the pointer that the IntegerMath `op` yields.
LogicalResult shadowIntegerMath(Operation *op, ForwardSweep &sweep);

LogicalResult reportBitMath(Operation *op, Sweep &sweep);

template <BitOp K>
struct BitOpRule : MoveRule {
  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override {
    if (sweep.behavior(op).isBitwise && sweep.isActive(op->getResult(0)))
      return forwardBitwise(op, K, sweep);
    return MoveRule::forward(op, sweep);
  }

  void reverse(Operation *op, ReverseSweep &sweep) const override {
    if (sweep.behavior(op).isBitwise)
      return reverseBitwise(op, K, sweep);
    MoveRule::reverse(op, sweep);
  }
  Behavior describe(Operation *op,
                    SymbolTableCollection &symbols) const override {
    return describeBitOp(op, K, symbols);
  }
};

/// The sum of the operands, of which the second is scaled by `sign`.
Behavior describeSum(Operation *op, int64_t sign);

/// Adding to the high half of a word alone, as for a counter that is packed
/// above a float, is like xor for the low half.
template <int64_t Sign>
struct SumRule : BitOpRule<BitOp::Xor> {
  Behavior describe(Operation *op, SymbolTableCollection &) const override {
    return describeSum(op, Sign);
  }
};
/// Moves that take the bytes at `offset` out of `whole`, or put `part` there.
Behavior describeExtract(Value whole, int64_t offset, Type part);
Behavior describeInsert(Value whole, int64_t offset, Value part);

/// A Move of the rows of two vectors, chosen by `mask`.
Behavior describeShuffle(Value first, Value second, ArrayRef<int64_t> mask);

/// `condition ? a : b`, with the operands in this order.
struct SelectRule : Rule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override;
  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override;
  void reverse(Operation *op, ReverseSweep &sweep) const override;
  Directions directions() const override { return Directions::Packed; }
};

/// Reads or replaces the lane of a vector at a run-time position.
struct DynamicLaneRule : Rule {
  struct Parts {
    Value vector;
    Value position;
    /// Null for a read.
    Value inserted;
  };
  virtual Parts parts(Operation *op) const = 0;

  Behavior describe(Operation *op, SymbolTableCollection &) const override;
  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override;
  void reverse(Operation *op, ReverseSweep &sweep) const override;
};

enum class Reduction : uint8_t { Sum, Product, Extreme };

/// Reduces the lanes of all operands, scalars or vectors, to one float.
const Rule *reductionRule(Reduction kind);

/// For an Offset: the same op gives the shadow. Without more, it is any view
/// of its first operand.
struct ViewRule : Rule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override;
  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override;
};

/// Yields its operand, and says something of it that its shadow does not share.
struct SamePointerRule : Rule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override;
  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override;
};

struct GlobalRule : Rule {
  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override;
};

struct LoadRule : Rule {
  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override;
  void reverse(Operation *op, ReverseSweep &sweep) const override;
  unsigned cost(Operation *) const override { return 5; }
};

struct StoreRule : Rule {
  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override;
  void reverse(Operation *op, ReverseSweep &sweep) const override;
};

struct CopyRule : Rule {
  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override;
  void reverse(Operation *op, ReverseSweep &sweep) const override;
};

struct FillRule : Rule {
  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override;
  void reverse(Operation *op, ReverseSweep &sweep) const override;
};

/// The two halves of a copy of bytes, for rules that copy as part of more.
struct ByteCopy {
  Value toShadow, from, fromShadow, size;
  /// The run-time test of whether `from` has a shadow; null if it must.
  Value fromIsShadowed;
  bool mayOverlap = false;

  void forward(ForwardSweep &sweep, const Layout &layout) const;
  void reverse(ReverseSweep &sweep, const Layout &layout) const;
  ByteCopy alignedTo(Emitter &b, const Layout &layout) const;

private:
  void mirror(ForwardSweep &sweep, const Layout &layout) const;
};

/// Reports a copy whose derivative depends on types that are not known.
LogicalResult checkCopy(Operation *op, ForwardSweep &sweep, Value to,
                        const Layout &layout);

struct AllocateRule : Rule {
  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override;
};

struct ReallocateRule : Rule {
  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override;
  void reverse(Operation *op, ReverseSweep &sweep) const override;
};

struct FreeRule : Rule {
  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override;
};

/// The rule of a call: that of its callee's body, or of the library function
/// that it names.
const Rule *findCallRule(Operation *op, SymbolTableCollection &symbols);

/// The rule of a call of the declared function `name`, or null.
const Rule *findLibraryRule(StringRef name, Operation *call);

/// The rule of an intrinsic that is named "llvm.x86." and then `name`, or null.
const Rule *findX86Rule(StringRef name, Operation *op);

/// The rule of a line of inline assembly, or null.
const Rule *findAssemblyRule(Operation *op, SymbolTableCollection &symbols);

void registerArithRules(DialectRegistry &registry);
void registerFuncRules(DialectRegistry &registry);
void registerLLVMRules(DialectRegistry &registry);
void registerLLVMIntrinsicRules(DialectRegistry &registry);
void registerMemRefRules(DialectRegistry &registry);
void registerSCFRules(DialectRegistry &registry);
void registerVectorRules(DialectRegistry &registry);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_RULES_COMMON_H
