// Writes a stub into metadata, and reads it back at the link.

#include "Deferred.h"

#include "../Engine/LinkBack.h"
#include "../Fortran/Requests/Requests.h"
#include "../Names.h"
#include "../Requests/Signature.h"
#include "Originals.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/StructuralHash.h"
#include "llvm/Support/xxhash.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace enzyme_mlir {

/// Starts like a mark, so that it follows the stub out of its snapshot.
static constexpr StringLiteral recordKey = "enzyme_stub";
static constexpr StringLiteral deferredAttribute = "enzyme.deferred";

/// The value of that attribute if the body is no derivative.
static constexpr StringLiteral placeholderValue = "placeholder";

namespace {
/// With `Reader`, lets one function state the format for both directions.
class Writer {
public:
  explicit Writer(LLVMContext &context) : context(context) {}

  template <typename T>
  void number(T &value) {
    add(ConstantInt::get(Type::getInt64Ty(context),
                         static_cast<uint64_t>(value)));
  }

  template <typename List>
  void length(List &list) {
    size_t size = list.size();
    number(size);
  }

  void text(std::string &value) {
    operands.push_back(MDString::get(context, value));
  }

  void type(Type *&value) { add(PoisonValue::get(value)); }
  void function(Function *&value) { add(value); }
  MDNode *finish() const { return MDNode::get(context, operands); }

private:
  void add(Constant *value) {
    operands.push_back(ConstantAsMetadata::get(value));
  }

  LLVMContext &context;
  SmallVector<Metadata *> operands;
};

class Reader {
public:
  explicit Reader(const MDNode &node) : operands(node.operands()) {}

  template <typename T>
  void number(T &value) {
    auto *constant = mdconst::dyn_extract_or_null<ConstantInt>(next());
    isValid &= constant != nullptr;
    value = static_cast<T>(constant ? constant->getLimitedValue() : 0);
  }

  template <typename List>
  void length(List &list) {
    size_t size = 0;
    number(size);
    list.resize(std::min(size, operands.size()));
  }

  void text(std::string &value) {
    auto *string = dyn_cast_or_null<MDString>(next());
    isValid &= string != nullptr;
    value = string ? string->getString() : "";
  }

  void type(Type *&value) {
    auto *constant = mdconst::dyn_extract_or_null<Constant>(next());
    isValid &= constant != nullptr;
    value = constant ? constant->getType() : nullptr;
  }

  void function(Function *&value) {
    auto *global = mdconst::dyn_extract_or_null<GlobalValue>(next());
    value = global ? dyn_cast_or_null<Function>(global->getAliaseeObject())
                   : nullptr;
  }

  bool succeeded() const { return isValid && operands.empty(); }

private:
  Metadata *next() {
    return operands.empty() ? nullptr : operands.consume_front().get();
  }

  ArrayRef<MDOperand> operands;
  bool isValid = true;
};
} // namespace

template <typename Archive>
static void transfer(Archive &archive, Layout &layout) {
  archive.number(layout.size);
  archive.number(layout.repeats);
  archive.length(layout.runs);
  for (Run &run : layout.runs) {
    archive.type(run.element);
    archive.number(run.offset);
    archive.number(run.count);
    archive.number(run.stride);
  }
}

template <typename Archive>
static void transfer(Archive &archive, Alias &alias) {
  archive.text(alias.global);
  archive.number(alias.argument);
  archive.length(alias.path);
  for (int64_t &offset : alias.path)
    archive.number(offset);
  archive.number(alias.block);
  archive.number(alias.offset);
}

