// integration/fortran/intrinsics/coverage.test reads the names in these tables.

#include "FortranRuntime.h"

#include "Common.h"
#include "Library.h"
#include "OpaqueCall.h"

using namespace mlir;
using namespace mlir::autodiff;

using Role = RuntimeRole;

static constexpr StringLiteral runtimePrefix = "_FortranA";

/// The names lack their prefix. The first row that has a name counts.
static constexpr std::pair<StringLiteral, Role> roles[] = {
    {"Ceiling* Exponent* Floor* IsFinite* IsNaN* Nint* Spacing* UPow* "
     "MapException",
     Role::Steps},
    {"All Any Count Parity IAll1* IAll2 IAll4 IAll8 IAny1* IAny2 IAny4 IAny8 "
     "IParity1* IParity2 IParity4 IParity8 SumInteger* SumUnsigned* "
     "ProductInteger* ProductUnsigned* MaxvalInteger* MaxvalUnsigned* "
     "MinvalInteger* MinvalUnsigned* DotProductInteger* DotProductUnsigned* "
     "DotProductLogical ModInteger* ModuloInteger* Selected* "
     "CharacterCompareScalar* Index1 Index2 Index4 Scan1 Scan2 Scan4 Verify1 "
     "Verify2 Verify4 LenTrim1 LenTrim2 LenTrim4 ArgumentCount GetPID GetUID "
     "GetGID SupportHalting GetModesTypeSize GetStatusTypeSize",
     Role::Queries},
    {"AllDim AnyDim CountDim ParityDim IAllDim IAnyDim IParityDim Findloc* "
     "Maxloc* Minloc* MaxvalCharacter MinvalCharacter Adjustl Adjustr Trim "
     "Repeat LenTrim Index Scan Verify CharacterCompare BesselJnX0_* "
     "BesselYnX0_*",
     Role::Fills},
    {"ioInputAscii ioInputCharacter ioInputComplex* ioInputDerivedType "
     "ioInputDescriptor ioInputInteger ioInputLogical ioInputNamelist "
     "ioInputReal* ioInquire* ioGetNewUnit ioGetIoMsg "
     "ioCheckUnitNumberInRange* "
     "ioBeginInternalListOutput ioBeginInternalFormattedOutput "
     "ioBeginInternalArrayListOutput ioBeginInternalArrayFormattedOutput "
     "RandomNumber RandomSeedSize RandomSeedGet RandomSeed Etime GetCommand "
     "GetCommandArgument GetEnvVariable GetCwd Hostnm ExecuteCommandLine "
     "Rename DateAndTime",
     Role::Receives},
    {"ioBegin* ioSet* ioOutput* ioEnableHandlers ioEndIoStatement ioGetSize "
     "ioGetIoLength ioGetAsynchronousId Flush Fseek Ftell Perror Pause* Sleep "
     "Chdir Unlink PutEnv RandomInit RandomSeedPut RandomSeedDefaultPut Rand "
     "Irand CpuTime SystemClock* Secnds Dsecnds time fe* GetUnderflowMode "
     "ShowDescriptor",
     Role::Acts},
    {"CharacterAppend1 CharacterPad1 CharacterConcatenate* CharacterMax "
     "CharacterMin",
     Role::Manages},
    {"StopStatement* FailImageStatement ProgramEndStatement Exit Abort "
     "ReportFatalUserError",
     Role::Leaves},
    {"SetUnderflowMode", Role::Rounds},
};

/// The models of these pass integers and text on to the runtime.
static constexpr StringLiteral partlyModelled =
    "SumDim ProductDim MaxvalDim MinvalDim";

namespace {
struct Refusal {
  StringLiteral names;
  Role role;
  StringLiteral what, remedy;
};
} // namespace

