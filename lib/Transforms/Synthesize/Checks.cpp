// Finds the places where a derivative would be lost, before anything is built.

#include "Synthesize.h"

#include "../../Analysis/Distances.h"
#include "../../Rules/Addresses.h"
#include "../../Rules/Blas/Blas.h"
#include "../../Rules/Custom/Verify.h"
#include "../../Rules/DoubtfulBits.h"
#include "../../Rules/FortranRuntime.h"
#include "../../Rules/Launch/Launch.h"
#include "../../Rules/Remedies.h"
#include "EnzymeMLIR/Dialect/Annotations.h"
#include "EnzymeMLIR/Support/Shaped.h"
#include "EnzymeMLIR/Support/Wording.h"
#include "Puns.h"
#include "ReadBack.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Demangle/Demangle.h"

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;
using ObjectKind = MemoryObject::Kind;

namespace {
class Checker {
public:
  explicit Checker(const Derivation &derivation)
      : program(derivation.program), pointsTo(derivation.pointsTo),
        activity(derivation.activity), symbols(derivation.symbols),
        isReverse(derivation.isReverse()) {}

  LogicalResult run() const;

private:
  bool meetsActiveData(Operation *op) const;
  bool isActiveMemory(ObjectId id) const;
  bool isFilled(Value pointer) const;
  std::string routeThrough(Value operand) const;
  std::string routeThroughGlobals(Operation *op) const;
  std::string routeTo(Operation *op) const;
  void reportMissingBody(Operation *op, Operation *callee) const;
  void reportBadLikeness(Operation *op, Operation *callee,
                         StringRef like) const;
  void reportOtherCall(CallOpInterface call) const;
  void reportMissingRule(Operation *op) const;
  LogicalResult checkInnerRequests() const;
  LogicalResult checkUnknown(Operation *op, const Behavior &behavior) const;
  LogicalResult checkRegions(Operation *op) const;
  LogicalResult checkTypes(Operation *op, ValueRange values) const;

  const Program &program;
  const PointsTo &pointsTo;
  const ActivityAnalysis &activity;
  SymbolTableCollection &symbols;
  bool isReverse;
};
} // namespace

bool Checker::meetsActiveData(Operation *op) const {
  auto hasShadow = [&](ObjectId id) { return activity.hasShadow(id); };
  auto needsShadow = [&](Value value) { return activity.needsShadow(value); };
  return activity.isActive(op) || llvm::any_of(op->getResults(), needsShadow) ||
         llvm::any_of(pointsTo.touchedBy(op, /*writing=*/true), hasShadow);
}

/// Unknown code makes the world seem active, which explains nothing.
bool Checker::isActiveMemory(ObjectId id) const {
  return id != PointsTo::world && activity.hasShadow(id);
}

/// Whether the caller, or code that is understood, puts active data at
/// `pointer`. Unknown code makes all seem active that it is handed.
bool Checker::isFilled(Value pointer) const {
  DenseSet<ObjectId> objects;
  for (Target target : pointsTo.targets(pointer)) {
    if (activity.isDuplicatedArgument(target.object))
      return true;
    objects.insert(target.object);
  }
  return llvm::any_of(program.ops(), [&](const auto &entry) {
    const auto &[op, write] = entry;
    bool isActive = write.kind == Kind::Store
                        ? activity.isVaried(write.value) ||
                              activity.needsShadow(write.value)
                        : write.kind == Kind::Copy && activity.isVaried(op);
    return isActive &&
           llvm::any_of(pointsTo.targets(write.address), [&](Target target) {
             return objects.contains(target.object);
           });
  });
}

/// Ends a sentence about an operand that brings active data; or is empty.
std::string Checker::routeThrough(Value operand) const {
  bool isPointer = holdsPointer(operand.getType());
  if (!isPointer && holdsFloat(operand.getType()))
    return activity.isVaried(operand) ? "is active" : "";
  auto isActive = [&](ObjectId id) { return isActiveMemory(id); };
  if (llvm::none_of(pointsTo.reachableFrom(pointsTo.targets(operand)),
                    isActive))
    return activity.isVaried(operand) ? "holds the bits of an active float"
                                      : "";
  if (!isPointer)
    return "is an integer that may hold the address of active memory";
  for (Target target : pointsTo.targets(operand))
    for (Target inner : pointsTo.storedIn(target.object))
      if (inner.object != target.object &&
          pointsTo.object(inner.object).kind != ObjectKind::Global &&
          isActive(inner.object))
        return "points to memory that holds a pointer to active memory";
  return "points to active memory";
}

