// Finds links from what the program writes. See Note [Links].

#include "Links.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallVectorExtras.h"

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;

static constexpr int64_t wordSize = 8;

static bool isLink(Run::Kind kind) {
  return kind == Run::Kind::Pointer || kind == Run::Kind::Integer;
}

/// Visits each run that `op` may write in `id`, with the places where it may
/// start.
static void forEachWrite(Operation *op, ObjectId id, const Sweep &sweep,
                         function_ref<void(const Run &, Offsets)> visit) {
  const Behavior &write = sweep.behavior(op);
  if (!llvm::is_contained({Kind::Store, Kind::Copy, Kind::Fill}, write.kind) ||
      !isa<LLVM::LLVMPointerType>(write.address.getType()))
    return;
  for (Target target : sweep.pointsTo().targets(write.address)) {
    if (target.object != id || target.needsAlias)
      continue;
    auto visitAll = [&](ArrayRef<Run> runs, int64_t start, int64_t period) {
      for (const Run &run : runs)
        visit(run, target.offsets + Offsets{start + run.offset, period});
    };
    if (write.kind == Kind::Store) {
      visitAll(sweep.types().runsOfAccess(write), 0, 0);
      continue;
    }
    Layout layout = sweep.types().layoutOf(op);
    visitAll(layout.head, 0, 0);
    visitAll(layout.tail, layout.headSize, layout.period);
  }
}

//===----------------------------------------------------------------------===//
// The links of a variable
//===----------------------------------------------------------------------===//

namespace {
/// How strongly the program suggests each use of a byte, ranked like a Fact.
struct ByteUse {
  int64_t asFloat = 0, asPointer = 0, asInteger = 0;

  bool isPointer() const { return asPointer > asFloat; }
  bool isLink() const { return isPointer() || asInteger > asFloat; }
  bool isAmbiguous() const { return asPointer > 0 && asPointer == asFloat; }
};
} // namespace

static void markRun(MutableArrayRef<ByteUse> bytes, const Run &run,
                    Offsets starts) {
  auto size = static_cast<int64_t>(bytes.size());
  int64_t rank = Fact::rankOf(starts);
  auto raise = [&](int64_t &use, bool applies) {
    use = std::max(use, applies ? rank : 0);
  };
  for (int64_t at = starts.firstFrom(0); at < size;
       at = starts.firstFrom(at + 1)) {
    for (ByteUse &byte : bytes.slice(at, std::min(run.size, size - at))) {
      raise(byte.asFloat, run.isFloat());
      raise(byte.asPointer, run.kind == Run::Kind::Pointer || run.mayBePointer);
      raise(byte.asInteger, run.kind == Run::Kind::Integer);
    }
  }
}

/// A declared type names one member of a union, so an exact write overrules it.
/// Its integers may be mere storage, unless it has floats of its own.
static void markDeclared(MutableArrayRef<ByteUse> bytes, Type type) {
  constexpr int64_t rank = Fact::certain - 1;
  bool hasFloats = holdsFloat(type);
  forEachScalar(type, [&](Member scalar) {
    if (scalar.offset >= static_cast<int64_t>(bytes.size()))
      return;
    for (ByteUse &byte :
         bytes.drop_front(scalar.offset).take_front(sizeOf(scalar.type))) {
      if (holdsFloat(scalar.type))
        byte.asFloat = std::max(byte.asFloat, rank);
      else if (holdsPointer(scalar.type))
        byte.asPointer = std::max(byte.asPointer, rank);
      else if (hasFloats && byte.asInteger > 0 && !scalar.type.isInteger(8))
        byte.asInteger = std::max(byte.asInteger, rank);
    }
  });
}

/// The widest aligned word of links that starts at `offset`.
static Type wordAt(ArrayRef<ByteUse> bytes, int64_t offset,
                   MLIRContext *context) {
  ArrayRef<ByteUse> rest = bytes.drop_front(offset).take_while(
      [](const ByteUse &byte) { return byte.isLink(); });
  uint64_t size = std::min<uint64_t>(llvm::MinAlign(offset, wordSize),
                                     llvm::bit_floor(rest.size()));
  if (size == wordSize && rest.front().isPointer())
    return LLVM::LLVMPointerType::get(context);
  return IntegerType::get(context, size * 8);
}

