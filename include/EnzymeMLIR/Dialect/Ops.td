#ifndef ENZYMEMLIR_DIALECT_OPS_TD
#define ENZYMEMLIR_DIALECT_OPS_TD

include "EnzymeMLIR/Dialect/Base.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Autodiff_Pointer : Type<
    CPred<"::llvm::isa<::mlir::LLVM::LLVMPointerType>($_self)">,
    "LLVM pointer", "::mlir::Type">;
def Autodiff_Handle : Type<
    CPred<"$_self == ::mlir::LLVM::LLVMPointerType::get($_self.getContext())">,
    "LLVM pointer in address space 0", "::mlir::Type">,
    BuildableType<"::mlir::LLVM::LLVMPointerType::get($_builder.getContext())">;
def Autodiff_Memory : AnyTypeOf<[Autodiff_Pointer, AnyMemRef]>;

//===----------------------------------------------------------------------===//
// Requests
//===----------------------------------------------------------------------===//

def Autodiff_DiffOp : Autodiff_Op<"diff",
    [DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Runs a function together with its derivative";
  let description = [{
    Calls `callee` once, with all its side effects, and differentiates that
    call. Each parameter and each result of the callee has an activity:

    | Activity | Parameter | Result |
    |---|---|---|
    | `const` | no derivative | no derivative |
    | `active` (reverse mode) | its gradient is returned | takes a seed |
    | `dup` | followed by its shadow, or its tangent | forward mode: its tangent is returned |
    | `dupnoneed` | as `dup`; its memory is undefined afterwards | not allowed |

    The operands are the arguments with their shadows, then the seeds. The
    results are the callee's (only with `with_primal`), then the gradients or
    tangents. With `runtime_activity`, a shadow that equals its primal marks
    that memory as constant. With `strong_zero`, a zero derivative times an
    infinite or NaN factor is zero.

    With a `width`, the callee still runs once, and each shadow, tangent, seed
    and gradient stands that many times in a row: once for each direction.

    With `split`, reverse mode runs only its forward sweep. It takes no seeds,
    and returns a tape for `autodiff.sweep`, the callee's results (only with
    `with_primal`), and the shadows of the results that are `dup`, as pointers
    and memrefs may be here. Memory may change before the tape is swept, except
    that of the arguments whose indices are in `not_overwritten`. Forward mode
    with `split` follows such a first half, and must not repeat its effects.

    ```mlir
    %tape = autodiff.diff reverse @f(%x, %p, %dp) [active, dup] -> [active] {split}
        : (f64, memref<?xf64>, memref<?xf64>) -> !llvm.ptr
    %dx = autodiff.diff reverse @f(%x, %p, %dp, %seed) [active, dup] -> [active]
        : (f64, memref<?xf64>, memref<?xf64>, f64) -> f64
    %y, %dy = autodiff.diff forward @g(%x, %tx) [dup] -> [dup] {with_primal}
        : (f64, f64) -> (f64, f64)
    ```
  }];
  let arguments = (ins Autodiff_Mode:$mode, FlatSymbolRefAttr:$callee,
                       Variadic<AnyType>:$inputs,
                       DenseI32ArrayAttr:$arg_activity,
                       DenseI32ArrayAttr:$result_activity,
                       UnitAttr:$with_primal, UnitAttr:$runtime_activity,
                       UnitAttr:$strong_zero,
                       DefaultValuedAttr<I32Attr, "1">:$width,
                       UnitAttr:$split,
                       OptionalAttr<DenseI32ArrayAttr>:$not_overwritten,
                       OptionalAttr<I64Attr>:$signature);
  let results = (outs Variadic<AnyType>:$outputs);
  let assemblyFormat = [{
    $mode $callee `(` $inputs `)` custom<Activities>($arg_activity) `->`
    custom<Activities>($result_activity) attr-dict `:`
    functional-type($inputs, $outputs)
  }];
  let builders = [
    OpBuilder<(ins "Mode":$mode, "FunctionOpInterface":$callee,
                   "ValueRange":$inputs, "ArrayRef<Activity>":$arguments,
                   "ArrayRef<Activity>":$results, "bool":$withPrimal,
                   CArg<"unsigned", "1">:$width,
                   CArg<"bool", "false">:$split)>
  ];
  let extraClassDeclaration = [{
    Activity getActivityOfArg(unsigned index) {
      return static_cast<Activity>(getArgActivity()[index]);
    }
    Activity getActivityOfResult(unsigned index) {
      return static_cast<Activity>(getResultActivity()[index]);
    }
    /// Whether it returns a tape.
    bool isFirstHalf() { return getSplit() && getMode() == Mode::Reverse; }
    /// Whether the memory of an argument stays as the first half has left it.
    bool isNotOverwritten(unsigned index);
  }];
  let hasVerifier = 1;
}

