// Joins a module of MLIR with one that was imported from LLVM IR.

#include "LLVMIO.h"

#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;

static bool isDeclaration(Operation *symbol) {
  if (auto global = dyn_cast<LLVM::GlobalOp>(symbol))
    return !global.getValueOrNull() && !global.getInitializerBlock();
  auto function = dyn_cast<FunctionOpInterface>(symbol);
  return function && function.isExternal();
}

static bool isLocal(Operation *symbol) {
  auto linkage = symbol->getAttrOfType<LLVM::LinkageAttr>("linkage");
  return linkage && (linkage.getLinkage() == LLVM::Linkage::Internal ||
                     linkage.getLinkage() == LLVM::Linkage::Private);
}

static bool haveOneType(Operation *a, Operation *b) {
  if (isa<LLVM::GlobalOp>(a) && isa<LLVM::GlobalOp>(b))
    return true;
  auto first = dyn_cast<FunctionOpInterface>(a);
  auto second = dyn_cast<FunctionOpInterface>(b);
  return first && second &&
         first.getArgumentTypes() == second.getArgumentTypes() &&
         first.getResultTypes() == second.getResultTypes();
}

/// A `func.call` cannot name an `llvm.func`.
static void callAsLLVM(ModuleOp module, LLVM::LLVMFuncOp callee) {
  module.walk([&](func::CallOp call) {
    if (call.getCallee() != callee.getName() ||
        SymbolTable::getNearestSymbolTable(call) != module)
      return;
    OpBuilder b(call);
    auto made =
        LLVM::CallOp::create(b, call.getLoc(), callee, call.getOperands());
    made->setDiscardableAttrs(call->getDiscardableAttrDictionary());
    call.replaceAllUsesWith(made);
    call.erase();
  });
}

static bool isAddressTaken(Operation *symbol) {
  auto uses = SymbolTable::getSymbolUses(symbol, symbol->getParentOp());
  return uses && llvm::any_of(*uses, [](const SymbolTable::SymbolUse &use) {
           return isa<func::ConstantOp>(use.getUser());
         });
}

/// Keeps one of two symbols of the same name, and the attributes of `own`.
static LogicalResult merge(Operation *own, Operation *imported,
                           SymbolTable &table) {
  auto error = [&] {
    InFlightDiagnostic diagnostic = emitError(own->getLoc());
    diagnostic.attachNote(imported->getLoc()) << "the LLVM input has it here";
    diagnostic << SymbolTable::getSymbolName(own);
    return diagnostic;
  };
  if (!isDeclaration(own) && !isDeclaration(imported))
    return error() << " is defined twice; rename one, or declare it only";
  if (!haveOneType(own, imported))
    return error() << " has another type in the LLVM input; make the two agree";
  if (!isDeclaration(own) && isa<func::FuncOp>(own))
    return error()
           << " is called from the LLVM input, so it must be an llvm.func";
  if (!isDeclaration(own))
    return success();
  if (isAddressTaken(own))
    return error() << " has its address taken; declare it as an llvm.func, and "
                      "use llvm.mlir.addressof";
  for (NamedAttribute attribute : own->getDiscardableAttrs())
    imported->setDiscardableAttr(attribute.getName(), attribute.getValue());
  if (auto function = dyn_cast<LLVM::LLVMFuncOp>(imported))
    callAsLLVM(cast<ModuleOp>(table.getOp()), function);
  table.erase(own);
  imported->remove();
  table.insert(imported);
  return success();
}

static LogicalResult link(ModuleOp module, ModuleOp imported) {
  for (NamedAttribute attribute : imported->getDiscardableAttrs())
    if (!module->hasAttr(attribute.getName()))
      module->setAttr(attribute.getName(), attribute.getValue());
  SymbolTable table(module), importedTable(imported);
  auto findOwn = [&](Operation &op) {
    auto symbol = dyn_cast<SymbolOpInterface>(op);
    return symbol ? table.lookup(symbol.getNameAttr()) : nullptr;
  };
  for (Operation &op : *imported.getBody())
    if (findOwn(op) && isLocal(&op) &&
        failed(importedTable.renameToUnique(&op, {&table})))
      return failure();
  for (Operation &op : llvm::make_early_inc_range(*imported.getBody())) {
    if (Operation *own = findOwn(op)) {
      if (failed(merge(own, &op, table)))
        return failure();
    } else {
      op.moveBefore(module.getBody(), module.getBody()->end());
    }
  }
  return verify(module);
}

std::unique_ptr<llvm::MemoryBuffer>
autodiff::linkMLIR(std::unique_ptr<llvm::MemoryBuffer> input,
                   const llvm::MemoryBuffer &imported,
                   const DialectRegistry &registry, bool allowsUnregistered) {
  std::string name = input->getBufferIdentifier().str();
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  context.allowUnregisteredDialects(allowsUnregistered);
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(std::move(input), {});
  SourceMgrDiagnosticHandler handler(sources, &context);
  auto module = parseSourceFile<ModuleOp>(sources, &context);
  auto other = parseSourceString<ModuleOp>(imported.getBuffer(), &context);
  std::string bytecode;
  llvm::raw_string_ostream stream(bytecode);
  if (!module || !other || failed(link(*module, *other)) ||
      failed(writeBytecodeToFile(*module, stream)))
    return nullptr;
  return llvm::MemoryBuffer::getMemBufferCopy(bytecode, name);
}