/// The calls that no model has taken.
static constexpr Refusal refusals[] = {
    {"Sum* CppSum* Product* CppProduct* Maxval* Minval* DotProduct* "
     "CppDotProduct* Matmul* Norm2* Bessel*",
     Role::Opaque, "this array intrinsic on reals of this kind",
     "use kind 4 or 8, or write a loop"},
    {"FPow16* cqpow*", Role::Opaque, "this power of a real of kind 16",
     "use kind 4, 8 or 10"},
    {"Reduce* CppReduce*", Role::Refused, "'reduce' on this type",
     "write a loop"},
    {"Ragged*", Role::Refused, "this 'forall' with a mask whose shape varies",
     "write it with 'do' loops"},
    {"AllocatableSetDerivedLength PointerSetDerivedLength", Role::Refused,
     "a derived type with a length parameter", "use an allocatable component"},
    {"PopValue PopDescriptor ProgramStart RegisterConfigureEnv "
     "ByteswapOption",
     Role::Refused, "this use of Flang's runtime",
     "move it out of the differentiated function"},
    {"ioInput* RandomNumber Etime", Role::Opaque,
     "this input into active memory",
     "read into plain variables, and assign those"},
    {"Malloc Free", Role::Refused, "'malloc' or 'free' of a Cray pointer",
     "use an allocatable array"},
    {"Signal", Role::Refused, "'signal'",
     "call it outside the differentiated function"},
};

/// `Matmul` and the types of its operands, such as `MatmulInteger4Real8`.
static bool multipliesIntegers(StringRef name) {
  return name.starts_with("Matmul") && !name.contains("Direct") &&
         !name.contains("Real") && !name.contains("Complex");
}

static const Refusal *findRefusal(StringRef name) {
  const Refusal *found = llvm::find_if(
      refusals, [&](const Refusal &row) { return isListed(row.names, name); });
  return found == std::end(refusals) ? nullptr : found;
}

std::optional<Role> autodiff::roleInRuntime(StringRef symbol) {
  bool isIsolated = symbol.consume_front("\1");
  if (!symbol.consume_front(runtimePrefix))
    return std::nullopt;
  if (multipliesIntegers(symbol) ||
      (isIsolated && isListed(partlyModelled, symbol)))
    return Role::Fills;
  for (auto [names, role] : roles)
    if (isListed(names, symbol))
      return role;
  const Refusal *refusal = findRefusal(symbol);
  return refusal ? std::optional(refusal->role) : std::nullopt;
}

std::string autodiff::explainRuntimeRefusal(StringRef symbol) {
  symbol.consume_front("\1");
  StringRef name = symbol;
  if (!name.consume_front(runtimePrefix))
    return "";
  if (const Refusal *row = findRefusal(name))
    return (row->what + "; " + row->remedy).str();
  return ("this statement, for which Flang calls '" + symbol +
          "' on active data; write it with loops and assignments of scalars")
      .str();
}

/// The rule of a call that writes memory which the plugin has not isolated.
static const Rule *findUnisolatedRule(StringRef name) {
  return findRefusal(name) ? ruleInstance<OpaqueCallRule>()
                           : ruleInstance<ManagerRule>();
}

const Rule *autodiff::findFortranRule(StringRef symbol) {
  std::optional<Role> role = roleInRuntime(symbol);
  if (!role || role == Role::Refused)
    return nullptr;
  bool isIsolated = symbol.consume_front("\1");
  symbol.consume_front(runtimePrefix);
  switch (*role) {
  case Role::Steps:
    return ruleInstance<PassiveRule<Behavior::Kind::Discrete, 30>>();
  case Role::Fills:
    return isIsolated ? ruleInstance<WriterRule<0>>()
                      : ruleInstance<ManagerRule>();
  case Role::Receives:
    // A mark follows, which names what has been written.
    return isIsolated ? ruleInstance<InactiveRule>()
                      : findUnisolatedRule(symbol);
  case Role::Manages:
    return ruleInstance<ManagerRule>();
  case Role::Opaque:
    return ruleInstance<OpaqueCallRule>();
  default:
    return ruleInstance<InactiveRule>();
  }
}