def Autodiff_SweepOp : Autodiff_Op<"sweep"> {
  let summary = "Runs the reverse sweep of a split request";
  let description = [{
    Takes the tape of an `autodiff.diff` with `split`, the shadows of its `dup`
    arguments, and then the seeds of its `active` results. Returns the gradients
    of its `active` arguments, and releases the tape unless it has `keep`.

    The program stops if these types are not those of the tape. A front end may
    give both ops a `signature`, which is then compared in place of the types.

    ```mlir
    %dx = autodiff.sweep %tape(%dp, %seed) : (memref<?xf64>, f64) -> f64
    ```
  }];
  let arguments = (ins Autodiff_Handle:$tape, Variadic<AnyType>:$inputs,
                       UnitAttr:$keep, OptionalAttr<I64Attr>:$signature);
  let results = (outs Variadic<AnyType>:$gradients);
  let assemblyFormat = [{
    $tape `(` $inputs `)` attr-dict `:` functional-type($inputs, $gradients)
  }];
}

def Autodiff_ReleaseOp : Autodiff_Op<"release"> {
  let summary = "Releases the tape of a split request without sweeping it";
  let description = [{
    Does nothing with a null pointer.

    ```mlir
    autodiff.release %tape
    ```
  }];
  let arguments = (ins Autodiff_Handle:$tape);
  let assemblyFormat = "$tape attr-dict";
}

def Autodiff_TypeHintOp : Autodiff_Op<"type_hint",
    [MemoryEffects<[MemWrite<DefaultResource>]>]> {
  let summary = "States what some memory holds";
  let description = [{
    The `bytes` bytes at `pointer + offset`, or all from there on if `bytes` is
    absent, hold values of type `element`, one every `stride` bytes (adjacent if
    absent). It does nothing at run time; its effect only keeps it from being
    erased. Untyped moves such as `memcpy` need it when no typed access tells
    floats from pointers and integers.

    ```mlir
    autodiff.type_hint %p holds f64 {bytes = 24} : !llvm.ptr
    ```
  }];
  let arguments = (ins Autodiff_Pointer:$pointer, TypeAttr:$element,
      DefaultValuedAttr<I64Attr, "0">:$offset,
      OptionalAttr<ConfinedAttr<I64Attr, [IntNonNegative]>>:$bytes,
      OptionalAttr<ConfinedAttr<I64Attr, [IntPositive]>>:$stride);
  let assemblyFormat = "$pointer `holds` $element attr-dict `:` type($pointer)";
  let hasVerifier = 1;
}

//===----------------------------------------------------------------------===//
// Shadow memory
//===----------------------------------------------------------------------===//

def Autodiff_ShadowAllocOp : Autodiff_Op<"shadow_alloc"> {
  let summary = "Allocates zeroed shadow memory that lives as long as an arena";
  let description = [{
    The shadow of a stack variable is used by the reverse sweep, after the
    variable's frame may be gone. The lowering puts it on the stack when it can.

    ```mlir
    %shadow = autodiff.shadow_alloc %arena, %bytes align 8 : !llvm.ptr
    ```
  }];
  let arguments = (ins Autodiff_Arena:$arena, I64:$bytes,
                       ConfinedAttr<I64Attr, [IntPowerOf2]>:$alignment);
  let results = (outs Res<Autodiff_Pointer, "", [MemAlloc]>:$shadow);
  let assemblyFormat =
      "$arena `,` $bytes `align` $alignment attr-dict `:` type($shadow)";
}

def Autodiff_ShadowSpaceOp : Autodiff_Op<"shadow_space"> {
  let summary = "Starts a zeroed shadow of all memory, which lives as long as an arena";
  let description = [{
    For memory that was allocated before the request and is reached through a
    global pointer: nobody knows its size, and the caller gives it no shadow.
    Only the pages that are touched cost anything.

    ```mlir
    %space = autodiff.shadow_space %arena : !llvm.ptr
    ```
  }];
  let arguments = (ins Autodiff_Arena:$arena);
  let results = (outs Res<Autodiff_Pointer, "", [MemAlloc]>:$space);
  let assemblyFormat = "$arena attr-dict `:` type($space)";
}

def Autodiff_ShadowLookupOp : Autodiff_Op<"shadow_lookup",
    [NoMemoryEffect, SameOperandsAndResultType]> {
  let summary = "Finds the shadow of an address in a shadow space";
  let description = [{
    ```mlir
    %shadow = autodiff.shadow_lookup %space, %p : !llvm.ptr
    ```
  }];
  let arguments = (ins Autodiff_Pointer:$space, Autodiff_Pointer:$primal);
  let results = (outs Autodiff_Pointer:$shadow);
  let assemblyFormat = "$space `,` $primal attr-dict `:` type($shadow)";
}

