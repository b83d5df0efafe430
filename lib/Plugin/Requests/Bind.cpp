// Emits the code around a stub: argument conversions and the result record.

#include "Bind.h"

#include "../../Rules/MPI/Routines.h"
#include "../Fortran/Requests/Requests.h"
#include "../Names.h"
#include "../Registrations/Registrations.h"
#include "../Trace.h"
#include "PackedFloats.h"
#include "Record.h"
#include "Resolve.h"
#include "Shadows.h"
#include "Signature.h"
#include "Tapes.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace enzyme_mlir {

/// The attributes of a request whose file departs from the default options.
static constexpr StringLiteral noOptimizeKey = "enzyme.no-optimize",
                               noPlanTapeKey = "enzyme.no-plan-tape",
                               checkFiniteKey = "enzyme.check-finite";

void attachOptions(Module &module,
                   const mlir::autodiff::PipelineOptions &options) {
  for (CallBase *request : findRequests(module))
    for (auto [key, isSet] : {std::pair(noOptimizeKey, !options.optimize),
                              std::pair(noPlanTapeKey, !options.planTape),
                              std::pair(checkFiniteKey, options.checkFinite)})
      if (isSet)
        request->addFnAttr(Attribute::get(module.getContext(), key));
}

namespace {
/// Rewrites one request.
class Binder {
public:
  Binder(const Request &request, Fit fit)
      : request(request), fit(fit), call(*request.call),
        layout(call.getDataLayout()), builder(&call),
        record(recordType(request)) {}

  /// The second half of reverse mode needs no stub.
  std::optional<Stub> bind();

private:
  AllocaInst *temporary(Type *type);
  Value *convert(Value *value, Type *type, bool isUnsigned);
  Value *evaluate(Operand operand, Type *type);
  void allocateRecord();
  Value *member(unsigned index);
  Value *zeroedMember(unsigned index);
  void passResult(Argument &parameter);
  void pass(Argument &parameter, const RequestArgument &argument);
  void passSeeds();
  void describeRequest();
  void expectResults();
  void callStub();
  void sweepTape();
  void deliverRecord();

  const Request &request;
  Fit fit;
  CallBase &call;
  const DataLayout &layout;
  IRBuilder<> builder;
  StructType *record;
  Value *recordAddress = nullptr;
  /// The members of the record that the result and the next gradient go to.
  unsigned firstResult = 0, nextGradient = 0;

  Stub stub;
  SmallVector<Value *> operands;
  /// The operands without the shadows.
  SmallVector<Value *> primals;
  /// The shadows among them, and then any seeds.
  SmallVector<Value *> shadows;
  /// The types of the stub's results, and where they go.
  SmallVector<Type *> resultTypes;
  SmallVector<Value *> destinations;
};
} // namespace

AllocaInst *Binder::temporary(Type *type) {
  // A struct's LLVM type does not show an `alignas`; vector code needs no more.
  constexpr Align vectorAlignment = Align::Constant<64>();
  BasicBlock &entry = call.getFunction()->getEntryBlock();
  AllocaInst *variable = IRBuilder<>(&entry, entry.begin()).CreateAlloca(type);
  Align natural(
      PowerOf2Ceil(std::max<uint64_t>(layout.getTypeAllocSize(type), 1)));
  variable->setAlignment(
      std::max(variable->getAlign(), std::min(natural, vectorAlignment)));
  return variable;
}

Value *Binder::convert(Value *value, Type *type, bool isUnsigned) {
  if (value->getType() == type)
    return value;
  if (type->isIntegerTy(1))
    return builder.CreateIsNotNull(value);
  if (!type->isAggregateType())
    return builder.CreateCast(
        CastInst::getCastOpcode(value, !isUnsigned, type, true), value, type);
  if (value->getType()->isIntegerTy())
    value = builder.CreateIntCast(
        value, builder.getIntNTy(layout.getTypeAllocSizeInBits(type)),
        !isUnsigned);
  AllocaInst *variable = temporary(value->getType());
  builder.CreateStore(value, variable);
  return builder.CreateLoad(type, variable);
}

Value *Binder::evaluate(Operand operand, Type *type) {
  if (operand.stride)
    operand.value = builder.CreatePtrAdd(
        operand.value,
        builder.CreateMul(
            builder.CreateSExtOrTrunc(operand.stride, builder.getInt64Ty()),
            builder.getInt64(operand.steps)));
  if (operand.loadOffset) {
    Value *address = builder.CreatePtrAdd(
        operand.value, builder.getInt64(*operand.loadOffset));
    return builder.CreateAlignedLoad(type, address, Align(1));
  }
  if (!operand.byValue)
    return convert(operand.value, type, operand.isUnsigned);
  AllocaInst *copy = temporary(operand.byValue);
  builder.CreateMemCpy(copy, copy->getAlign(), operand.value, Align(1),
                       layout.getTypeAllocSize(operand.byValue));
  return copy;
}

