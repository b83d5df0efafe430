// Copies and fills. Floats get derivatives; pointers and integers are mirrored.

#include "Common.h"

#include "EnzymeMLIR/Rules/ShadowMemory.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::autodiff;

static bool mayBeFloat(const Run &run) { return run.mayBeFloat(); }
static bool isMirrored(const Run &run) { return !run.mayBeFloat(); }

static void zeroRuns(Emitter &b, const Layout &layout, Value shadow, Value size,
                     function_ref<bool(const Run &)> wanted) {
  forEachRun(b, layout, size, wanted,
             [&](const Run &, Value start, Value bytes) {
               emitMemset(b, offsetPointer(b, shadow, start), bytes);
             });
}

/// Emits `visit` for each double that may be a pointer.
static void
forEachUnion(Emitter &b, const Layout &layout, Value shadow, Value size,
             function_ref<void(const ShadowAddress &, const Run &)> visit) {
  ByteCopy words =
      ByteCopy{shadow, shadow, shadow, size, {}}.alignedTo(b, layout);
  auto isUnion = [](const Run &run) { return run.mayBePointer; };
  forEachRun(b, layout, words.size, isUnion,
             [&](const Run &run, Value start, Value bytes) {
               forEachScalarIn(b, run.type, start, bytes, {}, [&](Value at) {
                 visit({offsetPointer(b, words.toShadow, at), {}, 1}, run);
               });
             });
}

/// Zeroes the floats, but leaves a union's pointer where it is.
static void dropAdjoints(Emitter &b, const Layout &layout, Value shadow,
                         Value size) {
  auto isPlain = [](const Run &run) {
    return run.mayBeFloat() && !run.mayBePointer;
  };
  zeroRuns(b, layout, shadow, size, isPlain);
  forEachUnion(
      b, layout, shadow, size,
      [&](const ShadowAddress &at, const Run &run) { at.take(b, run); });
}

/// Zeroes the pointers in unions, but leaves a seed where it is.
static void dropPointers(Emitter &b, const Layout &layout, Value shadow,
                         Value size) {
  forEachUnion(b, layout, shadow, size,
               [&](const ShadowAddress &at, const Run &run) {
                 at.store(b, at.read(b, run));
               });
}

/// The part of the copy that starts with the first word of `layout`. If the two
/// sides are aligned differently, a whole object goes to or from a buffer.
ByteCopy ByteCopy::alignedTo(Emitter &b, const Layout &layout) const {
  if (!layout.followsAddresses)
    return *this;
  auto gapAfter = [&](Value pointer) -> Value {
    Value address = LLVM::PtrToIntOp::create(b, b.getI64Type(), pointer);
    return arith::AndIOp::create(
        b, arith::SubIOp::create(b, emitInteger(b, 0), address),
        emitInteger(b, layout.period - 1));
  };
  Value gap = gapAfter(toShadow);
  Value isAlike = arith::CmpIOp::create(b, arith::CmpIPredicate::eq, gap,
                                        gapAfter(fromShadow));
  gap = arith::MinUIOp::create(
      b, size, arith::SelectOp::create(b, isAlike, gap, emitInteger(b, 0)));
  return {offsetPointer(b, toShadow, gap),
          offsetPointer(b, from, gap),
          offsetPointer(b, fromShadow, gap),
          arith::SubIOp::create(b, size, gap),
          fromIsShadowed,
          mayOverlap};
}

static void moveBytes(Emitter &b, Value to, Value from, Value bytes) {
  LLVM::MemmoveOp::create(b, to, from, bytes, /*isVolatile=*/false);
}

/// Whether `a` lies below `b`; null if their ranges cannot overlap.
static Value liesBelow(Emitter &builder, Value a, Value b, bool mayOverlap) {
  if (!mayOverlap || a.getType() != b.getType())
    return {};
  return LLVM::ICmpOp::create(builder, LLVM::ICmpPredicate::ult, a, b);
}

void ByteCopy::mirror(ForwardSweep &sweep, const Layout &layout) const {
  Value descending = liesBelow(sweep, fromShadow, toShadow, mayOverlap);
  auto copyRun = [&](const Run &run, Value start, Value bytes) {
    if (!run.mayBePointer)
      return moveBytes(
          sweep, offsetPointer(sweep, toShadow, start),
          offsetPointer(
              sweep, run.kind == Run::Kind::Pointer ? fromShadow : from, start),
          bytes);
    forEachScalarIn(sweep, run.type, start, bytes, descending, [&](Value at) {
      Value source = offsetPointer(sweep, fromShadow, at);
      Type word = sweep.getI64Type();
      Value bits = emitChoice(
          sweep, fromIsShadowed, word,
          [&] { return ShadowAddress{source, {}, 1}.load(sweep, word); },
          [&]() -> Value {
            return LLVM::LoadOp::create(sweep, word, source, 1);
          });
      ShadowAddress{offsetPointer(sweep, toShadow, at), {}, 1}.mirrorUnion(
          sweep, bits, {});
    });
  };
  auto isCopied = [](const Run &run) {
    return isMirrored(run) || run.mayBePointer;
  };
  forEachRun(sweep, layout, size, isCopied, copyRun, descending);
}

