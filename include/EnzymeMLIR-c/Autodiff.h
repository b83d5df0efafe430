// The C API: registration, requests and pipelines. It follows the conventions
// of MLIR's own, and reports errors through the context's diagnostics.

#ifndef ENZYMEMLIR_C_AUTODIFF_H
#define ENZYMEMLIR_C_AUTODIFF_H

#include "mlir-c/IR.h"
#include "mlir-c/Pass.h"

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(modernize-use-using): this is C.

/// The dialect alone, which is enough to read, build and print requests.
MLIR_DECLARE_CAPI_DIALECT_REGISTRATION(Autodiff, autodiff);

/// Adds the autodiff dialect, the dialects that its passes read and write, and
/// the derivative rules of their ops. The pipelines need all of these.
MLIR_CAPI_EXPORTED void
mlirAutodiffRegisterDialects(MlirDialectRegistry registry);

/// Makes the passes and pipelines known to `mlirParsePassPipeline`.
MLIR_CAPI_EXPORTED void mlirAutodiffRegisterPasses(void);

typedef enum MlirAutodiffMode {
  MlirAutodiffModeForward,
  MlirAutodiffModeReverse,
} MlirAutodiffMode;

typedef enum MlirAutodiffActivity {
  MlirAutodiffActivityConst,
  MlirAutodiffActivityActive,
  MlirAutodiffActivityDup,
  MlirAutodiffActivityDupNoNeed,
} MlirAutodiffActivity;

/// Creates an `autodiff.diff` of the function `callee`, and infers its result
/// types. The caller owns it until it is inserted into a block. Returns a null
/// operation, after a diagnostic, if the request does not fit the function.
MLIR_CAPI_EXPORTED MlirOperation mlirAutodiffDiffOpCreate(
    MlirLocation location, MlirAutodiffMode mode, MlirOperation callee,
    intptr_t numInputs, const MlirValue *inputs, intptr_t numArguments,
    const MlirAutodiffActivity *arguments, intptr_t numResults,
    const MlirAutodiffActivity *results, bool withPrimal, intptr_t width);

/// The options of `--autodiff-pipeline`.
typedef struct MlirAutodiffPipelineOptions {
  bool optimize;
  bool planTape;
  bool checkFinite;
  bool remarks;
} MlirAutodiffPipelineOptions;

MLIR_CAPI_EXPORTED MlirAutodiffPipelineOptions
mlirAutodiffPipelineOptionsGetDefault(void);

/// Adds the passes that expand every request to `passes`, which must run on a
/// module.
MLIR_CAPI_EXPORTED void
mlirAutodiffBuildPipeline(MlirOpPassManager passes,
                          MlirAutodiffPipelineOptions options);

/// The same, and then those that lower everything to the LLVM dialect.
MLIR_CAPI_EXPORTED void
mlirAutodiffBuildToLLVMPipeline(MlirOpPassManager passes,
                                MlirAutodiffPipelineOptions options);

// NOLINTEND(modernize-use-using)

#ifdef __cplusplus
}
#endif

#endif // ENZYMEMLIR_C_AUTODIFF_H
