#include "Payload.h"

#include "EnzymeMLIR/Rules/Derivation.h"
#include "EnzymeMLIR/Rules/InnerRequests.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::structured;

/// An op of this cost is slower than a load of its result.
static constexpr unsigned costlyOp = 30;

static void eraseFunction(func::FuncOp function, Sweep &sweep) {
  sweep.derivation()
      .symbols.getSymbolTable(function->getParentOp())
      .erase(function);
}

Payload::~Payload() {
  if (function && !isCalled)
    eraseFunction(function, sweep);
}

SmallVector<Type> Payload::primalTypes() const {
  SmallVector<Type> types;
  for (const Source &source : form.sources)
    types.push_back(source.map ? getElementTypeOrSelf(source.value)
                               : source.value.getType());
  types.append(form.loopCount, sweep.getIndexType());
  return types;
}

func::FuncOp Payload::addFunction(StringRef suffix, TypeRange inputs,
                                  TypeRange results) const {
  auto added = func::FuncOp::create(
      form.op->getLoc(), (form.op->getName().getStringRef() + suffix).str(),
      sweep.getFunctionType(inputs, results));
  added.setPrivate();
  added->setAttr(
      "llvm.linkage",
      LLVM::LinkageAttr::get(added.getContext(), LLVM::Linkage::Internal));
  added.addEntryBlock();
  Operation *table = SymbolTable::getNearestSymbolTable(form.op);
  sweep.derivation().symbols.getSymbolTable(table).insert(added);
  return added;
}

func::FuncOp Payload::outlineTerm() const {
  func::FuncOp term =
      addFunction(".body", primalTypes(), output.term.getType());
  Emitter b = Emitter::atBlockEnd(form.op->getLoc(), &term.front());
  IRMapping copies;
  for (auto [source, argument] : llvm::zip(form.sources, term.getArguments()))
    if (source.element)
      copies.map(source.element, source.isAccumulator
                                     ? emitZero(b, argument.getType())
                                     : Value(argument));
  visitUsedValuesDefinedAbove(form.op->getRegions(), [&](OpOperand *use) {
    if (!copies.contains(use->get()))
      b.clone(*use->get().getDefiningOp(), copies);
  });
  for (Operation &op : form.op->getRegion(0).front().without_terminator())
    b.clone(op, copies);
  func::ReturnOp::create(b, copies.lookup(output.term));
  term.walk([&](linalg::IndexOp index) {
    if (index->getParentOfType<linalg::LinalgOp>())
      return;
    index.replaceAllUsesWith(
        term.getArgument(form.sources.size() + index.getDim()));
    index.erase();
  });
  return term;
}

DiffOp Payload::addRequest(func::FuncOp term, ArrayRef<unsigned> varied) {
  bool isReverse = sweep.derivation().isReverse();
  Activity active = isReverse ? Activity::Active : Activity::Dup;
  Type type = output.term.getType();
  SmallVector<Type> inputs(term.getArgumentTypes());
  inputs.push_back(type);
  function = addFunction(".derivative", inputs, {});
  Emitter b = Emitter::atBlockEnd(form.op->getLoc(), &function.front());
  auto addArgument = [&](Type of) {
    return function.front().addArgument(of, b.getLoc());
  };
  SmallVector<Value> operands;
  SmallVector<Activity> activities;
  for (auto [index, of] : llvm::enumerate(term.getArgumentTypes())) {
    operands.push_back(function.getArgument(index));
    bool isVaried = llvm::is_contained(varied, index);
    activities.push_back(isVaried ? active : Activity::Const);
    if (isVaried && !isReverse)
      operands.push_back(addArgument(of));
  }
  if (isReverse)
    operands.push_back(addArgument(type));
  auto request = DiffOp::create(b, isReverse ? Mode::Reverse : Mode::Forward,
                                term, operands, activities, active,
                                /*withPrimal=*/true);
  request.setStrongZero(sweep.program().request().getStrongZero());
  func::ReturnOp::create(b, request.getResults());
  return request;
}

/// A costly term is read from the output, as for the slope of exp and tanh.
void Payload::dropTerm() {
  Operation *exit = function.front().getTerminator();
  Value term = exit->getOperand(0);
  Operation *op = term.getDefiningOp();
  const Rule *rule = op ? findRule(op, sweep.derivation().symbols) : nullptr;
  if (output.combining == Combining::Replace && output.result && rule &&
      rule->cost(op) >= costlyOp)
    term.replaceAllUsesWith(function.getArgument(primalTypes().size()));
  exit->eraseOperand(0);
  function.setType(sweep.getFunctionType(function.front().getArgumentTypes(),
                                         exit->getOperandTypes()));
  simplify();
}

void Payload::simplify() {
  removeDeadCode(function, sweep.derivation().symbols);
  (void)applyPatternsGreedily(function, FrozenRewritePatternSet());
}

void Payload::copy() {
  function = outlineTerm();
  simplify();
}

LogicalResult Payload::derive(ArrayRef<unsigned> varied) {
  func::FuncOp term = outlineTerm();
  LogicalResult result =
      expandInPlace(addRequest(term, varied), sweep.derivation().symbols);
  if (succeeded(result))
    dropTerm();
  else
    eraseFunction(std::exchange(function, {}), sweep);
  eraseFunction(term, sweep);
  return result;
}

bool Payload::readsSource(unsigned index) {
  return !function.getArgument(index).use_empty();
}

bool Payload::isIdentity() {
  return function.getNumArguments() == primalTypes().size() + 2 &&
         function.front().back().getOperands().back() ==
             function.getArguments().back();
}

/// One that has a tape of its own needs a frame of its own too.
bool Payload::isInlined() {
  return llvm::all_of(function.front(),
                      [](Operation &op) { return isMemoryEffectFree(&op); });
}

Value Payload::emit(Emitter &body, const Arguments &arguments) {
  unsigned sources = form.sources.size(), primals = sources + form.loopCount;
  auto obtain = [&](BlockArgument argument) -> Value {
    unsigned index = argument.getArgNumber();
    if (argument.use_empty())
      return isInlined() ? Value() : emitPoison(body, argument.getType());
    if (index < sources)
      return arguments.source(index);
    if (index < primals)
      return linalg::IndexOp::create(body, index - sources);
    return index == primals ? arguments.result()
                            : arguments.derivative(index - primals - 1);
  };
  auto operands = llvm::map_to_vector(function.getArguments(), obtain);
  if (!isInlined()) {
    isCalled = true;
    return func::CallOp::create(body, function, operands).getResult(0);
  }
  IRMapping copies;
  copies.map(function.getArguments(), operands);
  for (Operation &op : function.front().without_terminator())
    body.clone(op, copies);
  return copies.lookup(function.front().back().getOperand(0));
}
