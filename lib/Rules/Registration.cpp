#include "Common.h"
#include "Complex.h"
#include "Launch/Launch.h"
#include "Structured/Structured.h"
#include "Threads/Threads.h"

using namespace mlir;
using namespace mlir::autodiff;

void autodiff::registerRules(DialectRegistry &registry) {
  registerArithRules(registry);
  registerComplexRules(registry);
  registerFuncRules(registry);
  registerLLVMRules(registry);
  registerLLVMIntrinsicRules(registry);
  registerMemRefRules(registry);
  registerSCFRules(registry);
  registerThreadRules(registry);
  registerVectorRules(registry);
  registerBufferizationRules(registry);
  registerLinalgRules(registry);
  registerTensorRules(registry);
  registerLaunchRules(registry);
  registry.addExtension(+[](MLIRContext *context, AutodiffDialect *) {
    attachRule<MarkerRule, TypeHintOp>(context);
    attachRule<DiscreteRule, HasShadowOp>(context);
  });
}