def Autodiff_HasShadowOp : Autodiff_Op<"has_shadow",
    [Pure, SameTypeOperands]> {
  let summary = "Tests at run time whether a pointer is active";
  let description = [{
    Memory without derivatives is its own shadow. This is true when the two
    differ, and guards the accesses of a pointer that is only sometimes active.

    ```mlir
    %active = autodiff.has_shadow %p, %shadow : !llvm.ptr
    ```
  }];
  let arguments = (ins Autodiff_Memory:$primal, Autodiff_Memory:$shadow);
  let results = (outs I1:$result);
  let assemblyFormat = "$primal `,` $shadow attr-dict `:` type($primal)";
  let hasFolder = 1;
}

def Autodiff_ShadowLoadOp : Autodiff_Op<"shadow_load"> {
  let summary = "Reads a derivative from shadow memory";
  let description = [{
    Shadow accesses are ops of their own so that the lowering can tell LLVM that
    they overlap neither primal memory nor tapes. A memref takes indices; a
    pointer takes none, and may state an `alignment`.

    ```mlir
    %d = autodiff.shadow_load %shadow[%i] : memref<?xf64> -> f64
    ```
  }];
  let arguments = (ins Arg<Autodiff_Memory, "", [MemRead]>:$shadow,
                       Variadic<Index>:$indices,
                       OptionalAttr<I64Attr>:$alignment);
  let results = (outs AnyType:$value);
  let assemblyFormat =
      "$shadow `[` $indices `]` attr-dict `:` type($shadow) `->` type($value)";
  let hasVerifier = 1;
}

class Autodiff_ShadowWriteOp<string mnemonic, list<OpVariableDecorator> effects>
    : Autodiff_Op<mnemonic> {
  let arguments = (ins AnyType:$value,
                       Arg<Autodiff_Memory, "", effects>:$shadow,
                       Variadic<Index>:$indices,
                       OptionalAttr<I64Attr>:$alignment);
  let assemblyFormat = [{
    $value `,` $shadow `[` $indices `]` attr-dict `:` type($value) `,`
    type($shadow)
  }];
  let hasVerifier = 1;
}

def Autodiff_ShadowStoreOp : Autodiff_ShadowWriteOp<"shadow_store", [MemWrite]> {
  let summary = "Overwrites a derivative in shadow memory";
  let description = [{
    ```mlir
    autodiff.shadow_store %zero, %shadow[] : f64, !llvm.ptr
    ```
  }];
}

def Autodiff_AccumulateOp
    : Autodiff_ShadowWriteOp<"accumulate", [MemRead, MemWrite]> {
  let summary = "Adds to a derivative in shadow memory";
  let description = [{
    Accumulations commute with each other, so the lowering chooses how to add.
    Adding a constant zero is erased.

    ```mlir
    autodiff.accumulate %d, %shadow[%i] : f64, memref<?xf64>
    ```
  }];
  let hasCanonicalizeMethod = 1;
}

//===----------------------------------------------------------------------===//
// Tapes
//===----------------------------------------------------------------------===//

def Autodiff_ArenaNewOp : Autodiff_Op<"arena_new"> {
  let summary = "Starts an empty arena";
  let description = [{
    An arena owns the tapes, shadows and deferred frees of one request, so that
    one op releases them all. The handle is valid until its function returns,
    unless this op and its `arena_free` have the attribute `autodiff.lasting`.

    ```mlir
    %arena = autodiff.arena_new
    ```
  }];
  let results = (outs Res<Autodiff_Arena, "", [MemAlloc]>:$arena);
  let assemblyFormat = "attr-dict";
}

def Autodiff_ArenaFreeOp : Autodiff_Op<"arena_free"> {
  let summary = "Runs an arena's deferred frees and releases its storage";
  let description = [{
    An arena that nothing else uses is erased.

    ```mlir
    autodiff.arena_free %arena
    ```
  }];
  let arguments = (ins Arg<Autodiff_Arena, "", [MemFree]>:$arena);
  let assemblyFormat = "$arena attr-dict";
  let hasCanonicalizeMethod = 1;
}

def Autodiff_DeferFreeOp : Autodiff_Op<"defer_free",
    [MemoryEffects<[MemWrite<DefaultResource>]>]> {
  let summary = "Frees memory when the arena is freed";
  let description = [{
    Keeps memory alive for the reverse sweep. `deallocator` names the C function
    that finally receives the pointer.

    ```mlir
    autodiff.defer_free %arena, %p with "free" : !llvm.ptr
    ```
  }];
  let arguments = (ins Autodiff_Arena:$arena, Autodiff_Memory:$memory,
                       StrAttr:$deallocator);
  let assemblyFormat =
      "$arena `,` $memory `with` $deallocator attr-dict `:` type($memory)";
}

