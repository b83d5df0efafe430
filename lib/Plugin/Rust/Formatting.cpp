// A cell leaves no trace in the IR. So a copy of the method takes in what it
// calls, until each store shows where its address comes from.

#include "Formatting.h"

#include "Build.h"
#include "Symbols.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace enzyme_mlir::rust {

/// Recursion ends at the first, and a large method is checked only in part.
static constexpr unsigned maxDepth = 12, maxInlinedCalls = 400;

static void inlineCalls(Function &function) {
  SmallVector<std::pair<CallBase *, unsigned>> calls;
  for (Instruction &instruction : instructions(function))
    if (auto *call = dyn_cast<CallBase>(&instruction))
      calls.emplace_back(call, 0);
  for (unsigned i = 0, count = 0; i < calls.size() && count < maxInlinedCalls;
       ++i) {
    auto [call, depth] = calls[i];
    Function *callee = call->getCalledFunction();
    InlineFunctionInfo info;
    if (!callee || callee->isDeclaration() || callee->doesNotReturn() ||
        depth == maxDepth || !isUnoptimized(*callee) ||
        !InlineFunction(*call, info).isSuccess())
      continue;
    ++count;
    for (CallBase *inner : info.InlinedCallSites)
      calls.emplace_back(inner, depth + 1);
  }
}

static void promoteVariables(Function &function) {
  PassBuilder builder;
  FunctionAnalysisManager analyses;
  builder.registerFunctionAnalyses(analyses);
  ModuleAnalysisManager outer;
  analyses.registerPass(
      [&] { return ModuleAnalysisManagerFunctionProxy(outer); });
  FunctionPassManager passes;
  cantFail(builder.parsePassPipeline(passes, "sroa,instsimplify,sroa"));
  passes.run(function, analyses);
}

/// Whether `address` is reached from `self` or from a static.
static bool outlivesCall(const Value *address, const Argument &self) {
  SmallSetVector<const Value *, 8> pointers;
  pointers.insert(address);
  for (unsigned i = 0; i < pointers.size(); ++i) {
    SmallVector<const Value *> objects;
    getUnderlyingObjects(pointers[i], objects, nullptr, /*MaxLookup=*/0);
    for (const Value *object : objects) {
      if (object == &self || isa<GlobalVariable>(object))
        return true;
      if (const auto *load = dyn_cast<LoadInst>(object))
        pointers.insert(load->getPointerOperand());
    }
  }
  return false;
}

/// Where `instruction` writes what may be a float or a pointer. Counters, the
/// flag of a `RefCell` and text need no shadow.
static const Value *placeOfData(const Instruction &instruction) {
  if (const auto *store = dyn_cast<StoreInst>(&instruction))
    return store->getValueOperand()->getType()->isIntOrIntVectorTy()
               ? nullptr
               : store->getPointerOperand();
  const auto *bulk = dyn_cast<MemIntrinsic>(&instruction);
  return bulk && bulk->getDestAlign().valueOrOne() >= sizeof(float)
             ? bulk->getDest()
             : nullptr;
}

static bool writesData(Function &method) {
  ValueToValueMapTy map;
  Function *copy = CloneFunction(&method, map);
  inlineCalls(*copy);
  promoteVariables(*copy);
  bool writes = any_of(instructions(*copy), [&](const Instruction &at) {
    const Value *place = placeOfData(at);
    return place && outlivesCall(place, *copy->getArg(0));
  });
  copy->eraseFromParent();
  return writes;
}

Function *findWritingFormatter(Function &entry) {
  SetVector<Constant *> reached;
  reached.insert(&entry);
  auto follow = [&](User &user) {
    for (Value *operand : user.operand_values())
      if (isa<Constant>(operand) && !isa<ConstantData>(operand))
        reached.insert(cast<Constant>(operand));
  };
  for (unsigned i = 0; i < reached.size(); ++i) {
    auto *function = dyn_cast<Function>(reached[i]);
    if (!function) {
      follow(*reached[i]);
      continue;
    }
    std::string path = pathOf(function->getName());
    if (function->isDeclaration() || !isUnoptimized(*function) ||
        isIn(path, {"enzyme_mlir::request::inactive"}))
      continue;
    if (isFormatter(path) && !isStandard(function->getName()) &&
        !function->arg_empty() && writesData(*function))
      return function;
    for_each(instructions(*function), follow);
  }
  return nullptr;
}

} // namespace enzyme_mlir::rust