void ByteCopy::forward(ForwardSweep &sweep, const Layout &layout) const {
  if (!sweep.hasTangents())
    return alignedTo(sweep, layout).mirror(sweep, layout);
  emitIf(
      sweep, fromIsShadowed,
      [&] { moveBytes(sweep, toShadow, fromShadow, size); },
      [&] {
        emitMemset(sweep, toShadow, size);
        alignedTo(sweep, layout).mirror(sweep, layout);
      });
}

void ByteCopy::reverse(ReverseSweep &sweep, const Layout &layout) const {
  ByteCopy words = alignedTo(sweep, layout);
  // Overlapping ranges are undone in the opposite order of a safe copy.
  Value descending = liesBelow(sweep, toShadow, fromShadow, mayOverlap);
  auto moveBack = [&](const Run &run, Value start, Value bytes) {
    forEachScalarIn(sweep, run.type, start, bytes, descending, [&](Value at) {
      ShadowAddress target{offsetPointer(sweep, words.toShadow, at), {}, 1};
      ShadowAddress source{offsetPointer(sweep, words.fromShadow, at), {}, 1};
      source.accumulate(sweep, run, target.take(sweep, run));
    });
  };
  auto isFloat = [](const Run &run) { return run.isFloat(); };
  emitIf(
      sweep, fromIsShadowed,
      [&] {
        forEachRun(sweep, layout, words.size, isFloat, moveBack, descending);
      },
      [&] { dropAdjoints(sweep, layout, toShadow, size); });
}

LogicalResult autodiff::checkCopy(Operation *op, ForwardSweep &sweep, Value to,
                                  const Layout &layout) {
  // Unknown bytes that only the request sees are never used as floats.
  bool isVisible = sweep.activity().outlivesRequest(to);
  auto isUntyped = [&](const Run &run) {
    // A gap too narrow for a float is padding, unless it repeats without end.
    bool isWide = run.size >= 4 || run.size == layout.period;
    return run.kind == Run::Kind::Conflict ||
           (run.kind == Run::Kind::Unknown && isWide && isVisible &&
            sweep.activity().isActive(op));
  };
  if (!layout.has(isUntyped))
    return success();
  std::string found;
  llvm::raw_string_ostream(found) << layout;
  return sweep.program().error(op)
         << "cannot tell which of the bytes copied here are floats (found "
         << found
         << "); copy the data with its own type, or state that with "
            "__enzyme_double, __enzyme_float, __enzyme_integer or "
            "__enzyme_pointer";
}

static Value byteCount(Sweep &sweep, const Behavior &behavior) {
  return castInteger(sweep, sweep.primal(behavior.size), sweep.getI64Type());
}

static ByteCopy byteCopy(Sweep &sweep, const Behavior &copy, Value toShadow) {
  ShadowMemory source = sweep.locate(copy.source);
  return {toShadow,       sweep.primal(copy.source),
          source.pointer, byteCount(sweep, copy),
          source.exists,  copy.mayOverlap};
}

/// What a write has mirrored must not pass for the adjoint of a float that the
/// same bytes held before.
static void dropMirrored(ReverseSweep &sweep, Operation *op,
                         const Layout &layout, Value shadow) {
  const Behavior &write = sweep.behavior(op);
  if (!sweep.types().hidesFloats(op) ||
      sweep.activity().outlivesRequest(write.address))
    return;
  zeroRuns(sweep, layout, shadow, byteCount(sweep, write), isMirrored);
}

/// Emits `visit(to, from, element)` for the shadows of each pair of elements of
/// a memref copy; `from` is null if the source has no shadow.
static void forEachElement(
    Sweep &sweep, const Behavior &copy,
    function_ref<void(const ShadowAddress &, const ShadowAddress *, Type)>
        visit) {
  Value to = sweep.shadow(copy.address), from = sweep.shadow(copy.source);
  auto loop = [&](bool hasSource) {
    emitElementLoop(sweep, to, [&](ValueRange indices) {
      ShadowAddress source{from, indices, {}};
      visit({to, indices, {}}, hasSource ? &source : nullptr,
            cast<MemRefType>(to.getType()).getElementType());
    });
  };
  emitIf(
      sweep, sweep.locate(copy.source).exists, [&] { loop(true); },
      [&] { loop(false); });
}

static bool copiesFloats(const Behavior &copy) {
  return holdsFloat(cast<MemRefType>(copy.address.getType()).getElementType());
}

/// See Note [Views of bytes]. Memory that holds memrefs has no such view.
static bool isViewedAsFloats(const Sweep &sweep, Value memref) {
  if (isa<BaseMemRefType>(getElementTypeOrSelf(memref)))
    return false;
  return llvm::any_of(sweep.pointsTo().targets(memref), [&](Target target) {
    return sweep.types().holdsFloats(target.object);
  });
}

