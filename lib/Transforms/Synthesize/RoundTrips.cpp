// Which file a unit stands for shows only at run time, so this compares what is
// constant of the statements.

#include "RoundTrips.h"

#include "../../Rules/Library.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::autodiff;

namespace {
/// The data transfer `item`, and what its statement reads or writes.
struct Transfer {
  Operation *item;
  /// The call that begins the statement, without `Input` or `Output`.
  StringRef form;
  std::optional<int64_t> unit;
  /// The variable of a module that holds the unit, if one does.
  StringRef variable;

  bool isInternal() const { return form.starts_with("BeginInternal"); }
  bool isFormatted() const { return form != "BeginUnformatted"; }
};
} // namespace

/// The name of the I/O function that `op` calls, without its prefix.
static StringRef ioNameOf(Operation *op) {
  auto call = dyn_cast_or_null<LLVM::CallOp>(op);
  StringRef name = call ? call.getCallee().value_or("").ltrim('\1') : "";
  return name.consume_front("_FortranAio") ? name : "";
}

static std::optional<Transfer> transferOf(Operation *item) {
  Operation *begin = item->getOperand(0).getDefiningOp();
  StringRef form = ioNameOf(begin);
  if (!form.consume_back("Input") && !form.consume_back("Output"))
    return std::nullopt;
  Value unit = begin->getOperand(form == "BeginExternalFormatted" ? 3 : 0);
  auto load = unit.getDefiningOp<LLVM::LoadOp>();
  auto global =
      load ? load.getAddr().getDefiningOp<LLVM::AddressOfOp>() : nullptr;
  return Transfer{item, form, getConstantIntValue(unit),
                  global ? global.getGlobalName() : ""};
}

static bool writesVariedData(Operation *item, const Derivation &derivation) {
  Targets descriptors;
  for (Value operand : item->getOperands().drop_front()) {
    if (derivation.activity.isVaried(operand))
      return true;
    descriptors.add(derivation.pointsTo.targets(operand));
  }
  return llvm::any_of(
      derivation.pointsTo.reachableFrom(descriptors),
      [&](ObjectId id) { return derivation.activity.isVaried(id); });
}

static bool mayMeet(const Transfer &write, const Transfer &read, bool seeks) {
  if (write.isInternal() || read.isInternal())
    return write.isInternal() && read.isInternal();
  // The units of standard error, input and output.
  auto isStandard = [](std::optional<int64_t> unit) {
    return unit == 0 || unit == 5 || unit == 6;
  };
  return seeks && write.isFormatted() == read.isFormatted() &&
         !isStandard(write.unit) && !isStandard(read.unit) &&
         (!write.unit || !read.unit || write.unit == read.unit) &&
         (write.variable.empty() || read.variable.empty() ||
          write.variable == read.variable);
}

void autodiff::warnOfRoundTrips(const Derivation &derivation) {
  SmallVector<Transfer> reads, writes;
  bool seeks = false;
  for (Operation *op : llvm::make_first_range(derivation.program.ops())) {
    StringRef name = ioNameOf(op);
    seeks |=
        isListed("BeginRewind BeginBackspace BeginOpen* SetPos SetRec", name);
    bool isRead = name.consume_front("Input");
    if ((!isRead && !name.consume_front("Output")) ||
        !isListed("Real* Complex* Descriptor DerivedType Namelist", name))
      continue;
    if (std::optional<Transfer> transfer = transferOf(op))
      (isRead ? reads : writes).push_back(*transfer);
  }
  for (const Transfer &read : reads) {
    for (const Transfer &write : writes) {
      if (!mayMeet(write, read, seeks) ||
          !writesVariedData(write.item, derivation))
        continue;
      InFlightDiagnostic warning =
          derivation.program.warning(read.item)
          << "if this reads back active data that was written out, the "
             "derivative is lost; keep that data in an array instead";
      warning.attachNote(write.item->getLoc()) << "active data is written here";
      return;
    }
  }
}
