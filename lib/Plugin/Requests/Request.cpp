// Parses the operands of a request: markers, arguments and shadows.

#include "Request.h"

#include "../Names.h"
#include "../Types/Layout.h"
#include "EnzymeMLIR/Support/Limits.h"
#include "PackedFloats.h"
#include "Resolve.h"
#include "Signature.h"
#include "Tapes.h"
#include "llvm/ADT/StringExtras.h"

#include <deque>

using namespace llvm;

namespace enzyme_mlir {

static Error fail(const Twine &message) { return createStringError(message); }

Mode modeOf(const CallBase &request) {
  std::optional<EntryPoint> entry = entryPointOf(request);
  return entry == EntryPoint::Forward || entry == EntryPoint::ForwardHalf
             ? Mode::Forward
             : Mode::Reverse;
}

static Half halfOf(const CallBase &request) {
  std::optional<EntryPoint> entry = entryPointOf(request);
  if (entry == EntryPoint::SecondHalf || entry == EntryPoint::ForwardHalf)
    return Half::Second;
  return entry == EntryPoint::FirstHalf ? Half::First : Half::Both;
}

namespace {
using Operands = std::deque<Operand>;

class Parser {
public:
  /// With `recordsAreOut`, a struct of floats that is passed by value in memory
  /// defaults to `enzyme_out`, like a smaller one, rather than to `enzyme_dup`,
  /// like the pointer it is lowered to.
  Parser(CallBase &call, Function &callee, bool recordsAreOut)
      : layout(call.getDataLayout()), recordsAreOut(recordsAreOut) {
    request.call = &call;
    request.callee = &callee;
    request.flags.mode = modeOf(call);
    request.flags.half = halfOf(call);
    request.flags.withPrimal = request.flags.half == Half::First;
  }

  Expected<Request> parse();

private:
  /// What the markers before one argument say.
  struct Prefix {
    std::optional<Activity> activity;
    std::optional<int64_t> byRefSize;
    /// The distance between the shadows of `enzyme_dupv`.
    Value *stride = nullptr;
    bool isNotOverwritten = false;
  };

  Error readOperands();
  bool applyFlag(Marker marker);
  Error setWidth(Value *width);
  Error setTapeOption(Marker marker, Value *value);
  Error parseSeeds();
  Error parseRegisterSeed(Operands &from);
  Error parseEnding();
  Error parseShadows(Argument &parameter, const Prefix &prefix);
  Error parseResult();
  Expected<Prefix> parsePrefix();
  Error parseArgument(Argument &parameter);
  Activity defaultActivity(Type *type) const;
  Activity defaultActivity(Argument &parameter) const;
  Error checkActivity(Argument &parameter, Activity activity) const;
  Expected<Operand> take(Operands &from, Argument &parameter, StringRef role,
                         bool byRef);
  void splitSpilledStruct(Operands &from, Argument &parameter) const;

  std::string usage() const;

  bool isReverse() const { return request.flags.mode == Mode::Reverse; }
  /// Whether the request is `__enzyme_reverse`.
  bool sweepsTape() const {
    return isReverse() && request.flags.half == Half::Second;
  }
  bool takesRegisterSeeds() const {
    return sweepsTape() && request.result == Activity::Active;
  }
  /// Whether the last operand is still to be the tape, or its buffer.
  bool lacksTape() const {
    return !request.tape.pointer &&
           (request.flags.half == Half::Second || request.tape.bufferSize);
  }
  std::string calleeName() const {
    return "'" + readableName(request.callee->getName()) + "'";
  }
  std::string nameOf(Argument &parameter) const {
    Argument *hidden = hiddenResult(*request.callee);
    if (&parameter == hidden)
      return "the result of " + calleeName();
    bool shifted = hidden && hidden->getArgNo() < parameter.getArgNo();
    return "parameter " + std::to_string(parameter.getArgNo() + !shifted) +
           " of " + calleeName();
  }

