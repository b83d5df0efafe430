// The intrinsics of the LLVM dialect.

#include "Calculus.h"
#include "Common.h"

#include "EnzymeMLIR/Rules/Elementwise.h"
#include "Threads/Threads.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;

static Term memberOf(Term pair, int64_t index) {
  return {pair.builder, LLVM::ExtractValueOp::create(*pair.builder, pair.value,
                                                     ArrayRef(index))};
}

static Term scaleSinCos(Term pair, int64_t index, Term d) {
  return index == 0 ? d * memberOf(pair, 1) : -(d * memberOf(pair, 0));
}

/// frexp's fraction is its operand over a power of two.
static Term scaleFraction(Term pair, int64_t, Term d) {
  Emitter &b = *d.builder;
  Value exponent = memberOf(pair, 1).value;
  exponent =
      arith::SubIOp::create(b, emitZero(b, exponent.getType()), exponent);
  return {&b, LLVM::LoadExpOp::create(b, d.value.getType(), d.value, exponent)};
}

static Term scaleRest(Term, int64_t, Term d) { return d; }
namespace {
/// Takes the destination, the source or the byte, and the length.
template <typename Base, Kind K>
struct Bulk : Base {
  Behavior describe(Operation *op, SymbolTableCollection &) const override {
    Behavior behavior(K);
    behavior.address = op->getOperand(0);
    (K == Kind::Copy ? behavior.source : behavior.value) = op->getOperand(1);
    behavior.size = op->getOperand(2);
    behavior.mayOverlap = isa<LLVM::MemmoveOp>(op);
    return behavior;
  }
};

/// The shadow moves as far as the primal, whatever its own alignment.
struct PointerMask : ViewRule {
  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override {
    Value base = op->getOperand(0), result = op->getResult(0);
    if (isa<VectorType>(result.getType()))
      return sweep.program().error(op) << "cannot align a vector of active "
                                          "pointers; align each by itself";
    sweep.clonePrimal(op);
    auto address = [&](Value pointer) {
      return LLVM::PtrToIntOp::create(sweep, sweep.getI64Type(),
                                      sweep.primal(pointer));
    };
    Value before = address(base), after = address(result);
    sweep.setShadow(result,
                    offsetPointer(sweep, sweep.shadow(base),
                                  arith::SubIOp::create(sweep, after, before)));
    return success();
  }
};
/// Yields a struct, of which the first `Count` members depend on the operand.
template <int64_t Count, Term (*Scale)(Term pair, int64_t index, Term d)>
struct PairRule : Rule {
  Behavior describe(Operation *, SymbolTableCollection &) const override {
    return Kind::Compute;
  }

  static Value scale(Sweep &sweep, Operation *op, int64_t index, Value d) {
    return Scale({&sweep, sweep.primal(op->getResult(0))}, index, {&sweep, d})
        .value;
  }

  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override {
    sweep.clonePrimal(op);
    Value x = op->getOperand(0), result = op->getResult(0);
    if (!sweep.hasTangents())
      return success();
    Value d = sweep.valueOf(sweep.tangent(x), x.getType());
    Value pair = emitZero(sweep, result.getType());
    for (int64_t index : llvm::seq(Count))
      pair = LLVM::InsertValueOp::create(
          sweep, pair, scale(sweep, op, index, d), ArrayRef(index));
    sweep.setTangent(result, {pair, {}});
    return success();
  }

  void reverse(Operation *op, ReverseSweep &sweep) const override {
    Derivative pair = sweep.take(op->getResult(0));
    for (int64_t index = 0; pair && index < Count; ++index) {
      Value d = memberOf({&sweep, pair.value}, index).value;
      sweep.accumulate(op->getOperand(0),
                       {scale(sweep, op, index, d), pair.guard});
    }
  }

  unsigned cost(Operation *) const override { return 200; }
};
} // namespace

template <Reduction K>
static const Rule *findReduction(Operation *, SymbolTableCollection &) {
  return reductionRule(K);
}

/// Intrinsics without an op of their own.
static const Rule *findIntrinsicRule(Operation *op,
                                     SymbolTableCollection &symbols) {
  if (const Rule *rule = findThreadRule(op, symbols))
    return rule;
  StringRef name = cast<LLVM::CallIntrinsicOp>(op).getIntrin();
  name.consume_front("llvm.");
  if (name.consume_front("x86."))
    return findX86Rule(name, op);
  auto isOneOf = [&](ArrayRef<StringLiteral> stems) {
    return llvm::any_of(stems, [&](StringRef stem) {
      return name.starts_with(stem) &&
             (name.size() == stem.size() || name[stem.size()] == '.');
    });
  };
  if (isOneOf({"maximumnum", "minimumnum"}))
    return ruleOf(Function::Extreme);
  if (isOneOf({"arithmetic.fence", "canonicalize"}))
    return ruleOf(Function::Convert);
  if (isOneOf({"modf"}))
    return ruleInstance<PairRule<1, scaleRest>>();
  if (isOneOf({"fptosi.sat", "fptoui.sat", "objectsize"}))
    return ruleInstance<DiscreteRule>();
  if (isOneOf({"get.rounding", "set.rounding"}))
    return ruleInstance<InactiveRule>();
  return nullptr;
}