/// A C++ object may point into itself, so it is built where it is to stay.
void Binder::allocateRecord() {
  Type *declared = declaredType(call);
  if (fit == Fit::Everything && declared != call.getType()) {
    recordAddress = call.getArgOperand(0);
  } else if (record->getNumElements() > 0) {
    bool padded = fit != Fit::Nothing && layout.getTypeAllocSize(declared) >
                                             layout.getTypeAllocSize(record);
    recordAddress = temporary(padded ? declared : record);
  }
}

Value *Binder::member(unsigned index) {
  return builder.CreateStructGEP(record, recordAddress, index);
}

Value *Binder::zeroedMember(unsigned index) {
  Value *address = member(index);
  builder.CreateMemSet(address, builder.getInt8(0),
                       layout.getTypeAllocSize(record->getElementType(index)),
                       Align(1));
  return address;
}

/// To the stub, a result in memory is one more duplicated argument.
void Binder::passResult(Argument &parameter) {
  Type *type = parameter.getParamStructRetType();
  bool withPrimal = request.flags.withPrimal;
  stub.arguments.push_back(request.result);
  stub.pointees.push_back(layoutOfType(type, layout));
  operands.push_back(withPrimal ? member(firstResult) : temporary(type));
  primals.push_back(operands.back());
  if (request.result == Activity::Const)
    return;
  for (unsigned direction : seq(request.flags.width))
    operands.push_back(
        request.flags.mode == Mode::Forward
            ? zeroedMember(withPrimal + direction)
            : evaluate(request.seeds[direction], parameter.getType()));
  append_range(shadows, ArrayRef(operands).take_back(request.flags.width));
}

void Binder::pass(Argument &parameter, const RequestArgument &argument) {
  Type *type = withoutNames(parameter.getType());
  Value *primal = evaluate(argument.primal, type);
  operands.push_back(primal);
  primals.push_back(primal);
  stub.pointees.push_back(type->isPointerTy() ? layoutBehind(primal, layout)
                                              : Layout());
  Activity activity = argument.activity;
  auto gradients = seq(nextGradient, nextGradient + request.flags.width);
  bool isFirstHalf = request.flags.half == Half::First;
  if (argument.isNotOverwritten)
    stub.notOverwritten.push_back(static_cast<int32_t>(parameter.getArgNo()));
  if (isDuplicated(activity)) {
    for (const Operand &shadow : argument.shadows)
      operands.push_back(evaluate(shadow, type));
  } else if (activity == Activity::Active && parameter.hasByValAttr()) {
    // The gradient of a struct in memory is accumulated in the record.
    activity = Activity::Dup;
    for (unsigned index : gradients)
      operands.push_back(isFirstHalf ? temporary(parameter.getParamByValType())
                                     : zeroedMember(index));
  } else if (activity == Activity::Active && !isFirstHalf) {
    resultTypes.append(request.flags.width, type);
    for (unsigned index : gradients)
      destinations.push_back(member(index));
  }
  if (isDuplicated(activity))
    append_range(shadows, ArrayRef(operands).take_back(request.flags.width));
  if (argument.activity == Activity::Active)
    nextGradient += request.flags.width;
  stub.arguments.push_back(activity);
}

void Binder::passSeeds() {
  Type *type = request.seedType;
  for (ArrayRef<Operand> parts : request.registerSeeds) {
    bool isWhole = !type->isStructTy() || parts.front().loadOffset ||
                   parts.front().value->getType()->isStructTy();
    Value *seed =
        isWhole ? evaluate(parts.front(), type) : PoisonValue::get(type);
    for (auto [index, part] : enumerate(isWhole ? ArrayRef<Operand>() : parts))
      seed = builder.CreateInsertValue(
          seed, evaluate(part, type->getStructElementType(index)), index);
    shadows.push_back(convert(seed, request.callee->getReturnType(),
                              /*isUnsigned=*/true));
  }
}

void Binder::sweepTape() {
  passSeeds();
  SmallVector<Value *> places;
  for (Value *input : shadows) {
    places.push_back(temporary(input->getType()));
    builder.CreateStore(input, places.back());
  }
  append_range(places, destinations);
  TapeEmitter(call, request.tape).sweep(stub.signature, places);
}

