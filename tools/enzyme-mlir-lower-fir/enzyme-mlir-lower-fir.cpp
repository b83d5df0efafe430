// Lowers FIR or HLFIR to unoptimized LLVM bitcode with Flang's own passes, and
// keeps what FIR knows of the memory behind pointers. For enzyme-mlir-opt.

#include "EnzymeMLIR/Plugin/DeclaredTypes.h"
#include "flang/Optimizer/CodeGen/TypeConverter.h"
#include "flang/Optimizer/Dialect/FIROpsSupport.h"
#include "flang/Optimizer/Passes/Pipelines.h"
#include "flang/Optimizer/Support/InitFIR.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "mlir/Target/LLVMIR/TypeToLLVM.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/WithColor.h"

using namespace mlir;
namespace cl = llvm::cl;

/// Whether a value of `type` may hold or lead to a real or complex number.
static bool leadsToFloats(Type type, DenseSet<Type> &seen) {
  if (!seen.insert(type).second)
    return false;
  // An extension of the declared type may have any components.
  if (fir::isa_real(type) || fir::isa_complex(type) ||
      isa<fir::ClassType>(type))
    return true;
  if (auto record = dyn_cast<fir::RecordType>(type))
    return fir::isa_builtin_cptr_type(record) ||
           llvm::any_of(record.getTypeList(), [&](const auto &component) {
             return leadsToFloats(component.second, seen);
           });
  if (auto array = dyn_cast<fir::SequenceType>(type))
    return leadsToFloats(array.getEleTy(), seen);
  Type inner = fir::dyn_cast_ptrOrBoxEleTy(type);
  return inner && leadsToFloats(inner, seen);
}

/// A `c_ptr` has the layout of an integer, which as a hint would be false.
static bool holdsCAddress(Type type) {
  auto record = dyn_cast<fir::RecordType>(fir::unwrapSequenceType(type));
  return record && (fir::isa_builtin_cptr_type(record) ||
                    llvm::any_of(llvm::make_second_range(record.getTypeList()),
                                 holdsCAddress));
}

namespace {
struct Parameter {
  bool leadsToFloats = false;
  /// In the LLVM dialect. Null unless it is a bare address of some floats.
  Type pointee;
  bool repeats = false;
  bool isNewResult = false;
};

using Signatures = llvm::StringMap<SmallVector<Parameter>>;

/// Reads the signatures right before they lose FIR's types. By then they have
/// the names and the parameters that they will have in LLVM IR.
class SignatureReader : public PassInstrumentation {
public:
  explicit SignatureReader(Signatures &signatures) : signatures(signatures) {}

  void runBeforePass(Pass *pass, Operation *op) override;

private:
  Signatures &signatures;
};
} // namespace

static Parameter describe(Type type, const fir::LLVMTypeConverter &converter) {
  DenseSet<Type> seen;
  Parameter parameter;
  parameter.leadsToFloats = leadsToFloats(type, seen);
  Type pointee = fir::dyn_cast_ptrEleTy(type);
  if (!parameter.leadsToFloats || !pointee || isa<fir::BaseBoxType>(pointee))
    return parameter;
  Type element = fir::unwrapSequenceType(pointee);
  if (holdsCAddress(element))
    return parameter;
  parameter.repeats = fir::hasDynamicSize(pointee);
  parameter.pointee =
      converter.convertType(parameter.repeats ? element : pointee);
  return parameter;
}

void SignatureReader::runBeforePass(Pass *pass, Operation *op) {
  if (pass->getArgument() != "fir-to-llvm-ir")
    return;
  auto module = cast<ModuleOp>(op);
  DataLayout layout(module);
  fir::LLVMTypeConverter converter(module, /*applyTBAA=*/false,
                                   /*forceUnifiedTBAATree=*/false, layout);
  for (auto function : module.getOps<func::FuncOp>()) {
    if (function.isExternal())
      continue;
    SmallVector<Parameter> &parameters = signatures[function.getName()];
    for (Type type : function.getArgumentTypes())
      parameters.push_back(describe(type, converter));
    // Only a dummy argument has a name.
    if (!parameters.empty())
      parameters.front().isNewResult =
          !function.getArgAttr(0, fir::getSymbolAttrName()) &&
          fir::isBoxAddress(function.getArgumentTypes().front());
  }
}

static void annotate(llvm::Function &function, ArrayRef<Parameter> parameters,
                     LLVM::TypeToLLVMIRTranslator &types) {
  llvm::LLVMContext &context = function.getContext();
  SmallVector<llvm::Metadata *> pointees;
  for (auto [argument, parameter] : llvm::zip(function.args(), parameters)) {
    if (parameter.leadsToFloats)
      argument.addAttr(llvm::Attribute::get(
          context, autodiff::leadsToFloatsAttribute,
          parameter.isNewResult ? autodiff::newResultValue : ""));
    llvm::Metadata *&node = pointees.emplace_back();
    if (!parameter.pointee)
      continue;
    llvm::Type *type = types.translateType(parameter.pointee);
    node = llvm::MDNode::get(
        context, {llvm::ConstantAsMetadata::get(llvm::PoisonValue::get(type)),
                  llvm::ConstantAsMetadata::get(
                      llvm::ConstantInt::getBool(context, parameter.repeats))});
  }
  function.setMetadata(autodiff::pointeesKind,
                       llvm::MDNode::get(context, pointees));
}