template <typename Archive>
static void transfer(Archive &archive, Stub &stub, std::string &signature) {
  archive.function(stub.callee);
  archive.text(signature);
  archive.text(stub.position.function);
  archive.text(stub.position.file);
  archive.number(stub.position.line);
  archive.number(stub.position.column);
  archive.number(stub.flags.mode);
  archive.number(stub.flags.withPrimal);
  archive.number(stub.flags.runtimeActivity);
  archive.number(stub.flags.strongZero);
  archive.number(stub.flags.width);
  archive.number(stub.flags.half);
  archive.number(stub.signature);
  archive.length(stub.notOverwritten);
  for (int32_t &index : stub.notOverwritten)
    archive.number(index);
  archive.number(stub.options.optimize);
  archive.number(stub.options.planTape);
  archive.number(stub.options.checkFinite);
  archive.number(stub.isCounted);
  archive.length(stub.aliases);
  for (Alias &alias : stub.aliases)
    transfer(archive, alias);
  archive.length(stub.arguments);
  for (Activity &activity : stub.arguments)
    archive.number(activity);
  archive.length(stub.results);
  for (Activity &activity : stub.results)
    archive.number(activity);
  archive.length(stub.pointees);
  for (Layout &pointee : stub.pointees)
    transfer(archive, pointee);
}

static std::string signatureOf(const Function &function) {
  auto spell = [](Type *type) { return describe(withoutNames(type)); };
  return spell(function.getReturnType()) + " (" +
         join(map_range(function.getFunctionType()->params(), spell), ", ") +
         ")";
}

/// Tells `module` from the other files of a program, even from one that was
/// compiled from the same source with other macros.
static std::string fingerprintOf(const Module &module) {
  std::string text;
  raw_string_ostream stream(text);
  stream << module.getSourceFileName();
  for (const GlobalValue &global : module.global_values())
    stream << global.getName();
  for (const GlobalVariable &global : module.globals())
    if (global.hasInitializer())
      stream << *global.getInitializer();
  stream << StructuralHash(module, /*DetailedHash=*/true);
  return utohexstr(xxh3_64bits(text), /*LowerCase=*/true);
}

void recordStubs(ArrayRef<Stub> stubs) {
  if (stubs.empty())
    return;
  std::string fingerprint =
      fingerprintOf(*stubs.front().declaration->getParent());
  for (Stub stub : stubs) {
    Function &declaration = *stub.declaration;
    declaration.setName(declaration.getName() + "." + fingerprint);
    Writer writer(declaration.getContext());
    std::string signature = signatureOf(*stub.callee);
    transfer(writer, stub, signature);
    declaration.setMetadata(recordKey, writer.finish());
  }
}

/// Hidden, so that a shared library cannot leave it undefined either.
static FunctionCallee missingPluginSymbol(Module &module) {
  FunctionCallee symbol = module.getOrInsertFunction(
      ("EnzymeMLIR must make this derivative at the link; link with " +
       linkFlags)
          .str(),
      Type::getVoidTy(module.getContext()));
  cast<Function>(symbol.getCallee())
      ->setVisibility(GlobalValue::HiddenVisibility);
  return symbol;
}

void deferStub(Function &function, const Stub &stub) {
  bool hasDerivative = !function.isDeclaration();
  if (!hasDerivative) {
    IRBuilder<> builder(
        BasicBlock::Create(function.getContext(), "", &function));
    builder.CreateCall(missingPluginSymbol(*function.getParent()));
    builder.CreateUnreachable();
    compileLike(*stub.requester, function);
  }
  // The linker takes from archives, and keeps, only what is referred to.
  IRBuilder<>(&*function.front().getFirstNonPHIOrDbgOrAlloca())
      .CreateIntrinsic(Intrinsic::fake_use, {}, {stub.callee});
  function.setMetadata(recordKey, nullptr);
  function.setLinkage(GlobalValue::WeakAnyLinkage);
  function.setVisibility(GlobalValue::HiddenVisibility);
  function.removeFnAttr(Attribute::AlwaysInline);
  function.addFnAttr(deferredAttribute,
                     hasDerivative ? "" : placeholderValue.str());
}

void deferRequests(Module &module) {
  for (CallBase *request : findRequests(module)) {
    auto *entry = cast<Function>(request->getCalledOperand());
    if (!entry->getName().ends_with(linkFlags))
      entry->setName(entry->getName() + ", which needs a link with " +
                     linkFlags);
    entry->setVisibility(GlobalValue::HiddenVisibility);
  }
}

