// Tells the user what each line puts on the tape and why, and what became of
// each loop.

#include "Plan.h"
#include "Replay.h"

#include "../Checkpoint/Steps.h"
#include "EnzymeMLIR/Analysis/Bytes.h"
#include "EnzymeMLIR/Analysis/Reloads.h"
#include "EnzymeMLIR/Dialect/Rule.h"
#include "EnzymeMLIR/Support/Lines.h"
#include "EnzymeMLIR/Support/Parts.h"
#include "EnzymeMLIR/Transforms/Passes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/BuiltinOps.h"

#include <map>

namespace mlir::autodiff {
#define GEN_PASS_DEF_REPORTTAPEPASS
#include "EnzymeMLIR/Transforms/Passes.h.inc"
} // namespace mlir::autodiff

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;

static constexpr StringLiteral undoReason =
    "what this write replaces, so that earlier reads can be repeated";

namespace {
/// Collects remarks, and adds up those that differ only in their bytes.
class Report {
public:
  Report(SymbolTableCollection &symbols, bool isPlanned)
      : symbols(symbols), isPlanned(isPlanned) {}

  void addOverwriter(Operation *op);
  void add(Operation *op);
  void emit() const;

private:
  /// Reads "`verb` N bytes `rest`", or just `rest`.
  struct Remark {
    Location loc;
    StringRef verb;
    /// At least `unboundedSize` if only the running program knows.
    int64_t bytes = 0;
    /// How often that is, if constants tell.
    std::optional<int64_t> times;
  };

  void note(Location loc, StringRef verb, int64_t bytes, Operation *writer,
            StringRef reason);
  void addField(Operation *writer, Value value);
  void addLoop(Operation *loop);
  bool derivesPart(Operation *function) const;
  std::string overwrittenReason(Operation *load, Location loc) const;
  std::string reasonFor(Value value, Location loc) const;
  std::string reasonForResult(Operation *op, Location loc) const;

  SymbolTableCollection &symbols;
  bool isPlanned;
  /// By the location of a load, which the load of its shadow shares.
  DenseMap<Location, LocationAttr> overwriters;
  /// By file, line, text, and callers.
  std::map<std::tuple<StringRef, unsigned, std::string, std::string>, Remark>
      remarks;
};
} // namespace

static std::pair<StringRef, unsigned> placeOf(Location loc) {
  FileLineColLoc line = lineOf(framesOf(loc).front());
  if (!line)
    return {};
  return {line.getFilename().getValue(), line.getLine()};
}

/// Names the line of `target` in a remark at `from`.
static std::string at(Location target, Location from) {
  auto [file, line] = placeOf(target);
  if (line == 0)
    return "";
  if (file == placeOf(from).first)
    return (" at line " + Twine(line)).str();
  return (" at " + file + ":" + Twine(line)).str();
}

/// Tells apart the inlined copies of a line, and functions that have no lines.
static std::string contextOf(Location loc) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  SmallVector<Location> frames = framesOf(loc);
  if (auto function = frames.front()->findInstanceOf<NameLoc>())
    stream << function.getName();
  llvm::interleaveComma(llvm::drop_begin(frames), stream);
  return text;
}

/// How often `writer` runs, in words.
static std::string frequencyOf(Operation *writer, Location from) {
  Operation *parent = writer->getParentOp();
  if (isa<FunctionOpInterface>(parent))
    return " per call";
  StringRef unit = isa<LoopLikeOpInterface>(parent)
                       ? " per iteration of the loop"
                       : " per pass through the branch";
  return unit.str() + at(parent->getLoc(), from);
}

void autodiff::remarkOnFusion(Operation *loop, StringRef text,
                              LocationAttr culprit) {
  Builder b(loop->getContext());
  SmallVector<Attribute> parts{b.getStringAttr(text)};
  if (culprit)
    parts.push_back(culprit);
  loop->setAttr(fusionRemarkAttrName, b.getArrayAttr(parts));
}

static bool remarkStartsWith(Operation *loop, StringRef word) {
  auto remark = loop->getAttrOfType<ArrayAttr>(fusionRemarkAttrName);
  auto text =
      remark && !remark.empty() ? dyn_cast<StringAttr>(remark[0]) : nullptr;
  return text && text.getValue().starts_with(word);
}

bool autodiff::isFused(Operation *loop) {
  return remarkStartsWith(loop, "fused");
}

/// How many records of `writer` one call of its function holds at once.
static std::optional<int64_t> timesOf(Operation *writer) {
  int64_t times = 1;
  for (Operation *op = writer->getParentOp();
       !isa<FunctionOpInterface>(op) && !isFused(op); op = op->getParentOp()) {
    auto loop = dyn_cast<scf::ForOp>(op);
    if (!loop || constantSize(loop.getUpperBound()) == unboundedSize ||
        llvm::MulOverflow(times, constantSize(loop.getUpperBound()), times))
      return std::nullopt;
  }
  return times;
}

