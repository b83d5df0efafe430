// A dialect whose rules promise control flow that its ops do not describe.

#include "EnzymeMLIR/Rules/Registration.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Tools/Plugins/DialectPlugin.h"

using namespace mlir;
using namespace mlir::autodiff;

namespace {
template <typename OpT, template <typename> class... Traits>
struct RegionOp
    : Op<OpT, OpTrait::OneRegion, OpTrait::NoTerminator, Traits...> {
  using Op<OpT, OpTrait::OneRegion, OpTrait::NoTerminator, Traits...>::Op;
  static ArrayRef<StringRef> getAttributeNames() { return {}; }
};

/// Has no interface at all.
struct ScopeOp : RegionOp<ScopeOp> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ScopeOp)
  using RegionOp::RegionOp;
  static StringRef getOperationName() { return "hidden.scope"; }
};

/// Repeats its region, but is not known as a loop.
struct CycleOp : RegionOp<CycleOp, RegionBranchOpInterface::Trait> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(CycleOp)
  using RegionOp::RegionOp;
  static StringRef getOperationName() { return "hidden.cycle"; }

  using RegionBranchOpInterfaceTrait::getSuccessorRegions;
  void getSuccessorRegions(RegionBranchPoint,
                           SmallVectorImpl<RegionSuccessor> &next) {
    next.emplace_back(&getRegion());
    next.emplace_back(getOperation(), getOperation()->getResults());
  }
};

struct YieldOp : Op<YieldOp, OpTrait::ZeroResults, OpTrait::ZeroSuccessors,
                    OpTrait::IsTerminator, OpTrait::ReturnLike,
                    RegionBranchTerminatorOpInterface::Trait> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(YieldOp)
  using Op::Op;
  static StringRef getOperationName() { return "hidden.yield"; }
  static ArrayRef<StringRef> getAttributeNames() { return {}; }

  MutableOperandRange getMutableSuccessorOperands(RegionSuccessor) {
    return MutableOperandRange(getOperation());
  }
};

struct ControlRule : Rule {
  Behavior describe(Operation *, SymbolTableCollection &) const override {
    return Behavior::Kind::Control;
  }
};

struct HiddenDialect : Dialect {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(HiddenDialect)
  static StringRef getDialectNamespace() { return "hidden"; }

  explicit HiddenDialect(MLIRContext *context)
      : Dialect(getDialectNamespace(), context, TypeID::get<HiddenDialect>()) {
    addOperations<ScopeOp, CycleOp, YieldOp>();
    attachRule<ControlRule, ScopeOp, CycleOp>(context);
  }
};
} // namespace

extern "C" DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "Hidden", "1",
          [](DialectRegistry *registry) { registry->insert<HiddenDialect>(); }};
}
