// Replaces the calls of libomp that take a function.

#include "OpenMP.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace enzyme_mlir::openmp {

static StringRef calleeName(const Instruction &instruction) {
  const auto *call = dyn_cast<CallInst>(&instruction);
  const auto *callee =
      call ? dyn_cast<Function>(call->getCalledOperand()) : nullptr;
  return callee ? callee->getName() : StringRef();
}

static CallInst *callRuntime(IRBuilderBase &builder, StringRef name,
                             Type *result, ArrayRef<Value *> arguments) {
  auto types = map_to_vector(arguments, [](Value *v) { return v->getType(); });
  FunctionCallee callee =
      builder.GetInsertBlock()->getModule()->getOrInsertFunction(
          name, FunctionType::get(result, types, /*isVarArg=*/false));
  cast<Function>(callee.getCallee())->setDoesNotThrow();
  return builder.CreateCall(callee, arguments);
}

void callMarker(IRBuilderBase &builder, StringRef name) {
  callRuntime(builder, name, builder.getVoidTy(), {});
}

static Value *emitThreadId(IRBuilderBase &builder, Value *place) {
  return callRuntime(builder, "__kmpc_global_thread_num", builder.getInt32Ty(),
                     place);
}

//===----------------------------------------------------------------------===//
// Forks
//===----------------------------------------------------------------------===//

/// Clang passes a small value as a word, by way of a variable of its own.
/// Returns that value, or else `argument`.
static Value *valueInWord(Value *argument) {
  auto *load = dyn_cast<LoadInst>(argument);
  auto *word = load ? dyn_cast<AllocaInst>(load->getPointerOperand()) : nullptr;
  auto *store =
      word ? dyn_cast_or_null<StoreInst>(load->getPrevNode()) : nullptr;
  return store && store->getPointerOperand() == word &&
                 word->getAllocatedType()->isIntegerTy(64)
             ? store->getValueOperand()
             : argument;
}

/// A function of the number of threads and `values`, which passes them on to
/// `outlined`. The caller must be where `at` is.
static Function *createRegion(Function &outlined, ArrayRef<Value *> values,
                              CallInst &at) {
  IRBuilder<> builder(at.getContext());
  SmallVector<Type *> types{builder.getInt32Ty()};
  for (Value *value : values)
    types.push_back(value->getType());
  Function &caller = *at.getFunction();
  Function *region = Function::Create(
      FunctionType::get(builder.getVoidTy(), types, /*isVarArg=*/false),
      GlobalValue::InternalLinkage, caller.getName() + ".region",
      caller.getParent());
  for (Attribute attribute : caller.getAttributes().getFnAttrs())
    if (attribute.isStringAttribute())
      region->addFnAttr(attribute);
  region->addFnAttr(regionAttrName);
  region->addFnAttr(Attribute::NoInline);
  region->setDoesNotThrow();

  builder.SetInsertPoint(BasicBlock::Create(at.getContext(), "", region));
  builder.SetCurrentDebugLocation(at.getDebugLoc());
  auto spill = [&](Value *value, Type *type) {
    Value *variable = builder.CreateAlloca(type);
    builder.CreateStore(Constant::getNullValue(type), variable);
    builder.CreateStore(value, variable);
    return variable;
  };
  Value *thread = emitThreadId(builder, at.getArgOperand(0));
  SmallVector<Value *> arguments{spill(thread, thread->getType()),
                                 spill(builder.getInt32(0), thread->getType())};
  for (auto [value, type] :
       zip(drop_begin(region->args()),
           outlined.getFunctionType()->params().drop_front(2)))
    arguments.push_back(value.getType() == type
                            ? static_cast<Value *>(&value)
                            : builder.CreateLoad(type, spill(&value, type)));
  builder.CreateCall(&outlined, arguments)->addFnAttr(Attribute::AlwaysInline);
  builder.CreateRetVoid();
  return region;
}

namespace {
class Lowering {
public:
  Lowering(Function &function, Reporter &reporter)
      : function(function), reporter(reporter) {}

  SmallVector<Function *> run();

private:
  void visit(CallInst &call, StringRef name);
  Value *requestedThreads(CallInst &fork);
  void lowerFork(CallInst &fork, unsigned firstCapture, Value *threads);
  void lowerSerialized(CallInst &begin);
  void callRegion(CallInst &at, Value *outlined, ArrayRef<Value *> captures,
                  Value *threads);

