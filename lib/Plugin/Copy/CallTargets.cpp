// Chooses the targets of an indirect call. A missing one stops the program with
// a message, and a needless one is differentiated in vain, errors included.

#include "CallTargets.h"

#include "../Fortran/Forms.h"
#include "../Names.h"
#include "../Requests/Resolve.h"
#include "../Rust/Symbols.h"
#include "../Rust/Vtables.h"
#include "Classes.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Operator.h"

using namespace llvm;

namespace enzyme_mlir {

static Function *asFunction(Value *value) {
  return dyn_cast<Function>(value->stripPointerCastsAndAliases());
}

/// Whether `use` of a function's address may lead to a plain pointer that the
/// program calls.
static bool leaksAddress(const Use &use) {
  const User *user = use.getUser();
  if (auto *call = dyn_cast<CallBase>(user))
    return !call->isCallee(&use) &&
           !call->getCalledOperand()->getName().starts_with("__cxa_");
  if (auto *global = dyn_cast<GlobalVariable>(user))
    return !isVtable(*global) && !rust::isVtable(*global) &&
           !global->getName().starts_with("llvm.") &&
           !global->getName().contains("__enzyme_");
  if (isa<Function, BlockAddress, ICmpInst>(user))
    return false;
  return !isa<Constant>(user) || any_of(user->uses(), leaksAddress);
}

/// Whether `load` may read the vtable pointer of an object.
static bool mayReadVtablePointer(const LoadInst &load) {
  MDNode *tag = load.getMetadata(LLVMContext::MD_tbaa);
  if (!tag || tag->isTBAAVtableAccess())
    return true;
  // Only a tag that names another pointer rules it out.
  auto *type = dyn_cast<MDNode>(tag->getOperand(1));
  auto *name = type ? dyn_cast<MDString>(type->getOperand(0)) : nullptr;
  return !name || name->getString() == "omnipotent char";
}

static bool readsVtablePointer(const LoadInst &load) {
  MDNode *tag = load.getMetadata(LLVMContext::MD_tbaa);
  return tag && tag->isTBAAVtableAccess();
}

/// Different C++ signatures have one LLVM type, but the attributes of their
/// parameters often tell them apart.
static bool parametersAgree(const CallBase &call, const Function &target,
                            bool isVirtual) {
  unsigned object = call.arg_size() > 0 && call.hasStructRetAttr();
  return all_of(seq(call.arg_size()), [&](unsigned i) {
    if (i >= target.arg_size())
      return true;
    for (Attribute::AttrKind kind : {Attribute::StructRet, Attribute::ByVal})
      if (call.paramHasAttr(i, kind) != target.hasParamAttribute(i, kind))
        return false;
    // A reference to an incomplete type promises one byte.
    uint64_t given = call.getParamDereferenceableBytes(i);
    return (isVirtual && i == object) || given <= 1 ||
           given >= target.getParamDereferenceableBytes(i);
  });
}

namespace {
class TargetFinder {
public:
  TargetFinder(CallBase &call, const Scratch &scratch)
      : call(call), scratch(scratch),
        host(*scratch.stubs.front().stub->declaration->getParent()) {}

  CallTargets run();

private:
  void add(Function &target);
  void guess(Function &target, bool isVirtual);
  void guessPlain();
  void guessVirtual(std::optional<int64_t> offset);
  void guessMethod(int64_t offset);
  void follow(Value *pointer);
  void followParameter(Argument &parameter);
  void followRequest(const Stub &stub, unsigned parameter);
  void followLoad(LoadInst &load);
  void followTable(Constant &contents);
  void findRequesters();

