// Adds two requests to a module through the C API, and prints it after the
// pipeline that its argument names. The module's @main checks the derivatives.

#include "EnzymeMLIR-c/Autodiff.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char source[] =
    "func.func @cube(%x: f64) -> f64 {\n"
    "  %square = arith.mulf %x, %x : f64\n"
    "  %cube = arith.mulf %square, %x : f64\n"
    "  return %cube : f64\n"
    "}\n"
    "func.func @forward(%x: f64, %d: f64) -> f64 { return %d : f64 }\n"
    "func.func @reverse(%x: f64, %d: f64) -> f64 { return %d : f64 }\n"
    "func.func private @expect(f64, f64)\n"
    "func.func @main() -> i32 {\n"
    "  %x = arith.constant 2.0 : f64\n"
    "  %d = arith.constant 0.5 : f64\n"
    "  %six = arith.constant 6.0 : f64\n"
    "  %tangent = call @forward(%x, %d) : (f64, f64) -> f64\n"
    "  %adjoint = call @reverse(%x, %d) : (f64, f64) -> f64\n"
    "  call @expect(%tangent, %six) : (f64, f64) -> ()\n"
    "  call @expect(%adjoint, %six) : (f64, f64) -> ()\n"
    "  %status = arith.constant 0 : i32\n"
    "  return %status : i32\n"
    "}\n";

static void require(bool holds, const char *what) {
  if (holds)
    return;
  fprintf(stderr, "failed: %s\n", what);
  exit(1);
}

static MlirStringRef text(const char *string) {
  return mlirStringRefCreateFromCString(string);
}

static void print(MlirStringRef piece, void *file) {
  fwrite(piece.data, 1, piece.length, file);
}

static MlirBlock bodyOf(MlirOperation function) {
  return mlirRegionGetFirstBlock(mlirOperationGetRegion(function, 0));
}

/// A request on the two arguments of `caller`.
static MlirOperation request(MlirOperation caller, MlirOperation callee,
                             MlirAutodiffMode mode,
                             MlirAutodiffActivity activity, intptr_t width) {
  MlirValue inputs[] = {mlirBlockGetArgument(bodyOf(caller), 0),
                        mlirBlockGetArgument(bodyOf(caller), 1)};
  return mlirAutodiffDiffOpCreate(mlirOperationGetLocation(caller), mode,
                                  callee, 2, inputs, 1, &activity, 1, &activity,
                                  /*withPrimal=*/false, width);
}

static void returnResultOf(MlirOperation caller, MlirOperation op) {
  require(!mlirOperationIsNull(op), "a valid request is built");
  MlirOperation terminator = mlirBlockGetTerminator(bodyOf(caller));
  mlirBlockInsertOwnedOperationBefore(bodyOf(caller), terminator, op);
  mlirOperationSetOperand(terminator, 0, mlirOperationGetResult(op, 0));
}

static void addRequests(MlirModule module) {
  MlirOperation cube = mlirBlockGetFirstOperation(mlirModuleGetBody(module));
  MlirOperation forward = mlirOperationGetNextInBlock(cube);
  MlirOperation reverse = mlirOperationGetNextInBlock(forward);
  MlirAutodiffActivity dup = MlirAutodiffActivityDup;
  MlirAutodiffActivity active = MlirAutodiffActivityActive;
  returnResultOf(forward,
                 request(forward, cube, MlirAutodiffModeForward, dup, 1));
  returnResultOf(reverse,
                 request(reverse, cube, MlirAutodiffModeReverse, active, 1));

  MlirOperation wrong[] = {
      request(forward, cube, MlirAutodiffModeForward, active, 1),
      request(forward, cube, MlirAutodiffModeForward, dup, 2),
      request(forward, cube, MlirAutodiffModeForward, dup, -1),
      request(forward, reverse, MlirAutodiffModeForward, dup, 1),
      request(forward, mlirModuleGetOperation(module), MlirAutodiffModeForward,
              dup, 1)};
  for (size_t i = 0; i < sizeof wrong / sizeof *wrong; ++i)
    require(mlirOperationIsNull(wrong[i]), "a wrong request is refused");
}

static void addPasses(MlirOpPassManager passes, const char *name) {
  MlirAutodiffPipelineOptions options = mlirAutodiffPipelineOptionsGetDefault();
  require(options.optimize && options.planTape && !options.checkFinite,
          "the default options are the tool's");
  if (strcmp(name, "llvm") == 0) {
    mlirAutodiffBuildToLLVMPipeline(passes, options);
  } else if (strcmp(name, "checked") == 0) {
    options.checkFinite = true;
    mlirAutodiffBuildPipeline(passes, options);
  } else {
    mlirAutodiffRegisterPasses();
    require(mlirLogicalResultIsSuccess(mlirOpPassManagerAddPipeline(
                passes, text(name), print, stderr)),
            "the pipeline is known by name");
  }
}

int main(int argc, char **argv) {
  require(argc == 2, "a pipeline is named");
  MlirDialectRegistry registry = mlirDialectRegistryCreate();
  mlirAutodiffRegisterDialects(registry);
  MlirContext context = mlirContextCreateWithRegistry(registry, false);
  MlirDialect dialect =
      mlirDialectHandleLoadDialect(mlirGetDialectHandle__autodiff__(), context);
  require(
      mlirStringRefEqual(mlirDialectGetNamespace(dialect), text("autodiff")),
      "the handle loads the dialect");

  MlirModule module = mlirModuleCreateParse(context, text(source));
  require(!mlirModuleIsNull(module), "the module parses");
  addRequests(module);
  MlirOperation top = mlirModuleGetOperation(module);
  MlirPassManager passes =
      mlirPassManagerCreateOnOperation(context, text("builtin.module"));
  addPasses(mlirPassManagerGetAsOpPassManager(passes), argv[1]);
  require(mlirLogicalResultIsSuccess(mlirPassManagerRunOnOp(passes, top)),
          "the passes run");
  mlirOperationPrint(top, print, stdout);

  mlirPassManagerDestroy(passes);
  mlirModuleDestroy(module);
  mlirContextDestroy(context);
  mlirDialectRegistryDestroy(registry);
  return 0;
}
