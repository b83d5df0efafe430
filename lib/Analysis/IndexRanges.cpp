#include "IndexRanges.h"

#include "EnzymeMLIR/Analysis/Bytes.h"
#include "LinearForm.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::autodiff;

/// Whether `loadSize` units at `read` are missed by `storeSize` units at
/// `written`, from `delay` iterations later on.
static bool staysApart(const Program &program, LoopLikeOpInterface loop,
                       Value read, int64_t loadSize, Value written,
                       int64_t storeSize, int64_t delay) {
  std::optional<Value> index = loop.getSingleInductionVar();
  std::optional<OpFoldResult> step = loop.getSingleStep();
  int64_t stride = step ? getConstantIntValue(*step).value_or(0) : 0;
  LinearForm from(program, read), to(program, written);
  if (!index || stride <= 0 || !isSmall(stride) || from.factors != to.factors)
    return false;
  for (auto [value, factor] : from.factors)
    if (value != *index && !loop.isDefinedOutsideOfLoop(value))
      return false;
  if (!isSmall(from.factors.lookup(*index)))
    return false;
  stride *= from.factors.lookup(*index);
  int64_t distance = to.constant - from.constant + delay * stride;
  if (stride < 0) {
    std::swap(loadSize, storeSize);
    stride = -stride;
    distance = -distance;
  }
  int64_t nearest =
      Offsets{distance, stride}.firstFrom(std::max(distance, 1 - storeSize));
  return nearest >= loadSize;
}

bool autodiff::missesEarlierLoad(const Program &program,
                                 LoopLikeOpInterface loop, Operation *load,
                                 Operation *store) {
  const Behavior &read = program.behavior(load);
  const Behavior &write = program.behavior(store);
  if (write.kind != Behavior::Kind::Store || !read.isExact || !write.isExact ||
      loop->getNumRegions() != 1)
    return false;
  Block &body = loop->getRegion(0).front();
  int64_t delay = body.findAncestorOpInBlock(*store)->isBeforeInBlock(
      body.findAncestorOpInBlock(*load));
  if (read.indices.empty() && write.indices.empty())
    return staysApart(program, loop, read.address, sizeOf(read.value.getType()),
                      write.address, sizeOf(write.value.getType()), delay);
  // Elements of one plain memref differ if any of their indices do.
  auto type = dyn_cast<MemRefType>(read.address.getType());
  if (read.address != write.address || !type.getLayout().isIdentity() ||
      !loop.isDefinedOutsideOfLoop(read.address))
    return false;
  return llvm::any_of(llvm::zip(read.indices, write.indices), [&](auto pair) {
    auto [from, to] = pair;
    return staysApart(program, loop, from, 1, to, 1, delay);
  });
}
