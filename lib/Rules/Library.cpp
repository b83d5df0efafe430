// What the functions of the C and C++ libraries do, one row each.

#include "Calculus.h"
#include "Common.h"

#include "mlir/Dialect/LLVMIR/LLVMTypes.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::autodiff;

using Kind = Behavior::Kind;

namespace {
/// The operands at `Size` and `Count`, if that is not -1, multiply to its size.
template <int Size, int Count = -1>
struct Allocator : AllocateRule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override {
    Behavior behavior(Kind::Allocate);
    behavior.size = op->getOperand(Size);
    if constexpr (Count >= 0)
      behavior.count = op->getOperand(Count);
    return behavior;
  }
};

struct Reallocator : ReallocateRule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override {
    Behavior behavior(Kind::Reallocate);
    behavior.source = op->getOperand(0);
    behavior.count = op->getOperand(1);
    return behavior;
  }
};

class Deallocator : public FreeRule {
public:
  explicit Deallocator(StringRef name) : name(name) {}

  Behavior describe(Operation *op, SymbolTableCollection &) const override {
    Behavior behavior(Kind::Free);
    behavior.address = op->getOperand(0);
    behavior.deallocator = name;
    return behavior;
  }

private:
  StringRef name;
};

/// Writes text or integers through its operand `Index`.
template <unsigned Index>
struct Writer : Rule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override {
    Behavior behavior(Kind::Inactive);
    behavior.written = {op->getOperand(Index)};
    return behavior;
  }
};

struct Lock : Writer<0> {
  Behavior describe(Operation *op,
                    SymbolTableCollection &symbols) const override {
    Behavior behavior = Writer::describe(op, symbols);
    behavior.isVolatile = true;
    return behavior;
  }
};

struct Jump : Rule {
  Behavior describe(Operation *, SymbolTableCollection &) const override {
    Behavior behavior;
    behavior.treatment = Behavior::Treatment::Forbid;
    return behavior;
  }
};

/// Has no derivative, and touches only what its operands lead to.
struct Opaque : Rule {
  Behavior describe(Operation *op,
                    SymbolTableCollection &symbols) const override {
    Behavior behavior;
    behavior.symbol =
        cast<CallOpInterface>(op).resolveCallableInTable(&symbols);
    behavior.effects = {true, true, false, false};
    return behavior;
  }
};

/// Carries no derivative, but may put pointers to memory of its own in all that
/// its operands lead to.
struct Manager : Opaque {
  Behavior describe(Operation *op,
                    SymbolTableCollection &symbols) const override {
    Behavior behavior = Opaque::describe(op, symbols);
    behavior.treatment = Behavior::Treatment::Ignore;
    return behavior;
  }
};

struct MathRow {
  StringLiteral name;
  /// One letter for each parameter: `f` is the result's type, `i` an integer.
  StringLiteral parameters;
  Function function;
};

struct Row {
  /// Separated by spaces. A `*` at the end of one stands for any ending.
  StringLiteral names;
  /// The result and the first parameters: `p` pointer, `i` integer, `-` any.
  StringLiteral signature;
  const Rule *rule;
};
} // namespace

static constexpr MathRow mathRows[] = {
    {"acos", "f", Function::Acos},
    {"acosh", "f", Function::Acosh},
    {"asin", "f", Function::Asin},
    {"asinh", "f", Function::Asinh},
    {"atan", "f", Function::Atan},
    {"atan2", "ff", Function::Atan2},
    {"atanh", "f", Function::Atanh},
    {"cbrt", "f", Function::Cbrt},
    {"copysign", "ff", Function::CopySign},
    {"cos", "f", Function::Cos},
    {"cosh", "f", Function::Cosh},
    {"erf", "f", Function::Erf},
    {"erfc", "f", Function::Erfc},
    {"exp", "f", Function::Exp},
    {"exp10", "f", Function::Exp10},
    {"exp2", "f", Function::Exp2},
    {"expm1", "f", Function::Expm1},
    {"fabs", "f", Function::Abs},
    {"fdim", "ff", Function::Dim},
    {"fma", "fff", Function::Fma},
    {"fmax", "ff", Function::Extreme},
    {"fmin", "ff", Function::Extreme},
    {"fmod", "ff", Function::Rem},
    {"hypot", "ff", Function::Hypot},
    {"ldexp", "fi", Function::Scale},
    {"log", "f", Function::Log},
    {"log10", "f", Function::Log10},
    {"log1p", "f", Function::Log1p},
    {"log2", "f", Function::Log2},
    {"pow", "ff", Function::Pow},
    {"remainder", "ff", Function::Rem},
    {"scalbln", "fi", Function::Scale},
    {"scalbn", "fi", Function::Scale},
    {"sin", "f", Function::Sin},
    {"sinh", "f", Function::Sinh},
    {"sqrt", "f", Function::Sqrt},
    {"tan", "f", Function::Tan},
    {"tanh", "f", Function::Tanh},
    {"lgamma", "f", Function::LogGamma},
    {"tgamma", "f", Function::Gamma},
    {"j0", "f", Function::BesselJ0},
    {"j1", "f", Function::BesselJ1},
    {"jn", "if", Function::BesselJn},
    {"y0", "f", Function::BesselY0},
    {"y1", "f", Function::BesselY1},
    {"yn", "if", Function::BesselYn},
    {"nextafter", "ff", Function::Adjacent},
};

