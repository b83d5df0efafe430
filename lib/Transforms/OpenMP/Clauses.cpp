// Private variables and reductions.

#include "Dialect.h"

#include "../../Rules/OpenMP/OpenMP.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/OpenMP/OpenMPDialect.h"

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::openmp;

template <typename Op>
static SmallVector<Op> declarationsOf(Operation *op, StringRef list) {
  SmallVector<Op> found;
  if (auto names = op->getAttrOfType<ArrayAttr>(list))
    for (auto name : names.getAsRange<SymbolRefAttr>())
      found.push_back(SymbolTable::lookupNearestSymbolFrom<Op>(op, name));
  return found;
}

static auto privatizersOf(Operation *op) {
  return declarationsOf<omp::PrivateClauseOp>(op, "private_syms");
}

static auto reductionsOf(Operation *op) {
  return declarationsOf<omp::DeclareReductionOp>(op, "reduction_syms");
}

Value openmp::emitVariable(Emitter &b, Type type) {
  OpBuilder::InsertionGuard guard(b);
  auto function =
      b.getBlock()->getParent()->getParentOfType<FunctionOpInterface>();
  b.setInsertionPointToStart(&function.front());
  return LLVM::AllocaOp::create(b, b.getType<LLVM::LLVMPointerType>(), type,
                                emitInteger(b, 1));
}

bool openmp::hasPlainClauses(Operation *op) {
  auto byReference = op->getAttrOfType<DenseBoolArrayAttr>("reduction_byref");
  auto isPlain = [](auto declaration) {
    return declaration && LLVM::isCompatibleType(declaration.getType());
  };
  return !op->hasAttr("reduction_mod") &&
         !(byReference && llvm::is_contained(byReference.asArrayRef(), true)) &&
         llvm::all_of(privatizersOf(op), isPlain) &&
         llvm::all_of(reductionsOf(op), isPlain) &&
         llvm::all_of(op->getRegion(0).getArgumentTypes(),
                      llvm::IsaPred<LLVM::LLVMPointerType>);
}

static Value emitPrivate(Emitter &b, omp::PrivateClauseOp privatizer,
                         Value original) {
  Value own = emitVariable(b, privatizer.getType());
  for (Region *region :
       {&privatizer.getInitRegion(), &privatizer.getCopyRegion()})
    if (!region->empty())
      own = emitRegion(b, *region, {original, own}).front();
  return own;
}

static Value emitPart(Emitter &b, omp::DeclareReductionOp reduction,
                      Value original) {
  Type type = reduction.getType();
  Region &start = reduction.getInitializerRegion();
  Value mold = start.getArgument(0).use_empty()
                   ? emitPoison(b, type)
                   : LLVM::LoadOp::create(b, type, original);
  Value part = emitVariable(b, type);
  LLVM::StoreOp::create(b, emitRegion(b, start, mold).front(), part);
  return part;
}

static void emitCombination(Emitter &b, omp::DeclareReductionOp reduction,
                            Value original, Value part) {
  Value total = LLVM::LoadOp::create(b, reduction.getType(), original);
  Value own = LLVM::LoadOp::create(b, reduction.getType(), part);
  total = emitRegion(b, reduction.getReductionRegion(), {total, own}).front();
  LLVM::StoreOp::create(b, total, original);
}

void openmp::withClauses(Emitter &b, Operation *op,
                         function_ref<void(ValueRange)> emit) {
  auto clauses = cast<omp::BlockArgOpenMPOpInterface>(op);
  auto privatizers = privatizersOf(op);
  auto reductions = reductionsOf(op);
  SmallVector<Value> own;
  for (auto [privatizer, original] :
       llvm::zip(privatizers, clauses.getPrivateVars()))
    own.push_back(emitPrivate(b, privatizer, original));
  if (op->hasAttr("private_needs_barrier"))
    callLibomp(b, "barrier");
  for (auto [reduction, original] :
       llvm::zip(reductions, clauses.getReductionVars()))
    own.push_back(emitPart(b, reduction, original));

  emit(own);

  if (!reductions.empty()) {
    callLibrary(b, beginCombiningName, {}, {});
    for (auto [reduction, original, part] :
         llvm::zip(reductions, clauses.getReductionVars(),
                   ArrayRef(own).take_back(reductions.size())))
      emitCombination(b, reduction, original, part);
    callLibrary(b, endCombiningName, {}, {});
  }
  for (auto [privatizer, variable] : llvm::zip(privatizers, own))
    if (!privatizer.getDeallocRegion().empty())
      emitRegion(b, privatizer.getDeallocRegion(), variable);
}
