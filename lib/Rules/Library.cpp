// What the functions of the C and C++ libraries do, one row each.

#include "Library.h"

#include "Common.h"

#include "EnzymeMLIR/Support/Receipts.h"
#include "OpaqueCall.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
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

/// Returns null or a place in its first operand, which is its `value`. The
/// shadow is the same place in that operand's shadow.
template <bool Writes>
struct Finder : Rule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override {
    Behavior behavior(Kind::Inactive);
    behavior.value = op->getOperand(0);
    if (Writes)
      behavior.written = {behavior.value};
    return behavior;
  }

  LogicalResult forward(Operation *op, ForwardSweep &sweep) const override {
    Value found = sweep.clonePrimal(op)->getResult(0);
    Value start = op->getOperand(0);
    auto toInteger = [&](Value pointer) -> Value {
      return LLVM::PtrToIntOp::create(sweep, sweep.getI64Type(), pointer);
    };
    Value end = toInteger(found);
    Value offset =
        arith::SubIOp::create(sweep, end, toInteger(sweep.primal(start)));
    Value shadow = offsetPointer(sweep, sweep.shadow(start), offset);
    sweep.setShadow(
        op->getResult(0),
        arith::SelectOp::create(sweep, isNonNull(sweep, found), shadow, found));
    return success();
  }
};

/// Writes text or integers through any operand, and changes the library's own
/// state, which inline code may read. After a lock, other threads do so.
struct Stateful : Rule {
  Behavior describe(Operation *op, SymbolTableCollection &) const override {
    Behavior behavior(Kind::Inactive);
    for (Value operand : op->getOperands())
      if (holdsPointer(operand.getType()))
        behavior.written.push_back(operand);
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

struct Row {
  /// Separated by spaces. A `*` at the end of one stands for any ending.
  StringLiteral names;
  /// The result and the first parameters: `p` pointer, `i` integer, `-` any.
  StringLiteral signature;
  const Rule *rule;
};
} // namespace

bool autodiff::isListed(StringRef names, StringRef name) {
  return llvm::any_of(llvm::split(names, ' '), [&](StringRef listed) {
    return listed.consume_back("*") ? name.starts_with(listed) : name == listed;
  });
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
           return letter == '-' || (type && type.isSignlessInteger());
         });
}

