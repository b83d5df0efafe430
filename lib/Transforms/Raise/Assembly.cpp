// MLIR takes inline assembly that is not volatile to leave memory alone, and
// erases it if it has no result.

#include "Raise.h"

#include "EnzymeMLIR/Dialect/Ops.h"
#include "EnzymeMLIR/Support/Emit.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::autodiff;

/// The register class of `asm("" : "+g,x"(value))`, which hides a float from
/// the optimizer; empty for any other assembly.
static StringRef registerOfFence(LLVM::InlineAsmOp assembly) {
  auto [output, rest] = assembly.getConstraints().split(',');
  bool isFence = assembly.getAsmString().trim().empty() &&
                 assembly.getNumOperands() == 2 && output.starts_with("=*") &&
                 rest.split(',').first == "0" && !rest.contains("memory") &&
                 holdsFloat(assembly.getOperand(1).getType());
  return isFence ? output.split('|').second : "";
}

static void keepInRegister(LLVM::InlineAsmOp fence, StringRef registerClass) {
  Emitter b(fence.getLoc(), fence);
  Value value = fence.getOperand(1);
  auto hidden = LLVM::InlineAsmOp::create(
      b, value.getType(), value, "", ("=" + registerClass + ",0").str(),
      fence.getHasSideEffects(), /*is_align_stack=*/false,
      LLVM::TailCallKind::None, fence.getAsmDialectAttr(), ArrayAttr());
  LLVM::StoreOp::create(b, hidden.getRes(), fence.getOperand(0),
                        /*alignment=*/1);
  fence.erase();
}

void autodiff::exposeAssemblyEffects(FunctionOpInterface function) {
  function.walk([](LLVM::InlineAsmOp assembly) {
    StringRef constraints = assembly.getConstraints();
    if (StringRef name = registerOfFence(assembly); !name.empty())
      keepInRegister(assembly, name);
    else if (constraints.contains('*') || constraints.contains("memory"))
      assembly.setHasSideEffects(true);
  });
}
