// A second half needs no derivative of its own, nor the body of its function:
// it calls the code that the tape names.

#include "Tapes.h"

#include "../Names.h"
#include "../Trace.h"
#include "EnzymeMLIR/Support/TapeHandle.h"
#include "Signature.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/xxhash.h"

using namespace llvm;
using mlir::autodiff::TapeCommand;
using mlir::autodiff::TapeHeader;

namespace enzyme_mlir {

int64_t signatureOf(const Request &request) {
  std::string text;
  raw_string_ostream stream(text);
  // A link may number the names of static functions.
  stream << request.callee->getName().split('.').first << ' '
         << request.flags.width << ' ' << request.flags.runtimeActivity
         << request.flags.strongZero << static_cast<int>(request.result);
  for (Type *type : request.callee->getFunctionType()->subtypes())
    stream << ' ' << *withoutNames(type);
  for (const RequestArgument &argument : request.arguments)
    stream << isDuplicated(argument.activity)
           << (argument.activity == Activity::Active);
  return static_cast<int64_t>(xxh3_64bits(text));
}

/// A new function of the host. One from before a link may have been
/// specialized.
static Function *
addHelper(Module &module, const Twine &name, ArrayRef<Type *> parameters,
          function_ref<void(IRBuilder<> &, Function &)> define) {
  LLVMContext &context = module.getContext();
  Function *function = Function::Create(
      FunctionType::get(Type::getVoidTy(context), parameters, false),
      GlobalValue::InternalLinkage, name, module);
  function->setUWTableKind(module.getUwtable());
  IRBuilder<> builder(BasicBlock::Create(context, "", function));
  define(builder, *function);
  builder.CreateRetVoid();
  return function;
}

static BasicBlock *addBlock(IRBuilder<> &builder) {
  return BasicBlock::Create(builder.getContext(), "",
                            builder.GetInsertBlock()->getParent());
}

/// Goes on only if `condition` holds; or else prints `message` and aborts.
static void stopUnless(IRBuilder<> &builder, Value *condition, Value *message) {
  Module &module = *builder.GetInsertBlock()->getModule();
  BasicBlock *stop = addBlock(builder), *next = addBlock(builder);
  builder.CreateCondBr(condition, next, stop);
  builder.SetInsertPoint(stop);
  Type *integer = builder.getInt32Ty();
  builder.CreateCall(
      module.getOrInsertFunction(
          "dprintf",
          FunctionType::get(integer, {integer, builder.getPtrTy()}, true)),
      {builder.getInt32(2), builder.CreateGlobalString("%s\n"), message});
  builder.CreateCall(module.getOrInsertFunction("abort", builder.getVoidTy()));
  builder.CreateUnreachable();
  builder.SetInsertPoint(next);
}

/// Takes the operands of a tape's own function, and then a message.
static void defineUser(IRBuilder<> &builder, Function &user) {
  SmallVector<Value *> operands(make_pointer_range(user.args()));
  Value *message = operands.pop_back_val(), *handle = operands.front();
  auto field = [&](Type *type, int64_t offset) {
    return builder.CreateLoad(
        type, builder.CreatePtrAdd(handle, builder.getInt64(offset)));
  };
  Value *exists = builder.CreateIsNotNull(handle);
  Value *isSweep = builder.CreateICmpNE(
      operands[1], builder.getInt64(static_cast<int>(TapeCommand::Release)));
  BasicBlock *work = addBlock(builder), *done = addBlock(builder);
  builder.CreateCondBr(builder.CreateOr(exists, isSweep), work, done);
  builder.SetInsertPoint(work);
  // A tape that is passed for a buffer yields its mark as the handle.
  Value *mark = builder.getInt64(mlir::autodiff::liveTapeMark);
  Value *isNoMark = builder.CreateICmpNE(
      builder.CreatePtrToInt(handle, mark->getType()), mark);
  stopUnless(builder, builder.CreateAnd(exists, isNoMark), message);
  stopUnless(
      builder,
      builder.CreateICmpEQ(field(builder.getInt64Ty(), TapeHeader::mark), mark),
      message);
  auto *type = FunctionType::get(
      builder.getVoidTy(), user.getFunctionType()->params().drop_back(), false);
  builder.CreateCall(type, field(builder.getPtrTy(), TapeHeader::use),
                     operands);
  builder.CreateBr(done);
  builder.SetInsertPoint(done);
}

/// As a derivative words it.
Value *TapeEmitter::message(const Twine &text) {
  Position position = positionOfRequest(call);
  std::string place = position.line == 0 || position.isUnemitted
                          ? "in '" + readableName(position.function) + "'"
                          : position.file + ":" + std::to_string(position.line);
  return builder.CreateGlobalString(
      ("EnzymeMLIR: " + place + ": " + text).str());
}

void TapeEmitter::checkBuffer() {
  if (!tape.bufferSize || isa<Constant>(tape.bufferSize))
    return;
  Function *check =
      addHelper(*call.getModule(), "enzyme.check_buffer",
                {builder.getInt1Ty(), builder.getPtrTy()},
                [](IRBuilder<> &inside, Function &function) {
                  stopUnless(inside, function.getArg(0), function.getArg(1));
                });
  Value *size =
      builder.CreateSExtOrTrunc(tape.bufferSize, builder.getInt64Ty());
  Value *fits = builder.CreateICmpSGE(size, builder.getInt64(tapeBufferBytes));
  builder.CreateCall(
      check, {fits, message("the buffer is too small for the tape; give "
                            "it the size from '__enzyme_augmentsize'")});
}

/// A buffer is left null once its tape is gone.
void TapeEmitter::use(int64_t command, int64_t signature, Value *values) {
  PointerType *pointer = builder.getPtrTy();
  Type *integer = builder.getInt64Ty();
  Function *user =
      addHelper(*call.getModule(), tapeUserName,
                {pointer, integer, integer, pointer, pointer}, defineUser);
  Value *handle = tape.pointer;
  if (tape.bufferSize)
    handle = builder.CreateAlignedLoad(pointer, tape.pointer, Align(1));
  builder.CreateCall(user, {handle, builder.getInt64(command),
                            builder.getInt64(signature), values,
                            message(mlir::autodiff::noTapeMessage)});
  if (tape.bufferSize && !tape.isKept)
    builder.CreateAlignedStore(Constant::getNullValue(pointer), tape.pointer,
                               Align(1));
}

void TapeEmitter::sweep(int64_t signature, ArrayRef<Value *> places) {
  auto *type = ArrayType::get(builder.getPtrTy(), places.size());
  BasicBlock &entry = call.getFunction()->getEntryBlock();
  Value *values = IRBuilder<>(&entry, entry.begin()).CreateAlloca(type);
  for (auto [index, place] : enumerate(places))
    builder.CreateStore(place,
                        builder.CreateConstGEP2_64(type, values, 0, index));
  TapeCommand command =
      tape.isKept ? TapeCommand::SweepAndKeep : TapeCommand::Sweep;
  use(static_cast<int64_t>(command), signature, values);
}

void TapeEmitter::release() {
  if (!tape.isKept)
    use(static_cast<int64_t>(TapeCommand::Release), /*signature=*/0,
        Constant::getNullValue(builder.getPtrTy()));
}

} // namespace enzyme_mlir
