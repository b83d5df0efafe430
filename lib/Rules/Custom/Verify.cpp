#include "Verify.h"

#include "EnzymeMLIR/Dialect/Annotations.h"
#include "EnzymeMLIR/Support/Wording.h"
#include "Signature.h"

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::custom;

static constexpr Role roles[] = {Role::Tangent, Role::Forward, Role::Reverse};

static InFlightDiagnostic blame(FunctionOpInterface function) {
  return emitError(function.getLoc()) << "@" << function.getName();
}

/// A misspelled attribute would leave the body to be differentiated.
static LogicalResult verifySpelling(FunctionOpInterface function) {
  for (NamedAttribute attribute : function->getDiscardableAttrs()) {
    StringRef name = attribute.getName();
    // Each request asks this of each function, so the search must end early.
    constexpr unsigned maxTypos = 2;
    unsigned distance = UINT_MAX;
    for (Role role : roles)
      distance = std::min(
          distance, name.edit_distance(attributeOf(role),
                                       /*AllowReplacements=*/true, maxTypos));
    bool isMeant = distance <= maxTypos ||
                   (name.starts_with("autodiff.") && name.ends_with("_rule"));
    if (isMeant && distance != 0)
      return blame(function)
             << " has the unknown attribute '" << name
             << "'; a rule is named by '" << tangentRuleAttrName << "', '"
             << forwardRuleAttrName << "' or '" << reverseRuleAttrName << "'";
  }
  return success();
}

/// Reports rules that do not go together.
static LogicalResult verifySet(FunctionOpInterface function,
                               const Rules &rules) {
  for (Role role : roles)
    if (Attribute name = function->getAttr(attributeOf(role));
        name && !rules.of(role))
      return blame(function)
             << " has '" << attributeOf(role) << "' = " << name
             << ", but that must be the symbol of a func.func or an llvm.func "
                "in this module";
  if (rules.forward && !rules.reverse)
    return blame(function) << " has '" << forwardRuleAttrName
                           << "', the first half of reverse "
                           << "mode, but no '" << reverseRuleAttrName
                           << "'; the rule for forward mode is '"
                           << tangentRuleAttrName << "'";
  if (rules.forward && rules.forward.isLLVM() != rules.reverse.isLLVM())
    return blame(function)
           << " needs a forward and a reverse rule of one kind: "
              "both func.func, or both llvm.func";
  if (rules.reverse && !rules.forward &&
      llvm::any_of(function.getResultTypes(), isShadowed))
    return blame(function) << " returns memory, so it needs '"
                           << forwardRuleAttrName << "' to make its shadow";
  return success();
}

static StringRef explainType(Role role, bool isLLVM) {
  if (role == Role::Tangent)
    return "it takes each argument, and returns each result, followed by its "
           "tangent or shadow";
  if (role == Role::Reverse)
    return "it takes the arguments with their shadows, a seed for each result "
           "and what the forward rule has saved, and returns the gradient of "
           "each argument that is passed by value";
  return isLLVM ? "it takes the arguments with their shadows, and returns a "
                  "struct of one saved value and the result with its shadow"
                : "it takes the arguments with their shadows, and returns the "
                  "results with their shadows and then any values to save";
}

static LogicalResult verifyType(FunctionOpInterface function,
                                const Rules &rules, Role role) {
  RuleFunction rule = rules.of(role);
  if (!rule)
    return success();
  Type expected = rules.expectedType(role, function.getArgumentTypes(),
                                     function.getResultTypes());
  if (rule.function.getFunctionType() == expected)
    return success();
  InFlightDiagnostic error = blame(rule.function);
  error << ", the '" << attributeOf(role) << "' of @" << function.getName();
  if (expected)
    error << ", must have the type " << expected << ", but has "
          << rule.function.getFunctionType();
  else
    error << ", must be a func.func, since it needs types that LLVM lacks";
  error.attachNote(function.getLoc()) << explainType(role, rule.isLLVM());
  return error;
}

static LogicalResult verifyFunction(FunctionOpInterface function,
                                    SymbolTableCollection &symbols) {
  if (failed(verifySpelling(function)))
    return failure();
  Rules rules(function, symbols);
  return success(succeeded(verifySet(function, rules)) &&
                 llvm::all_of(roles, [&](Role role) {
                   return succeeded(verifyType(function, rules, role));
                 }));
}

/// Synthesis derives the request's own function from its body.
static LogicalResult verifyEntry(const Program &program) {
  DiffOp request = program.request();
  Role role =
      request.getMode() == Mode::Forward ? Role::Tangent : Role::Reverse;
  if (!program.entry()->hasAttr(attributeOf(role)))
    return success();
  return emitError(request.getLoc())
         << "the custom rule of " << request.getCalleeAttr()
         << " serves only its calls; run --autodiff-raise first";
}

LogicalResult custom::verifyRules(const Program &program,
                                  SymbolTableCollection &symbols) {
  // The plugin has checked the rules as they are in the source.
  if (isFromSource(program.entry()))
    return success();
  bool ok = true;
  for (auto function :
       program.entry()->getBlock()->getOps<FunctionOpInterface>())
    ok &= succeeded(verifyFunction(function, symbols));
  return success(ok && succeeded(verifyEntry(program)));
}