  const DataLayout &layout;
  bool recordsAreOut;
  Request request;
  /// The operands still to be parsed. `shadows` follow `enzyme_interleave`.
  Operands operands, shadows;
  bool interleaved = false, hasWidth = false;
  Activity previous = Activity::Dup;
  std::optional<Marker> resultMarker;
};
} // namespace

/// A type as C spells it, as far as IR can tell.
static std::string spell(Type *type) {
  if (type->isPointerTy())
    return "pointer";
  if (type->isIntegerTy())
    return type->isIntegerTy(1)
               ? "bool"
               : "int" + std::to_string(type->getIntegerBitWidth());
  return StringRef(describe(type)).trim('\'').str();
}

/// What should follow the function, and what does.
std::string Parser::usage() const {
  SmallVector<std::string> expected, given;
  unsigned width = request.flags.width;
  if (isReverse() && hiddenResult(*request.callee) &&
      resultMarker != Marker::ConstReturn)
    expected.append(request.flags.width, "seed");
  const RequestArgument *parsed = request.arguments.begin();
  for (Argument &parameter : request.callee->args()) {
    if (parameter.hasStructRetAttr())
      continue;
    Activity usual = defaultActivity(parameter.getType());
    Activity activity =
        parsed == request.arguments.end() ? usual : (parsed++)->activity;
    if (activity == Activity::Const && usual != Activity::Const)
      expected.emplace_back("enzyme_const");
    expected.push_back(spell(parameter.getType()));
    if (isDuplicated(activity))
      expected.push_back((width == 1 ? "its" : "its " + std::to_string(width)) +
                         (isReverse() ? " shadow" : " tangent") +
                         (width == 1 ? "" : "s"));
  }
  if (takesRegisterSeeds())
    expected.append(width, "seed");
  if (lacksTape())
    expected.emplace_back("tape");
  for (Value *value :
       drop_begin(request.call->args(), calleeIndex(*request.call) + 1)) {
    StringRef marker = resolveMarker(value);
    given.push_back(marker.empty() ? spell(value->getType()) : marker.str());
  }
  return "after the function, expected (" + join(expected, ", ") +
         ") but got (" + join(given, ", ") + ")";
}

/// Returns false if `marker` is not a flag of the whole call.
bool Parser::applyFlag(Marker marker) {
  switch (marker) {
  case Marker::Interleave:
    interleaved = true;
    return true;
  case Marker::PrimalReturn:
  case Marker::NoReturn:
    request.flags.withPrimal = marker == Marker::PrimalReturn;
    return true;
  case Marker::ConstReturn:
  case Marker::ActiveReturn:
  case Marker::DupReturn:
    resultMarker = marker;
    return true;
  case Marker::RuntimeActivity:
    request.flags.runtimeActivity = true;
    return true;
  case Marker::StrongZero:
    request.flags.strongZero = true;
    return true;
  default:
    return false;
  }
}

Error Parser::setWidth(Value *width) {
  using mlir::autodiff::maxWidth;
  std::optional<int64_t> count = width ? resolveInteger(width) : std::nullopt;
  if (!count)
    return fail("'enzyme_width' must be followed by a constant");
  if (*count < 1 || *count > maxWidth)
    return fail("'enzyme_width' must be from 1 to " + Twine(maxWidth) +
                ", but is " + Twine(*count) +
                "; take the directions in several requests");
  if (std::exchange(hasWidth, true))
    return fail("'enzyme_width' is given twice; remove one");
  request.flags.width = *count;
  return Error::success();
}

/// `value` is what follows `marker`, or null.
Error Parser::setTapeOption(Marker marker, Value *value) {
  TapeOperand &tape = request.tape;
  if (marker == Marker::NoFree) {
    tape.isKept = true;
    return Error::success();
  }
  if (marker == Marker::Tape) {
    if (!value || !value->getType()->isPointerTy() || tape.pointer)
      return fail("'enzyme_tape' must be given once, before a pointer");
    tape.pointer = value;
    return Error::success();
  }
  if (!value || !value->getType()->isIntegerTy() ||
      !resolveMarker(value).empty() || tape.bufferSize)
    return fail("'enzyme_allocated' must be given once, before the number of "
                "bytes in the buffer");
  std::optional<int64_t> size = resolveInteger(value);
  if (size && *size < tapeBufferBytes)
    return fail("the tape needs a buffer of " + Twine(tapeBufferBytes) +
                " bytes, but 'enzyme_allocated' gives " + Twine(*size) +
                "; take the size from '__enzyme_augmentsize'");
  tape.bufferSize = size ? ConstantInt::get(value->getType(), *size) : value;
  return Error::success();
}

/// Applies the flags, which may stand anywhere, and queues the other operands.
Error Parser::readOperands() {
  CallBase &call = *request.call;
  for (unsigned i = calleeIndex(call) + 1, e = call.arg_size(); i < e; ++i) {
    Value *value = call.getArgOperand(i);
    StringRef name = resolveMarker(value);
    std::optional<Marker> marker = markerNamed(name);
    if (marker == Marker::Unsupported)
      return fail(
          "'" + name +
          "' is not supported; remove it, with the value that belongs to it");
    if (marker == Marker::Width) {
      if (Error error = setWidth(++i < e ? call.getArgOperand(i) : nullptr))
        return error;
    } else if (marker == Marker::Allocated || marker == Marker::Tape ||
               marker == Marker::NoFree) {
      if (request.flags.half == Half::Both)
        return fail("'" + name +
                    "' belongs to split mode; remove it, or call "
                    "'__enzyme_augmentfwd' and '__enzyme_reverse'");
      bool hasValue = marker != Marker::NoFree && ++i < e;
      if (Error error = setTapeOption(*marker, hasValue ? call.getArgOperand(i)
                                                        : nullptr))
        return error;
    } else if (!marker || !applyFlag(*marker)) {
      bool isUnsigned = call.paramHasAttr(i, Attribute::ZExt) ||
                        value->getType()->isIntegerTy(1);
      (interleaved ? shadows : operands)
          .push_back(
              {value, call.getParamByValType(i), std::nullopt, isUnsigned});
    }
  }
  return Error::success();
}

Activity Parser::defaultActivity(Type *type) const {
  if (holdsPointer(type))
    return Activity::Dup;
  if (!holdsFloat(type))
    return Activity::Const;
  return isReverse() ? Activity::Active : Activity::Dup;
}

Activity Parser::defaultActivity(Argument &parameter) const {
  if (interleaved)
    return previous;
  if (recordsAreOut && parameter.hasByValAttr() && !operands.empty() &&
      operands.front().byValue)
    return defaultActivity(parameter.getParamByValType());
  return defaultActivity(parameter.getType());
}

Error Parser::parseSeeds() {
  request.result = Activity::Dup;
  while (request.seeds.size() < request.flags.width) {
    if (operands.empty() || !operands.front().value->getType()->isPointerTy())
      return fail(calleeName() +
                  " returns its result in memory, so a pointer to the "
                  "result's seed must follow it" +
                  (hasWidth ? ", for each direction" : ""));
    request.seeds.push_back(operands.front());
    operands.pop_front();
  }
  return Error::success();
}

/// The ABI passes a small struct as its members, unless it is out of registers.
Error Parser::parseRegisterSeed(Operands &from) {
  Type *type = request.seedType = request.callee->getReturnType();
  SmallVectorImpl<Operand> &parts = request.registerSeeds.emplace_back();
  if (!from.empty() && from.front().byValue &&
      layout.getTypeAllocSize(from.front().byValue) >=
          layout.getTypeStoreSize(type)) {
    parts.push_back({from.front().value, nullptr, 0});
    from.pop_front();
    return Error::success();
  }
  bool isWhole = !type->isStructTy() ||
                 (!from.empty() && from.front().value->getType()->isStructTy());
  for (Type *part : isWhole ? ArrayRef(type) : type->subtypes()) {
    if (from.empty() || !isConvertible(from.front().value, part, layout))
      return fail("the seed for the result of " + calleeName() + " must be " +
                  describe(type) + ", and come before the tape; " + usage());
    parts.push_back(from.front());
    from.pop_front();
  }
  return Error::success();
}

/// Parses what follows the arguments in split mode.
Error Parser::parseEnding() {
  Operands &from = interleaved ? shadows : operands;
  while (takesRegisterSeeds() &&
         request.registerSeeds.size() < request.flags.width)
    if (Error error = parseRegisterSeed(from))
      return error;
  if (lacksTape()) {
    Type *pointer = PointerType::getUnqual(request.call->getContext());
    if (from.empty() || !isConvertible(from.front().value, pointer, layout))
      return fail("the tape must come last, as a pointer; " + usage());
    Value *tape = from.front().value;
    request.tape.pointer =
        tape->getType()->isPointerTy() ? tape : Constant::getNullValue(pointer);
    from.pop_front();
  }
  if (request.flags.half == Half::First && request.tape.pointer &&
      !request.tape.bufferSize)
    return fail("'enzyme_tape' gives a buffer here; give its size too, with "
                "'enzyme_allocated'");
  return Error::success();
}

Error Parser::parseResult() {
  // Forward mode does not write a result in memory again.
  if (request.flags.withPrimal && request.flags.half == Half::Second &&
      (isReverse() || hiddenResult(*request.callee)))
    return fail("'enzyme_primal_return' has no meaning here; take the result "
                "from '__enzyme_augmentfwd'");
  Type *type = unpackedResultType(*request.callee);
  Argument *hidden = hiddenResult(*request.callee);
  if (type->isVoidTy()) {
    if (request.flags.withPrimal && !isReverse())
      return fail("'enzyme_primal_return' needs a result, but " + calleeName() +
                  " returns nothing; remove the flag");
    request.flags.withPrimal = false;
    return Error::success();
  }
  if (resultMarker == Marker::ConstReturn)
    return Error::success();
  if (!isReverse()) {
    if (hidden || resultMarker || defaultActivity(type) == Activity::Dup)
      request.result = Activity::Dup;
    return Error::success();
  }
  if (hidden)
    return parseSeeds();
  if (resultMarker == Marker::ActiveReturn && !holdsFloat(type))
    return fail("'enzyme_active_return' needs a floating result, but " +
                calleeName() + " returns " + describe(type) +
                "; remove the flag");
  if (resultMarker == Marker::DupReturn && holdsFloat(type) &&
      !holdsPointer(type))
    return fail("in reverse mode a floating result has no shadow; use "
                "'enzyme_active_return' instead of 'enzyme_dup_return'");
  if (holdsFloat(type) && resultMarker != Marker::DupReturn)
    request.result = Activity::Active;
  else if (holdsPointer(type) && request.flags.half != Half::Both)
    request.result = Activity::Dup;
  return Error::success();
}

static std::optional<Activity> activityOf(Marker marker) {
  switch (marker) {
  case Marker::Const:
    return Activity::Const;
  case Marker::Out:
    return Activity::Active;
  case Marker::Dup:
  case Marker::DupV:
    return Activity::Dup;
  case Marker::DupNoNeed:
  case Marker::DupNoNeedV:
    return Activity::DupNoNeed;
  default:
    return std::nullopt;
  }
}

Expected<Parser::Prefix> Parser::parsePrefix() {
  Prefix prefix;
  while (!operands.empty()) {
    StringRef name = resolveMarker(operands.front().value);
    std::optional<Marker> marker = markerNamed(name);
    // After an activity, a variable of the user's may have a reserved name.
    if (name.empty() || (!marker && prefix.activity))
      break;
    if (!marker)
      return fail("'" + name +
                  "' is not a known marker; write 'enzyme_const', 'enzyme_dup' "
                  "or 'enzyme_out', or rename the variable");
    operands.pop_front();
    prefix.isNotOverwritten |= marker == Marker::NotOverwritten;
    if (std::optional<Activity> activity = activityOf(*marker)) {
      if (prefix.activity)
        return fail(
            "'" + name +
            "' follows another activity marker; give each argument one");
      prefix.activity = activity;
    }
    if (marker != Marker::ByRef && marker != Marker::DupV &&
        marker != Marker::DupNoNeedV)
      continue;
    if (operands.empty() || !operands.front().value->getType()->isIntegerTy())
      return fail("'" + name + "' must be followed by a number of bytes");
    if (marker == Marker::ByRef) {
      prefix.byRefSize = resolveInteger(operands.front().value);
      if (!prefix.byRefSize)
        return fail("the size after 'enzyme_byref' must be a constant");
    } else {
      prefix.stride = operands.front().value;
    }
    operands.pop_front();
  }
  return prefix;
}

/// A small struct goes to the stack when the request has used up the registers,
/// though the function takes it in registers, as one parameter for each word.
void Parser::splitSpilledStruct(Operands &from, Argument &parameter) const {
  constexpr uint64_t word = 8;
  Operand whole = from.front();
  if (!whole.byValue || parameter.hasByValAttr() ||
      parameter.getDereferenceableBytes() > 0)
    return;
  uint64_t size = layout.getTypeAllocSize(whole.byValue);
  if (size > 2 * word ||
      (parameter.getType()->isPointerTy() && !holdsPointer(whole.byValue)))
    return;
  from.pop_front();
  if (size > word)
    from.push_front({whole.value, nullptr, word});
  from.push_front({whole.value, nullptr, 0});
}

Expected<Operand> Parser::take(Operands &from, Argument &parameter,
                               StringRef role, bool byRef) {
  std::string what = (role + " for " + nameOf(parameter)).str();
  if (from.empty())
    return fail("too few arguments: the " + what + " is missing; " + usage());
  if (StringRef name = resolveMarker(from.front().value); markerNamed(name))
    return fail("expected the " + what + ", but found '" + name + "'; " +
                usage());
  splitSpilledStruct(from, parameter);
  Operand operand = from.front();
  from.pop_front();

  Type *given = operand.value->getType();
  if (byRef && !given->isPointerTy())
    return fail("after 'enzyme_byref', the " + what + " must be a pointer");
  if (byRef && !parameter.hasByValAttr())
    operand.loadOffset = 0;
  if (!operand.loadOffset &&
      !isConvertible(operand.value, parameter.getType(), layout))
    return fail("the " + what + " must be " + describe(parameter.getType()) +
                ", but is " + describe(given) + "; " + usage());
  return operand;
}

Error Parser::checkActivity(Argument &parameter, Activity activity) const {
  Type *type = parameter.hasByValAttr() ? parameter.getParamByValType()
                                        : unpackedType(parameter);
  if (activity == Activity::Active && !isReverse())
    return fail("'enzyme_out' is for reverse mode; pass " + nameOf(parameter) +
                " as 'enzyme_dup' with a tangent");
  if (activity == Activity::Active && holdsPointer(type))
    return fail("'enzyme_out' cannot return the gradient of " +
                nameOf(parameter) +
                ", which holds a pointer; use 'enzyme_dup' with a shadow");
  if (isDuplicated(activity) && isReverse() && !parameter.hasByValAttr() &&
      defaultActivity(type) == Activity::Active)
    return fail(nameOf(parameter) +
                " is passed by value, so a shadow cannot return its gradient; "
                "use 'enzyme_out'");
  return Error::success();
}

Error Parser::parseArgument(Argument &parameter) {
  Expected<Prefix> prefix = parsePrefix();
  if (!prefix)
    return prefix.takeError();
  RequestArgument &argument = request.arguments.emplace_back();
  argument.isNotOverwritten = prefix->isNotOverwritten;
  argument.activity = previous =
      prefix->activity.value_or(defaultActivity(parameter));
  if (Error error = checkActivity(parameter, argument.activity))
    return error;

  Type *type = parameter.getType();
  Type *stored =
      parameter.hasByValAttr() ? parameter.getParamByValType() : type;
  auto needed = static_cast<int64_t>(layout.getTypeStoreSize(stored));
  std::optional<int64_t> byRefSize = prefix->byRefSize;
  // <enzyme/check.h> reads the gradients by the sizes that it has passed.
  if (byRefSize && *byRefSize != needed &&
      request.call->getCalledOperand()->getName().contains("_for_check"))
    return fail(nameOf(parameter) + " is " + describe(stored) +
                "; check a double with ENZYME_DOUBLE, and a float with "
                "ENZYME_FLOAT");
  if (byRefSize && *byRefSize < needed)
    return fail("'enzyme_byref' gives " + Twine(*byRefSize) + " bytes, but " +
                nameOf(parameter) + " takes " + Twine(needed));
  if (Error error = take(operands, parameter, "value", byRefSize.has_value())
                        .moveInto(argument.primal))
    return error;
  return isDuplicated(argument.activity) ? parseShadows(parameter, *prefix)
                                         : Error::success();
}

Error Parser::parseShadows(Argument &parameter, const Prefix &prefix) {
  Operands &from = interleaved ? shadows : operands;
  SmallVectorImpl<Operand> &parsed = request.arguments.back().shadows;
  bool isStrided = prefix.stride && request.flags.width > 1;
  while (parsed.size() < (isStrided ? 1 : request.flags.width)) {
    bool isAddress =
        !from.empty() && from.front().value->getType()->isPointerTy();
    if (isStrided && !from.empty() && (!isAddress || from.front().byValue))
      return fail("after 'enzyme_dupv', the shadows for " + nameOf(parameter) +
                  " are in memory; pass the address of the first");
    bool byRef = (prefix.byRefSize || prefix.stride) && isAddress &&
                 !parameter.getType()->isPointerTy();
    if (Error error =
            take(from, parameter, isReverse() ? "shadow" : "tangent", byRef)
                .moveInto(parsed.emplace_back()))
      return error;
    if (Type *copied = parsed.back().byValue;
        copied && defaultActivity(copied) == Activity::Active)
      return fail("the shadow for " + nameOf(parameter) +
                  " is passed by value, so its gradient would be lost; pass "
                  "its address");
  }
  while (parsed.size() < request.flags.width) {
    Operand next = parsed.front();
    next.stride = prefix.stride;
    next.steps = parsed.size();
    parsed.push_back(next);
  }
  return Error::success();
}

Expected<Request> Parser::parse() {
  if (request.callee->isVarArg())
    return fail("cannot differentiate " + calleeName() +
                ", which is variadic; wrap it in a function that is not");
  if (Error error = readOperands())
    return error;
  if (Error error = parseResult())
    return error;
  for (Argument &parameter : request.callee->args())
    if (!parameter.hasStructRetAttr())
      if (Error error = parseArgument(parameter))
        return error;
  if (Error error = parseEnding())
    return error;

  size_t extra = operands.size() + shadows.size();
  if (extra == 0)
    return request;
  if (Expected<Prefix> trailing = parsePrefix(); !trailing)
    return trailing.takeError();
  return fail("too many arguments for " + calleeName() + ": " + Twine(extra) +
              " left over; " + usage());
}

Expected<Request> parseRequest(CallBase &call, Function &callee) {
  Expected<Request> request =
      Parser(call, callee, /*recordsAreOut=*/false).parse();
  if (request)
    return request;
  Expected<Request> other =
      Parser(call, callee, /*recordsAreOut=*/true).parse();
  if (!other) {
    consumeError(other.takeError());
    return request;
  }
  consumeError(request.takeError());
  return other;
}

} // namespace enzyme_mlir