bool isDeferredStub(const Function &function) {
  return function.hasFnAttribute(deferredAttribute);
}

static Error readRecord(const MDNode &record, Stub &stub) {
  Reader reader(record);
  std::string signature;
  transfer(reader, stub, signature);
  if (!reader.succeeded())
    return createStringError("this request was compiled by another version of "
                             "the plugin; compile its file again");
  if (!stub.callee)
    return createStringError(
        "the function to differentiate is chosen at load time, or is no "
        "function; name one version of it");
  if (signatureOf(*stub.callee) != signature || stub.callee->isVarArg())
    return createStringError("'" + readableName(stub.callee->getName()) +
                             "' is declared here as " + signature +
                             ", but defined as " + signatureOf(*stub.callee) +
                             "; make the two agree");
  return checkHasDerivative(*stub.callee, stub.flags.mode);
}

static bool isPlaceholder(const Function &stub) {
  return stub.getFnAttribute(deferredAttribute).getValueAsString() ==
         placeholderValue;
}

static Function *parkProvisional(Function &stub) {
  Function *derivative = park(stub);
  derivative->setName("provisional." + stub.getName());
  derivative->removeFnAttr(deferredAttribute);
  // Or the function would be a candidate for calls through pointers.
  for (Instruction &instruction :
       make_early_inc_range(instructions(derivative)))
    if (auto *call = dyn_cast<IntrinsicInst>(&instruction);
        call && call->getIntrinsicID() == Intrinsic::fake_use)
      call->eraseFromParent();
  return derivative;
}

ResumedStubs resumeStubs(Module &module, Reporter &reporter) {
  ResumedStubs stubs;
  for (Function &function : module) {
    MDNode *record = function.getMetadata(recordKey);
    if (!record)
      continue;
    Stub stub;
    // It has the attributes of its requester, which may be gone.
    stub.declaration = stub.requester = &function;
    bool isLive = isDeferredStub(function);
    Error error = readRecord(*record, stub);
    if (isLive && !isPlaceholder(function))
      stubs.provisional[&function] = parkProvisional(function);
    function.deleteBody();
    function.clearMetadata();
    function.removeFnAttr(deferredAttribute);
    if (!error)
      (isLive ? stubs.live : stubs.dead).push_back(std::move(stub));
    else if (isLive)
      reporter.report(DS_Error, stub.position, toString(std::move(error)));
    else
      consumeError(std::move(error));
  }
  // A Fortran request may have waited for the interface of its procedure, and
  // is then still there in the unoptimized body that an outer request copies.
  if (any_of(findRequests(module),
             [](CallBase *request) { return fortran::isPending(*request); }))
    append_range(stubs.dead, bindRequests(module, /*canWait=*/true, reporter));
  return stubs;
}

static void countCall(CallBase &call, GlobalVariable &depth) {
  IRBuilder<> builder(&call);
  Value *address = builder.CreateThreadLocalAddress(&depth);
  Value *outer = builder.CreateLoad(builder.getInt32Ty(), address);
  builder.CreateStore(builder.CreateAdd(outer, builder.getInt32(1)), address);
  auto *invoke = dyn_cast<InvokeInst>(&call);
  builder.SetInsertPoint(
      invoke ? SplitEdge(call.getParent(), invoke->getNormalDest())
                   ->getFirstInsertionPt()
             : std::next(call.getIterator()));
  builder.CreateStore(outer, address);
}

void shareDepth(Module &module, ArrayRef<Stub> stubs) {
  GlobalVariable *depth = nullptr;
  for (GlobalVariable &global : module.globals()) {
    if (!global.getName().starts_with("enzyme.depth"))
      continue;
    if (depth)
      global.replaceAllUsesWith(depth);
    else
      depth = &global;
  }
  if (!depth)
    return;
  depth->setConstant(false);
  for (const Stub &stub : stubs)
    for (User *user : stub.declaration->users())
      if (auto *call = dyn_cast<CallBase>(user); call && !stub.isCounted)
        countCall(*call, *depth);
}

} // namespace enzyme_mlir