void Binder::callStub() {
  Type *returned = StructType::get(call.getContext(), resultTypes);
  if (resultTypes.size() < 2)
    returned = resultTypes.empty() ? builder.getVoidTy() : resultTypes.front();
  auto types = map_to_vector(operands, [](Value *v) { return v->getType(); });
  StringRef kind =
      request.flags.mode == Mode::Forward ? "tangent." : "gradient.";
  stub.declaration = Function::Create(
      FunctionType::get(returned, types, /*isVarArg=*/false),
      GlobalValue::ExternalLinkage,
      stubPrefix + kind + request.callee->getName(), call.getModule());
  if (call.getCalledOperand()->getName() == "__enzyme_fwddiff_residual")
    request.callee->addFnAttr(mlir::autodiff::mpi::residualAttribute);

  CallInst *results = builder.CreateCall(stub.declaration, operands);
  stub.aliases = findAliases(*results, *request.callee, primals);
  for (auto [i, destination] : enumerate(destinations)) {
    Value *result = destinations.size() == 1
                        ? results
                        : builder.CreateExtractValue(results, i);
    builder.CreateAlignedStore(result, destination, Align(1));
  }
}

void Binder::deliverRecord() {
  Type *declared = declaredType(call);
  if (declared != call.getType()) {
    if (fit == Fit::FirstMember)
      builder.CreateMemCpy(call.getArgOperand(0), Align(1), recordAddress,
                           Align(1), layout.getTypeAllocSize(declared));
  } else if (!declared->isVoidTy()) {
    Value *result = Constant::getNullValue(declared);
    if (fit != Fit::Nothing)
      result = builder.CreateAlignedLoad(declared, recordAddress, Align(1));
    call.replaceAllUsesWith(result);
  }
}

void Binder::describeRequest() {
  stub.callee = request.callee;
  stub.requester = call.getFunction();
  stub.position = positionOfRequest(call);
  stub.flags = request.flags;
  stub.options = {!call.hasFnAttr(noOptimizeKey),
                  !call.hasFnAttr(noPlanTapeKey),
                  call.hasFnAttr(checkFiniteKey)};
  if (request.flags.half != Half::Both)
    stub.signature = signatureOf(request);
}

/// Finds places for all that the stub returns before the gradients.
void Binder::expectResults() {
  unsigned count = request.flags.withPrimal + countResultShadows(request);
  firstResult = returnsTape(request) && !request.tape.comesLast;
  nextGradient = count;
  if (request.flags.half == Half::First) {
    resultTypes.push_back(builder.getPtrTy());
    destinations.push_back(returnsTape(request)
                               ? member(request.tape.comesLast ? count : 0)
                               : request.tape.pointer);
  }
  Type *type = request.callee->getReturnType();
  if (type->isVoidTy()) {
    stub.flags.withPrimal = false;
    return;
  }
  stub.results.push_back(request.result);
  resultTypes.append(count, withoutNames(type));
  for (unsigned index : seq(firstResult, firstResult + count))
    destinations.push_back(member(index));
}

std::optional<Stub> Binder::bind() {
  Function &callee = *request.callee;
  describeRequest();
  TapeEmitter(call, request.tape).checkBuffer();
  allocateRecord();
  expectResults();
  const RequestArgument *argument = request.arguments.begin();
  for (Argument &parameter : callee.args()) {
    if (parameter.hasStructRetAttr())
      passResult(parameter);
    else
      pass(parameter, *argument++);
  }
  bool isSecondHalf = request.flags.half == Half::Second;
  if (isSecondHalf && request.flags.mode == Mode::Reverse)
    sweepTape();
  else
    callStub();
  if (isSecondHalf && stub.declaration)
    TapeEmitter(call, request.tape).release();
  deliverRecord();

  SmallVector<WeakTrackingVH> unused(call.args());
  call.eraseFromParent();
  RecursivelyDeleteTriviallyDeadInstructionsPermissive(unused);
  return stub.declaration ? std::optional(stub) : std::nullopt;
}

/// Whether the function of `request` is `callee`.
static Value *isRequestFor(CallBase &request, Function &callee) {
  IRBuilder<> builder(&request);
  Value *chosen = request.getArgOperand(calleeIndex(request));
  return builder.CreateICmpEQ(
      chosen, builder.CreateBitOrPointerCast(&callee, chosen->getType()));
}

/// `f, s, ds` looks right, but takes half of `s` for the shadow of the other.
static bool pairsHalvesOfStruct(const Request &request) {
  const RequestArgument *next = request.arguments.begin();
  for (Argument &parameter : request.callee->args()) {
    if (parameter.hasStructRetAttr())
      continue;
    const RequestArgument &argument = *next++;
    if (isDuplicated(argument.activity) && isHalfOfStruct(parameter) &&
        areHalvesOfStruct(argument.primal.value, argument.shadows[0].value))
      return true;
  }
  return false;
}

