#include "TapeBuffers.h"

#include "../Names.h"
#include "../Requests/Resolve.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/IRBuilder.h"

using namespace llvm;

namespace enzyme_mlir {

static constexpr StringLiteral holderName = "enzyme.tape_buffer";

static FunctionType *typeOfCall(Type *result, ArrayRef<Value *> operands) {
  return FunctionType::get(
      result, map_to_vector(operands, std::mem_fn(&Value::getType)),
      /*isVarArg=*/false);
}

static void replaceCall(CallBase &call, CallInst &other) {
  other.setDebugLoc(call.getDebugLoc());
  call.replaceAllUsesWith(&other);
  call.eraseFromParent();
}

namespace {
/// The operands of a request, without those of its buffer.
struct Detached {
  explicit Detached(CallBase &request);

  SmallVector<Value *> operands;
  SmallVector<AttributeSet> attributes;
  SmallVector<Value *, 1> buffers, sizes;
};
} // namespace

Detached::Detached(CallBase &request) {
  for (unsigned i = 0, e = request.arg_size(); i < e; ++i) {
    Value *value = request.getArgOperand(i);
    std::optional<Marker> marker = markerNamed(resolveMarker(value));
    if (marker == Marker::Tape || marker == Marker::Allocated) {
      (marker == Marker::Tape ? buffers : sizes)
          .push_back(++i < e ? request.getArgOperand(i) : nullptr);
    } else {
      operands.push_back(value);
      attributes.push_back(request.getParamAttributes(i));
    }
  }
}

static bool isWellFormed(const Detached &parts) {
  return parts.buffers.size() == 1 && parts.sizes.size() == 1 &&
         parts.buffers[0] && parts.buffers[0]->getType()->isPointerTy() &&
         parts.sizes[0] && parts.sizes[0]->getType()->isIntegerTy() &&
         resolveMarker(parts.sizes[0]).empty();
}

static void detach(CallBase &request, Reporter &reporter) {
  Detached parts(request);
  if (parts.buffers.empty() && parts.sizes.empty())
    return;
  IRBuilder<> builder(&request);
  if (isWellFormed(parts)) {
    Value *held[] = {
        builder.CreateAddrSpaceCast(parts.buffers[0], builder.getPtrTy()),
        builder.CreateSExtOrTrunc(parts.sizes[0], builder.getInt64Ty())};
    builder.CreateCall(request.getModule()->getOrInsertFunction(
                           holderName, typeOfCall(builder.getVoidTy(), held)),
                       held);
  } else {
    reporter.error(request, "a tape buffer needs its bytes and its address, "
                            "once each; write 'enzyme_allocated, bytes, "
                            "enzyme_tape, buffer'");
  }
  CallInst *rest =
      builder.CreateCall(typeOfCall(request.getType(), parts.operands),
                         request.getCalledOperand(), parts.operands);
  AttributeList all = request.getAttributes();
  rest->setAttributes(AttributeList::get(request.getContext(), all.getFnAttrs(),
                                         all.getRetAttrs(), parts.attributes));
  rest->copyMetadata(request);
  replaceCall(request, *rest);
}

void detachTapeBuffers(Module &module, Reporter &reporter) {
  if (module.getTargetTriple().isNVPTX())
    for (CallBase *request : findRequests(module))
      if (entryPointOf(*request) == EntryPoint::Reverse)
        detach(*request, reporter);
}

static void passBuffer(Stub &stub, CallBase &call, const CallBase &holder) {
  SmallVector<Value *> operands(call.args());
  append_range(operands, holder.args());
  Function *wider =
      Function::Create(typeOfCall(call.getType(), operands),
                       stub.declaration->getLinkage(), "", call.getModule());
  wider->takeName(stub.declaration);
  replaceCall(call, *IRBuilder<>(&call).CreateCall(wider, operands));
  std::exchange(stub.declaration, wider)->eraseFromParent();
}

/// A request that chooses its function at run time has become several stubs,
/// each the first on its path.
static void attach(CallBase &holder, MutableArrayRef<Stub> stubs) {
  SetVector<Instruction *> reached;
  reached.insert(&holder);
  for (unsigned i = 0; i < reached.size(); ++i) {
    auto *call = dyn_cast<CallBase>(reached[i]);
    Stub *stub = find_if(stubs, [&](const Stub &each) {
      return call && call->getCalledOperand() == each.declaration;
    });
    if (stub != stubs.end())
      passBuffer(*stub, *call, holder);
    else if (Instruction *next = reached[i]->getNextNode())
      reached.insert(next);
    else
      for (BasicBlock *block : successors(reached[i]))
        reached.insert(&block->front());
  }
}

void attachTapeBuffers(Module &module, MutableArrayRef<Stub> stubs,
                       const Reporter &reporter) {
  Function *holders = module.getFunction(holderName);
  if (!holders)
    return;
  for (User *user : make_early_inc_range(holders->users())) {
    // After an error, a request may have no stub.
    if (reporter.errorCount() == 0)
      attach(*cast<CallBase>(user), stubs);
    cast<CallBase>(user)->eraseFromParent();
  }
  holders->eraseFromParent();
}

bool takesTapeBuffer(const Stub &stub) {
  size_t shadows = count_if(stub.arguments, mlir::autodiff::isDuplicated);
  return stub.declaration->arg_size() ==
         stub.arguments.size() + shadows * stub.flags.width + 2;
}

} // namespace enzyme_mlir
