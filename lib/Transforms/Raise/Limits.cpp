// Refuses what later steps would need too much stack or time for.

#include "Raise.h"

#include "EnzymeMLIR/Analysis/Bytes.h"
#include "EnzymeMLIR/Dialect/Ops.h"
#include "EnzymeMLIR/Support/Limits.h"
#include "EnzymeMLIR/Transforms/CheckLimits.h"
#include "EnzymeMLIR/Transforms/Prepare.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Dominance.h"
#include "llvm/ADT/DepthFirstIterator.h"

using namespace mlir;
using namespace mlir::autodiff;

static LogicalResult reportNesting(Operation *op) {
  return emitError(op->getLoc())
         << "cannot differentiate more than " << maxNesting
         << " levels of branches and loops, where each 'else if' and each "
            "early exit is one; use a 'switch' or a table, or move some of "
            "them into a function that is not inlined";
}

LogicalResult autodiff::checkBranchNesting(Region &region) {
  if (llvm::hasNItemsOrLess(region, maxNesting))
    return success();
  DominanceInfo before;
  PostDominanceInfo after;
  DenseMap<Block *, unsigned> depths;
  for (DominanceInfoNode *node :
       llvm::depth_first(before.getRootNode(&region))) {
    if (!node->getIDom())
      continue;
    Block *block = node->getBlock(), *parent = node->getIDom()->getBlock();
    unsigned depth =
        depths.lookup(parent) + !after.postDominates(block, parent);
    if (depth > maxNesting)
      return reportNesting(parent->getTerminator());
    depths[block] = depth;
  }
  return success();
}

namespace {
/// The size of a type's tree.
struct Shape {
  unsigned depth = 0;
  /// Stops growing once it is past the limit.
  int64_t scalars = 1;
};

class TypeChecker {
public:
  LogicalResult check(Operation *op);
  LogicalResult check(Operation *op, Type type, bool isValue);

private:
  Shape shapeOf(Type type, unsigned outerLevels = 0);

  DenseMap<Type, Shape> shapes;
};
} // namespace

Shape TypeChecker::shapeOf(Type type, unsigned outerLevels) {
  if (type.isInteger())
    return {0, llvm::divideCeil(type.getIntOrFloatBitWidth(), 64U)};
  int64_t count = memberCount(type);
  if (count == 0 || outerLevels > maxTypeDepth)
    return {};
  if (auto known = shapes.find(type); known != shapes.end())
    return known->second;
  Shape shape{0, 0};
  auto add = [&](Type member, uint64_t copies) {
    Shape inner = shapeOf(member, outerLevels + 1);
    shape.depth = std::max(shape.depth, inner.depth + 1);
    auto bounded =
        static_cast<int64_t>(std::min<uint64_t>(copies, maxValueScalars + 1));
    shape.scalars =
        std::min(shape.scalars + bounded * inner.scalars, maxValueScalars + 1);
  };
  if (auto record = dyn_cast<LLVM::LLVMStructType>(type))
    for (Type member : record.getBody())
      add(member, 1);
  else if (auto array = dyn_cast<LLVM::LLVMArrayType>(type))
    add(array.getElementType(), count);
  else
    add(cast<VectorType>(type).getElementType(), count);
  return shapes[type] = shape;
}

LogicalResult TypeChecker::check(Operation *op, Type type, bool isValue) {
  Shape shape = shapeOf(type);
  if (shape.depth > maxTypeDepth)
    return emitError(op->getLoc())
           << "cannot differentiate code with structs and arrays that are "
              "nested more than "
           << maxTypeDepth << " deep; flatten the type";
  if (isValue && shape.scalars > maxValueScalars)
    return emitError(op->getLoc())
           << "cannot differentiate code with a value of more than "
           << maxValueScalars
           << " scalars; keep it in memory, and loop over its elements";
  return success();
}

LogicalResult TypeChecker::check(Operation *op) {
  auto values = llvm::to_vector(op->getResultTypes());
  for (Region &region : op->getRegions())
    for (Block &block : region)
      llvm::append_range(values, block.getArgumentTypes());
  for (Type type : values)
    if (failed(check(op, type, /*isValue=*/true)))
      return failure();
  Type inMemory;
  if (auto variable = dyn_cast<LLVM::AllocaOp>(op))
    inMemory = variable.getElemType();
  else if (auto address = dyn_cast<LLVM::GEPOp>(op))
    inMemory = address.getElemType();
  return inMemory ? check(op, inMemory, /*isValue=*/false) : success();
}

LogicalResult autodiff::checkLimits(FunctionOpInterface function) {
  TypeChecker types;
  SmallVector<std::pair<Operation *, unsigned>> pending{{function, 0}};
  while (!pending.empty()) {
    auto [op, depth] = pending.pop_back_val();
    if (failed(types.check(op)))
      return failure();
    if (depth > maxNesting && op->getNumRegions() != 0)
      return reportNesting(op);
    for (Region &region : llvm::reverse(op->getRegions()))
      for (Block &block : llvm::reverse(region))
        for (Operation &inner : llvm::reverse(block))
          pending.emplace_back(&inner, depth + 1);
  }
  return success();
}

/// Reports a global of such a type that `function` names.
static LogicalResult checkGlobals(FunctionOpInterface function,
                                  SymbolTableCollection &symbols) {
  TypeChecker types;
  WalkResult walk = function.walk([&](LLVM::AddressOfOp address) {
    LLVM::GlobalOp global = address.getGlobal(symbols);
    return WalkResult(
        global ? types.check(address, global.getType(), /*isValue=*/false)
               : success());
  });
  return failure(walk.wasInterrupted());
}

LogicalResult autodiff::checkReachedLimits(ModuleOp module, bool all) {
  SymbolTableCollection symbols;
  return forEachReachedFunction(
      module, all, symbols, [&](FunctionOpInterface function) {
        return failure(failed(checkLimits(function)) ||
                       failed(checkGlobals(function, symbols)));
      });
}

/// The requests in the functions that `requests` differentiate, or call there.
static SmallVector<DiffOp> findInnerRequests(ArrayRef<DiffOp> requests,
                                             SymbolTableCollection &symbols) {
  SetVector<Operation *> reached;
  for (DiffOp request : requests)
    reached.insert(
        symbols.lookupNearestSymbolFrom(request, request.getCalleeAttr()));
  SmallVector<DiffOp> inner;
  for (size_t next = 0; next < reached.size(); ++next) {
    reached[next]->walk([&](Operation *op) {
      if (auto request = dyn_cast<DiffOp>(op))
        inner.push_back(request);
      else if (FunctionOpInterface callee = findCallee(op, symbols))
        reached.insert(callee);
    });
  }
  return inner;
}

LogicalResult autodiff::checkRequestNesting(ModuleOp module,
                                            SymbolTableCollection &symbols) {
  SmallVector<DiffOp> requests;
  module.walk([&](DiffOp request) { requests.push_back(request); });
  for (unsigned order = 1; order <= maxRequestNesting; ++order) {
    SmallVector<DiffOp> inner = findInnerRequests(requests, symbols);
    // A request that reaches itself has an error of its own.
    if (inner.empty() || inner.size() == requests.size())
      return success();
    requests = std::move(inner);
  }
  return emitError(requests.front().getLoc())
         << "this request lies inside " << maxRequestNesting
         << " others, which is the highest order of derivative; give an inner "
            "derivative a custom rule or a closed form";
}