/// Names a global that `op` can see, and in which the program puts active data.
std::string Checker::routeThroughGlobals(Operation *op) const {
  SmallVector<ObjectId> seen = pointsTo.touchedBy(op, /*writing=*/false);
  for (const auto &[write, behavior] : program.ops()) {
    if (behavior.kind != Kind::Store && behavior.kind != Kind::Copy)
      continue;
    bool isPointer = behavior.value && activity.needsShadow(behavior.value);
    if (!isPointer && !(behavior.value ? activity.isVaried(behavior.value)
                                       : activity.isVaried(write)))
      continue;
    for (Target target : pointsTo.targets(behavior.address)) {
      const MemoryObject &object = pointsTo.object(target.object);
      if (object.kind == ObjectKind::Global &&
          llvm::is_contained(seen, target.object))
        return "it can see the global '" +
               SymbolTable::getSymbolName(object.origin).str() + "', which " +
               (isPointer ? "points to active memory" : "holds active data");
    }
  }
  return "";
}

/// How active data gets to `op`.
std::string Checker::routeTo(Operation *op) const {
  auto call = dyn_cast<CallOpInterface>(op);
  OperandRange operands = call ? call.getArgOperands() : op->getOperands();
  std::string global = routeThroughGlobals(op);
  // Floats come first, since memory may be active only through this very op.
  for (bool isFloat : {true, false})
    for (auto [index, operand] : llvm::enumerate(operands))
      if (std::string route = routeThrough(operand);
          !route.empty() && holdsFloat(operand.getType()) == isFloat &&
          (global.empty() || !holdsPointer(operand.getType()) ||
           isFilled(operand)))
        return (call ? "its argument " : "its input ") +
               std::to_string(index + 1) + " " + route;
  return global.empty()
             ? "it may reach active data through globals, or through "
               "what other code without a body has kept"
             : global;
}

static void adviseMark(InFlightDiagnostic &error, Operation *op) {
  advise(error, op) << "if no derivative should pass through it, declare it "
                       "with __attribute__((enzyme_inactive))";
}

/// The name by which source takes the address of `symbol`.
static std::string nameInSource(StringRef symbol) {
  std::string mangled = symbol.split('.').first.str();
  llvm::ItaniumPartialDemangler demangler;
  if (demangler.partialDemangle(mangled.c_str()))
    return mangled;
  std::unique_ptr<char, decltype(&free)> name(
      demangler.getFunctionName(nullptr, nullptr), free);
  return name ? name.get() : mangled;
}

/// Says how to register a rule for the function `symbol`.
static void adviseRule(InFlightDiagnostic &error, Operation *op,
                       StringRef symbol, bool isReverse) {
  std::string function = nameInSource(symbol), suffix = function;
  llvm::erase_if(suffix, [](char c) { return !llvm::isAlnum(c); });
  advise(error, op)
      << "to give it a custom rule, write: void *__enzyme_register_"
      << (isReverse ? "gradient_" : "derivative_") << suffix << "[] = {(void *)"
      << function
      << (isReverse ? ", (void *)forward, (void *)reverse};"
                    : ", (void *)tangent};")
      << (symbol.starts_with("_Z")
              ? " (for a method or an overload, register a plain function "
                "that calls it, and call that)"
              : "");
}

void Checker::reportMissingBody(Operation *op, Operation *callee) const {
  StringRef name = SymbolTable::getSymbolName(callee);
  InFlightDiagnostic error = program.error(op);
  if (std::string refusal = explainRuntimeRefusal(name); !refusal.empty()) {
    error << "cannot differentiate " << refusal;
    if (isFromSource(op))
      advise(error, op) << routeTo(op);
    return;
  }
  error << "cannot differentiate this call of '" << llvm::demangle(name)
        << "': it has no body and no derivative rule, and it may use or change "
           "active data; ";
  if (isBlasRoutine(name))
    error << "give it a custom rule, or use a routine that has a derivative";
  else if (name.starts_with("__nv_"))
    error << "use other functions of libdevice, or call it from a function "
             "that has a custom rule";
  else if (name == "cudaLaunchKernel" || name.starts_with("__cuda"))
    error << "make the request inside the kernel, for a '__device__' function";
  else if (isFromSource(op))
    error << "define it in this translation unit";
  else
    error << "define it in this module, name a rule in '"
          << (isReverse ? reverseRuleAttrName : tangentRuleAttrName)
          << "', or give it the attribute '" << inactiveAttrName
          << "' if no derivative should pass through it";
  if (!isFromSource(op))
    return;
  advise(error, op) << routeTo(op);
  if (auto function = dyn_cast<LLVM::LLVMFuncOp>(callee);
      !function || !function.isVarArg())
    adviseRule(error, op, name, isReverse);
  adviseMark(error, op);
}

