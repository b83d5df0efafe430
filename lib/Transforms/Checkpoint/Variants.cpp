#include "Variants.h"

#include "EnzymeMLIR/Support/Emit.h"
#include "EnzymeMLIR/Support/MultiplyAdds.h"
#include "EnzymeMLIR/Transforms/Tape.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::autodiff;

static void eraseTapes(func::FuncOp function) {
  function.walk([](Operation *op) {
    op->removeDiscardableAttr(overwrittenAttrName);
    if (!isa<PackOp, TapeNewOp, TapeWriteOp>(op))
      return;
    Emitter b(op->getLoc(), op);
    for (Value tape : op->getResults())
      tape.replaceAllUsesWith(emitPoison(b, tape.getType()));
    op->erase();
  });
}

static func::FuncOp copyOne(func::FuncOp forward, StringRef suffix, bool track,
                            SymbolTableCollection &symbols) {
  func::FuncOp copy = forward.clone();
  copy.setName((forward.getName() + suffix).str());
  copy->removeAttr(reverseSweepAttrName);
  symbols.getSymbolTable(forward->getParentOp()).insert(copy);
  eraseTapes(copy);
  // The tracker is the last of the global shadows, and the arena follows.
  Value tracker = copy.getArguments().drop_back().back();
  auto b = Emitter::atBlockBegin(copy.getLoc(), &copy.front());
  if (!track)
    tracker.replaceAllUsesWith(emitZero(b, tracker.getType()));
  removeDeadCode(copy, symbols);
  return copy;
}

void autodiff::callUntaped(ArrayRef<func::CallOp> calls, StringRef suffix,
                           bool track, SymbolTableCollection &symbols) {
  DenseMap<Operation *, func::FuncOp> copies;
  for (SmallVector<func::CallOp> pending(calls); !pending.empty();) {
    func::CallOp call = pending.pop_back_val();
    auto callee = symbols.lookupNearestSymbolFrom<func::FuncOp>(
        call, call.getCalleeAttr());
    if (!callee || !callee->hasAttr(reverseSweepAttrName))
      continue;
    func::FuncOp &copy = copies[callee];
    if (!copy) {
      copy = copyOne(callee, suffix, track, symbols);
      copy.walk([&](func::CallOp inner) { pending.push_back(inner); });
    }
    call.setCallee(copy.getName());
  }
}

func::FuncOp autodiff::copyUntaped(func::FuncOp forward, StringRef suffix,
                                   bool track, SymbolTableCollection &symbols) {
  func::FuncOp copy = copyOne(forward, suffix, track, symbols);
  SmallVector<func::CallOp> calls;
  copy.walk([&](func::CallOp call) { calls.push_back(call); });
  callUntaped(calls, suffix, track, symbols);
  return copy;
}

void autodiff::pinRounding(Operation *function) {
  SymbolTableCollection symbols;
  pinMultiplyAdds(function, symbols);
  MLIRContext *context = function->getContext();
  function->walk([&](Operation *op) {
    if (auto math = dyn_cast<LLVM::FastmathFlagsInterface>(op))
      op->setAttr(
          math.getFastmathAttrName(),
          LLVM::FastmathFlagsAttr::get(context, LLVM::FastmathFlags::none));
    auto math = dyn_cast<arith::ArithFastMathInterface>(op);
    if (math && math.getFastMathFlagsAttr())
      op->setAttr(
          math.getFastMathAttrName(),
          arith::FastMathFlagsAttr::get(context, arith::FastMathFlags::none));
  });
}
