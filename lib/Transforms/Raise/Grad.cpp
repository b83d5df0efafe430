// The --autodiff-grad pass: defines a function that holds one request.

#include "EnzymeMLIR/Analysis/Bytes.h"
#include "EnzymeMLIR/Dialect/Ops.h"
#include "EnzymeMLIR/Plugin/DeclaredTypes.h"
#include "EnzymeMLIR/Support/Limits.h"
#include "EnzymeMLIR/Transforms/Passes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace mlir::autodiff {
#define GEN_PASS_DEF_GRADPASS
#include "EnzymeMLIR/Transforms/Passes.h.inc"
} // namespace mlir::autodiff

using namespace mlir;
using namespace mlir::autodiff;

/// The activity of an argument of this type that is differentiated.
static Activity activityFor(Type type) {
  if (auto memref = dyn_cast<BaseMemRefType>(type))
    return activityFor(memref.getElementType()) == Activity::Const
               ? Activity::Const
               : Activity::Dup;
  if (holdsPointer(type))
    return Activity::Dup;
  return holdsFloat(type) ? Activity::Active : Activity::Const;
}

static FailureOr<SmallVector<Activity>>
argumentActivities(FunctionOpInterface primal, ArrayRef<int64_t> wrt) {
  ArrayRef<Type> types = primal.getArgumentTypes();
  SmallVector<Activity> activities(types.size(), Activity::Const);
  if (wrt.empty())
    activities = llvm::map_to_vector(types, activityFor);
  auto error = [&] { return emitError(primal.getLoc()); };
  for (int64_t index : wrt) {
    if (index < 0 || index >= static_cast<int64_t>(types.size()))
      return error() << "wrt names argument " << index << ", but @"
                     << primal.getName() << " has " << types.size()
                     << ", numbered from 0";
    if (activities[index] != Activity::Const)
      return error() << "wrt names argument " << index << " twice";
    activities[index] = activityFor(types[index]);
    if (activities[index] == Activity::Const)
      return error() << "argument " << index << " of @" << primal.getName()
                     << " has the type " << types[index]
                     << ", which has no derivative; remove it from wrt";
  }
  if (llvm::all_of(activities, [](Activity a) { return a == Activity::Const; }))
    return error() << "@" << primal.getName()
                   << " has no argument that can have a derivative";
  return activities;
}

/// The type of the gradient function, in the dialect of `model`. Null if the
/// LLVM dialect cannot express it.
static Type gradientType(FunctionOpInterface primal,
                         ArrayRef<Activity> activities, Operation *model) {
  SmallVector<Type> inputs, gradients;
  for (auto [type, activity] :
       llvm::zip(primal.getArgumentTypes(), activities)) {
    inputs.append(isDuplicated(activity) ? 2 : 1, type);
    if (activity == Activity::Active)
      gradients.push_back(type);
  }
  MLIRContext *context = primal.getContext();
  if (!isa<LLVM::LLVMFuncOp>(model))
    return FunctionType::get(context, inputs, gradients);
  if (!llvm::all_of(inputs, [](Type t) { return LLVM::isCompatibleType(t); }))
    return nullptr;
  Type result = LLVM::LLVMVoidType::get(context);
  if (gradients.size() == 1)
    result = gradients.front();
  else if (gradients.size() > 1)
    result = LLVM::LLVMStructType::getLiteral(context, gradients);
  return LLVM::LLVMFunctionType::get(result, inputs);
}

/// Copies the attributes that say how the primal's arguments are passed.
static void copyCallingConvention(FunctionOpInterface primal,
                                  ArrayRef<Activity> activities,
                                  FunctionOpInterface gradient) {
  using Dialect = LLVM::LLVMDialect;
  unsigned position = 0;
  for (auto [index, activity] : llvm::enumerate(activities)) {
    for (StringRef name :
         {Dialect::getByValAttrName(), Dialect::getAlignAttrName(),
          Dialect::getSExtAttrName(), Dialect::getZExtAttrName()})
      if (Attribute attribute = primal.getArgAttr(index, name))
        gradient.setArgAttr(position, name, attribute);
    position += isDuplicated(activity) ? 2 : 1;
  }
  StringRef wrapper = Dialect::getEmitCWrapperAttrName();
  if (Attribute attribute = primal->getAttr(wrapper))
    gradient->setAttr(wrapper, attribute);
}

/// The primal's position in the source, without its debug scope, which belongs
/// to one function only.
static Location positionOf(Operation *primal) {
  if (auto position = primal->getLoc()->findInstanceOf<FileLineColLoc>())
    return position;
  return UnknownLoc::get(primal->getContext());
}

static FunctionOpInterface declareGradient(FunctionOpInterface primal,
                                           ArrayRef<Activity> activities,
                                           StringRef name) {
  OpBuilder builder(primal.getContext());
  builder.setInsertionPointAfter(primal);
  Type type = gradientType(primal, activities, primal);
  FunctionOpInterface gradient;
  if (auto plain = dyn_cast<FunctionType>(type))
    gradient = func::FuncOp::create(builder, positionOf(primal), name, plain);
  else
    gradient =
        LLVM::LLVMFuncOp::create(builder, positionOf(primal), name, type);
  copyCallingConvention(primal, activities, gradient);
  return gradient;
}