/// Whether the request seems to want the derivative of an integer register that
/// no body explains. Clang marks a true integer `noundef`, but for C's results.
static bool mayHideFloats(const Request &request) {
  Function &callee = *request.callee;
  if (!callee.isDeclaration())
    return false;
  const RequestArgument *next = request.arguments.begin();
  for (Argument &parameter : callee.args())
    if (!parameter.hasStructRetAttr() &&
        (next++)->activity != Activity::Const &&
        parameter.getType()->isIntegerTy(64) &&
        !parameter.hasAttribute(Attribute::NoUndef))
      return true;
  return !request.call->use_empty() &&
         !callee.hasRetAttribute(Attribute::NoUndef) &&
         any_of(scalarsOf(callee.getReturnType(), callee.getDataLayout()),
                [](Scalar part) { return part.type->isIntegerTy(64); });
}

Error checkHasDerivative(const Function &callee, Mode mode) {
  if (!callee.isDeclaration() || isLibraryFunction(callee) ||
      hasRegisteredDerivative(callee, mode == Mode::Reverse))
    return Error::success();
  return createStringError("cannot differentiate '" +
                           readableName(callee.getName()) +
                           "', which has no body here; " + missingBodyAdvice);
}

static Expected<std::optional<Stub>> bindRequest(CallBase &call,
                                                 Function &callee, bool canWait,
                                                 Reporter &reporter) {
  bool needsBody = !canWait && entryPointOf(call) != EntryPoint::SecondHalf;
  if (Error error = needsBody ? checkHasDerivative(callee, modeOf(call))
                              : Error::success())
    return error;
  if (hasScalable(callee.getFunctionType()) || call.getType()->isScalableTy() ||
      any_of(call.args(),
             [](Value *value) { return value->getType()->isScalableTy(); }))
    return createStringError("a request cannot pass or return a scalable "
                             "vector; use vectors of fixed size");
  Expected<Request> request = parseRequest(call, callee);
  if (!request)
    return request.takeError();
  checkShadows(*request, reporter);
  if (pairsHalvesOfStruct(*request))
    reporter.warning(call, "a struct in two registers is two parameters, so "
                           "its second half is taken for the shadow of its "
                           "first; pass each member followed by its shadow");
  if (mayHideFloats(*request))
    reporter.warning(call,
                     "'" + readableName(callee.getName()) +
                         "' has no body here, so a float that it passes "
                         "in one register with an integer gets no "
                         "derivative; pass such a struct through a pointer");
  request->callee = withUnpackedFloats(*request);
  Expected<Fit> fit = fitRecord(*request);
  if (!fit)
    return fit.takeError();
  // Who declares only the tape has no use for the result.
  if (*fit == Fit::FirstMember &&
      (!returnsTape(*request) || countResultShadows(*request) != 0))
    reporter.warning(call, "the declared result holds only the first of the " +
                               Twine(recordType(*request)->getNumElements()) +
                               " values that the request returns; declare a "
                               "struct to receive them all");
  return Binder(*request, *fit).bind();
}

static SmallVector<Function *> findCallees(CallBase &call, bool canWait,
                                           Reporter &reporter) {
  if (calleeIndex(call) >= call.arg_size()) {
    reporter.error(call, "the function to differentiate is missing; pass it as "
                         "the first argument");
    return {};
  }
  Value *operand = call.getArgOperand(calleeIndex(call));
  SmallVector<Function *> callees = resolveFunctions(operand);
  if (!callees.empty() || canWait)
    return callees;
  bool isOpenWrapper =
      isa<Argument>(operand) && !call.getFunction()->isDiscardableIfUnused();
  reporter.error(
      call, Twine("the function to differentiate is not known at compile "
                  "time; ") +
                (isOpenWrapper ? "make this wrapper 'static' or 'inline', so "
                                 "that all its callers are known"
                               : "name it in the first argument"));
  return {};
}

std::vector<Stub> bindRequests(Module &module, bool canWait,
                               Reporter &reporter) {
  fortran::lowerRequests(module, canWait, reporter);
  // An invoke's result is not available where the record is to be read.
  for (CallBase *call : findRequests(module))
    if (auto *invoke = dyn_cast<InvokeInst>(call))
      changeToCall(invoke);
  for (CallBase *call : findRequests(module))
    separateMergedRequests(*call);

  std::vector<Stub> stubs;
  for (CallBase *call : findRequests(module)) {
    if (fortran::isPending(*call))
      continue;
    SmallVector<Function *> callees = findCallees(*call, canWait, reporter);
    for (Function *callee : callees) {
      CallBase &site = callee == callees.back()
                           ? *call
                           : splitOffCase(*call, isRequestFor(*call, *callee));
      std::optional<Stub> stub;
      if (Error error =
              bindRequest(site, *callee, canWait, reporter).moveInto(stub))
        reporter.error(site, toString(std::move(error)));
      else if (stub)
        stubs.push_back(std::move(*stub));
    }
  }
  return stubs;
}

} // namespace enzyme_mlir