/// Whether `address` goes where its type does not: into `c_loc`, or to C.
static bool losesType(Value address) {
  return llvm::any_of(address.getUsers(), [](Operation *user) {
    if (auto cast = dyn_cast<fir::ConvertOp>(user))
      return cast.getType().isInteger()
                 ? llvm::any_of(user->getUsers(), llvm::IsaPred<fir::StoreOp>)
                 : losesType(cast);
    if (isa<fir::FortranVariableOpInterface, fir::ArrayCoorOp>(user))
      return llvm::any_of(user->getResults(), losesType);
    auto call = dyn_cast<fir::CallOp>(user);
    return call && bitEnumContainsAny(call.getProcedureAttrs().value_or(
                                          fir::FortranProcedureFlagsEnum::none),
                                      fir::FortranProcedureFlagsEnum::bind_c);
  });
}

/// The entry point that hints an array of `type`'s elements, or an empty name.
static StringRef hintFor(Type type) {
  auto array = dyn_cast<fir::SequenceType>(fir::unwrapRefType(type));
  Type element = array ? array.getEleTy() : type;
  if (auto complex = dyn_cast<ComplexType>(element))
    element = complex.getElementType();
  if (element.isF64())
    return "fir__enzyme_double";
  return element.isF32() ? "fir__enzyme_float" : "";
}

/// The type of a parameter says nothing of the data behind a descriptor. A call
/// keeps its array in memory, so only those get one that are there anyway.
static void hintBehindDescriptors(ModuleOp module) {
  SymbolTable symbols(module);
  module.walk([&](fir::BoxAddrOp address) {
    StringRef name = hintFor(address.getType());
    if (name.empty() || !address->getParentOfType<func::FuncOp>() ||
        !losesType(address))
      return;
    OpBuilder builder(module.getContext());
    Location loc = address.getLoc();
    Type bytes = fir::ReferenceType::get(builder.getI8Type());
    auto hint = symbols.lookup<func::FuncOp>(name);
    if (!hint) {
      hint =
          func::FuncOp::create(loc, name, builder.getFunctionType(bytes, {}));
      hint.setPrivate();
      symbols.insert(hint);
    }
    builder.setInsertionPointAfter(address);
    Value start = fir::ConvertOp::create(builder, loc, bytes, address);
    fir::CallOp::create(builder, loc, hint, start);
  });
}

static LogicalResult lower(ModuleOp module, bool optimize,
                           Signatures &signatures) {
  MLIRToLLVMPassPipelineConfig config(optimize ? llvm::OptimizationLevel::O2
                                               : llvm::OptimizationLevel::O0);
  config.AliasAnalysis = optimize;
  config.DebugInfo = llvm::codegenoptions::DebugLineTablesOnly;
  config.EnableOpenMP = module->hasAttr("omp.version");
  fir::registerDefaultInlinerPass(config);
  auto passes = PassManager::on<ModuleOp>(module.getContext(),
                                          PassManager::Nesting::Implicit);
  passes.addInstrumentation(std::make_unique<SignatureReader>(signatures));
  fir::createMLIRToLLVMPassPipeline(passes, config);
  return passes.run(module);
}

static std::unique_ptr<llvm::Module> translate(ModuleOp module,
                                               const Signatures &signatures,
                                               llvm::LLVMContext &context) {
  std::unique_ptr<llvm::Module> result =
      translateModuleToLLVMIR(module, context, "FIRModule");
  LLVM::TypeToLLVMIRTranslator types(context);
  if (result)
    for (llvm::Function &function : *result)
      if (auto found = signatures.find(function.getName());
          found != signatures.end())
        annotate(function, found->second, types);
  return result;
}

static int fail(const Twine &message) {
  llvm::WithColor::error(llvm::errs(), "enzyme-mlir-lower-fir")
      << message << "\n";
  return 1;
}

int main(int argc, char **argv) {
  cl::opt<std::string> input(cl::Positional, cl::Required, cl::desc("<input>"));
  cl::opt<std::string> output("o", cl::Required, cl::desc("Output filename"));
  cl::opt<std::string> name("name", cl::desc("The input's name in messages"));
  cl::opt<bool> optimize("optimize", cl::desc("Lower as Flang does at -O2"));
  cl::opt<bool> hint("hint", cl::desc("Add calls that state types"));
  cl::ParseCommandLineOptions(argc, argv, "Lowers FIR for enzyme-mlir-opt\n");

  auto file = llvm::MemoryBuffer::getFile(input);
  if (!file)
    return fail("cannot read '" + input + "': " + file.getError().message());
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(
      llvm::MemoryBuffer::getMemBuffer((*file)->getBuffer(),
                                       name.empty() ? input : name),
      {});
  DialectRegistry registry;
  fir::support::registerDialects(registry);
  fir::support::addFIRExtensions(registry);
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  context.printOpOnDiagnostic(false);
  fir::support::loadDialects(context);
  fir::support::registerLLVMTranslation(context);
  SourceMgrDiagnosticHandler handler(sources, &context);
  OwningOpRef<ModuleOp> module = parseSourceFile<ModuleOp>(sources, &context);
  if (!module)
    return 1;
  if (!(*module)->hasAttr(LLVM::LLVMDialect::getTargetTripleAttrName()) ||
      !module->getDataLayoutSpec()) {
    emitError(module->getLoc(), "this FIR names no target and data layout; "
                                "write it with 'flang -fc1 -emit-hlfir'");
    return 1;
  }
  if (hint)
    hintBehindDescriptors(*module);
  Signatures signatures;
  llvm::LLVMContext llvmContext;
  std::unique_ptr<llvm::Module> result =
      succeeded(lower(*module, optimize, signatures))
          ? translate(*module, signatures, llvmContext)
          : nullptr;
  if (!result)
    return 1;
  if (llvm::Error error =
          llvm::writeToOutput(output, [&](llvm::raw_ostream &stream) {
            llvm::WriteBitcodeToFile(*result, stream);
            return llvm::Error::success();
          }))
    return fail(toString(std::move(error)));
  return 0;
}