/// The value that the user knows: a branch only hands on what it has saved.
static Value sourceOf(Value value) {
  while (
      isa_and_nonnull<scf::IfOp, scf::IndexSwitchOp>(value.getDefiningOp())) {
    SmallVector<Value> sources;
    for (Region &region : value.getDefiningOp()->getRegions()) {
      Value source = region.front().getTerminator()->getOperand(
          cast<OpResult>(value).getResultNumber());
      if (!source.getDefiningOp<ub::PoisonOp>())
        sources.push_back(source);
    }
    if (sources.size() != 1)
      break;
    value = sources.front();
  }
  return value;
}

/// A value that a loop carries belongs to the line that updates it.
static Location locationOf(Value value) {
  if (Operation *op = value.getDefiningOp())
    return op->getLoc();
  Operation *parent = value.getParentBlock()->getParentOp();
  auto loop = dyn_cast<scf::ForOp>(parent);
  OpOperand *next =
      loop ? loop.getTiedLoopYieldedValue(cast<BlockArgument>(value)) : nullptr;
  Operation *update = next ? next->get().getDefiningOp() : nullptr;
  return (update && parent->isAncestor(update) ? update : parent)->getLoc();
}

void Report::addOverwriter(Operation *op) {
  if (auto culprit = op->getAttrOfType<LocationAttr>(overwrittenAttrName))
    overwriters.try_emplace(op->getLoc(), culprit);
}

std::string Report::overwrittenReason(Operation *load, Location loc) const {
  auto culprit = load->getAttrOfType<LocationAttr>(overwrittenAttrName);
  if (isa<ShadowLoadOp>(load))
    culprit = overwriters.lookup(load->getLoc());
  if (!culprit)
    return "the memory that is read here may change, or be gone, before the "
           "reverse sweep";
  return "the memory that is read here may be overwritten or freed" +
         at(culprit, loc);
}

std::string Report::reasonForResult(Operation *op, Location loc) const {
  if (op->getNumRegions() != 0)
    return isa<LoopLikeOpInterface>(op) ? "a result of this loop"
                                        : "a result of this branch";
  if (op->hasAttr(undoAttrName))
    return undoReason.str();
  Behavior behavior = describe(op, symbols);
  bool reads = behavior.kind == Kind::Load || isa<ShadowLoadOp>(op);
  if (reads && !op->hasAttr(stableLoadAttrName) &&
      !op->hasAttr(restoredLoadAttrName))
    return overwrittenReason(op, loc);
  if (behavior.kind == Kind::Allocate || isa<ShadowAllocOp>(op))
    return "the address of new memory";
  if (!reads && !behavior.isPure() && !isPure(op))
    return "a result of a call that cannot be repeated";
  if (mayDecide(op, behavior))
    return "a decision on floats, which might go otherwise if repeated";
  return "cheaper to save than to compute again";
}

bool Report::derivesPart(Operation *function) const {
  auto name = function->getAttrOfType<StringAttr>(derivativeOfAttrName);
  Operation *primal =
      name ? symbols.lookupNearestSymbolFrom(function, name) : nullptr;
  return primal && primal->hasAttr(partAttrName);
}

std::string Report::reasonFor(Value value, Location loc) const {
  if (isa<TapeType>(value.getType()))
    return isa<BlockArgument>(value)
               ? "a link to the iteration before, as their number is unknown"
               : "a link to the tape of this loop, branch or call";
  if (!isPlanned)
    return "tape planning is off";
  if (Operation *op = value.getDefiningOp())
    return reasonForResult(op, loc);
  Operation *parent = value.getParentBlock()->getParentOp();
  if (!isa<FunctionOpInterface>(parent))
    return "a value that the next iteration replaces";
  if (isStep(parent))
    return "a value that a step of a checkpointed loop starts from";
  return derivesPart(parent)
             ? "a value that passes between the parts of a large function"
             : "an argument of this function, which was not inlined";
}

void Report::note(Location loc, StringRef verb, int64_t bytes,
                  Operation *writer, StringRef reason) {
  std::string rest =
      (writer ? frequencyOf(writer, loc) + ": " : "") + reason.str();
  auto [file, line] = placeOf(loc);
  Remark fresh{loc, verb, 0, writer ? timesOf(writer) : std::nullopt};
  int64_t &sum = remarks.try_emplace({file, line, rest, contextOf(loc)}, fresh)
                     .first->second.bytes;
  sum = std::min(sum + std::min(bytes, unboundedSize), unboundedSize);
}

void Report::addField(Operation *writer, Value value) {
  Value source = sourceOf(value);
  Location loc = locationOf(source);
  if (placeOf(loc).second == 0 && placeOf(writer->getLoc()).second != 0)
    loc = writer->getLoc();
  note(loc, "taped", tapeBytes(value.getType()), writer,
       reasonFor(source, loc));
}

