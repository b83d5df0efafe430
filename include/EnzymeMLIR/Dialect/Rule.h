// All that the engine knows about an op: what it does, and how it
// differentiates. The analyses and sweeps name no foreign op; they ask here.

#ifndef ENZYMEMLIR_DIALECT_RULE_H
#define ENZYMEMLIR_DIALECT_RULE_H

#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/SymbolTable.h"

namespace mlir::autodiff {

class ForwardSweep;
class ReverseSweep;
class Rule;

/// `size` bytes that go from an operand into the result unchanged.
struct Piece {
  Value operand;
  int64_t from;
  int64_t to;
  int64_t size;
};

/// An integer that is multiplied by `scale` bytes and added to an address.
struct ScaledIndex {
  Value index;
  int64_t scale;
};

/// Floats that an op reads through a pointer, and may also write.
struct FloatArray {
  Value address;
  Type element;
  /// There is just one float.
  bool isScalar = false;
  bool isWritten = false;
  /// What is written depends on this array alone.
  bool isIndependent = false;
};

/// What an op does to values and memory. A kind names the fields that it uses.
struct Behavior {
  enum class Kind : uint8_t {
    /// Nothing is known beyond `effects`. `symbol` is the declaration that it
    /// calls, if any.
    Unknown,
    /// Computes floats from its operands, and touches no memory.
    Compute,
    /// Touches no memory, and its results are locally constant: comparisons,
    /// rounding, conversions to and from integers.
    Discrete,
    /// Integer arithmetic. It keeps a pointer's provenance, and has no
    /// derivative if applied to the bits of a float. If it has `terms`, it
    /// yields `offset + terms` in 64 bits.
    IntegerMath,
    /// Assembles its result from `pieces`, and from constants elsewhere.
    Move,
    /// Yields `address + offset + terms`, or any place in the same memory if
    /// `isExact` is false.
    Offset,
    /// Yields the address of `symbol`, which may be `isReadOnly`.
    Global,
    /// Yields a memref, or `size * count * unit` bytes, of new memory; on the
    /// stack if `isStack`.
    Allocate,
    /// Yields new memory of `size` bytes that replaces `source`.
    Reallocate,
    /// Releases `address`, as the C function `deallocator` would.
    Free,
    /// Reads `value` at `address[indices]`.
    Load,
    /// Writes `value` at `address[indices]`.
    Store,
    /// Copies `size` bytes, or a whole memref, from `source` to `address`.
    Copy,
    /// Sets `size` bytes at `address` to the byte `value`.
    Fill,
    /// Computes its results and the written ones of `arrays` from its operands
    /// and `arrays`, as BLAS does. It may read integers through any operand,
    /// writes them only through `written`, and keeps no pointer.
    Arrays,
    /// A region op or a terminator, which forwards values as
    /// RegionBranchOpInterface says.
    Control,
    /// Calls `symbol`, a function with a body.
    Call,
    /// Has side effects but carries no derivative, like printing. It may read
    /// through any operand, writes only through `written`, and keeps no
    /// pointer.
    Inactive,
    /// Only informs the optimizer, as a lifetime marker does. Derivatives
    /// leave it out.
    Marker,
  };

  /// The memory that an `Unknown` op may touch: what its operands lead to, and
  /// all the rest of the world.
  struct Effects {
    bool readsOperands = true;
    bool writesOperands = true;
    bool readsWorld = true;
    bool writesWorld = true;
  };

  /// What is to become of an `Unknown` op that meets active data.
  enum class Treatment : uint8_t {
    /// An error.
    Refuse,
    /// Nothing: the user says that it carries no derivative.
    Ignore,
    /// Its rule differentiates it, and gets a shadow for each pointer operand
    /// that can have one. All its inputs may reach all its outputs.
    UseRule,
    /// An error even where it is inactive, because it returns more than once.
    Forbid,
  };

  Behavior(Kind kind = Kind::Unknown) : kind(kind) {}

  Kind kind;
  Value address;
  Value source;
  Value value;
  Value size;
  Value count;
  SmallVector<Value, 0> indices;
  SmallVector<Value, 0> written;
  SmallVector<FloatArray, 0> arrays;
  SmallVector<Piece, 0> pieces;
  SmallVector<ScaledIndex, 0> terms;
  int64_t offset = 0;
  int64_t unit = 1;
  StringRef deallocator;
  Effects effects;
  Treatment treatment = Treatment::Refuse;
  std::optional<int64_t> alignment;
  Operation *symbol = nullptr;
  /// The declared type of the memory yielded, or of the struct member accessed.
  Type declaredType;
  bool isExact = true;
  bool isStack = false;
  bool isReadOnly = false;
  /// The two ranges of a Copy may overlap.
  bool mayOverlap = false;
  /// IntegerMath in which each bit of the result depends only on the same bit
  /// of the operands.
  bool isBitwise = false;
  /// IntegerMath that keeps too few bits for the result to be a pointer.
  bool isNarrowing = false;
  /// A volatile or atomic access, or a lock. It must happen exactly once, and
  /// other threads may change memory after it.
  bool isVolatile = false;
  /// The source program accesses an integer here.
  bool isInteger = false;
  /// For a Compute, a bit for each operand that it just adds to the rest.
  uint8_t addends = 0;

  bool hasAddend(unsigned operand) const {
    return operand < 8 && (addends >> operand & 1) != 0;
  }

  /// Whether the op only computes its results from its operands.
  bool isPure() const {
    return llvm::is_contained({Kind::Compute, Kind::Discrete, Kind::IntegerMath,
                               Kind::Move, Kind::Offset, Kind::Global},
                              kind);
  }
};

/// How a sweep with several directions applies a rule. See Note [Directions].
enum class Directions : uint8_t {
  /// Once for each.
  Each,
  /// Once on vectors, if the op is on scalar floats; else once for each.
  Packed,
  /// Once: the rule passes all of them on.
  All,
};

/// The knowledge about one kind of op. Rules have no mutable state.
class Rule {
public:
  virtual ~Rule() = default;

  /// What `op` does. `Unknown` is always safe; it makes the op an error on an
  /// active path.
  virtual Behavior describe(Operation *op,
                            SymbolTableCollection &symbols) const = 0;

  /// Emits `op` into the forward sweep, with the shadows of its pointers and,
  /// in forward mode, its tangents. Called only for ops that are involved in
  /// the derivative; the others are cloned. The default reports an error.
  virtual LogicalResult forward(Operation *op, ForwardSweep &sweep) const;

  /// Emits the adjoint of `op`, after `forward` succeeded on it in reverse
  /// mode. The default emits nothing.
  virtual void reverse(Operation *op, ReverseSweep &sweep) const {}

  virtual Directions directions() const { return Directions::Each; }

  /// The time that a pure op takes, in integer additions. The tape planner
  /// weighs it against saving the result.
  virtual unsigned cost(Operation *op) const { return 1; }
};

/// The rule of `op`, or null.
const Rule *findRule(Operation *op, SymbolTableCollection &symbols);

/// `Unknown`, with the effects that MLIR's own interfaces give `op`.
Behavior describeOpaque(Operation *op);

/// What `op` does according to its rule; `Unknown` if it has none.
Behavior describe(Operation *op, SymbolTableCollection &symbols);

} // namespace mlir::autodiff

#include "EnzymeMLIR/Dialect/Interfaces.h.inc"

#endif // ENZYMEMLIR_DIALECT_RULE_H