static bool isListed(StringRef names, StringRef name) {
  return llvm::any_of(llvm::split(names, ' '), [&](StringRef listed) {
    return listed.consume_back("*") ? name.starts_with(listed) : name == listed;
  });
}

/// The rule of a libm function, named without its `f` or `l`.
static const Rule *findMathRule(StringRef name, Operation *call) {
  if (call->getNumResults() != 1 ||
      llvm::any_of(call->getOperandTypes(), holdsPointer))
    return nullptr;
  if (isListed("ceil floor ilogb llrint llround logb lrint lround nearbyint "
               "rint round roundeven trunc",
               name))
    return ruleInstance<PassiveRule<Kind::Discrete, 30>>();

  Type result = call->getResult(0).getType();
  auto fits = [&](char letter, Type type) {
    return letter == 'f' ? type == result : type.isSignlessInteger();
  };
  for (const MathRow &row : mathRows)
    if (row.name == name && isa<FloatType>(result) &&
        llvm::equal(row.parameters, call->getOperandTypes(), fits))
      return ruleOf(row.function);
  return nullptr;
}

/// A function of the same name but another signature is someone else's.
static bool fits(StringRef signature, Operation *call) {
  SmallVector<Type> types{
      call->getNumResults() == 1 ? call->getResult(0).getType() : Type()};
  llvm::append_range(types, call->getOperandTypes());
  return types.size() >= signature.size() &&
         llvm::all_of(llvm::zip(signature, types), [](auto pair) {
           auto [letter, type] = pair;
           if (letter == 'p')
             return isa_and_present<LLVM::LLVMPointerType>(type);
           return letter == '-' || isa_and_present<IntegerType>(type);
         });
}

static ArrayRef<Row> cRows() {
  static const Deallocator free("free");
  static const Row rows[] = {
      {"malloc", "pi", ruleInstance<Allocator<0>>()},
      {"calloc", "pii", ruleInstance<Allocator<0, 1>>()},
      {"aligned_alloc memalign", "pii", ruleInstance<Allocator<1>>()},
      {"realloc", "ppi", ruleInstance<Reallocator>()},
      {"free", "-p", &free},
      {"printf fprintf dprintf vprintf vfprintf __printf_chk __fprintf_chk "
       "puts fputs putchar putc fputc fwrite fflush perror fopen fclose "
       "printF32 printF64 printI64 printNewline printMemrefF32 printMemrefF64",
       "", ruleInstance<InactiveRule>()},
      {"abort exit _exit _Exit __assert_fail __stack_chk_fail __chk_fail", "",
       ruleInstance<InactiveRule>()},
      {"rand srand random srandom drand48 lrand48 mrand48 srand48 clock getenv "
       "atoi atol atof strlen strcmp strncmp memcmp bcmp malloc_usable_size "
       "__errno_location usleep sleep sched_yield omp_get_wtime "
       "omp_get_thread_num omp_get_num_threads omp_get_max_threads",
       "", ruleInstance<InactiveRule>()},
      {"strnlen strcasecmp strncasecmp strcoll strspn strcspn strchr strrchr "
       "strstr strpbrk memchr strerror atoll",
       "", ruleInstance<InactiveRule>()},
      {"isalnum isalpha isblank iscntrl isdigit isgraph islower isprint "
       "ispunct isspace isupper isxdigit tolower toupper abs labs llabs",
       "ii", ruleInstance<InactiveRule>()},
      {"__ctype_b_loc __ctype_tolower_loc __ctype_toupper_loc", "p",
       ruleInstance<InactiveRule>()},
      {"sprintf snprintf vsprintf vsnprintf __sprintf_chk __snprintf_chk "
       "__vsnprintf_chk strcpy stpcpy strncpy strcat strncat __strcpy_chk "
       "__strncpy_chk __strcat_chk time gettimeofday rand_r erand48",
       "-p", ruleInstance<Writer<0>>()},
      {"strtod strtof strtold strtol strtoll strtoul strtoull __isoc23_strto*",
       "-pp", ruleInstance<Manager>()},
      {"pthread_mutex_lock pthread_mutex_unlock pthread_barrier_wait", "-p",
       ruleInstance<Lock>()},
      {"setjmp _setjmp __sigsetjmp sigsetjmp getcontext swapcontext vfork", "",
       ruleInstance<Jump>()},
      {"clock_gettime", "-ip", ruleInstance<Writer<1>>()},
      {"fread scanf fscanf sscanf __isoc99_scanf __isoc99_fscanf "
       "__isoc99_sscanf frexp frexpf modf modff sincos sincosf lgamma_r",
       "", ruleInstance<Opaque>()},
  };
  return rows;
}