void Checker::reportBadLikeness(Operation *op, Operation *callee,
                                StringRef like) const {
  StringRef name = SymbolTable::getSymbolName(callee);
  program.error(op) << "'" << llvm::demangle(name)
                    << "' is declared to be like '" << like
                    << "', but no known math function has that name and these "
                       "parameters; correct the name, or give it a custom rule";
}

void Checker::reportOtherCall(CallOpInterface call) const {
  InFlightDiagnostic error = program.error(call);
  error << "cannot differentiate this call, which may use or change active "
           "data: ";
  Operation *callee = isa<SymbolRefAttr>(call.getCallableForCallee())
                          ? call.resolveCallableInTable(&symbols)
                          : nullptr;
  auto function = dyn_cast_or_null<LLVM::LLVMFuncOp>(callee);
  if (function && function.isVarArg())
    error << "its function is variadic; call one with fixed parameters";
  else if (callee)
    error << "its function has unstructured control flow; run "
             "--autodiff-raise first";
  else if (!isFromSource(call))
    error << "it is indirect; call a function by name, or give the call the "
             "attribute '"
          << inactiveAttrName << "'";
  else
    error << "it goes through a pointer, and no function that is defined here "
             "can be its target; define the target in this translation unit "
             "and take its address there, or compile with -flto";
  if (!isFromSource(call))
    return;
  advise(error, call) << routeTo(call);
  advise(error, call) << "if no derivative should pass through it, make the "
                         "call in a function that is declared with "
                         "__attribute__((enzyme_inactive))";
}

/// What the author of the source calls `op`.
static std::string describeInSource(Operation *op) {
  if (isa<LLVM::InlineAsmOp>(op))
    return "inline assembly";
  if (isa<LLVM::AtomicRMWOp, LLVM::AtomicCmpXchgOp>(op))
    return "an atomic update";
  StringRef name = op->getName().stripDialect();
  if (auto intrinsic = dyn_cast<LLVM::CallIntrinsicOp>(op))
    name = intrinsic.getIntrin();
  bool isBuiltin = name.consume_front("llvm.") || name.consume_front("intr.");
  return ((isBuiltin ? "the builtin '" : "the operation '") + name + "'").str();
}

void Checker::reportMissingRule(Operation *op) const {
  InFlightDiagnostic error = program.error(op);
  if (!isFromSource(op)) {
    error << "'" << op->getName()
          << "' is on an active path but has no derivative rule; "
          << remedyForMissingRule(op);
    return;
  }
  error << "cannot differentiate " << describeInSource(op)
        << " that may use or change active data; use ordinary arithmetic, or "
           "move it into a function, say 'NAME', that has a custom rule or is "
           "inactive";
  advise(error, op) << routeTo(op);
  adviseRule(error, op, "NAME", isReverse);
  adviseMark(error, op);
}

LogicalResult Checker::checkUnknown(Operation *op,
                                    const Behavior &behavior) const {
  if (behavior.treatment == Behavior::Treatment::Forbid)
    return program.error(op)
           << "cannot differentiate a call that returns twice, such as setjmp; "
              "return an error code instead";
  if (behavior.treatment != Behavior::Treatment::Refuse || !meetsActiveData(op))
    return success();
  auto like =
      behavior.symbol
          ? behavior.symbol->getAttrOfType<StringAttr>(functionLikeAttrName)
          : nullptr;
  if (like)
    reportBadLikeness(op, behavior.symbol, like);
  else if (behavior.symbol)
    reportMissingBody(op, behavior.symbol);
  else if (auto call = dyn_cast<CallOpInterface>(op))
    reportOtherCall(call);
  else
    reportMissingRule(op);
  return failure();
}