FailureOr<SmallVector<Member>> autodiff::findLinks(ObjectId id, int64_t size,
                                                   const Sweep &sweep) {
  SmallVector<ByteUse, 0> bytes(size);
  for (const auto &entry : sweep.program().ops())
    forEachWrite(entry.first, id, sweep, [&](const Run &run, Offsets starts) {
      markRun(bytes, run, starts);
    });
  Operation *origin = sweep.pointsTo().object(id).origin;
  if (Type declared = sweep.behavior(origin).declaredType)
    markDeclared(bytes, declared);
  if (llvm::any_of(bytes, [](const ByteUse &b) { return b.isAmbiguous(); }))
    return failure();

  SmallVector<Member> links;
  for (int64_t offset = 0; offset < size;) {
    if (!bytes[offset].isLink()) {
      ++offset;
      continue;
    }
    links.push_back({wordAt(bytes, offset, origin->getContext()), offset});
    offset += sizeOf(links.back().type);
  }
  return links;
}

SmallVector<Value> autodiff::loadLinks(Emitter &b, Value base,
                                       ArrayRef<Member> links) {
  Value exists = isNonNull(b, base);
  return llvm::map_to_vector(links, [&](Member link) {
    return emitChoice(
        b, exists, link.type,
        [&]() -> Value {
          return LLVM::LoadOp::create(b, link.type,
                                      offsetPointer(b, base, link.offset), 1);
        },
        [&] { return emitZero(b, link.type); });
  });
}

void autodiff::storeLinks(Emitter &b, Value base, ArrayRef<Member> links,
                          ValueRange values) {
  emitIf(b, isNonNull(b, base), [&] {
    for (auto [link, value] : llvm::zip_equal(links, values))
      LLVM::StoreOp::create(b, value, offsetPointer(b, base, link.offset), 1);
  });
}

//===----------------------------------------------------------------------===//
// Later writes
//===----------------------------------------------------------------------===//

using Operations = llvm::SetVector<Operation *>;

/// Adds `root`, the ops inside it, and those of the functions that they call.
static void addRunBy(Operations &ops, Operation *root, const Program &program) {
  SmallVector<Operation *> pending{root};
  while (!pending.empty())
    pending.pop_back_val()->walk([&](Operation *op) {
      if (!ops.insert(op) || !program.ops().contains(op))
        return;
      const Behavior &behavior = program.behavior(op);
      if (behavior.kind == Kind::Call && !ops.contains(behavior.symbol))
        pending.push_back(behavior.symbol);
    });
}

Operations autodiff::findLaterOps(Operation *call, Operation *origin,
                                  const Program &program) {
  Operations later, enclosing;
  enclosing.insert(call);
  for (size_t index = 0; index < enclosing.size(); ++index) {
    Operation *op = enclosing[index];
    if (isa<FunctionOpInterface>(op)) {
      enclosing.insert_range(program.callsOf(op));
      continue;
    }
    for (Operation *next = op->getNextNode(); next; next = next->getNextNode())
      addRunBy(later, next, program);
    enclosing.insert(op->getParentOp());
    if (!isa<LoopLikeOpInterface>(op))
      continue;
    Operations repeated;
    addRunBy(repeated, op, program);
    if (!repeated.contains(origin))
      later.insert_range(repeated);
  }
  return later;
}

static Operation *findLaterWrite(Operation *call, ObjectId id,
                                 const Sweep &sweep,
                                 function_ref<bool(const Run &)> matters) {
  Operations writes;
  for (const auto &entry : sweep.program().ops())
    forEachWrite(entry.first, id, sweep, [&](const Run &run, Offsets) {
      if (matters(run))
        writes.insert(entry.first);
    });
  if (writes.empty())
    return nullptr;
  Operations later =
      findLaterOps(call, sweep.pointsTo().object(id).origin, sweep.program());
  const auto *found =
      llvm::find_if(writes, [&](Operation *op) { return later.contains(op); });
  return found == writes.end() ? nullptr : *found;
}

Operation *autodiff::findLaterLinkWrite(Operation *call, ObjectId id,
                                        const Sweep &sweep) {
  return findLaterWrite(call, id, sweep, [](const Run &run) {
    return isLink(run.kind) || run.mayBePointer;
  });
}

Operation *autodiff::findLaterFloatWrite(Operation *call, ObjectId id,
                                         const Sweep &sweep) {
  return findLaterWrite(call, id, sweep,
                        [](const Run &run) { return run.isFloat(); });
}
