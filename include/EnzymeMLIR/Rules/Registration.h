// Attaches rules to ops.

#ifndef ENZYMEMLIR_RULES_REGISTRATION_H
#define ENZYMEMLIR_RULES_REGISTRATION_H

#include "EnzymeMLIR/Dialect/Rule.h"

namespace mlir::autodiff {

/// Adds the rules of all upstream dialects that have some.
void registerRules(DialectRegistry &registry);

/// The one instance of a rule.
template <typename RuleT>
const Rule *ruleInstance() {
  static const RuleT rule;
  return &rule;
}

/// Chooses the rule of an op; see `DifferentiableOpInterface::getRule`.
using RuleFinder = const Rule *(*)(Operation *, SymbolTableCollection &);

namespace detail {
template <RuleFinder Find>
struct RuleModel : DifferentiableOpInterface::FallbackModel<RuleModel<Find>> {
  const Rule *getRule(Operation *op, SymbolTableCollection &symbols) const {
    return Find(op, symbols);
  }
};

template <typename RuleT>
const Rule *findFixedRule(Operation *, SymbolTableCollection &) {
  return ruleInstance<RuleT>();
}
} // namespace detail

/// Lets `Find` choose the rule of each of `Ops`.
template <RuleFinder Find, typename... Ops>
void attachRuleFinder(MLIRContext *context) {
  (Ops::template attachInterface<detail::RuleModel<Find>>(*context), ...);
}

/// Gives each of `Ops` the rule `RuleT`.
template <typename RuleT, typename... Ops>
void attachRule(MLIRContext *context) {
  attachRuleFinder<detail::findFixedRule<RuleT>, Ops...>(context);
}

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_RULES_REGISTRATION_H
