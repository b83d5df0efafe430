#include "Indices.h"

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

std::optional<unsigned> Indices::knownVariance(Value &value) {
  if (auto known = variances.find(value); known != variances.end())
    return known->second;
  value = kernel.resolve(value);
  if (Operation *op = value.getDefiningOp()) {
    std::optional<LaunchQuery> query = LaunchQuery::of(op);
    return query ? std::optional(varianceOf(get(*query))) : std::nullopt;
  }
  auto function = dyn_cast<gpu::GPUFuncOp>(*kernel.root);
  bool isShared = function && llvm::is_contained(
                                  function.getWorkgroupAttributions(), value);
  return isShared || kernel.isUniformParameter(value) ? std::optional(0U)
                                                      : std::nullopt;
}

unsigned Indices::varianceOf(Value value) {
  unsigned variance = traceVariance(
      value, [&](Value &source) { return knownVariance(source); });
  return variances[value] = (variance & ByUnknown) != 0 ? ByAnything : variance;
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
