// Reads the formats of `scanf`, to find the floats that a call assigns.

#include "Scanf.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace enzyme_mlir {

namespace {
/// What one of the pointers after the format receives.
struct Conversion {
  /// Null for text or an integer.
  Type *floatType;
  /// The least result of the call at which it has been assigned.
  unsigned count;
};
} // namespace

static Type *floatTypeOf(StringRef length, const Module &module) {
  LLVMContext &context = module.getContext();
  if (length.empty())
    return Type::getFloatTy(context);
  if (length == "l")
    return Type::getDoubleTy(context);
  return module.getTargetTriple().isX86() ? Type::getX86_FP80Ty(context)
                                          : Type::getFP128Ty(context);
}

/// Nothing if `format` assigns a pointer, or numbers its arguments.
static std::optional<SmallVector<Conversion>> parse(StringRef format,
                                                    const Module &module) {
  SmallVector<Conversion> conversions;
  unsigned count = 0;
  while (!(format = format.split('%').second).empty()) {
    bool isSkipped = format.consume_front("*");
    format = format.drop_while(isDigit);
    StringRef length = format.take_front(format.find_first_not_of("hljztL"));
    format = format.drop_front(length.size());
    if (format.empty())
      return std::nullopt;
    char letter = format.front();
    bool isFloat = StringRef("aefg").contains(toLower(letter));
    if (!isFloat && !StringRef("diouxXscn[%").contains(letter))
      return std::nullopt;
    format = format.drop_front();
    if (letter == '[') {
      // A `]` that comes first is a member of the set.
      format.consume_front("^");
      format = format.substr(1).split(']').second;
    }
    if (isSkipped || letter == '%')
      continue;
    count += letter != 'n';
    conversions.push_back(
        {isFloat ? floatTypeOf(length, module) : nullptr, count});
  }
  return conversions;
}

static void readThroughVariable(CallInst &call, Use &destination,
                                Conversion conversion) {
  BasicBlock &entry = call.getFunction()->front();
  Value *variable =
      IRBuilder<>(&entry, entry.begin()).CreateAlloca(conversion.floatType);
  IRBuilder<> builder(call.getNextNode());
  Value *isAssigned = builder.CreateICmpSGE(
      &call, ConstantInt::get(call.getType(), conversion.count));
  builder.SetInsertPoint(SplitBlockAndInsertIfThen(
      isAssigned, builder.GetInsertPoint(), /*Unreachable=*/false));
  builder.CreateStore(builder.CreateLoad(conversion.floatType, variable),
                      destination.get());
  destination.set(variable);
}

static void isolate(CallInst &call) {
  FunctionType *type = call.getFunctionType();
  unsigned fixed = type->getNumParams();
  StringRef format;
  if (fixed == 0 || !call.getType()->isIntegerTy() ||
      !getConstantStringInfo(call.getArgOperand(fixed - 1), format))
    return;
  auto conversions = parse(format, *call.getModule());
  auto destinations = drop_begin(call.args(), fixed);
  if (!conversions || !all_of(destinations, [](Value *destination) {
        return destination->getType()->isPointerTy();
      }))
    return;
  for (auto [destination, conversion] : zip(destinations, *conversions))
    if (conversion.floatType)
      readThroughVariable(call, destination, conversion);
  // The same symbol, which Rules/Library.cpp knows to write no active float.
  call.setCalledFunction(call.getModule()->getOrInsertFunction(
      ("\1" + call.getCalledOperand()->getName()).str(), type));
}

void isolateScanf(Module &module) {
  for (StringRef prefix : {"", "__isoc99_", "__isoc23_"}) {
    for (StringRef name : {"scanf", "fscanf", "sscanf"}) {
      Function *function = module.getFunction((prefix + name).str());
      if (!function || !function->isDeclaration())
        continue;
      for (User *user : to_vector(function->users())) {
        auto *call = dyn_cast<CallBase>(user);
        if (!call || call->getCalledFunction() != function)
          continue;
        // Only a thread that is cancelled unwinds from here.
        auto *invoke = dyn_cast<InvokeInst>(call);
        isolate(invoke ? *changeToCall(invoke) : *cast<CallInst>(call));
      }
    }
  }
}

} // namespace enzyme_mlir
