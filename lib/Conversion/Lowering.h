// The parts of the lowering of autodiff ops.

#ifndef ENZYMEMLIR_LIB_CONVERSION_LOWERING_H
#define ENZYMEMLIR_LIB_CONVERSION_LOWERING_H

#include "EnzymeMLIR/Conversion/Lower.h"
#include "EnzymeMLIR/Dialect/Ops.h"
#include "EnzymeMLIR/Support/Emit.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace mlir::autodiff {

/// Tells LLVM that primal memory, shadow memory and each field of a tape lie
/// apart, which lets it keep sums in registers and vectorize.
class AliasScopes {
public:
  explicit AliasScopes(MLIRContext *context);

  /// Marks the loads and stores that `function` has before it is lowered.
  void markPrimal(FunctionOpInterface function) const;
  void markShadow(Operation *access) const;
  void markTape(Operation *access, unsigned field) const;

private:
  void mark(Operation *access, unsigned scope) const;

  SmallVector<Attribute> scopes;
};

/// Emits what a derivative prints before it aborts. Each text is one global.
class Messages {
public:
  explicit Messages(ArrayRef<FunctionOpInterface> functions);

  Value addressOf(Emitter &b, const Twine &text);

  /// Says which tape cannot be allocated, for an op at the insertion point.
  Value outOfMemory(Emitter &b);

  /// Prints `values` as `printf` would, but unbuffered, and aborts.
  static void stop(Emitter &b, Value format, ValueRange values);

  /// Upstream prints to buffered output, which the abort then loses.
  void lowerAssertions(FunctionOpInterface function);

private:
  DenseMap<std::pair<Block *, StringAttr>, LLVM::GlobalOp> known;
};

/// Emits the code of arenas. An arena is a few words on its request's stack,
/// or at the start of its first chunk if it is lasting.
class Arenas {
public:
  Arenas(ArrayRef<FunctionOpInterface> functions, TapeStorage storage,
         Messages &messages);

  /// The first `reserve` bytes come from the stack.
  Value create(Emitter &b, int64_t reserve) const;
  Value createLasting(Emitter &b) const;
  void release(Emitter &b, Value arena, bool isLasting = false) const;
  void defer(Emitter &b, Value arena, Value pointer,
             StringRef deallocator) const;

  /// The table of a shadow space, which goes with `arena`.
  Value createSpace(Emitter &b, Value arena) const;

  /// Memory that lasts as long as `arena`, for an op at the insertion point.
  Value allocate(Emitter &b, Value arena, Value bytes, int64_t alignment) const;

  const TapeStorage storage;

private:
  Value listHead(Emitter &b, Value arena, StringRef deallocator) const;
  Value allocatePlainly(Emitter &b, Value bytes, int64_t alignment) const;

  Messages &messages;
  /// An arena has one list of deferred frees for each.
  llvm::SetVector<StringRef> deallocators;
};

/// Adds the functions that keep arena memory, unless the module has them.
void addRuntime(Emitter &b);

/// Calls one of them.
Value callRuntime(Emitter &b, StringRef name, ValueRange arguments);

/// At the top of the function, where LLVM can turn it into registers.
Value allocateOnStack(Emitter &b, int64_t bytes, int64_t alignment);

/// A tape or an arena as the pointer that it will be, or the reverse.
Value castHandle(Emitter &b, Value handle, Type type = {});

/// The type in which memory holds a `type`; null if there is none.
Type storageType(Type type);
Value toStorage(Emitter &b, Value value);
Value fromStorage(Emitter &b, Value value, Type type);

/// A tensor is kept as a memref from malloc. Any other value stays as it is.
Type boxedType(Type type);
Value box(Emitter &b, Value value);
/// Frees that memref.
Value unbox(Emitter &b, Value boxed, Type type);

/// Has the tapes of `function` hold tensors as memrefs that their arenas free.
void boxSavedTensors(FunctionOpInterface function);

/// Hand a value to the second half of a split request, or back from it. It must
/// be loaded exactly once.
void storePassed(Emitter &b, Value value, Value place);
Value loadPassed(Emitter &b, Value place, Type type);

/// Each emits the replacement of `op` and returns true, if that is its kind of
/// op. `scopes` may be null.
bool lowerShadowOp(Emitter &b, Operation *op, const Arenas &arenas,
                   const AliasScopes *scopes);
bool lowerTapeOp(Emitter &b, Operation *op, const Arenas &arenas,
                 const AliasScopes *scopes);
bool lowerHandleOp(Emitter &b, Operation *op, Messages &messages);

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_CONVERSION_LOWERING_H