/// Integers that replace floats leave no derivative.
static void clearViewedFloats(Sweep &sweep, const Behavior &copy) {
  Value shadow = sweep.shadow(copy.address);
  emitElementLoop(sweep, shadow, [&](ValueRange indices) {
    ShadowAddress{shadow, indices, {}}.store(
        sweep, emitZero(sweep, getElementTypeOrSelf(shadow)));
  });
}

static LogicalResult checkMemrefCopy(Operation *op, Sweep &sweep) {
  const Behavior &copy = sweep.behavior(op);
  if (!getElementTypeOrSelf(copy.source).isInteger(8) ||
      !sweep.needsShadow(copy.source) ||
      !(isViewedAsFloats(sweep, copy.source) ||
        isViewedAsFloats(sweep, copy.address)))
    return success();
  return sweep.program().error(op)
         << "cannot tell which of the bytes copied here are floats; copy "
            "between views that have the type of the data";
}

static void copyMemrefShadow(ForwardSweep &sweep, const Behavior &copy) {
  if (!copiesFloats(copy) && isViewedAsFloats(sweep, copy.address)) {
    if (sweep.hasTangents())
      clearViewedFloats(sweep, copy);
    return;
  }
  if (!copiesFloats(copy))
    memref::CopyOp::create(sweep, sweep.shadow(copy.source),
                           sweep.shadow(copy.address));
  else if (sweep.hasTangents())
    forEachElement(sweep, copy, [&](auto &to, auto *from, Type element) {
      to.store(sweep,
               from ? from->load(sweep, element) : emitZero(sweep, element));
    });
}

LogicalResult CopyRule::forward(Operation *op, ForwardSweep &sweep) const {
  const Behavior &copy = sweep.behavior(op);
  ShadowMemory target = sweep.locate(copy.address);
  if (isa<MemRefType>(copy.address.getType())) {
    if (failed(checkMemrefCopy(op, sweep)))
      return failure();
    emitIf(sweep, target.exists, [&] { copyMemrefShadow(sweep, copy); });
  } else {
    Layout layout = sweep.types().layoutOf(op);
    // Forward mode copies one shadow to the other, whatever they hold.
    bool needsTypes =
        !sweep.hasTangents() ||
        sweep.activity().shadowing(copy.source) != Shadowing::Always;
    if (needsTypes && failed(checkCopy(op, sweep, copy.address, layout)))
      return failure();
    emitIf(sweep, target.exists, [&] {
      byteCopy(sweep, copy, target.pointer).forward(sweep, layout);
    });
  }
  sweep.clonePrimalLast(op);
  return success();
}

void CopyRule::reverse(Operation *op, ReverseSweep &sweep) const {
  const Behavior &copy = sweep.behavior(op);
  ShadowMemory target = sweep.locate(copy.address);
  emitIf(sweep, target.exists, [&] {
    if (!isa<MemRefType>(copy.address.getType())) {
      Layout layout = sweep.types().layoutOf(op);
      byteCopy(sweep, copy, target.pointer).reverse(sweep, layout);
      return dropMirrored(sweep, op, layout, target.pointer);
    }
    if (copiesFloats(copy))
      forEachElement(sweep, copy, [&](auto &to, auto *from, Type element) {
        Run run{Run::Kind::Float, 0, sizeOf(element), element};
        Value adjoint = to.take(sweep, run);
        if (from)
          from->accumulate(sweep, run, adjoint);
      });
    else if (isViewedAsFloats(sweep, copy.address))
      clearViewedFloats(sweep, copy);
  });
}

LogicalResult FillRule::forward(Operation *op, ForwardSweep &sweep) const {
  const Behavior &fill = sweep.behavior(op);
  sweep.clonePrimal(op);
  ShadowMemory target = sweep.locate(fill.address);
  emitIf(sweep, target.exists, [&] {
    Layout layout = sweep.types().layoutOf(op);
    Value shadow = target.pointer, size = byteCount(sweep, fill);
    forEachRun(sweep, layout, size, isMirrored,
               [&](const Run &, Value start, Value bytes) {
                 emitMemset(sweep, offsetPointer(sweep, shadow, start), bytes,
                            sweep.primal(fill.value));
               });
    if (sweep.hasTangents())
      zeroRuns(sweep, layout, shadow, size, mayBeFloat);
    else
      dropPointers(sweep, layout, shadow, size);
  });
  return success();
}

void FillRule::reverse(Operation *op, ReverseSweep &sweep) const {
  const Behavior &fill = sweep.behavior(op);
  ShadowMemory target = sweep.locate(fill.address);
  emitIf(sweep, target.exists, [&] {
    Layout layout = sweep.types().layoutOf(op);
    dropAdjoints(sweep, layout, target.pointer, byteCount(sweep, fill));
    dropMirrored(sweep, op, layout, target.pointer);
  });
}