  Function &function;
  Reporter &reporter;
  SmallVector<Function *> regions;
  SmallVector<Instruction *> replaced;
};
} // namespace

/// What the `num_threads` clause of `fork` asks for, or zero. Only the `if`
/// clause and the captures are evaluated between the two.
Value *Lowering::requestedThreads(CallInst &fork) {
  DominatorTree dominators(function);
  for (DomTreeNode *node = dominators.getNode(fork.getParent()); node;
       node = node->getIDom()) {
    BasicBlock *block = node->getBlock();
    Instruction *last =
        block == fork.getParent() ? fork.getPrevNode() : &block->back();
    for (Instruction *each = last; each; each = each->getPrevNode()) {
      StringRef name = calleeName(*each);
      if (name.starts_with("__kmpc_push_num_threads"))
        return each->getOperand(2);
      // What comes before belongs to another region.
      if (name.starts_with("__kmpc_fork_call") ||
          name == "__kmpc_end_serialized_parallel")
        return ConstantInt::get(Type::getInt32Ty(fork.getContext()), 0);
    }
    // So does all before the two arms of an `if` clause join.
    auto hasFork = [](BasicBlock *arm) {
      return any_of(*arm, [](Instruction &instruction) {
        return calleeName(instruction) == "__kmpc_end_serialized_parallel";
      });
    };
    if (any_of(predecessors(block), hasFork))
      break;
  }
  return ConstantInt::get(Type::getInt32Ty(fork.getContext()), 0);
}

void Lowering::callRegion(CallInst &at, Value *outlined,
                          ArrayRef<Value *> captures, Value *threads) {
  auto *body = dyn_cast<Function>(outlined);
  if (!body || body->arg_size() < 2 || body->arg_size() > captures.size() + 2)
    return reporter.error(at, "cannot find the code of this parallel region; "
                              "compile it with the plugin loaded");
  SmallVector<Value *> arguments =
      map_to_vector(captures.take_front(body->arg_size() - 2), valueInWord);
  regions.push_back(createRegion(*body, arguments, at));
  arguments.insert(arguments.begin(), threads);
  IRBuilder<>(&at).CreateCall(regions.back(), arguments);
}

void Lowering::lowerFork(CallInst &fork, unsigned firstCapture,
                         Value *threads) {
  SmallVector<Value *> captures(drop_begin(fork.args(), firstCapture));
  callRegion(fork, fork.getArgOperand(2), captures, threads);
  replaced.push_back(&fork);
}

/// Where an `if` clause is false, Clang calls the outlined function itself.
void Lowering::lowerSerialized(CallInst &begin) {
  Instruction *end = &begin;
  while (end && calleeName(*end) != "__kmpc_end_serialized_parallel")
    end = end->getNextNode();
  auto *call = end ? dyn_cast<CallInst>(end->getPrevNode()) : nullptr;
  if (!call || call == &begin || call->arg_size() < 2)
    return reporter.error(begin, "cannot find the code of this parallel "
                                 "region; compile it with the plugin loaded");
  SmallVector<Value *> captures(drop_begin(call->args(), 2));
  begin.moveBefore(call->getIterator());
  callRegion(begin, call->getCalledOperand(), captures,
             IRBuilder<>(call).getInt32(1));
  replaced.append({&begin, call, end});
}

//===----------------------------------------------------------------------===//
// Other constructs
//===----------------------------------------------------------------------===//

/// The other threads copy from the variables of the one that ran the `single`.
static void lowerCopyPrivate(CallInst &call) {
  Value *list = call.getArgOperand(3), *isSource = call.getArgOperand(5);
  IRBuilder<> builder(&call);
  Value *source =
      callRuntime(builder, broadcastName, list->getType(), {list, isSource});
  builder.SetInsertPoint(SplitBlockAndInsertIfThen(
      builder.CreateIsNull(isSource), &call, /*Unreachable=*/false));
  builder.CreateCall(FunctionType::get(builder.getVoidTy(),
                                       {list->getType(), list->getType()},
                                       /*isVarArg=*/false),
                     call.getArgOperand(4), {list, source});
  builder.SetInsertPoint(&call);
  callRuntime(builder, "__kmpc_barrier", builder.getVoidTy(),
              {call.getArgOperand(0), call.getArgOperand(1)});
}

