// Cuts off the parts of the library that carry no derivative, and gives its
// allocator a form that the engine knows.

#include "Library.h"

#include "../LTO/Originals.h"
#include "../Registrations/Registrations.h"
#include "Build.h"
#include "Symbols.h"
#include "Words.h"
#include "llvm/IR/IRBuilder.h"

using namespace llvm;

namespace enzyme_mlir::rust {

/// What `malloc` promises.
static constexpr uint64_t mallocAlignment = 16;

/// Whether `path` only makes or reads text, or talks to the system. None of
/// these scopes has a function that runs a closure of the user's.
static bool isInactive(StringRef path) {
  return isFormatter(path) ||
         isIn(path, {"core::fmt::write", "core::fmt::Formatter",
                     "core::fmt::builders::", "core::num::dec2flt::",
                     "alloc::fmt::format::format_inner",
                     "std::env::", "std::fs::", "std::io::default_write_fmt",
                     "std::io::error::", "std::io::stdio::",
                     "std::io::Write::write_fmt",
                     "std::panicking::panic_count::is_zero_slow_path",
                     "std::sys::fs::", "std::sys::random::",
                     "std::sys::thread_local::destructors::", "std::time::",
                     "std_detect::"});
}

/// Whether `function` puts a thread to sleep on a lock, or wakes one.
static bool waitsForLock(const Function &function, StringRef path) {
  return function.hasFnAttribute(Attribute::Cold) &&
         isIn(path, {"std::sys::sync::mutex::", "std::sys::sync::rwlock::"});
}

/// Whether `path` runs a closure on another thread, or perhaps not at all.
/// Without its body, it is an error if it meets active data, and else just
/// runs.
static bool managesThreads(StringRef path) {
  auto isNamed = [&](StringRef word) { return path.contains(word); };
  if (runsOnce(path))
    return true;
  return isIn(path, {"std::thread::"}) &&
         !isIn(path, {"std::thread::local::"}) &&
         any_of(ArrayRef<StringRef>{"spawn", "scope", "join"}, isNamed);
}

/// Whether `path` handles memory for containers of all types. The analyses see
/// a function once for all its callers, and would mix those types up.
static bool erasesTypes(StringRef path) {
  return isIn(path,
              {"__rustc::__rust_", "alloc::alloc::", "alloc::raw_vec::",
               "alloc::boxed::box_new_uninit", "hashbrown::raw::RawTableInner",
               "core::ptr::swap_nonoverlapping_bytes"});
}

void Library::forceInlining(Function &function) {
  changed.emplace_back(&function, function.getAttributes());
  function.removeFnAttr(Attribute::NoInline);
  function.addFnAttr(Attribute::AlwaysInline);
  // rustc repeats the attribute on each call, where the host does not need it.
  for (User *user : function.users())
    if (auto *call = dyn_cast<CallBase>(user))
      call->removeFnAttr(Attribute::NoInline);
}

/// Its pointers are references, and its integers are numbers. Were a pointer
/// perhaps null, an iterator's `Option` of it could end any loop early.
static void describeEntry(Function &entry) {
  AttrBuilder reference(entry.getContext()), number(entry.getContext());
  reference.addAttribute(Attribute::NoAlias).addAttribute(Attribute::NonNull);
  number.addRangeAttr({APInt::getZero(64), APInt::getAllOnes(64)});
  for (Argument &parameter : entry.args())
    parameter.addAttrs(parameter.getType()->isPointerTy() ? reference : number);
}

void Library::describe(Function &function, StringRef path) {
  // A panic is an error path anyway, and its copy would take in the unwinder.
  if (isInactive(path) || waitsForLock(function, path) ||
      (path.starts_with("__rustc::__rust_no_alloc_shim") &&
       function.isDeclaration()) ||
      (function.doesNotReturn() && isStandard(function.getName())))
    function.addFnAttr(inactiveKey);
  else if (erasesTypes(path) && !function.isDeclaration())
    forceInlining(function);
  else if (managesThreads(path) && !function.isDeclaration())
    hidden.push_back(&function);
  else if (isCrateEntry(function.getName()))
    describeEntry(function);
}

BasicBlock *Library::replaceBody(Function &function) {
  parked.emplace_back(&function, park(function));
  function.setPersonalityFn(nullptr);
  function.setAttributes({});
  function.addFnAttr(Attribute::AlwaysInline);
  function.setDoesNotThrow();
  return BasicBlock::Create(function.getContext(), "", &function);
}

static Value *callLibc(IRBuilder<> &builder, StringRef name, Type *result,
                       ArrayRef<Value *> arguments) {
  auto types = map_to_vector(arguments, [](Value *v) { return v->getType(); });
  return builder.CreateCall(
      builder.GetInsertBlock()->getModule()->getOrInsertFunction(
          name, FunctionType::get(result, types, /*isVarArg=*/false)),
      arguments);
}

/// Returns `value` if `condition` holds, and goes on otherwise.
static void returnIf(IRBuilder<> &builder, Value *condition,
                     function_ref<Value *()> value) {
  Function *function = builder.GetInsertBlock()->getParent();
  auto *yes = BasicBlock::Create(builder.getContext(), "", function);
  auto *no = BasicBlock::Create(builder.getContext(), "", function);
  builder.CreateCondBr(condition, yes, no);
  builder.SetInsertPoint(yes);
  builder.CreateRet(value());
  builder.SetInsertPoint(no);
}

/// Ends the program if `block` is null, as a derivative does for a shadow. The
/// library's own handling would pass each block in one word with an error.
static Value *orStop(IRBuilder<> &builder, Value *block) {
  Function *function = builder.GetInsertBlock()->getParent();
  auto *failure = BasicBlock::Create(builder.getContext(), "", function);
  auto *success = BasicBlock::Create(builder.getContext(), "", function);
  builder.CreateCondBr(builder.CreateIsNull(block), failure, success);
  builder.SetInsertPoint(failure);
  callLibc(builder, "perror", builder.getVoidTy(),
           builder.CreateGlobalString("EnzymeMLIR: allocation failed"));
  callLibc(builder, "abort", builder.getVoidTy(), {});
  builder.CreateUnreachable();
  builder.SetInsertPoint(success);
  return block;
}

/// `alloc(size, alignment)` of the default allocator.
static void defineAllocate(BasicBlock *body) {
  IRBuilder<> builder(body);
  Value *size = body->getParent()->getArg(0);
  Value *alignment = body->getParent()->getArg(1);
  Type *pointer = builder.getPtrTy();
  returnIf(builder,
           builder.CreateICmpULE(alignment, builder.getInt64(mallocAlignment)),
           [&] {
             return orStop(builder, callLibc(builder, "malloc", pointer, size));
           });
  builder.CreateRet(orStop(
      builder, callLibc(builder, "memalign", pointer, {alignment, size})));
}

/// `dealloc(block, size, alignment)` of the default allocator.
static void defineFree(BasicBlock *body) {
  IRBuilder<> builder(body);
  callLibc(builder, "free", builder.getVoidTy(), body->getParent()->getArg(0));
  builder.CreateRetVoid();
}

static Value *allocateOrReturn(IRBuilder<> &builder, Function &allocate,
                               Value *size, Value *alignment) {
  Value *block = builder.CreateCall(&allocate, {size, alignment});
  returnIf(builder, builder.CreateIsNull(block),
           [&] { return Constant::getNullValue(block->getType()); });
  return block;
}

/// `alloc_zeroed(size, alignment)` of any allocator.
static void defineAllocateZeroed(BasicBlock *body, Function &allocate) {
  IRBuilder<> builder(body);
  Value *size = body->getParent()->getArg(0);
  Value *block =
      allocateOrReturn(builder, allocate, size, body->getParent()->getArg(1));
  builder.CreateMemSet(block, builder.getInt8(0), size, Align(1));
  builder.CreateRet(block);
}

/// `realloc(block, size, alignment, newSize)` of any allocator.
static void defineReallocate(BasicBlock *body, Function &allocate,
                             Function &free) {
  IRBuilder<> builder(body);
  Function &function = *body->getParent();
  Value *old = function.getArg(0), *size = function.getArg(1);
  Value *alignment = function.getArg(2), *newSize = function.getArg(3);
  Value *block = allocateOrReturn(builder, allocate, newSize, alignment);
  builder.CreateMemCpy(
      block, Align(1), old, Align(1),
      builder.CreateBinaryIntrinsic(Intrinsic::umin, size, newSize));
  builder.CreateCall(&free, {old, size, alignment});
  builder.CreateRet(block);
}

/// Whether `allocate` is not that of a `#[global_allocator]`. The optimizer may
/// have inlined the default one.
static bool isDefault(const Function &allocate, const Function *fallback) {
  return fallback && any_of(fallback->users(), [&](const User *user) {
           const auto *call = dyn_cast<CallBase>(user);
           return call && call->getFunction() == &allocate;
         });
}

void Library::modelAllocator(const StringMap<Function *> &runtime) {
  // The optimizer may have dropped a parameter, or the function.
  auto find = [&](StringRef name, unsigned parameters) {
    Function *function = runtime.lookup(name);
    return function && function->arg_size() == parameters &&
                   function->getCallingConv() == CallingConv::C
               ? function
               : nullptr;
  };
  Function *allocate = find("__rust_alloc", 2);
  Function *free = find("__rust_dealloc", 3);
  if (!allocate || !free)
    return;
  if (isDefault(*allocate, runtime.lookup("__rdl_alloc"))) {
    defineAllocate(replaceBody(*allocate));
    defineFree(replaceBody(*free));
  } else {
    allocate->addFnAttr(allocatorKey, "0");
    free->addFnAttr(deallocatorKey, "0");
  }
  if (Function *zeroed = find("__rust_alloc_zeroed", 2))
    defineAllocateZeroed(replaceBody(*zeroed), *allocate);
  if (Function *reallocate = find("__rust_realloc", 4))
    defineReallocate(replaceBody(*reallocate), *allocate, *free);
}

Library::Library(Module &host) {
  if (!isRust(host))
    return;
  StringMap<Function *> runtime;
  for (Function &function : host) {
    std::string path = pathOf(function.getName());
    describe(function, path);
    if (!function.isDeclaration() && (!path.empty() || isUnoptimized(function)))
      function.addFnAttr(sourceAttribute);
    if (isUnoptimized(function) || isStandard(function.getName()))
      tagAccesses(function, path);
    // Before Rust 1.88, these names were not mangled.
    if (StringRef name = path.empty() ? function.getName() : path;
        name.consume_front("__rustc::") || name.starts_with("__r"))
      runtime[name] = &function;
  }
  for (Function *function : hidden)
    parked.emplace_back(function, park(*function));
  modelAllocator(runtime);
}

Library::~Library() {
  for (auto [function, holder] : parked)
    unpark(*holder, *function);
  for (auto [function, attributes] : changed)
    function->setAttributes(attributes);
}

} // namespace enzyme_mlir::rust
