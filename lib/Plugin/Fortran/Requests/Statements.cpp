#include "Statements.h"

#include "../../Names.h"
#include "../../Requests/Resolve.h"
#include "Actuals.h"
#include "Rules.h"
#include "Support.h"
#include "Wording.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace enzyme_mlir::fortran {

static Error fail(const Twine &message) { return createStringError(message); }

static void addRegistration(Module &module, StringRef key,
                            ArrayRef<Constant *> members) {
  auto *type = ArrayType::get(members.front()->getType(), members.size());
  new GlobalVariable(module, type, /*isConstant=*/true,
                     GlobalValue::InternalLinkage,
                     ConstantArray::get(type, members), key);
}

/// The procedures that `call` names; null for one that is left out.
static Expected<SmallVector<Function *>> proceduresOf(CallBase &call,
                                                      unsigned count) {
  SmallVector<Function *> procedures;
  for (Value *operand :
       make_range(call.arg_begin(), call.arg_begin() + count)) {
    procedures.push_back(dyn_cast<Function>(operand));
    if (!procedures.back() && !isa<ConstantPointerNull>(operand))
      return fail("a registration must name its procedures, and they cannot "
                  "use the variables of a host; make them module procedures");
  }
  return procedures;
}

static Error registerGradient(CallBase &call) {
  Expected<SmallVector<Function *>> named = proceduresOf(call, 3);
  if (!named)
    return named.takeError();
  Function *primal = (*named)[0], *forward = (*named)[1],
           *reverse = (*named)[2];
  if (!reverse)
    std::swap(forward, reverse);
  if (!reverse)
    return fail("'enzyme_register_gradient' needs a reverse rule; pass it "
                "after the procedure");
  Expected<std::pair<Function *, Function *>> rules =
      wrapGradientRules(*primal, forward, *reverse);
  if (!rules)
    return rules.takeError();
  addRegistration(*call.getModule(), "__enzyme_register_gradient",
                  {primal, rules->first, rules->second});
  return Error::success();
}

static Error registerDerivative(CallBase &call) {
  Expected<SmallVector<Function *>> named = proceduresOf(call, 2);
  if (!named)
    return named.takeError();
  Expected<Function *> rule = wrapTangentRule(*named->front(), *named->back());
  if (!rule)
    return rule.takeError();
  addRegistration(*call.getModule(), "__enzyme_register_derivative",
                  {named->front(), *rule});
  return Error::success();
}

/// The characters at `text`, which may be a copy of a constant; or none.
static StringRef literalAt(Value *text) {
  if (auto *part = dyn_cast<ExtractValueInst>(text))
    text = FindInsertedValue(part->getAggregateOperand(), part->getIndices());
  if (isa_and_nonnull<AllocaInst>(text))
    for (User *user : text->users())
      if (auto *copy = dyn_cast<MemTransferInst>(user))
        return literalAt(copy->getSource());
  auto *global = dyn_cast_or_null<GlobalVariable>(text);
  auto *characters = global && global->isConstant() && global->hasInitializer()
                         ? dyn_cast<ConstantDataArray>(global->getInitializer())
                         : nullptr;
  return characters && characters->isString() ? characters->getAsString() : "";
}

static Error registerLike(CallBase &call) {
  Expected<SmallVector<Function *>> named = proceduresOf(call, 1);
  if (!named)
    return named.takeError();
  StringRef name = literalAt(call.getArgOperand(1));
  if (name.empty())
    return fail("'enzyme_function_like' takes the name of a math function as "
                "a literal, such as \"log1p\"");
  Function &function = *named->front();
  if (function.isDeclaration() ||
      !function.getReturnType()->isFloatingPointTy())
    return fail("'enzyme_function_like' takes a real function that this file "
                "defines");
  addRegistration(*call.getModule(), "__enzyme_function_like",
                  {&withValueArguments(function),
                   IRBuilder<>(&call).CreateGlobalString(name)});
  return Error::success();
}

static Error registerInactive(CallBase &call) {
  Expected<SmallVector<Function *>> named = proceduresOf(call, 1);
  if (!named)
    return named.takeError();
  addRegistration(*call.getModule(), "__enzyme_inactivefn", named->front());
  return Error::success();
}