/// Lets the optimizer keep the bounds of a loop in registers.
static void keepPointersPrivate(CallInst &call) {
  for (Use &argument : call.args())
    if (argument->getType()->isPointerTy())
      call.addParamAttr(argument.getOperandNo(),
                        Attribute::getWithCaptureInfo(call.getContext(),
                                                      CaptureInfo::none()));
}

/// The end of the error for a construct that has no derivative; or empty.
static StringRef refusalOf(StringRef name) {
  if (name.ends_with("task_alloc") || name.starts_with("__kmpc_taskloop"))
    return "an OpenMP task; use a worksharing loop or 'sections'";
  if (name == "__kmpc_fork_teams" || name.starts_with("__tgt_"))
    return "an OpenMP 'teams' or 'target' construct; use 'parallel'";
  if (name == "__kmpc_cancel" || name == "__kmpc_cancellationpoint")
    return "OpenMP cancellation; skip the remaining work with a flag";
  return {};
}

void Lowering::visit(CallInst &call, StringRef name) {
  IRBuilder<> builder(&call);
  if (StringRef refusal = refusalOf(name); !refusal.empty()) {
    reporter.error(call, "cannot differentiate " + refusal +
                             ", or move it into a function that is inactive "
                             "or has a custom rule");
  } else if (name == "__kmpc_fork_call") {
    lowerFork(call, 3, requestedThreads(call));
  } else if (name == "__kmpc_fork_call_if") {
    lowerFork(call, 4,
              builder.CreateSelect(builder.CreateIsNull(call.getArgOperand(3)),
                                   builder.getInt32(1),
                                   requestedThreads(call)));
  } else if (name == "__kmpc_serialized_parallel") {
    lowerSerialized(call);
  } else if (name.starts_with("__kmpc_push_num_threads")) {
    replaced.push_back(&call);
  } else if (name == "__kmpc_reduce" || name == "__kmpc_reduce_nowait") {
    // This answer has each thread add its own part, as under a lock.
    callMarker(builder, beginCombiningName);
    call.replaceAllUsesWith(builder.getInt32(1));
    replaced.push_back(&call);
  } else if (name.starts_with("__kmpc_end_reduce")) {
    callMarker(builder, endCombiningName);
    replaced.push_back(&call);
  } else if (name == "__kmpc_copyprivate") {
    lowerCopyPrivate(call);
    replaced.push_back(&call);
  } else if (name.starts_with("__kmpc_for_static_init") ||
             name.starts_with("__kmpc_dispatch_next")) {
    keepPointersPrivate(call);
  }
}

SmallVector<Function *> Lowering::run() {
  SmallVector<CallInst *> calls;
  for (Instruction &instruction : instructions(function))
    if (StringRef name = calleeName(instruction);
        name.starts_with("__kmpc_") || name.starts_with("__tgt_"))
      calls.push_back(cast<CallInst>(&instruction));
  for (CallInst *call : calls)
    visit(*call, calleeName(*call));
  for (Instruction *call : replaced)
    call->eraseFromParent();
  return std::move(regions);
}

SmallVector<Function *> lowerConstructs(Function &function,
                                        Reporter &reporter) {
  return Lowering(function, reporter).run();
}

/// With debug information, Clang outlines a region into two functions.
static CallInst *findOutlinedCall(Function &region) {
  for (Instruction &instruction : instructions(region)) {
    StringRef name = calleeName(instruction);
    auto *call = dyn_cast<CallInst>(&instruction);
    if ((name.contains(".omp_outlined") || name.contains("..omp_par")) &&
        call->getCalledFunction() &&
        !call->getCalledFunction()->isDeclaration() &&
        !isRegion(*call->getCalledFunction()))
      return call;
  }
  return nullptr;
}

bool inlineOutlined(Module &module) {
  bool found = false;
  SmallSetVector<Function *, 8> inlined;
  for (Function &region : make_filter_range(module, isRegion)) {
    found = true;
    while (CallInst *call = findOutlinedCall(region)) {
      inlined.insert(call->getCalledFunction());
      InlineFunctionInfo info;
      if (!InlineFunction(*call, info).isSuccess())
        break;
    }
  }
  for (Function *outlined : inlined)
    if (outlined->use_empty() && outlined->hasLocalLinkage())
      outlined->eraseFromParent();
  return found;
}

} // namespace enzyme_mlir::openmp
