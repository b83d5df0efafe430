// Recognises entry points and markers by name.

#include "Names.h"

#include "Rust/Symbols.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace enzyme_mlir {

namespace {
struct NamedEntryPoint {
  StringLiteral name;
  EntryPoint kind;
  /// Whether the symbol must be the name, rather than contain it.
  bool exact = false;
};
} // namespace

static constexpr NamedEntryPoint entryPoints[] = {
    {"__enzyme_autodiff", EntryPoint::Reverse},
    {"__enzyme_fwddiff", EntryPoint::Forward},
    {"__enzyme_float", EntryPoint::TypeHint},
    {"__enzyme_double", EntryPoint::TypeHint},
    {"__enzyme_integer", EntryPoint::TypeHint},
    {"__enzyme_pointer", EntryPoint::TypeHint},
    {"__enzyme_checkpoint", EntryPoint::TypeHint},
    {"module__enzyme_statement", EntryPoint::TypeHint},
    {"__enzyme_virtualreverse", EntryPoint::VirtualReverse},
    {"__enzyme_call_inactive", EntryPoint::CallInactive},
    {"__enzyme_iter", EntryPoint::Iter, /*exact=*/true},
    {"__enzyme_augmentfwd", EntryPoint::FirstHalf},
    {"__enzyme_augmentsize", EntryPoint::TapeSize},
    {"__enzyme_reverse", EntryPoint::SecondHalf},
    {"__enzyme_fwdsplit", EntryPoint::ForwardHalf},
    {"__enzyme_free_tape", EntryPoint::FreeTape},
    {"__enzyme_batch", EntryPoint::Unsupported},
    {"__enzyme_error_estimate", EntryPoint::Unsupported},
    {"__enzyme_truncate", EntryPoint::Unsupported},
    {"__enzyme_expand", EntryPoint::Unsupported},
    {"__enzyme_todense", EntryPoint::Unsupported},
    {"__enzyme_sparse", EntryPoint::Unsupported},
    {"__enzyme_likelihood", EntryPoint::Unsupported},
    {"__enzyme_trace", EntryPoint::Unsupported},
    {"__enzyme_condition", EntryPoint::Unsupported},
    {"__enzyme_sample", EntryPoint::Unsupported},
    {"__enzyme_observe", EntryPoint::Unsupported},
};

static const NamedEntryPoint *lookUp(const Function &function) {
  StringRef symbol = function.getName();
  if (!function.isDeclaration() || !symbol.contains("__enzyme_") ||
      symbol.starts_with(stubPrefix) || originalName(symbol) != symbol)
    return nullptr;
  for (const NamedEntryPoint &entry : entryPoints)
    if (entry.exact ? symbol == entry.name : symbol.contains(entry.name))
      return &entry;
  return nullptr;
}

std::optional<EntryPoint> entryPointOf(const Function &function) {
  const NamedEntryPoint *entry = lookUp(function);
  return entry ? std::optional(entry->kind) : std::nullopt;
}

std::optional<EntryPoint> entryPointOf(const CallBase &call) {
  const auto *callee = dyn_cast<Function>(call.getCalledOperand());
  return callee ? entryPointOf(*callee) : std::nullopt;
}

StringRef entryPointName(const Function &function) {
  const NamedEntryPoint *entry = lookUp(function);
  return entry ? StringRef(entry->name) : function.getName();
}

SmallVector<CallBase *> findRequests(Module &module) {
  SmallVector<CallBase *> requests;
  for (Function &function : module) {
    for (Instruction &instruction : instructions(function)) {
      auto *call = dyn_cast<CallBase>(&instruction);
      std::optional<EntryPoint> kind =
          call ? entryPointOf(*call) : std::nullopt;
      if (kind && is_contained({EntryPoint::Reverse, EntryPoint::Forward,
                                EntryPoint::FirstHalf, EntryPoint::SecondHalf,
                                EntryPoint::ForwardHalf},
                               *kind))
        requests.push_back(call);
    }
  }
  return requests;
}

std::optional<Marker> markerNamed(StringRef name) {
  if (!name.consume_front(markerPrefix))
    return std::nullopt;
  return StringSwitch<std::optional<Marker>>(name)
      .Case("const", Marker::Const)
      .Case("dup", Marker::Dup)
      .Case("dupnoneed", Marker::DupNoNeed)
      .Case("dupv", Marker::DupV)
      .Case("dupnoneedv", Marker::DupNoNeedV)
      .Case("out", Marker::Out)
      .Case("byref", Marker::ByRef)
      .Case("not_overwritten", Marker::NotOverwritten)
      .Case("interleave", Marker::Interleave)
      .Case("width", Marker::Width)
      .Case("primal_return", Marker::PrimalReturn)
      .Case("noret", Marker::NoReturn)
      .Case("const_return", Marker::ConstReturn)
      .Case("active_return", Marker::ActiveReturn)
      .Case("dup_return", Marker::DupReturn)
      .Case("runtime_activity", Marker::RuntimeActivity)
      .Case("strong_zero", Marker::StrongZero)
      .Case("allocated", Marker::Allocated)
      .Case("tape", Marker::Tape)
      .Case("nofree", Marker::NoFree)
      .Cases({"scalar", "vector"}, Marker::Unsupported)
      .Default(std::nullopt);
}

bool isLibraryFunction(const Function &function) {
  TargetLibraryInfoImpl library(function.getParent()->getTargetTriple());
  LibFunc known = NotLibFunc;
  return TargetLibraryInfo(library).getLibFunc(function, known);
}

StringRef originalName(StringRef symbol) {
  return symbol.take_front(
      std::min(symbol.find(copySuffix), symbol.find(hostSuffix)));
}

std::string readableName(StringRef symbol) {
  std::string path = rust::pathOf(originalName(symbol));
  return path.empty() ? demangle(originalName(symbol)) : path;
}

} // namespace enzyme_mlir
