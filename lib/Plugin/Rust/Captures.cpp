// The crate cannot build a shadow for a closure, whose type it does not know.
// But memory at an unknown address gets one from the engine, as that behind a
// global does. That blurs the analyses, so it is only done where it is needed.

#include "Captures.h"

#include "Symbols.h"
#include "Wording.h"
#include "llvm/IR/IRBuilder.h"

using namespace llvm;

namespace enzyme_mlir::rust {

/// The crate passes the closure first as a pointer, and then as a number.
static void hideClosure(Function &entry) {
  IRBuilder<> builder(&entry.front(), entry.front().getFirstInsertionPt());
  entry.getArg(0)->replaceAllUsesWith(
      builder.CreateIntToPtr(entry.getArg(1), builder.getPtrTy()));
}

static bool isOfCrate(const Stub &stub) {
  return isCrateEntry(stub.callee->getName());
}

bool defineOrShadowCaptures(ArrayRef<Stub> stubs, Define define,
                            Reporter &reporter) {
  if (reporter.errorCount() > 0 || none_of(stubs, isOfCrate))
    return false;
  auto attempt = [&](ArrayRef<Stub> roots, bool isDryRun) {
    return reporter.tryQuietly(
        [&](Reporter &quiet) { define(roots, quiet, isDryRun); });
  };
  std::optional<std::string> error = attempt(stubs, /*isDryRun=*/false);
  if (!error)
    return true;
  for (const Stub &stub : make_filter_range(stubs, isOfCrate)) {
    if (stubs.size() > 1)
      error = attempt(stub, /*isDryRun=*/true);
    if (error && losesDerivative(*error))
      hideClosure(*stub.callee);
  }
  return false;
}

} // namespace enzyme_mlir::rust