/// The analyses follow values through regions, and know a loop, by MLIR's
/// interfaces. Without them a derivative would be zero, or use stale memory.
LogicalResult Checker::checkRegions(Operation *op) const {
  auto branch = dyn_cast<RegionBranchOpInterface>(op);
  if (branch && (isa<LoopLikeOpInterface>(op) || !branch.hasLoop()))
    return success();
  return program.error(op)
         << "the rule of '" << op->getName()
         << "' describes it as control flow; implement "
         << (branch ? "LoopLikeOpInterface for it, since it repeats a region"
                    : "RegionBranchOpInterface for it");
}

LogicalResult Checker::checkTypes(Operation *op, ValueRange values) const {
  for (Value value : values) {
    Type type = value.getType();
    if (isPlainTensor(type) && !op->hasTrait<OpTrait::Elementwise>() &&
        !isa<SelectLikeOpInterface>(op))
      continue;
    if (isPlainTensor(type) && activity.isActive(value))
      return program.error(op) << "'" << op->getName()
                               << "' has no rule on tensors; run "
                                  "--autodiff-prepare-tensors first";
    if (activity.isActive(value) && sizeOf(type) == 0)
      return program.error(op)
             << "cannot differentiate a value of type " << type << "; use "
             << (isFromSource(op) ? "scalars and vectors of fixed size"
                                  : "scalars, vectors of fixed size, ranked "
                                    "memrefs and dense ranked tensors");
  }
  return success();
}

/// Whether `op` maps or unmaps the shadow space of an inner request.
static bool keepsShadowSpace(Operation *op) {
  StringRef function = op->getParentOfType<FunctionOpInterface>().getName();
  return function == "__enzyme_mlir_map" || function == "__enzyme_mlir_unmap";
}

/// One report is enough, since each call of the system has the same cause.
LogicalResult Checker::checkInnerRequests() const {
  for (const auto &[op, behavior] : program.ops())
    if (behavior.kind == Kind::Unknown && keepsShadowSpace(op) &&
        meetsActiveData(op))
      return program.error(op)
             << "cannot differentiate an inner request that keeps active data "
                "behind a global pointer; pass that memory to its function as "
                "an argument, with a shadow, or make it a global array";
  return success();
}

LogicalResult Checker::run() const {
  if (failed(checkInnerRequests()))
    return failure();
  bool ok = true;
  for (const auto &[op, behavior] : program.ops())
    if (behavior.kind == Kind::Unknown)
      ok &= succeeded(checkUnknown(op, behavior));
    else if (behavior.kind == Kind::Control && op->getNumRegions() != 0)
      ok &= succeeded(checkRegions(op));
  // One report is enough for a type, which would repeat at every use.
  for (const auto &[op, behavior] : program.ops())
    if (ok && behavior.kind != Kind::Unknown && behavior.kind != Kind::Inactive)
      ok = succeeded(checkTypes(op, op->getOperands()));
  // No sweep will run to find these.
  if (!ok)
    reportAllBitMath(program, activity);
  return success(ok);
}

/// A distance keeps its shadow only in integers that can hold a pointer.
static LogicalResult checkDistances(const Derivation &derivation) {
  const PointsTo &pointsTo = derivation.pointsTo;
  const ActivityAnalysis &activity = derivation.activity;
  // What is read only through a lost distance does not seem to be useful.
  auto matters = [&](Value distance) {
    return llvm::any_of(
        pointsTo.reachableFrom(pointsTo.targets(distance)), [&](ObjectId id) {
          return activity.isVaried(id) || activity.hasShadow(id);
        });
  };
  auto isKept = [&](Value value) {
    Operation *op = value.getDefiningOp();
    auto isShort = [](const Piece &piece) { return piece.size <= 4; };
    return (!op ||
            llvm::none_of(derivation.program.behavior(op).pieces, isShort)) &&
           !pointsTo.targets(value).empty() &&
           derivation.types.carriesPointer(value);
  };
  Operation *lost =
      findLostDistance(derivation.program, pointsTo, matters, isKept);
  if (!lost)
    return success();
  return derivation.program.error(lost) << lostPointerMessage;
}

LogicalResult autodiff::checkDerivable(const Derivation &derivation) {
  if (failed(custom::verifyRules(derivation.program, derivation.symbols)))
    return failure();
  warnOfReadBack(derivation);
  bool ok = succeeded(Checker(derivation).run());
  ok &= succeeded(checkPuns(derivation));
  ok &= succeeded(checkTensorBits(derivation));
  ok &= succeeded(checkLaunchedBits(derivation));
  return success(ok && succeeded(checkDistances(derivation)));
}
