// Builds and verifies requests.

#include "DiffOp.h"

#include "EnzymeMLIR/Support/Limits.h"
#include "llvm/Support/xxhash.h"

using namespace mlir;
using namespace mlir::autodiff;

/// The type that a request with these activities must have.
static FunctionType requestType(FunctionOpInterface callee,
                                ArrayRef<int32_t> arguments,
                                ArrayRef<int32_t> results, bool withPrimal,
                                unsigned width, bool isFirstHalf) {
  SmallVector<Type> inputs, outputs;
  if (isFirstHalf)
    outputs.push_back(LLVM::LLVMPointerType::get(callee.getContext()));
  if (withPrimal)
    llvm::append_range(outputs, callee.getResultTypes());
  for (auto [type, raw] : llvm::zip(callee.getArgumentTypes(), arguments)) {
    auto activity = static_cast<Activity>(raw);
    inputs.append(isDuplicated(activity) ? 1 + width : 1, type);
    if (activity == Activity::Active && !isFirstHalf)
      outputs.append(width, type);
  }
  for (auto [type, raw] : llvm::zip(callee.getResultTypes(), results)) {
    auto activity = static_cast<Activity>(raw);
    if (isDuplicated(activity))
      outputs.append(width, type);
    else if (activity == Activity::Active && !isFirstHalf)
      inputs.append(width, type);
  }
  return FunctionType::get(callee.getContext(), inputs, outputs);
}

static SmallVector<int32_t> encode(ArrayRef<Activity> activities) {
  return llvm::map_to_vector(activities, [](Activity activity) {
    return static_cast<int32_t>(activity);
  });
}

void DiffOp::build(OpBuilder &builder, OperationState &state, Mode mode,
                   FunctionOpInterface callee, ValueRange inputs,
                   ArrayRef<Activity> arguments, ArrayRef<Activity> results,
                   bool withPrimal, unsigned width, bool split) {
  SmallVector<int32_t> in = encode(arguments), out = encode(results);
  FunctionType type = requestType(callee, in, out, withPrimal, width,
                                  split && mode == Mode::Reverse);
  build(builder, state, type.getResults(), mode, callee.getName(), inputs, in,
        out, withPrimal, /*runtime_activity=*/false, /*strong_zero=*/false,
        width, split, /*not_overwritten=*/nullptr, /*signature=*/nullptr);
}

bool DiffOp::isNotOverwritten(unsigned index) {
  return llvm::is_contained(getNotOverwritten().value_or(ArrayRef<int32_t>()),
                            static_cast<int32_t>(index));
}

int64_t autodiff::signatureOfSweep(FunctionType type) {
  std::string text;
  llvm::raw_string_ostream(text) << type;
  return static_cast<int64_t>(llvm::xxh3_64bits(text));
}

static LogicalResult verifySplit(DiffOp op) {
  if (!op.getSplit() && (op.getNotOverwritten() || op.getSignature()))
    return op.emitOpError("needs 'split' for 'not_overwritten' or 'signature'");
  for (int32_t index : op.getNotOverwritten().value_or(ArrayRef<int32_t>()))
    if (static_cast<size_t>(index) >= op.getArgActivity().size())
      return op.emitOpError("has no argument ")
             << index << " for 'not_overwritten'";
  return success();
}

LogicalResult DiffOp::verify() {
  if (getWidth() < 1 || getWidth() > maxWidth)
    return emitOpError("must have a width from 1 to ") << maxWidth;
  bool forward = getMode() == Mode::Forward;
  for (int32_t raw :
       llvm::concat<const int32_t>(getArgActivity(), getResultActivity())) {
    std::optional<Activity> activity = symbolizeActivity(raw);
    if (!activity)
      return emitOpError("has the unknown activity ") << raw;
    if (forward && *activity == Activity::Active)
      return emitOpError("cannot use 'active' in forward mode; use 'dup'");
  }
  Activity allowed = forward ? Activity::Dup : Activity::Active;
  for (unsigned i = 0, e = getResultActivity().size(); i < e; ++i) {
    Activity activity = getActivityOfResult(i);
    if (activity != Activity::Const && activity != allowed &&
        !(isFirstHalf() && activity == Activity::Dup))
      return emitOpError("result ")
             << i << " must be 'const' or '" << stringifyActivity(allowed)
             << "' in " << stringifyMode(getMode()) << " mode";
  }
  return verifySplit(*this);
}

/// Rejects the activities under which a derivative would be lost.
static LogicalResult verifyActivities(DiffOp op, FunctionOpInterface callee) {
  for (auto [i, type] : llvm::enumerate(callee.getArgumentTypes())) {
    Activity activity = op.getActivityOfArg(i);
    if (activity == Activity::Active && holdsPointer(type))
      return op.emitOpError("argument ")
             << i << " holds a pointer, so it cannot be 'active'; use 'dup'";
    if (isDuplicated(activity) && op.getMode() == Mode::Reverse &&
        holdsFloat(type) && !holdsPointer(type))
      return op.emitOpError("argument ")
             << i << " is passed by value, so a shadow cannot return its "
             << "gradient; use 'active'";
  }
  for (auto [i, type] : llvm::enumerate(callee.getResultTypes())) {
    if (op.isFirstHalf() && op.getActivityOfResult(i) == Activity::Dup &&
        holdsFloat(type) && !holdsPointer(type))
      return op.emitOpError("result ")
             << i << " is returned by value, so it has no shadow; use 'active'";
    if (op.getActivityOfResult(i) == Activity::Active && !holdsFloat(type) &&
        holdsPointer(type))
      return op.emitOpError("result ")
             << i << " is a pointer, so it cannot take a seed; use 'const'";
  }
  return success();
}

LogicalResult autodiff::verifyAgainstCallee(DiffOp request,
                                            FunctionOpInterface callee) {
  if (request.getArgActivity().size() != callee.getNumArguments() ||
      request.getResultActivity().size() != callee.getNumResults())
    return request.emitOpError("needs one activity for each of the ")
           << callee.getNumArguments() << " arguments and "
           << callee.getNumResults() << " results of "
           << request.getCalleeAttr();
  if (failed(verifyActivities(request, callee)))
    return failure();
  FunctionType expected = requestType(
      callee, request.getArgActivity(), request.getResultActivity(),
      request.getWithPrimal(), request.getWidth(), request.isFirstHalf());
  if (!llvm::equal(expected.getInputs(), request.getOperandTypes()) ||
      !llvm::equal(expected.getResults(), request.getResultTypes()))
    return request.emitOpError("with these activities must have the type ")
           << expected;
  return success();
}

LogicalResult DiffOp::verifySymbolUses(SymbolTableCollection &symbols) {
  auto callee = symbols.lookupNearestSymbolFrom<FunctionOpInterface>(
      *this, getCalleeAttr());
  if (!callee)
    return emitOpError() << "refers to " << getCalleeAttr()
                         << ", which is not a function of this module";
  return verifyAgainstCallee(*this, callee);
}

LogicalResult TypeHintOp::verify() {
  if (!isa<FloatType, IntegerType, LLVM::LLVMPointerType>(getElement()))
    return emitOpError("must name a float, integer or pointer type");
  return success();
}
