#include "Requests.h"

#include "Signature.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::custom;

static func::FuncOp addCaller(FunctionOpInterface callee, Location loc,
                              SymbolTableCollection &symbols) {
  Emitter b(loc, callee.getContext());
  auto caller = func::FuncOp::create(
      b, (callee.getName() + ".call").str(),
      b.getFunctionType(callee.getArgumentTypes(), callee.getResultTypes()));
  caller.setPrivate();
  symbols.getSymbolTable(callee->getParentOp()).insert(caller);
  b.setInsertionPointToEnd(caller.addEntryBlock());
  Operation *call = nullptr;
  if (auto function = dyn_cast<LLVM::LLVMFuncOp>(*callee))
    call = LLVM::CallOp::create(b, function, caller.getArguments());
  else
    call = func::CallOp::create(b, cast<func::FuncOp>(callee),
                                caller.getArguments());
  func::ReturnOp::create(b, call->getResults());
  return caller;
}

void custom::wrapRequestedFunctions(ModuleOp module,
                                    SymbolTableCollection &symbols) {
  module.walk([&](DiffOp request) {
    Operation *callee =
        symbols.lookupNearestSymbolFrom(request, request.getCalleeAttr());
    Role role =
        request.getMode() == Mode::Forward ? Role::Tangent : Role::Reverse;
    if (!isa<func::FuncOp, LLVM::LLVMFuncOp>(callee) ||
        !callee->hasAttr(attributeOf(role)))
      return;
    // The position alone, since a debug scope belongs to one function.
    LocationAttr loc = request.getLoc()->findInstanceOf<FileLineColLoc>();
    request.setCallee(
        addCaller(cast<FunctionOpInterface>(callee),
                  loc ? loc : UnknownLoc::get(module.getContext()), symbols)
            .getName());
  });
}