static void attachFloatRules(MLIRContext *context) {
  using namespace LLVM;
  attachFunction<Function::Abs, FAbsOp>(context);
  attachFunction<Function::Acos, ACosOp>(context);
  attachFunction<Function::Asin, ASinOp>(context);
  attachFunction<Function::Atan, ATanOp>(context);
  attachFunction<Function::Atan2, ATan2Op>(context);
  attachFunction<Function::CopySign, CopySignOp>(context);
  attachFunction<Function::Cos, CosOp>(context);
  attachFunction<Function::Cosh, CoshOp>(context);
  attachFunction<Function::Exp, ExpOp>(context);
  attachFunction<Function::Exp10, Exp10Op>(context);
  attachFunction<Function::Exp2, Exp2Op>(context);
  attachFunction<Function::Extreme, MaximumOp, MaxNumOp, MinimumOp, MinNumOp>(
      context);
  attachFunction<Function::Fma, FMAOp, FMulAddOp>(context);
  attachFunction<Function::Log, LogOp>(context);
  attachFunction<Function::Log10, Log10Op>(context);
  attachFunction<Function::Log2, Log2Op>(context);
  attachFunction<Function::Pow, PowOp>(context);
  attachFunction<Function::PowInt, PowIOp>(context);
  attachFunction<Function::Scale, LoadExpOp>(context);
  attachFunction<Function::Sin, SinOp>(context);
  attachFunction<Function::Sinh, SinhOp>(context);
  attachFunction<Function::Sqrt, SqrtOp>(context);
  attachFunction<Function::Tan, TanOp>(context);
  attachFunction<Function::Tanh, TanhOp>(context);
  attachRule<PairRule<2, scaleSinCos>, SincosOp>(context);
  attachRule<PairRule<1, scaleFraction>, FractionExpOp>(context);
  attachRule<DiscreteRule, FCeilOp, FFloorOp, FTruncOp, IsFPClass, LlrintOp,
             LlroundOp, LrintOp, LroundOp, NearbyintOp, RintOp, RoundEvenOp,
             RoundOp>(context);
  attachRuleFinder<findReduction<Reduction::Sum>, vector_reduce_fadd>(context);
  attachRuleFinder<findReduction<Reduction::Product>, vector_reduce_fmul>(
      context);
  attachRuleFinder<findReduction<Reduction::Extreme>, vector_reduce_fmax,
                   vector_reduce_fmaximum, vector_reduce_fmin,
                   vector_reduce_fminimum>(context);
}

static void attachIntrinsicRules(MLIRContext *context, LLVM::LLVMDialect *) {
  using namespace LLVM;
  attachFloatRules(context);
  attachRuleFinder<findIntrinsicRule, CallIntrinsicOp>(context);
  attachRule<IntegerMathRule, AbsOp, BitReverseOp, ByteSwapOp,
             CountLeadingZerosOp, CountTrailingZerosOp, CtPopOp, ExpectOp,
             ExpectWithProbabilityOp, FshlOp, FshrOp, SAddSat,
             SAddWithOverflowOp, SMaxOp, SMinOp, SMulWithOverflowOp, SSubSat,
             SSubWithOverflowOp, UAddSat, UAddWithOverflowOp, UMaxOp, UMinOp,
             UMulWithOverflowOp, USubSat, USubWithOverflowOp>(context);
  attachRule<IntegerMathRule, vector_reduce_add, vector_reduce_and,
             vector_reduce_mul, vector_reduce_or, vector_reduce_smax,
             vector_reduce_smin, vector_reduce_umax, vector_reduce_umin,
             vector_reduce_xor>(context);
  attachRule<DiscreteRule, IsConstantOp, SCmpOp, UCmpOp>(context);

  attachRule<Bulk<CopyRule, Kind::Copy>, MemcpyOp, MemmoveOp>(context);
  attachRule<Bulk<FillRule, Kind::Fill>, MemsetOp>(context);
  attachRule<PointerMask, PtrMaskOp>(context);
  attachRule<SamePointerRule, LaunderInvariantGroupOp, StripInvariantGroupOp,
             ThreadlocalAddressOp>(context);
  attachRule<MarkerRule, AssumeOp, DbgDeclareOp, DbgLabelOp, DbgValueOp,
             InvariantEndOp, InvariantStartOp, LifetimeEndOp, LifetimeStartOp,
             VarAnnotation>(context);
  attachRule<InactiveRule, DebugTrap, NoAliasScopeDeclOp, Prefetch,
             StackRestoreOp, StackSaveOp, Trap, UBSanTrap>(context);
}

void autodiff::registerLLVMIntrinsicRules(DialectRegistry &registry) {
  registry.addExtension(attachIntrinsicRules);
}
