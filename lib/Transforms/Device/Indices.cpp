#include "Indices.h"

#include "EnzymeMLIR/Support/Threads.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::autodiff;

/// The ops that a value is followed through, and the terms of one product.
static constexpr unsigned maxDepth = 48;
static constexpr size_t maxTerms = 64;

template <typename Op>
static std::optional<LaunchQuery> match(Operation *op, LaunchQuery::Kind kind) {
  if (auto query = dyn_cast<Op>(op))
    return LaunchQuery{kind, static_cast<unsigned>(query.getDimension())};
  return std::nullopt;
}

std::optional<LaunchQuery> LaunchQuery::of(Operation *op) {
  for (auto found : {match<gpu::ThreadIdOp>(op, ThreadId),
                     match<gpu::BlockIdOp>(op, BlockId),
                     match<gpu::BlockDimOp>(op, BlockSize),
                     match<gpu::GridDimOp>(op, GridSize),
                     match<gpu::GlobalIdOp>(op, GlobalId)})
    if (found)
      return found;
  StringRef name = nvvmName(op);
  if (!name.consume_front("read.ptx.sreg."))
    return std::nullopt;
  auto [what, axis] = name.split('.');
  static constexpr StringLiteral names[] = {"tid", "ctaid", "ntid", "nctaid"};
  const auto *found = llvm::find(names, what);
  if (found == std::end(names) || !llvm::is_contained({"x", "y", "z"}, axis))
    return std::nullopt;
  return LaunchQuery{static_cast<Kind>(found - names),
                     static_cast<unsigned>(axis.front() - 'x')};
}

bool autodiff::isSameInAllThreads(Operation *op) {
  static constexpr StringLiteral dialects[] = {"affine", "arith", "complex",
                                               "index",  "llvm",  "math",
                                               "memref", "ub",    "vector"};
  return op->getNumRegions() == 0 && isMemoryEffectFree(op) &&
         llvm::is_contained(dialects, op->getName().getDialectNamespace()) &&
         !isa<LLVM::CallOp, LLVM::CallIntrinsicOp, LLVM::InlineAsmOp>(op);
}

Indices::Indices(const DeviceKernel &kernel) : kernel(kernel) {
  Builder b(kernel.root->getContext());
  for (unsigned kind : llvm::seq<unsigned>(LaunchQuery::GlobalId)) {
    for (unsigned axis : llvm::seq(numAxes)) {
      Value atom = ids.addArgument(b.getIndexType(), b.getUnknownLoc());
      variances[atom] = kind == LaunchQuery::ThreadId  ? ByThreadX << axis
                        : kind == LaunchQuery::BlockId ? ByBlock
                                                       : 0;
    }
  }
}

Polynomial Indices::get(LaunchQuery query) {
  auto [kind, axis] = query;
  if (kind == LaunchQuery::GlobalId)
    return get({LaunchQuery::BlockId, axis}) *
               get({LaunchQuery::BlockSize, axis}) +
           get({LaunchQuery::ThreadId, axis});
  bool isOfBlock =
      kind == LaunchQuery::ThreadId || kind == LaunchQuery::BlockSize;
  std::optional<int64_t> size =
      (isOfBlock ? kernel.geometry.block : kernel.geometry.grid)[axis];
  if (size && (kind == LaunchQuery::BlockSize || kind == LaunchQuery::GridSize))
    return *size;
  if (size == 1)
    return 0;
  return Polynomial::atom(ids.getArgument(kind * numAxes + axis));
}

static scf::ForOp loopOf(Value counter) {
  scf::ForOp loop = scf::getForInductionVarOwner(counter);
  return loop && loop.getInductionVar() == counter && !loop.getUnsignedCmp()
             ? loop
             : nullptr;
}

//===----------------------------------------------------------------------===//
// Variance
//===----------------------------------------------------------------------===//

unsigned Indices::findVariance(Value value, unsigned depth) {
  if (scf::ForOp loop = loopOf(value))
    return ByIteration | varianceOf(loop.getLowerBound(), depth) |
           varianceOf(loop.getStep(), depth);
  Operation *op = value.getDefiningOp();
  if (!op) {
    auto function = dyn_cast<gpu::GPUFuncOp>(*kernel.root);
    bool isShared = function && llvm::is_contained(
                                    function.getWorkgroupAttributions(), value);
    return isShared || kernel.isUniformParameter(value) ? 0 : ByAnything;
  }
  if (std::optional<LaunchQuery> query = LaunchQuery::of(op))
    return varianceOf(get(*query));
  bool isLoad = isa<memref::LoadOp, LLVM::LoadOp>(op);
  if (!isLoad && !isSameInAllThreads(op))
    return ByAnything;
  unsigned variance = isLoad ? ByMemory : 0;
  for (Value operand : op->getOperands())
    variance |= varianceOf(operand, depth);
  return variance;
}