static LogicalResult checkDeclaration(Operation *existing,
                                      FunctionOpInterface primal,
                                      ArrayRef<Activity> activities) {
  auto error = [&] {
    return emitError(existing->getLoc())
           << "@" << SymbolTable::getSymbolName(existing).getValue();
  };
  auto declaration = dyn_cast<FunctionOpInterface>(existing);
  if (!isa<func::FuncOp, LLVM::LLVMFuncOp>(existing) || existing == primal ||
      !declaration.isExternal())
    return error() << " is already defined; choose another name for the "
                      "gradient with name=";
  Type expected = gradientType(primal, activities, existing);
  if (!expected)
    return error() << " must be declared as a func.func, like @"
                   << primal.getName();
  if (declaration.getFunctionType() != expected)
    return error() << " is declared with the type "
                   << declaration.getFunctionType() << ", but the gradient of @"
                   << primal.getName() << " has the type " << expected;
  return success();
}

/// A value of `type` whose floats are all 1, or null if there is no constant of
/// that type. Each member uses up one of `budget`.
static Value createSeed(OpBuilder &builder, Location loc, Type type,
                        int64_t &budget) {
  auto shaped = dyn_cast<ShapedType>(type);
  if (isa<FloatType>(type) || (shaped && shaped.hasStaticShape() &&
                               isa<FloatType>(shaped.getElementType())))
    return arith::ConstantOp::create(builder, loc, builder.getOneAttr(type));
  auto record = dyn_cast<LLVM::LLVMStructType>(type);
  auto array = dyn_cast<LLVM::LLVMArrayType>(type);
  if (!record && !array)
    return nullptr;
  Value seed = LLVM::ZeroOp::create(builder, loc, type);
  for (int64_t index = 0; index < memberCount(type) && --budget >= 0; ++index) {
    Type member = record ? record.getBody()[index] : array.getElementType();
    if (Value part = createSeed(builder, loc, member, budget))
      seed = LLVM::InsertValueOp::create(builder, loc, seed, part, index);
  }
  return budget < 0 ? nullptr : seed;
}

static void createReturn(OpBuilder &builder, Location loc,
                         FunctionOpInterface gradient, ValueRange values) {
  if (isa<func::FuncOp>(gradient)) {
    func::ReturnOp::create(builder, loc, values);
    return;
  }
  if (values.size() <= 1) {
    LLVM::ReturnOp::create(builder, loc, values);
    return;
  }
  Value record =
      LLVM::PoisonOp::create(builder, loc, gradient.getResultTypes().front());
  for (auto [index, value] : llvm::enumerate(values))
    record = LLVM::InsertValueOp::create(builder, loc, record, value,
                                         static_cast<int64_t>(index));
  LLVM::ReturnOp::create(builder, loc, record);
}

static LogicalResult defineGradient(FunctionOpInterface gradient,
                                    FunctionOpInterface primal,
                                    ArrayRef<Activity> activities) {
  Location loc = positionOf(primal);
  gradient->setLoc(positionOf(gradient));
  gradient.setVisibility(SymbolTable::Visibility::Public);
  auto builder = OpBuilder::atBlockEnd(gradient.addEntryBlock());
  auto inputs = llvm::to_vector_of<Value>(gradient.getArguments());
  SmallVector<Activity> results;
  for (Type type : primal.getResultTypes()) {
    if (isa<BaseMemRefType>(type) || !holdsFloat(type)) {
      results.push_back(Activity::Const);
      continue;
    }
    results.push_back(Activity::Active);
    // Inner structs and arrays count as members too.
    int64_t budget = 2 * maxValueScalars;
    inputs.push_back(createSeed(builder, loc, type, budget));
    if (!inputs.back())
      return emitError(loc) << "cannot seed a result of the type " << type
                            << "; write an autodiff.diff that passes a seed";
  }
  if (!llvm::is_contained(results, Activity::Active) &&
      llvm::none_of(activities, isDuplicated))
    return emitError(loc) << "@" << primal.getName()
                          << " has no floating result to seed, and wrt names "
                             "no memory whose shadow could hold a seed";
  auto request = DiffOp::create(builder, loc, Mode::Reverse, primal, inputs,
                                activities, results, /*withPrimal=*/false);
  createReturn(builder, loc, gradient, request.getResults());
  return success();
}

/// Whether the tool has defined this gradient while it read the module.
static bool isDefined(ModuleOp module, StringRef function, StringRef name) {
  ArrayAttr mark = Builder(module).getStrArrayAttr(
      {gradientAttribute, (function + " " + name).str()});
  return llvm::any_of(module.getOps<LLVM::LLVMFuncOp>(), [&](auto candidate) {
    ArrayAttr attributes = candidate.getPassthroughAttr();
    return attributes && llvm::is_contained(attributes, mark);
  });
}

namespace {
struct GradPass : autodiff::impl::GradPassBase<GradPass> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(addGradient(getOperation())))
      signalPassFailure();
  }

  LogicalResult addGradient(ModuleOp module) {
    if (function.empty())
      return emitError(module.getLoc(),
                       "--autodiff-grad needs a function, as in func=f");
    if (isDefined(module, function, gradientName))
      return success();
    Operation *target = module.lookupSymbol(function);
    if (!isa_and_nonnull<func::FuncOp, LLVM::LLVMFuncOp>(target))
      return emitError(module.getLoc())
             << "the module has no function named @" << function;
    auto primal = cast<FunctionOpInterface>(target);
    FailureOr<SmallVector<Activity>> activities =
        argumentActivities(primal, wrt);
    if (failed(activities))
      return failure();

    std::string name =
        gradientName.empty() ? "d" + function : gradientName.getValue();
    Operation *existing = module.lookupSymbol(name);
    if (existing && failed(checkDeclaration(existing, primal, *activities)))
      return failure();
    return defineGradient(existing ? cast<FunctionOpInterface>(existing)
                                   : declareGradient(primal, *activities, name),
                          primal, *activities);
  }
};
} // namespace