/// A loop without a tape has nothing to gain.
void Report::addLoop(Operation *loop) {
  auto remark = loop->getAttrOfType<ArrayAttr>(fusionRemarkAttrName);
  auto usesTape = [](Operation *op) {
    return WalkResult(failure(llvm::any_of(
        op->getOperandTypes(), llvm::IsaPred<TapeType, ArenaType>)));
  };
  if (!remark || remark.empty() || !isa<StringAttr>(remark[0]) ||
      (remarkStartsWith(loop, "not") && !loop->walk(usesTape).wasInterrupted()))
    return;
  std::string text = ("loop " + cast<StringAttr>(remark[0]).getValue()).str();
  if (auto culprit = dyn_cast<LocationAttr>(remark.getValue().back()))
    text += at(culprit, loop->getLoc());
  note(loop->getLoc(), "", 0, nullptr, text);
}

/// Whether `writer` fills storage that lasts for one replay of a loop.
static bool isInReplay(Operation *writer) {
  for (Operation *op = writer; op; op = op->getParentOp())
    if (remarkStartsWith(op, "replayed"))
      return true;
  Operation *tape = writer->getOperand(0).getDefiningOp();
  return tape && tape->hasAttr(snapshotsAttrName);
}

void Report::add(Operation *op) {
  bool repeats =
      op->getParentOfType<LoopLikeOpInterface>() ||
      (op->getNumOperands() != 0 && isa<BlockArgument>(op->getOperand(0)));
  if (auto pack = dyn_cast<PackOp>(op); pack && !isInReplay(op)) {
    for (Value value : pack.getValues())
      addField(op, value);
  } else if (auto write = dyn_cast<TapeWriteOp>(op)) {
    if (remarkStartsWith(op->getParentOp(), "rerun") || isInReplay(op))
      return;
    for (Value value : write.getValues())
      addField(op, value);
  } else if (auto shadow = dyn_cast<ShadowAllocOp>(op)) {
    bool isCopy = op->hasAttr(overwrittenAttrName);
    if (op->hasAttr(undoAttrName))
      note(
          op->getLoc(), "kept", constantSize(shadow.getBytes()), op,
          isCopy
              ? undoReason
              : "what this writes, to write it again after it has been undone");
    else if (isCopy || repeats)
      note(op->getLoc(), "kept", constantSize(shadow.getBytes()), op,
           isCopy ? "a copy of an input that is overwritten"
                  : "the shadow of a variable, which the reverse sweep uses");
  } else if (auto free = dyn_cast<DeferFreeOp>(op);
             free && repeats && free.getDeallocator() != redoFunctionName) {
    note(op->getLoc(), "kept", unboundedSize, op,
         "what is freed here waits for the reverse sweep");
  } else if (isa<LoopLikeOpInterface>(op)) {
    addLoop(op);
  }
}

void Report::emit() const {
  for (const auto &[key, remark] : remarks) {
    InFlightDiagnostic text = emitRemark(remark.loc);
    bool isKnown = remark.bytes < unboundedSize;
    if (!remark.verb.empty() && isKnown)
      text << remark.verb << " " << remark.bytes
           << (remark.bytes == 1 ? " byte" : " bytes");
    else if (!remark.verb.empty())
      text << remark.verb << " a block of run-time size";
    text << std::get<2>(key);
    int64_t total = 0;
    if (isKnown && remark.times > 1 &&
        !llvm::MulOverflow(*remark.times, remark.bytes, total))
      text << " (" << total << " bytes in all)";
  }
}

void autodiff::reportTapes(ArrayRef<FunctionOpInterface> functions,
                           bool isPlanned, SymbolTableCollection &symbols) {
  Report report(symbols, isPlanned);
  for (FunctionOpInterface function : functions) {
    function->walk([&](Operation *op) { report.addOverwriter(op); });
    function->walk([&](Operation *op) { report.add(op); });
  }
  report.emit();
}

/// Whether the function of a request allocates anything for its reverse sweep.
static bool usesArena(Operation *function) {
  auto check = [](ArenaNewOp arena) {
    return WalkResult(
        success(llvm::all_of(arena->getUsers(), llvm::IsaPred<ArenaFreeOp>)));
  };
  return function->walk(check).wasInterrupted();
}

namespace {
struct ReportTape : autodiff::impl::ReportTapePassBase<ReportTape> {
  using Base::Base;

  void runOnOperation() override {
    SymbolTableCollection symbols;
    SmallVector<FunctionOpInterface> derivatives, others;
    getOperation().walk([&](FunctionOpInterface function) {
      (function->hasAttr(derivativeOfAttrName) ? derivatives : others)
          .push_back(function);
    });
    reportTapes(derivatives, planned, symbols);
    for (FunctionOpInterface function : others)
      function->walk([&](func::CallOp call) {
        Operation *callee =
            symbols.lookupNearestSymbolFrom(call, call.getCalleeAttr());
        if (callee->hasAttr(derivativeOfAttrName) && !usesArena(callee))
          emitRemark(call.getLoc(), "this derivative needs no tape");
      });
  }
};
} // namespace