def Autodiff_PackOp : Autodiff_Op<"pack"> {
  let summary = "Saves values in a new record";
  let description = [{
    The tape of a function body, of a branch, or of one iteration of an
    uncounted loop, whose records link to their predecessors. Until the tape is
    planned, `site` pairs it with the op that reads it.

    ```mlir
    %tape = autodiff.pack %arena(%x, %inner) : (f64, !autodiff.tape)
    ```
  }];
  let arguments = (ins Autodiff_Arena:$arena, Variadic<AnyType>:$values,
                       OptionalAttr<I64Attr>:$site);
  let results = (outs Res<Autodiff_Tape, "", [MemAlloc]>:$tape);
  let assemblyFormat =
      "$arena `(` $values `)` attr-dict `:` custom<FieldTypes>(type($values))";
}

def Autodiff_UnpackOp : Autodiff_Op<"unpack"> {
  let summary = "Reads back a record";
  let description = [{
    Folds to the saved values when it sees the `autodiff.pack`, which is how
    inlining both sweeps removes a function's tape.

    ```mlir
    %x, %inner = autodiff.unpack %tape : (f64, !autodiff.tape)
    ```
  }];
  let arguments = (ins Arg<Autodiff_Tape, "", [MemRead]>:$tape,
                       OptionalAttr<I64Attr>:$site);
  let results = (outs Variadic<AnyType>:$values);
  let assemblyFormat = "$tape attr-dict `:` custom<FieldTypes>(type($values))";
  let hasFolder = 1;
  let hasVerifier = 1;
}

def Autodiff_TapeNewOp : Autodiff_Op<"tape_new"> {
  let summary = "Allocates the records of a counted loop nest";
  let description = [{
    `sizes` are the trip counts, outermost first. Knowing them up front keeps
    capacity tests out of the loops.

    ```mlir
    %tape = autodiff.tape_new %arena[%n, %m] of [f64, i32]
    ```
  }];
  let arguments = (ins Autodiff_Arena:$arena, Variadic<I64>:$sizes,
                       TypeArrayAttr:$fields);
  let results = (outs Res<Autodiff_Tape, "", [MemAlloc]>:$tape);
  let assemblyFormat = "$arena `[` $sizes `]` `of` $fields attr-dict";
  let hasVerifier = 1;
}

def Autodiff_TapeSliceOp : Autodiff_Op<"tape_slice", [Pure]> {
  let summary = "Selects one outer iteration of a loop nest's tape";
  let description = [{
    `sizes` are the trip counts that remain.

    ```mlir
    %row = autodiff.tape_slice %tape[%i] to [%m] of [f64, i32]
    ```
  }];
  let arguments = (ins Autodiff_Tape:$tape, I64:$index, Variadic<I64>:$sizes,
                       TypeArrayAttr:$fields);
  let results = (outs Autodiff_Tape:$slice);
  let assemblyFormat =
      "$tape `[` $index `]` `to` `[` $sizes `]` `of` $fields attr-dict";
  let hasVerifier = 1;
}

def Autodiff_TapeWriteOp : Autodiff_Op<"tape_write"> {
  let summary = "Saves the record of one iteration";
  let description = [{
    Each field is stored as an array of `size` values, so that loops over a tape
    vectorize.

    ```mlir
    autodiff.tape_write %row[%j of %m](%x, %k) : (f64, i32)
    ```
  }];
  let arguments = (ins Arg<Autodiff_Tape, "", [MemWrite]>:$tape, I64:$index,
                       I64:$size, Variadic<AnyType>:$values,
                       OptionalAttr<I64Attr>:$site);
  let assemblyFormat = [{
    $tape `[` $index `of` $size `]` `(` $values `)` attr-dict `:`
    custom<FieldTypes>(type($values))
  }];
  let hasVerifier = 1;
}

def Autodiff_TapeReadOp : Autodiff_Op<"tape_read"> {
  let summary = "Reads back the record of one iteration";
  let description = [{
    ```mlir
    %x, %k = autodiff.tape_read %row[%j of %m] : (f64, i32)
    ```
  }];
  let arguments = (ins Arg<Autodiff_Tape, "", [MemRead]>:$tape, I64:$index,
                       I64:$size, OptionalAttr<I64Attr>:$site);
  let results = (outs Variadic<AnyType>:$values);
  let assemblyFormat =
      "$tape `[` $index `of` $size `]` attr-dict `:` custom<FieldTypes>(type($values))";
  let hasVerifier = 1;
}

#endif // ENZYMEMLIR_DIALECT_OPS_TD