unsigned Indices::varianceOf(Value value, unsigned depth) {
  if (auto known = variances.find(value); known != variances.end())
    return known->second;
  unsigned variance = ByAnything;
  if (depth < maxDepth)
    variance = findVariance(kernel.resolve(value), depth + 1);
  return variances[value] = variance;
}

unsigned Indices::varianceOf(const Polynomial &index) {
  unsigned variance = 0;
  for (Value atom : index.atoms())
    variance |= varianceOf(atom);
  return variance;
}

//===----------------------------------------------------------------------===//
// Polynomials
//===----------------------------------------------------------------------===//

static bool isWide(Value value) {
  return value.getType().isIndex() || value.getType().isInteger(64);
}

/// Whether the arithmetic `op` wraps no sooner than an address does.
static bool isExact(Operation *op) {
  if (isWide(op->getResult(0)))
    return true;
  if (auto flags = dyn_cast<arith::ArithIntegerOverflowFlagsInterface>(op))
    return flags.hasNoSignedWrap();
  auto flags = dyn_cast<LLVM::IntegerOverflowFlagsInterface>(op);
  return flags && flags.hasNoSignedWrap();
}

/// Whether `op` is a cast that keeps the signed value of its operand.
static bool keepsValue(Operation *op) {
  if (isa<arith::ExtSIOp, LLVM::SExtOp>(op))
    return true;
  if (!isa<arith::IndexCastOp, arith::IndexCastUIOp, arith::ExtUIOp,
           LLVM::ZExtOp>(op))
    return false;
  Operation *source = op->getOperand(0).getDefiningOp();
  std::optional<LaunchQuery> query =
      source ? LaunchQuery::of(source) : std::nullopt;
  if (query && query->kind != LaunchQuery::GlobalId &&
      op->getResult(0).getType().isInteger(32))
    return true;
  if (auto extension = dyn_cast<LLVM::ZExtOp>(op);
      extension && extension.getNonNeg())
    return true;
  return isWide(op->getResult(0)) &&
         (query || isa<arith::IndexCastOp>(op) || isWide(op->getOperand(0)));
}

Polynomial Indices::findPolynomial(Value value, unsigned depth) {
  APInt number;
  if (matchPattern(value, m_ConstantInt(&number)) && number.isSignedIntN(64))
    return number.getSExtValue();
  if (scf::ForOp loop = loopOf(value))
    return expand(loop.getLowerBound(), depth) +
           expand(loop.getStep(), depth) * Polynomial::atom(value);
  Operation *op = value.getDefiningOp();
  if (!op)
    return Polynomial::atom(value);
  if (std::optional<LaunchQuery> query = LaunchQuery::of(op))
    return get(*query);
  auto operand = [&](unsigned index) {
    return expand(op->getOperand(index), depth);
  };
  if (keepsValue(op))
    return operand(0);
  auto disjoint = dyn_cast<LLVM::OrOp>(op);
  if ((isa<arith::AddIOp, LLVM::AddOp>(op) && isExact(op)) ||
      (disjoint && disjoint.getIsDisjoint()))
    return operand(0) + operand(1);
  if (isa<arith::SubIOp, LLVM::SubOp>(op) && isExact(op))
    return operand(0) - operand(1);
  if (isa<arith::MulIOp, LLVM::MulOp>(op) && isExact(op))
    return operand(0) * operand(1);
  if (isa<arith::ShLIOp, LLVM::ShlOp>(op) && isExact(op))
    if (int64_t bits = operand(1).constant().value_or(0); bits > 0 && bits < 32)
      return operand(0) * (int64_t(1) << bits);
  return Polynomial::atom(value);
}

Polynomial Indices::expand(Value value, unsigned depth) {
  value = kernel.resolve(value);
  if (auto known = polynomials.find(value); known != polynomials.end())
    return known->second;
  // A counter cannot stand for itself, since its atom means something else.
  bool mustExpand = static_cast<bool>(loopOf(value));
  Polynomial found = depth < maxDepth || mustExpand
                         ? findPolynomial(value, depth + 1)
                         : Polynomial::atom(value);
  if (!mustExpand && found.atoms().size() > maxTerms)
    found = Polynomial::atom(value);
  return polynomials[value] = found;
}

Polynomial Indices::expand(const Polynomial &index) {
  Polynomial total;
  for (const Polynomial::Term &term : index.terms()) {
    Polynomial product = term.factor;
    for (Value atom : term.atoms)
      product = product * expand(atom);
    total = total + product;
  }
  return total;
}

bool Indices::hasNoSign(Value atom) const {
  return atom.getParentBlock() == &ids || loopOf(atom) ||
         isa_and_nonnull<memref::DimOp, arith::ExtUIOp, LLVM::ZExtOp>(
             atom.getDefiningOp());
}
