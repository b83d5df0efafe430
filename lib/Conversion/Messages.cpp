// What a derivative prints before it aborts.

#include "Device.h"

#include "../Rules/Stop.h"
#include "EnzymeMLIR/Support/TakenNames.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/Support/xxhash.h"

using namespace mlir;
using namespace mlir::autodiff;

static constexpr StringLiteral prefix = "__enzyme_mlir_message.";

Messages::Messages(ArrayRef<FunctionOpInterface> functions) {
  llvm::SmallPtrSet<Block *, 1> modules;
  for (FunctionOpInterface function : functions)
    if (modules.insert(function->getBlock()).second)
      for (auto global : function->getBlock()->getOps<LLVM::GlobalOp>())
        known[{global->getBlock(), global.getSymNameAttr()}] = global;
}

static FunctionOpInterface currentFunction(Emitter &b) {
  return b.getBlock()->getParent()->getParentOfType<FunctionOpInterface>();
}

Value Messages::addressOf(Emitter &b, const Twine &text) {
  std::string bytes = text.str() + '\0';
  StringAttr name =
      b.getStringAttr(prefix + llvm::utohexstr(llvm::xxh3_64bits(bytes)));
  Operation *function = currentFunction(b);
  LLVM::GlobalOp &global = known[{function->getBlock(), name}];
  if (!global) {
    OpBuilder outside(function);
    global = LLVM::GlobalOp::create(
        outside, b.getUnknownLoc(),
        LLVM::LLVMArrayType::get(b.getI8Type(), bytes.size()),
        /*isConstant=*/true, LLVM::Linkage::Private, name,
        b.getStringAttr(bytes));
  }
  return LLVM::AddressOfOp::create(b, global);
}

/// The name that the user knows the primal of `function` by.
static std::string primalName(FunctionOpInterface function) {
  auto name = function->getAttrOfType<StringAttr>(derivativeOfAttrName);
  if (auto source = function.getLoc()->findInstanceOf<NameLoc>())
    name = source.getName();
  return llvm::demangle(name ? name.getValue() : function.getName());
}

Value Messages::outOfMemory(Emitter &b) {
  return addressOf(b, startOfStop(b.getLoc()) +
                          "out of memory for the tape of '" +
                          primalName(currentFunction(b)) + "'");
}

/// As `callLibrary` does for the functions that are not variadic.
static LLVM::LLVMFuncOp declare(Emitter &b, StringRef name,
                                LLVM::LLVMFunctionType type) {
  Operation *table = SymbolTable::getNearestSymbolTable(currentFunction(b));
  Operation *known = SymbolTable::lookupSymbolIn(table, name);
  if (!known) {
    auto top = OpBuilder::atBlockBegin(&table->getRegion(0).front());
    return LLVM::LLVMFuncOp::create(top, b.getUnknownLoc(), name, type);
  }
  auto function = dyn_cast<LLVM::LLVMFuncOp>(known);
  return function && function.isExternal()
             ? function
             : declare(b, (takenNamePrefix + name).str(), type);
}

void Messages::stop(Emitter &b, Value format, ValueRange values) {
  auto type = LLVM::LLVMFunctionType::get(
      b.getI32Type(), {b.getI32Type(), format.getType()}, /*isVarArg=*/true);
  LLVM::LLVMFuncOp print = declare(b, "dprintf", type);
  Value standardError = emitInteger(b, 2, 32);
  SmallVector<Value> operands{standardError, format};
  llvm::append_range(operands, values);
  if (print.getFunctionType() == type) {
    LLVM::CallOp::create(b, print, operands);
  } else {
    operands.insert(operands.begin(), LLVM::AddressOfOp::create(b, print));
    LLVM::CallOp::create(b, type, operands);
  }
  callLibrary(b, "abort", {}, {});
}

/// As CUDA's `assert` does. The text has its own place in the source.
static void stopKernel(Emitter &b, Value text, Value empty) {
  callLibrary(b, "__assertfail", {},
              {text, empty, emitInteger(b, 0, 32), empty, emitInteger(b, 1)});
}

void Messages::lowerAssertions(FunctionOpInterface function) {
  function->walk([&](cf::AssertOp check) {
    Emitter b(check.getLoc(), check);
    emitIf(
        b, check.getArg(), [] {},
        [&] {
          bool isKernel = isOnDevice(b);
          Value format = addressOf(b, isKernel ? "" : "%s\n");
          Value text = addressOf(b, check.getMsg());
          if (isKernel)
            return stopKernel(b, text, format);
          stop(b, format, text);
        });
    check.erase();
  });
}