  CallBase &call;
  const Scratch &scratch;
  Module &host;
  /// The values that the called pointer may be a copy of.
  SetVector<Value *> sources;
  /// The host's functions that run a request which leads to the call.
  SetVector<Function *> requesters;
  CallTargets targets;
};
} // namespace

void TargetFinder::add(Function &target) {
  bool isKnown = !target.isDeclaration() || isLibraryFunction(target);
  if (isKnown && target.getFunctionType() == call.getFunctionType())
    targets.functions.insert(&target);
  else
    targets.isComplete = false;
}

void TargetFinder::guess(Function &target, bool isVirtual) {
  if (target.getFunctionType() == call.getFunctionType() &&
      !requesters.contains(&target) && parametersAgree(call, target, isVirtual))
    add(target);
}

void TargetFinder::guessPlain() {
  targets.isComplete = false;
  // All of Rust's library is linked in, with the callbacks that it keeps.
  auto leaks = [isRust = rust::isRust(host)](const Use &use) {
    return leaksAddress(use) && (!isRust || rust::isUsersOwn(use));
  };
  for (Function &function : host)
    if (function.getFunctionType() == call.getFunctionType() &&
        any_of(function.uses(), leaks))
      guess(function, /*isVirtual=*/false);
}

/// Adds what the host's vtables hold `offset` bytes after their first function,
/// which is where an object points to; without an offset, all that they hold.
void TargetFinder::guessVirtual(std::optional<int64_t> offset) {
  targets.isComplete = false;
  int64_t slotSize = host.getDataLayout().getPointerSize();
  for (GlobalVariable *group : findVtables(call, host)) {
    // A class has one table for each base that does not start the object.
    Constant *tables = group->getInitializer();
    // AddressSanitizer wraps them in a struct, with its padding.
    if (auto *inner = dyn_cast_if_present<ConstantStruct>(
            tables->getAggregateElement(0U)))
      tables = inner;
    for (Value *member : tables->operand_values()) {
      auto *table = dyn_cast<ConstantArray>(member);
      if (!table)
        continue;
      auto entries = table->operand_values();
      auto slots = make_range(find_if(entries, asFunction), entries.end());
      for (auto [slot, entry] : enumerate(slots))
        if (Function *function = asFunction(entry);
            function &&
            (!offset || *offset == static_cast<int64_t>(slot) * slotSize))
          guess(*function, /*isVirtual=*/true);
    }
  }
}

/// The same for Rust's trait objects.
void TargetFinder::guessMethod(int64_t offset) {
  targets.isComplete = false;
  for (Function *method : rust::findMethods(offset, host, scratch))
    guess(*method, /*isVirtual=*/true);
}

void TargetFinder::followRequest(const Stub &stub, unsigned parameter) {
  ArrayRef<Activity> earlier = ArrayRef(stub.arguments).take_front(parameter);
  unsigned operand =
      parameter + stub.flags.width * count_if(earlier, [](Activity activity) {
                    return isDuplicated(activity);
                  });
  for (User *user : stub.declaration->users()) {
    SmallVector<Function *> passed =
        resolveFunctions(cast<CallBase>(user)->getArgOperand(operand));
    if (passed.empty())
      guessPlain();
    for (Function *function : passed)
      add(*function);
  }
}

/// Only direct calls and requests reach a copy.
void TargetFinder::followParameter(Argument &parameter) {
  Function &copy = *parameter.getParent();
  for (User *user : copy.users())
    if (auto *caller = dyn_cast<CallBase>(user))
      sources.insert(caller->getArgOperand(parameter.getArgNo()));
  for (const ScratchStub &stub : scratch.stubs)
    if (stub.callee == copy.getName())
      followRequest(*stub.stub, parameter.getArgNo());
}

void TargetFinder::followTable(Constant &contents) {
  if (isa<GlobalVariable>(contents) || isa<ConstantData>(contents))
    return;
  if (!isa<ConstantAggregate>(contents)) {
    sources.insert(&contents);
    return;
  }
  for (Value *entry : contents.operand_values())
    followTable(*cast<Constant>(entry));
}

void TargetFinder::followLoad(LoadInst &load) {
  Value *address = load.getPointerOperand();
  APInt constantOffset(64, 0);
  Value *base = address->stripAndAccumulateConstantOffsets(
      load.getDataLayout(), constantOffset, /*AllowNonInbounds=*/true);
  // The offset varies in a call through a pointer to a member function.
  std::optional<int64_t> offset;
  if (!isa<GEPOperator>(base))
    offset = constantOffset.getSExtValue();

  SmallVector<const Value *> objects;
  getUnderlyingObjects(address, objects);
  for (const Value *object : objects) {
    auto *global = dyn_cast<GlobalVariable>(object);
    auto *outer = dyn_cast<LoadInst>(object);
    if (global && isVtable(*global)) {
      guessVirtual(base == global ? std::nullopt : offset);
    } else if (global && global->isConstant() && global->hasInitializer()) {
      followTable(*const_cast<Constant *>(global->getInitializer()));
    } else if (offset && rust::isRust(host)) {
      guessMethod(*offset);
      // rustc marks the loads from vtables so.
      if (!load.hasMetadata(LLVMContext::MD_invariant_load))
        guessPlain();
    } else {
      if (outer ? mayReadVtablePointer(*outer) : isa<IntToPtrInst>(object))
        guessVirtual(offset);
      if (!outer || !readsVtablePointer(*outer))
        guessPlain();
    }
  }
}

void TargetFinder::follow(Value *pointer) {
  if (auto *declaration = dyn_cast<Function>(pointer)) {
    GlobalValue *original = scratch.hostObjects.lookup(declaration->getName());
    if (auto *function = dyn_cast_or_null<Function>(original))
      add(*function);
    else
      targets.isComplete = false;
  } else if (auto *phi = dyn_cast<PHINode>(pointer)) {
    sources.insert_range(phi->incoming_values());
  } else if (auto *select = dyn_cast<SelectInst>(pointer)) {
    sources.insert_range(drop_begin(select->operand_values()));
  } else if (isa<FreezeInst, IntToPtrInst, PtrToIntOperator>(pointer)) {
    sources.insert(cast<User>(pointer)->getOperand(0));
  } else if (auto *parameter = dyn_cast<Argument>(pointer)) {
    followParameter(*parameter);
  } else if (auto *load = dyn_cast<LoadInst>(pointer)) {
    followLoad(*load);
  } else if (!isa<ConstantPointerNull, UndefValue>(pointer)) {
    guessPlain();
  }
}

/// Closes `functions` under "is called by".
static void addCallers(SetVector<Function *> &functions,
                       function_ref<void(Function &)> visit) {
  for (unsigned i = 0; i < functions.size(); ++i) {
    visit(*functions[i]);
    for (Use &use : functions[i]->uses())
      if (auto *call = dyn_cast<CallBase>(use.getUser());
          call && call->isCallee(&use))
        functions.insert(call->getFunction());
  }
}

/// With such a function as a target, a derivative would need itself.
void TargetFinder::findRequesters() {
  SetVector<Function *> copies;
  copies.insert(call.getFunction());
  addCallers(copies, [&](Function &copy) {
    for (const ScratchStub &stub : scratch.stubs) {
      if (stub.callee != copy.getName())
        continue;
      requesters.insert(stub.stub->declaration);
      if (Function *nested =
              scratch.module->getFunction(stub.stub->declaration->getName()))
        copies.insert(nested);
    }
  });
  addCallers(requesters, [](Function &) {});
}

CallTargets TargetFinder::run() {
  findRequesters();
  if (Attribute bindings = call.getFnAttr(fortran::bindingsAttribute);
      bindings.isValid()) {
    targets.isComplete = false;
    for (StringRef name : split(bindings.getValueAsString(), ' '))
      if (Function *function = host.getFunction(name))
        guess(*function, /*isVirtual=*/true);
    return std::move(targets);
  }
  sources.insert(call.getCalledOperand());
  for (unsigned i = 0; i < sources.size(); ++i)
    follow(sources[i]);
  return std::move(targets);
}

CallTargets findCallTargets(CallBase &call, const Scratch &scratch) {
  return TargetFinder(call, scratch).run();
}

} // namespace enzyme_mlir
