// The real functions of libm, one row each.

#include "EnzymeMLIR/Rules/Libm.h"

#include "Calculus.h"
#include "Common.h"
#include "Library.h"

using namespace mlir;
using namespace mlir::autodiff;

namespace {
struct MathRow {
  StringLiteral name;
  /// One letter for each parameter: `f` is the result's type, `i` an integer,
  /// and `-` any type.
  StringLiteral parameters;
  Function function;
};
} // namespace

static constexpr MathRow mathRows[] = {
    {"acos", "f", Function::Acos},
    {"acosh", "f", Function::Acosh},
    {"asin", "f", Function::Asin},
    {"asinh", "f", Function::Asinh},
    {"atan", "f", Function::Atan},
    {"atan2", "ff", Function::Atan2},
    {"atanh", "f", Function::Atanh},
    {"cbrt", "f", Function::Cbrt},
    {"copysign", "ff", Function::CopySign},
    {"cos", "f", Function::Cos},
    {"cosh", "f", Function::Cosh},
    {"erf", "f", Function::Erf},
    {"erfc", "f", Function::Erfc},
    {"exp", "f", Function::Exp},
    {"exp10", "f", Function::Exp10},
    {"exp2", "f", Function::Exp2},
    {"expm1", "f", Function::Expm1},
    {"fabs", "f", Function::Abs},
    {"fdim", "ff", Function::Dim},
    {"fma", "fff", Function::Fma},
    {"fmax", "ff", Function::Extreme},
    {"fmin", "ff", Function::Extreme},
    {"fmod", "ff", Function::Rem},
    {"hypot", "ff", Function::Hypot},
    {"ldexp", "fi", Function::Scale},
    {"log", "f", Function::Log},
    {"log10", "f", Function::Log10},
    {"log1p", "f", Function::Log1p},
    {"log2", "f", Function::Log2},
    {"pow", "ff", Function::Pow},
    {"remainder", "ff", Function::Rem},
    {"rsqrt", "f", Function::Rsqrt},
    {"scalbln", "fi", Function::Scale},
    {"scalbn", "fi", Function::Scale},
    {"sin", "f", Function::Sin},
    {"sinh", "f", Function::Sinh},
    {"sqrt", "f", Function::Sqrt},
    {"tan", "f", Function::Tan},
    {"tanh", "f", Function::Tanh},
    {"lgamma", "f", Function::LogGamma},
    {"tgamma", "f", Function::Gamma},
    {"j0", "f", Function::BesselJ0},
    {"j1", "f", Function::BesselJ1},
    {"jn", "if", Function::BesselJn},
    {"y0", "f", Function::BesselY0},
    {"y1", "f", Function::BesselY1},
    {"yn", "if", Function::BesselYn},
    {"nextafter", "ff", Function::Adjacent},
    {"nexttoward", "f-", Function::Adjacent},
    {"nextup", "f", Function::Adjacent},
    {"nextdown", "f", Function::Adjacent},
    {"drem", "ff", Function::Rem},
    {"gamma", "f", Function::LogGamma},
    {"fmaximum", "ff", Function::Extreme},
    {"fminimum", "ff", Function::Extreme},
    {"fmaximum_num", "ff", Function::Extreme},
    {"fminimum_num", "ff", Function::Extreme},
    {"fmaxmag", "ff", Function::Extreme},
    {"fminmag", "ff", Function::Extreme},
    {"fmaximum_mag", "ff", Function::Extreme},
    {"fminimum_mag", "ff", Function::Extreme},
    {"fmaximum_mag_num", "ff", Function::Extreme},
    {"fminimum_mag_num", "ff", Function::Extreme},
};

/// These are locally constant.
static constexpr StringLiteral steps =
    "ceil floor ilogb llogb llrint llround logb lrint lround nearbyint rint "
    "round roundeven trunc fromfp fromfpx ufromfp ufromfpx finite isinf isnan "
    "__finite __isinf __isnan __fpclassify __signbit __issignaling __iseqsig "
    "__iscanonical signbit signbitd isfinited isinfd isnand";

/// Whether `stem` is one of libdevice's conversions, such as `float2int_rn`.
static bool roundsToInteger(StringRef stem) {
  auto [from, to] = stem.split('_').first.split('2');
  return isListed("float double", from) && isListed("int uint ll ull", to) &&
         isListed("rn rz rd ru", stem.split('_').second);
}

std::string autodiff::standardMathName(StringRef name) {
  // CUDA's libdevice has libm's functions, and approximations of some.
  if (name.consume_front("__nv_"))
    name.consume_front("fast_");
  if (name.starts_with("__") && name.drop_front(2).ends_with("_finite"))
    name = name.drop_front(2).rsplit('_').first;
  StringRef reentrant = name.consume_back("_r") ? "_r" : "";
  static constexpr std::pair<StringLiteral, StringLiteral> suffixes[] = {
      {"f32", "f"}, {"f32x", ""}, {"f64", ""}, {"f64x", "l"}};
  for (auto [own, standard] : suffixes)
    if (name.consume_back(own))
      return (name + standard + reentrant).str();
  return (name + reentrant).str();
}

/// The rule of the function `stem`, which lacks the suffix of its type.
static const Rule *findRuleOfStem(StringRef stem, Operation *call) {
  if (isListed(steps, stem) || roundsToInteger(stem))
    return ruleInstance<PassiveRule<Behavior::Kind::Discrete, 30>>();
  Type result = call->getResult(0).getType();
  auto fits = [&](char letter, Type type) {
    return letter == 'f' ? type == result
                         : letter == '-' || type.isSignlessInteger();
  };
  for (const MathRow &row : mathRows)
    if (row.name == stem && isa<FloatType>(result) &&
        llvm::equal(row.parameters, call->getOperandTypes(), fits))
      return ruleOf(row.function);
  return nullptr;
}

const Rule *autodiff::findMathRule(StringRef name, Operation *call) {
  if (call->getNumResults() != 1 ||
      llvm::any_of(call->getOperandTypes(), holdsPointer))
    return nullptr;
  std::string standard = standardMathName(name);
  for (StringRef suffix : {"", "f", "l", "f128"})
    if (StringRef stem = standard; stem.consume_back(suffix))
      if (const Rule *rule = findRuleOfStem(stem, call))
        return rule;
  return nullptr;
}
