// `--autodiff-grad` on a procedure that has come from FIR.

#include "Fortran.h"

#include "EnzymeMLIR/Plugin/DeclaredTypes.h"
#include "mlir/Pass/Pass.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Support/Regex.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;
using mlir::autodiff::gradientAttribute;
using mlir::autodiff::leadsToFloatsAttribute;
using mlir::autodiff::pointeesKind;

namespace {
/// The options of one `--autodiff-grad`.
struct Gradient {
  std::string function, name;
  SmallVector<int64_t> wrt;
};
} // namespace

/// A pass shows its options only as text.
static Gradient readOptions(mlir::Pass &pass) {
  std::string text;
  raw_string_ostream stream(text);
  pass.printAsTextualPipeline(stream);
  auto option = [&](const Twine &name) {
    SmallVector<StringRef> groups;
    Regex(("[{ ]" + name + "=[{]?([^ {}]*)").str()).match(text, &groups);
    return groups.empty() ? StringRef() : groups[1];
  };
  Gradient gradient{option("func").str(), option("name").str(), {}};
  for (StringRef item : split(option("wrt"), ','))
    if (int64_t index = 0; !item.getAsInteger(10, index))
      gradient.wrt.push_back(index);
  return gradient;
}

/// `module::procedure`, or the name of an external procedure. Empty for an
/// internal one. In a mangled name only the separators are capitals.
static std::string sourceName(StringRef symbol) {
  SmallVector<StringRef> groups;
  if (Regex("^_QM([^A-Z]+)(S[^A-Z]+)*P([^A-Z]+)$").match(symbol, &groups))
    return (groups[1] + "::" + groups[3]).str();
  symbol.consume_back("_");
  return symbol.starts_with("_Q") ? "" : symbol.lower();
}

static StringRef withoutModule(StringRef name) {
  return name.contains("::") ? name.split("::").second : name;
}

/// The procedures from FIR that `name` may mean, as a symbol or in Fortran.
static SmallVector<Function *> findProcedures(Module &module, StringRef name) {
  if (Function *exact = module.getFunction(name))
    return SmallVector<Function *>(exact->hasMetadata(pointeesKind), exact);
  SmallVector<Function *> found;
  for (Function &function : module) {
    std::string source = sourceName(function.getName());
    if (function.hasMetadata(pointeesKind) && !source.empty() &&
        (name.equals_insensitive(source) ||
         name.equals_insensitive(withoutModule(source))))
      found.push_back(&function);
  }
  return found;
}

static bool canBeActive(const Argument &parameter) {
  if (!parameter.getType()->isPointerTy())
    return parameter.getType()->isFPOrFPVectorTy();
  return !parameter.hasByValAttr() &&
         parameter.getAttributes().hasAttribute(leadsToFloatsAttribute);
}

/// Whether each parameter is differentiated.
static Expected<SmallVector<bool>> chooseActive(Function &primal,
                                                ArrayRef<int64_t> wrt) {
  if (primal.hasStructRetAttr())
    return createStringError("it returns a derived type as C does; make it a "
                             "subroutine, or write the request in Fortran");
  if (primal.getAttributes()
          .getParamAttr(0, leadsToFloatsAttribute)
          .getValueAsString() == mlir::autodiff::newResultValue)
    return createStringError(
        "its result is allocatable or a pointer, so there is no memory for a "
        "seed; wrap it in a subroutine that assigns the result to an argument");
  SmallVector<bool> active(primal.arg_size(), false);
  if (wrt.empty())
    active = map_to_vector(primal.args(), canBeActive);
  for (int64_t index : wrt) {
    std::string argument = "wrt names argument " + itostr(index);
    if (index < 0 || index >= static_cast<int64_t>(active.size()))
      return createStringError(argument + ", but it has " +
                               utostr(active.size()) + ", numbered from 0");
    if (std::exchange(active[index], true))
      return createStringError(argument + " twice");
    if (!canBeActive(*primal.getArg(index)))
      return createStringError(argument + ", which holds no reals or is a "
                                          "derived type with 'value'; remove "
                                          "it from wrt");
  }
  if (!is_contained(active, true))
    return createStringError("it has no argument that can have a derivative");
  return active;
}

static FunctionType *gradientType(Function &primal, ArrayRef<bool> active) {
  SmallVector<Type *> inputs, gradients;
  for (auto [type, isActive] :
       zip(primal.getFunctionType()->params(), active)) {
    inputs.append(isActive && type->isPointerTy() ? 2 : 1, type);
    if (isActive && !type->isPointerTy())
      gradients.push_back(type);
  }
  LLVMContext &context = primal.getContext();
  Type *result = gradients.empty() ? Type::getVoidTy(context) : gradients[0];
  if (gradients.size() > 1)
    result = StructType::get(context, gradients);
  return FunctionType::get(result, inputs, /*isVarArg=*/false);
}

