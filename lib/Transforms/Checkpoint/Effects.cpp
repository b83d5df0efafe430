#include "Effects.h"

#include "../../Rules/FortranRuntime.h"
#include "../../Rules/Library.h"
#include "../../Rules/OpenMP/OpenMP.h"
#include "EnzymeMLIR/Rules/Unwinding.h"
#include "EnzymeMLIR/Support/Receipts.h"
#include "Steps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::autodiff;

static constexpr std::pair<StringLiteral, Effect> rows[] = {
    {"abort exit _exit _Exit __assert_fail __stack_chk_fail __chk_fail "
     "_ZSt9terminatev _ZSt21__glibcxx_assert_fail*",
     Effect::Leaves},
    {"strlen strnlen strcmp strncmp strcasecmp strncasecmp strspn strcspn "
     "memcmp bcmp wcslen wcscmp strchr strrchr strchrnul strstr strcasestr "
     "strpbrk memchr memrchr rawmemchr memmem atoi atol atoll atof abs labs "
     "llabs div ldiv lldiv isalnum isalpha isblank iscntrl isdigit isgraph "
     "islower isprint ispunct isspace isupper isxdigit tolower toupper "
     "__ctype_* nan nanf nanl fegetround omp_get_thread_num "
     "omp_get_num_threads omp_get_max_threads _ZSt11_Hash_bytesPKvmm "
     "\1_ZNKSt9basic_iosIcSt11char_traitsIcEE5widenEc "
     "iargc_ \1free _ZNSaIcE* _ZNKSt7__cxx1112basic_string* \1__dynamic_cast",
     Effect::Repeats},
    {"printf fprintf dprintf vprintf vfprintf __printf_chk __fprintf_chk "
     "__vprintf_chk __vfprintf_chk puts fputs putchar putc fputc fwrite "
     "fputs_unlocked fwrite_unlocked fflush perror sprintf snprintf "
     "__sprintf_chk __snprintf_chk usleep sleep sched_yield printF32 printF64 "
     "printI64 printNewline printMemrefF32 printMemrefF64",
     Effect::Prints},
    {"_ZNSols* _ZNSo9_M_insertI* _ZNSo3putEc _ZNSo5writeE* _ZNSo5flushEv "
     "_ZStlsI* _ZSt16__ostream_insertI* _ZSt4endlI* _ZSt5flushI* "
     "_ZNKSt5ctypeIcE13_M_widen_initEv "
     "_ZNSt9basic_iosIcSt11char_traitsIcEE5clear* "
     "_ZNSt9basic_iosIcSt11char_traitsIcEE8setstate*",
     Effect::Streams},
    {"fesetround fesetmode fesetenv feupdateenv", Effect::Rounds},
};

static Effect effectOfRole(RuntimeRole role) {
  switch (role) {
  case RuntimeRole::Queries:
  case RuntimeRole::Fills:
    return Effect::Repeats;
  case RuntimeRole::Acts:
  case RuntimeRole::Receives:
    return Effect::Acts;
  case RuntimeRole::Leaves:
    return Effect::Leaves;
  case RuntimeRole::Rounds:
    return Effect::Rounds;
  default:
    return Effect::Other;
  }
}

Effect autodiff::effectOf(Operation *op, const Behavior &behavior) {
  StringRef name = calleeNameOf(op);
  if (auto intrinsic = dyn_cast<LLVM::CallIntrinsicOp>(op);
      intrinsic && intrinsic.getIntrin() == "llvm.set.rounding")
    return Effect::Rounds;
  if (openmp::isRepeatable(name))
    return Effect::Repeats;
  if (name == receiptMark)
    return Effect::Receipt;
  if (std::optional<RuntimeRole> role = roleInRuntime(name))
    return effectOfRole(*role);
  // Assertions, traps, hints, and saving and restoring the stack.
  if (name.empty())
    return behavior.isVolatile || !behavior.written.empty() ? Effect::Other
                                                            : Effect::Leaves;
  if (name.starts_with(unwindMarkerPrefix) ||
      (name.starts_with("_ZSt") && name.contains("__throw_")))
    return Effect::Leaves;
  for (auto [names, effect] : rows)
    if (isListed(names, name))
      return effect;
  return Effect::Other;
}