static ArrayRef<Row> cRows() {
  static const Deallocator free("free");
  static const Row rows[] = {
      {"malloc AllocateValidatedPointerPayload", "pi",
       ruleInstance<Allocator<0>>()},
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
      {"strnlen strcasecmp strncasecmp strcoll strspn strcspn strerror atoll "
       "wcslen wcscmp div ldiv lldiv",
       "", ruleInstance<InactiveRule>()},
      {"strchr strrchr strchrnul strstr strcasestr strpbrk memchr memrchr "
       "rawmemchr memmem wcschr wcsrchr wcsstr wmemchr",
       "pp", ruleInstance<Finder<false>>()},
      {"strcpy stpcpy strncpy stpncpy strcat strncat __strcpy_chk __stpcpy_chk "
       "__strncpy_chk __strcat_chk __strncat_chk",
       "pp", ruleInstance<Finder<true>>()},
      {"isalnum isalpha isblank iscntrl isdigit isgraph islower isprint "
       "ispunct isspace isupper isxdigit tolower toupper abs labs llabs",
       "ii", ruleInstance<InactiveRule>()},
      {"__ctype_b_loc __ctype_tolower_loc __ctype_toupper_loc", "p",
       ruleInstance<InactiveRule>()},
      {"sprintf snprintf vsprintf vsnprintf __sprintf_chk __snprintf_chk "
       "__vsnprintf_chk time gettimeofday rand_r erand48",
       "-p", ruleInstance<WriterRule<0>>()},
      // Their models call the real ones by the spelling with \1.
      {"strtod strtof strtold strtol strtoll strtoul strtoull __isoc23_strto* "
       "\1strto* \1__isoc23_strto*",
       "-pp", ruleInstance<ManagerRule>()},
      {"pthread_mutex_* pthread_mutexattr_* pthread_rwlock_* pthread_spin_* "
       "pthread_cond_* pthread_barrier_wait omp_set_lock omp_unset_lock",
       "-p", ruleInstance<Stateful>()},
      // The models of `fread` and `scanf` call the real ones by these other
      // spellings, with variables of their own.
      {"fgets fgetc getc getchar ungetc __uflow __overflow __fgets_chk fseek "
       "fseeko fseeko64 rewind fgetpos fsetpos clearerr setvbuf setbuf "
       "\1fgets \1fread \1scanf \1fscanf \1sscanf \1__isoc*",
       "", ruleInstance<Stateful>()},
      {"feof ferror ftell ftello ftello64 fileno fopen64 fdopen freopen "
       "fmemopen "
       "tmpfile tmpfile64 __vfprintf_chk __vprintf_chk fputs_unlocked "
       "fwrite_unlocked isatty getpid pthread_self sysconf difftime",
       "", ruleInstance<InactiveRule>()},
      {"nanosleep localtime localtime_r gmtime gmtime_r mktime strftime ctime "
       "asctime getrusage timespec_get nrand48 jrand48 strtok",
       "-p", ruleInstance<Stateful>()},
      {"feclearexcept fetestexcept feraiseexcept fegetround fesetround "
       "feenableexcept fedisableexcept fegetexcept",
       "i", ruleInstance<InactiveRule>()},
      {"nan nanf nanl fesetenv fesetmode feupdateenv fesetexceptflag "
       "totalorder* "
       "getpayload*",
       "-p", ruleInstance<InactiveRule>()},
      {"fegetenv fegetmode feholdexcept fegetexceptflag", "ip",
       ruleInstance<WriterRule<0>>()},
      // A model hands back what Flang's runtime has allocated by this spelling.
      {"\1free iargc_", "", ruleInstance<InactiveRule>()},
      {"getarg_", "-ppi", ruleInstance<WriterRule<1>>()},
      {"setjmp _setjmp __sigsetjmp sigsetjmp getcontext swapcontext vfork", "",
       ruleInstance<Jump>()},
      {"clock_gettime", "-ip", ruleInstance<WriterRule<1>>()},
      {"fread scanf fscanf sscanf __isoc99_scanf __isoc99_fscanf "
       "__isoc99_sscanf frexp frexpf modf modff sincos sincosf lgamma_r",
       "", ruleInstance<OpaqueCallRule>()},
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
       ruleInstance<WriterRule<0>>()},
      // The constructors of the standard exceptions.
      {"_ZNSt11logic_errorC* _ZNSt12domain_errorC* _ZNSt16invalid_argumentC* "
       "_ZNSt12length_errorC* _ZNSt12out_of_rangeC* _ZNSt13runtime_errorC* "
       "_ZNSt11range_errorC* _ZNSt14overflow_errorC* _ZNSt15underflow_errorC*",
       "-p", ruleInstance<WriterRule<0>>()},
      // Hashing, clocks, and `std::allocator<char>`, which is empty.
      {"_ZSt11_Hash_bytesPKvmm _ZNSt6chrono3_V212steady_clock3nowEv "
       "_ZNSt6chrono3_V212system_clock3nowEv _ZNSaIcEC* _ZNSaIcED*",
       "", ruleInstance<InactiveRule>()},
      {"_ZNKSt8__detail20_Prime_rehash_policy* _ZNSt13random_device* "
       "_ZSt8to_chars*",
       "-p", ruleInstance<WriterRule<0>>()},
      {"_ZNSt18condition_variable* \1_ZNSt15basic_streambuf*", "-p",
       ruleInstance<Stateful>()},
      {"\1_ZNKSt9basic_ios*", "-p", ruleInstance<InactiveRule>()},
      // Input. What may write a float or a pointer needs its model, which calls
      // the real function by the spelling with \1.
      {"_ZNSirsERd _ZNSirsERe _ZNSirsERf _ZNSirsERPv _ZNSi10_M_extractId* "
       "_ZNSi10_M_extractIe* _ZNSi10_M_extractIf* _ZNSi10_M_extractIPv* "
       "_ZNSi4read* _ZNSi8readsome*",
       "-p", ruleInstance<OpaqueCallRule>()},
      {"_ZNSiC* _ZNSiD* _ZNSiaS* _ZNSi4swap* _ZNSi6sentry*", "-p",
       ruleInstance<ManagerRule>()},
      {"_ZNSi* _ZNKSi* _ZSt2wsI* _ZStrsIcSt11char_traitsIcEE* "
       "_ZSt17__istream_extract* \1_ZNSi* \1_ZSt10from_chars*",
       "-p", ruleInstance<Stateful>()},
      // Output: the members of `std::ostream`, `<<`, `endl` and `flush`.
      {"_ZNSols* _ZNSo9_M_insertI* _ZNSo3putEc _ZNSo5writeE* _ZNSo5flushEv "
       "_ZStlsI* _ZSt16__ostream_insertI* _ZSt4endlI* _ZSt5flushI* "
       "_ZNKSt5ctypeIcE13_M_widen_initEv _ZNSo5tellpEv _ZNSo5seekp* "
       "_ZNSt13basic_ostreamIw*",
       "-p", ruleInstance<WriterRule<0>>()},
      // The state of streams, their buffers, and locales.
      {"_ZNSt8ios_base* _ZNSt9basic_iosI* _ZNKSt9basic_iosI* _ZNSt6locale* "
       "_ZSt9use_facetI* _ZSt9has_facetI* _ZNSoC* _ZNSoD* _ZNSdC* _ZNSdD* "
       "_ZNSt7__cxx1119basic_ostringstreamIc* "
       "_ZNSt7__cxx1119basic_istringstreamIc* "
       "_ZNSt7__cxx1118basic_stringstreamIc* "
       "_ZNSt7__cxx1115basic_stringbufIc* _ZNSt14basic_ofstreamIc* "
       "_ZNSt14basic_ifstreamIc* _ZNSt13basic_fstreamIc* "
       "_ZNKSt14basic_ofstreamIc* _ZNKSt14basic_ifstreamIc* "
       "_ZNKSt13basic_fstreamIc* _ZNKSt13basic_filebufIc* "
       "_ZNSt13basic_filebufIcSt11char_traitsIcEEC* "
       "_ZNSt13basic_filebufIcSt11char_traitsIcEED* "
       "_ZNSt13basic_filebufIcSt11char_traitsIcEE4open* "
       "_ZNSt13basic_filebufIcSt11char_traitsIcEE5closeEv "
       "_ZNSt15basic_streambufIcSt11char_traitsIcEEC* "
       "_ZNSt15basic_streambufIcSt11char_traitsIcEED* "
       "_ZNSt12__basic_fileIcED* _ZNKSt12__basic_fileIcE7is_openEv",
       "-p", ruleInstance<ManagerRule>()},
      // What the models of streams call on a string or buffer of their own.
      {"\1_ZNKSt7__cxx11* \1_ZNSt7__cxx11* \1_ZNSt13basic_filebuf* "
       "\1_ZSt7getline* \1_ZStrs*",
       "-p", ruleInstance<ManagerRule>()},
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
  if (isConst &&
      isListed("5emptyEv 8max_sizeEv 7compare* 4find* 5rfind* "
               "12find_* 13find_* 16find_* 17find_* 13get_allocatorEv "
               "15_M_check_length* 11_M_disjunct*",
               name))
    return ruleInstance<InactiveRule>();
  return ruleInstance<OpaqueCallRule>();
}

const Rule *autodiff::findLibraryRule(StringRef name, Operation *call) {
  if (const Rule *rule = findMathRule(name, call))
    return rule;
  if (const Rule *rule = findFortranRule(name))
    return rule;
  if (name == receiptMark)
    return ruleInstance<WriterRule<0>>();
  for (const Row &row : llvm::concat<const Row>(cRows(), cppRows()))
    if (isListed(row.names, name) && fits(row.signature, call))
      return row.rule;
  // libstdc++ reports errors through functions that never return.
  if (name.starts_with("_ZSt") && name.contains("__throw_"))
    return ruleInstance<InactiveRule>();
  return findStringRule(name);
}