/// Checks that `name` is free, or is only called, and with `type`.
static Error checkUses(Module &module, StringRef name, FunctionType *type) {
  GlobalValue *existing = module.getNamedValue(name);
  if (!existing)
    return Error::success();
  if (!isa<Function>(existing) || !existing->isDeclaration())
    return createStringError("'" + name +
                             "' is already defined; choose "
                             "another name for the gradient with name=");
  for (User *user : existing->users()) {
    auto *call = dyn_cast<CallBase>(user);
    if (!call || call->getCalledOperand() != existing ||
        call->getFunctionType() == type)
      continue;
    std::string text;
    raw_string_ostream(text)
        << "'" << name << "' is called as '" << *call->getFunctionType()
        << "', but the gradient has the type '" << *type
        << "'; follow each argument in wrt with its shadow, unless it has "
           "'value'";
    return createStringError(text);
  }
  return Error::success();
}

/// Gives `gradient` a name for C and one for Fortran, in place of declarations.
static void publish(Function &gradient, StringRef name, StringRef external) {
  Module &module = *gradient.getParent();
  for (StringRef symbol : {name, external}) {
    if (Function *declaration = module.getFunction(symbol)) {
      declaration->replaceAllUsesWith(&gradient);
      declaration->eraseFromParent();
    }
  }
  gradient.setName(name);
  GlobalAlias::create(external, &gradient);
}

static void emitRequest(Function &gradient, Function &primal,
                        ArrayRef<bool> active) {
  Module &module = *primal.getParent();
  IRBuilder<> builder(BasicBlock::Create(module.getContext(), "", &gradient));
  SmallVector<Value *> operands{&primal};
  Argument *next = gradient.arg_begin();
  for (auto [parameter, isActive] : zip(primal.args(), active)) {
    bool hasShadow = isActive && parameter.getType()->isPointerTy();
    StringRef marker = isActive ? "enzyme_out" : "enzyme_const";
    operands.push_back(module.getOrInsertGlobal(
        hasShadow ? "enzyme_dup" : marker, builder.getInt32Ty()));
    for (Attribute::AttrKind kind : {Attribute::ByVal, Attribute::Alignment,
                                     Attribute::SExt, Attribute::ZExt})
      if (parameter.hasAttribute(kind))
        next->addAttr(parameter.getAttribute(kind));
    operands.push_back(next++);
    if (hasShadow)
      operands.push_back(next++);
  }
  Type *result = gradient.getReturnType();
  auto *type = FunctionType::get(result, /*isVarArg=*/true);
  Value *record = builder.CreateCall(
      module.getOrInsertFunction("__enzyme_autodiff", type), operands);
  if (result->isVoidTy())
    builder.CreateRetVoid();
  else
    builder.CreateRet(record);
}

static Error define(const Gradient &options, ArrayRef<Function *> procedures) {
  Function &primal = *procedures.front();
  if (procedures.size() > 1)
    return createStringError("it may also mean '" +
                             sourceName(procedures[1]->getName()) +
                             "'; write func=module::procedure, or the symbol");
  Expected<SmallVector<bool>> active = chooseActive(primal, options.wrt);
  if (!active)
    return active.takeError();
  std::string name = options.name;
  if (name.empty())
    name = "d" + withoutModule(sourceName(primal.getName())).str();
  std::string external = StringRef(name).lower() + "_";
  Module &module = *primal.getParent();
  FunctionType *type = gradientType(primal, *active);
  for (StringRef symbol : {name, external})
    if (Error error = checkUses(module, symbol, type))
      return error;
  Function *gradient =
      Function::Create(type, GlobalValue::ExternalLinkage, "", module);
  gradient->addFnAttr(gradientAttribute, options.function + " " + options.name);
  publish(*gradient, name, external);
  emitRequest(*gradient, primal, *active);
  return Error::success();
}

static std::string placeOf(const Function &function) {
  const DISubprogram *source = function.getSubprogram();
  if (!source)
    return "enzyme-mlir-opt";
  return (source->getFilename() + ":" + Twine(source->getLine())).str();
}

LogicalResult mlir::autodiff::requestFortranGradients(llvm::Module &module,
                                                      OpPassManager &passes) {
  for (mlir::Pass &pass : passes.getPasses()) {
    if (pass.getArgument() != "autodiff-grad")
      continue;
    Gradient options = readOptions(pass);
    SmallVector<Function *> found = findProcedures(module, options.function);
    if (Error error =
            found.empty() ? Error::success() : define(options, found)) {
      WithColor::error(errs(), placeOf(*found.front()))
          << "cannot define the gradient of '" << options.function
          << "': " << toString(std::move(error)) << "\n";
      return failure();
    }
  }
  return success();
}
