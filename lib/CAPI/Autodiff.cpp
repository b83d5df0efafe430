#include "EnzymeMLIR-c/Autodiff.h"

#include "../Dialect/DiffOp.h"
#include "EnzymeMLIR/Registration.h"
#include "EnzymeMLIR/Support/Limits.h"
#include "EnzymeMLIR/Transforms/Pipelines.h"
#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Pass.h"
#include "mlir/CAPI/Registration.h"
#include "mlir/IR/OwningOpRef.h"

using namespace mlir;
using namespace mlir::autodiff;

MLIR_DEFINE_CAPI_DIALECT_REGISTRATION(Autodiff, autodiff, AutodiffDialect)

void mlirAutodiffRegisterDialects(MlirDialectRegistry registry) {
  registerDialects(*unwrap(registry));
}

void mlirAutodiffRegisterPasses() { registerPasses(); }

static_assert(static_cast<int>(Mode::Reverse) == MlirAutodiffModeReverse &&
              static_cast<int>(Activity::DupNoNeed) ==
                  MlirAutodiffActivityDupNoNeed);

static SmallVector<Activity>
unwrapActivities(intptr_t count, const MlirAutodiffActivity *activities) {
  return llvm::map_to_vector(
      ArrayRef(activities, count),
      [](MlirAutodiffActivity each) { return static_cast<Activity>(each); });
}

MlirOperation mlirAutodiffDiffOpCreate(
    MlirLocation location, MlirAutodiffMode mode, MlirOperation callee,
    intptr_t numInputs, const MlirValue *inputs, intptr_t numArguments,
    const MlirAutodiffActivity *arguments, intptr_t numResults,
    const MlirAutodiffActivity *results, bool withPrimal, intptr_t width) {
  Location loc = unwrap(location);
  auto refuse = [&](const Twine &message) {
    emitError(loc, message);
    return MlirOperation{nullptr};
  };
  auto function = dyn_cast_or_null<FunctionOpInterface>(unwrap(callee));
  if (!function)
    return refuse("the callee of a request must be a function");
  if (width < 1 || width > maxWidth)
    return refuse("a request must have a width from 1 to " + Twine(maxWidth));

  loc.getContext()->getOrLoadDialect<AutodiffDialect>();
  OpBuilder builder(loc.getContext());
  SmallVector<Value> operands;
  OwningOpRef<DiffOp> request =
      DiffOp::create(builder, loc, static_cast<Mode>(mode), function,
                     unwrapList(numInputs, inputs, operands),
                     unwrapActivities(numArguments, arguments),
                     unwrapActivities(numResults, results), withPrimal, width);
  if (failed(request->getOperation()->getName().verifyInvariants(*request)) ||
      failed(verifyAgainstCallee(*request, function)))
    return {nullptr};
  return wrap(request.release().getOperation());
}

MlirAutodiffPipelineOptions mlirAutodiffPipelineOptionsGetDefault() {
  PipelineOptions options;
  return {options.optimize, options.planTape, options.checkFinite,
          options.remarks};
}

static PipelineOptions unwrapOptions(MlirAutodiffPipelineOptions options) {
  return {options.optimize, options.planTape, options.checkFinite,
          options.remarks};
}

void mlirAutodiffBuildPipeline(MlirOpPassManager passes,
                               MlirAutodiffPipelineOptions options) {
  buildAutodiffPipeline(*unwrap(passes), unwrapOptions(options));
}

void mlirAutodiffBuildToLLVMPipeline(MlirOpPassManager passes,
                                     MlirAutodiffPipelineOptions options) {
  buildAutodiffToLLVMPipeline(*unwrap(passes), unwrapOptions(options));
}