/// The global in which operand `index` lies, and its offset there.
static std::pair<GlobalVariable *, int64_t> storageOf(CallBase &call,
                                                      unsigned index) {
  Value *address = readActual(call, index).address;
  int64_t offset = 0;
  return {address ? dyn_cast<GlobalVariable>(GetPointerBaseWithConstantOffset(
                        address, offset, call.getDataLayout()))
                  : nullptr,
          offset};
}

static Error registerVariable(CallBase &call) {
  GlobalVariable *global = storageOf(call, 0).first;
  if (!global)
    return fail("'enzyme_inactive_variable' takes a module, 'save' or common "
                "variable that is neither allocatable nor a pointer");
  addRegistration(*call.getModule(), "__enzyme_inactive_global", global);
  return Error::success();
}

static Error registerShadow(CallBase &call) {
  auto [global, offset] = storageOf(call, 0);
  auto [shadow, shadowOffset] = storageOf(call, 1);
  if (!global || !shadow)
    return fail("'enzyme_shadow' takes two module, 'save' or common variables "
                "that are neither allocatable nor pointers; pass any other to "
                "the request, after 'enzyme_global'");
  if (global == shadow || offset != shadowOffset ||
      global->getValueType() != shadow->getValueType() ||
      readActual(call, 0).type != readActual(call, 1).type)
    return fail("'enzyme_shadow' takes two variables of the same type and "
                "shape; those in common blocks must be at the same place in "
                "two blocks of the same size");
  addRegistration(*call.getModule(), "__enzyme_shadow_global",
                  {global, shadow});
  return Error::success();
}

static Error expandZero(CallBase &call) {
  IRBuilder<> builder(&call);
  callSupport(builder, "zero", call.getArgOperand(0));
  return Error::success();
}

static Error expand(StringRef kind, CallBase &call) {
  struct Statement {
    StringLiteral kind;
    unsigned operands;
    Error (*expand)(CallBase &);
  };
  static constexpr Statement statements[] = {
      {"gradient", 3, registerGradient},
      {"derivative", 2, registerDerivative},
      {"like", 3, registerLike},
      {"inactive", 1, registerInactive},
      {"variable", 1, registerVariable},
      {"shadow", 2, registerShadow},
      {"zero", 1, expandZero}};
  for (const Statement &statement : statements)
    if (kind.starts_with(statement.kind) &&
        call.arg_size() == statement.operands)
      return statement.expand(call);
  return fail("the module 'enzyme' is of another version than the plugin; use "
              "the one that came with it");
}

/// Through an implicit interface, a checkpoint mark gets a default integer by
/// reference.
static void loadCount(CallBase &mark) {
  IRBuilder<> builder(&mark);
  StringRef name = mark.getCalledOperand()->getName();
  Value *count = mark.getArgOperand(0);
  auto *variable = dyn_cast<AllocaInst>(count);
  Type *type = variable && variable->getAllocatedType()->isIntegerTy()
                   ? variable->getAllocatedType()
                   : builder.getInt32Ty();
  builder.CreateCall(
      mark.getModule()->getOrInsertFunction(
          (name + ".loaded").str(), builder.getVoidTy(), builder.getInt64Ty()),
      builder.CreateZExtOrTrunc(builder.CreateLoad(type, count),
                                builder.getInt64Ty()));
  mark.eraseFromParent();
}

void expandStatements(Module &module, Reporter &reporter) {
  SmallVector<CallBase *> calls;
  for (Function &function : module)
    for (Instruction &instruction : instructions(function))
      if (auto *call = dyn_cast<CallBase>(&instruction);
          call && entryPointOf(*call) == EntryPoint::TypeHint)
        calls.push_back(call);
  for (CallBase *call : calls) {
    StringRef name = call->getCalledOperand()->getName();
    if (name.consume_front("module__enzyme_statement_")) {
      if (Error error = expand(name, *call))
        reporter.error(*call, toString(std::move(error)));
      call->eraseFromParent();
    } else if (name.contains("__enzyme_checkpoint") && call->arg_size() == 1 &&
               call->getArgOperand(0)->getType()->isPointerTy()) {
      loadCount(*call);
    }
  }
}

} // namespace enzyme_mlir::fortran