/// The functions of libstdc++ that have no model in the plugin.
static ArrayRef<Row> cppRows() {
  static const Deallocator deleteOne("_ZdlPv"), deleteArray("_ZdaPv");
  static const Row rows[] = {
      {"_Znwm _Znam _ZnwmRKSt9nothrow_t _ZnamRKSt9nothrow_t", "pi",
       ruleInstance<Allocator<0>>()},
      {"_ZdlPv _ZdlPvm _ZdlPvRKSt9nothrow_t", "-p", &deleteOne},
      {"_ZdaPv _ZdaPvm _ZdaPvRKSt9nothrow_t", "-p", &deleteArray},
      // The language's own support. The model of `__dynamic_cast` calls the
      // real one by this other spelling, and uses only the offset.
      {"_ZSt9terminatev __cxa_atexit __cxa_thread_atexit __cxa_pure_virtual "
       "__cxa_allocate_exception __cxa_free_exception __cxa_throw "
       "__cxa_bad_cast __cxa_bad_typeid __cxa_throw_bad_array_new_length "
       "_ZNSt9exceptionD* _ZSt21__glibcxx_assert_fail* \1__dynamic_cast",
       "", ruleInstance<InactiveRule>()},
      {"__cxa_guard_acquire __cxa_guard_release __cxa_guard_abort", "-p",
       ruleInstance<Writer<0>>()},
      // The constructors of the standard exceptions.
      {"_ZNSt11logic_errorC* _ZNSt12domain_errorC* _ZNSt16invalid_argumentC* "
       "_ZNSt12length_errorC* _ZNSt12out_of_rangeC* _ZNSt13runtime_errorC* "
       "_ZNSt11range_errorC* _ZNSt14overflow_errorC* _ZNSt15underflow_errorC*",
       "-p", ruleInstance<Writer<0>>()},
      // Hashing, clocks, and `std::allocator<char>`, which is empty.
      {"_ZSt11_Hash_bytesPKvmm _ZNSt6chrono3_V212steady_clock3nowEv "
       "_ZNSt6chrono3_V212system_clock3nowEv _ZNSaIcEC* _ZNSaIcED*",
       "", ruleInstance<InactiveRule>()},
      {"_ZNKSt8__detail20_Prime_rehash_policy* _ZNSt13random_device*", "-p",
       ruleInstance<Writer<0>>()},
      // Output: the members of `std::ostream`, `<<`, `endl` and `flush`.
      {"_ZNSols* _ZNSo9_M_insertI* _ZNSo3putEc _ZNSo5writeE* _ZNSo5flushEv "
       "_ZStlsI* _ZSt16__ostream_insertI* _ZSt4endlI* _ZSt5flushI* "
       "_ZNKSt5ctypeIcE13_M_widen_initEv",
       "-p", ruleInstance<Writer<0>>()},
      // The state of streams, and the streams that write to strings and files.
      {"_ZNSt8ios_base* _ZNSt9basic_iosIc* _ZNKSt9basic_iosIc* _ZNSt6localeC* "
       "_ZNSt6localeD* _ZNSoC* _ZNSoD* _ZNSt7__cxx1119basic_ostringstreamIc* "
       "_ZNSt7__cxx1118basic_stringstreamIc* _ZNSt14basic_ofstreamIc* "
       "_ZNSt13basic_filebufIcSt11char_traitsIcEEC* "
       "_ZNSt13basic_filebufIcSt11char_traitsIcEED* "
       "_ZNSt13basic_filebufIcSt11char_traitsIcEE4open* "
       "_ZNSt13basic_filebufIcSt11char_traitsIcEE5closeEv "
       "_ZNSt12__basic_fileIcED* \1_ZNKSt7__cxx11* \1_ZNSt13basic_filebuf*",
       "-p", ruleInstance<Manager>()},
  };
  return rows;
}

/// The rule of a member of `std::string` that has no model.
static const Rule *findStringRule(StringRef name) {
  if (!name.consume_front("_ZN"))
    return nullptr;
  bool isConst = name.consume_front("K");
  if (!name.consume_front("St7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE"))
    return nullptr;
  if (isConst && isListed("5emptyEv 8max_sizeEv 7compare* 4find* 5rfind* "
                          "12find_* 13find_* 16find_* 17find_*",
                          name))
    return ruleInstance<InactiveRule>();
  return ruleInstance<Opaque>();
}

const Rule *autodiff::findLibraryRule(StringRef name, Operation *call) {
  if (const Rule *rule = findMathRule(name, call))
    return rule;
  if (name.ends_with("f") || name.ends_with("l"))
    if (const Rule *rule = findMathRule(name.drop_back(), call))
      return rule;
  for (const Row &row : llvm::concat<const Row>(cRows(), cppRows()))
    if (isListed(row.names, name) && fits(row.signature, call))
      return row.rule;
  // libstdc++ reports errors through functions that never return.
  if (name.starts_with("_ZSt") && name.contains("__throw_"))
    return ruleInstance<InactiveRule>();
  return findStringRule(name);
}
