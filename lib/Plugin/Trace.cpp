// A user can change only their own code, so a message points there, and passes
// quickly over the frames of libraries.

#include "Trace.h"

#include "EnzymeMLIR/Support/Wording.h"
#include "Names.h"
#include "Rust/Symbols.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/IR/DebugInfoMetadata.h"

using namespace llvm;

namespace enzyme_mlir {

static bool isOwnHeader(StringRef file) {
  return file.contains("enzyme/detail/") ||
         any_of(ArrayRef<StringRef>{"enzyme/enzyme", "enzyme/check",
                                    "enzyme/derivatives.h", "enzyme/sparse.h",
                                    "enzyme/fixed_point.h"},
                [&](StringRef name) { return file.ends_with(name); });
}

/// IR does not say which headers are the system's, so this goes by their names.
static bool isLibrary(const Position &position) {
  StringRef file = position.file, function = position.function;
  if (rust::isLibrary(position.line ? file : "", function))
    return true;
  if (position.line)
    return isOwnHeader(file) ||
           any_of(ArrayRef<StringRef>{"/usr/include/", "/usr/local/include/",
                                      "/include/c++/", "/lib/clang/"},
                  [&](StringRef folder) { return file.contains(folder); });
  if (!function.consume_front("_Z"))
    return false;
  function = function.ltrim("ZNK");
  return any_of(
      ArrayRef<StringRef>{"St", "9__gnu_cxx", "6enzyme", "5Eigen", "5boost"},
      [&](StringRef scope) { return function.starts_with(scope); });
}

static SmallVector<const CallBase *> callsOf(const Function &function) {
  SmallVector<const CallBase *> calls;
  for (const Use &use : function.uses())
    if (const auto *call = dyn_cast<CallBase>(use.getUser());
        call && call->isCallee(&use))
      calls.push_back(call);
  // The latest use comes first.
  std::reverse(calls.begin(), calls.end());
  return calls;
}

Trace traceOf(const Instruction &instruction) {
  Trace trace;
  trace.frames.push_back(positionOf(instruction));
  if (const DILocation *location = instruction.getDebugLoc())
    while ((location = location->getInlinedAt()))
      trace.frames.push_back(positionOf(*location));
  return trace;
}

Position positionOfRequest(const Instruction &request) {
  SmallPtrSet<const Instruction *, 8> seen;
  for (const Instruction *call = &request; seen.insert(call).second;) {
    for (const Position &frame : traceOf(*call).frames)
      if (!isLibrary(frame))
        return frame;
    SmallVector<const CallBase *> callers = callsOf(*call->getFunction());
    if (!callers.empty())
      call = callers.front();
  }
  return positionOf(request);
}

/// A call of a stub that differentiates `function`, or null.
static const CallBase *requestOf(const Function &function) {
  for (StringRef kind : {"gradient.", "tangent."})
    if (const Function *stub = function.getParent()->getFunction(
            (stubPrefix + kind + function.getName()).str()))
      if (SmallVector<const CallBase *> calls = callsOf(*stub); !calls.empty())
        return calls.front();
  return nullptr;
}

void Trace::findRequest(const Module &host) {
  // Each function, with its call that is nearest to the last frame.
  MapVector<const Function *, const CallBase *> reached;
  if (const Function *start = host.getFunction(frames.back().function))
    reached[start] = nullptr;
  for (size_t next = 0; next < reached.size(); ++next) {
    const auto [function, first] = reached.begin()[next];
    if (const CallBase *found = requestOf(*function)) {
      request = positionOfRequest(*found);
      requested = function->getName();
      size_t known = frames.size();
      for (const CallBase *call = first; call;
           call = reached.lookup(cast<Function>(call->getCalledOperand())))
        frames.insert(frames.begin() + known, positionOf(*call));
      return;
    }
    for (const CallBase *call : callsOf(*function))
      reached.insert({call->getFunction(), call});
  }
}

Position Trace::anchor() const {
  const Position *own = find_if_not(frames, isLibrary);
  return own != frames.end() ? *own : request.value_or(frames.front());
}

bool Trace::startsInLibrary() const {
  return isLibrary(frames.front()) && !isLibrary(anchor());
}

std::string Trace::notes() const {
  std::string text;
  const Position *frame = frames.begin() + 1;
  if (startsInLibrary()) {
    text += formatNote(frames.front(), "this is the place in the library");
    frame = find_if_not(frames, isLibrary);
    frame += frame != frames.end();
  }
  for (; frame != frames.end(); ++frame)
    if (!isLibrary(*frame))
      text += formatNote(*frame, isLibrary(frame[-1])
                                     ? "called from here, through a library"
                                     : "called from here");
  if (!request)
    return text;
  std::string subject =
      mlir::autodiff::isHeaderThunk(requested) || rust::isCrateEntry(requested)
          ? ""
          : "of '" + readableName(requested) + "' ";
  return text + formatNote(*request,
                           "the derivative " + subject + "is requested here");
}

} // namespace enzyme_mlir
