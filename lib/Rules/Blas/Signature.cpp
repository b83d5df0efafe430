#include "Signature.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::blas;

using Kind = Parameter::Kind;

namespace {
struct Name {
  enum class Family : uint8_t { Fortran, CBLAS, LAPACKE };

  Family family;
  /// Such as "dgemm".
  StringRef routine;
  /// With the mark of 64-bit integers, if there is one.
  StringRef suffix;
};
} // namespace

using Family = Name::Family;

static std::optional<Name> parseName(StringRef symbol) {
  Family family = symbol.consume_front("cblas_")     ? Family::CBLAS
                  : symbol.consume_front("LAPACKE_") ? Family::LAPACKE
                                                     : Family::Fortran;
  StringRef routine = symbol;
  if (family == Family::Fortran) {
    if (!routine.consume_back("_64_") && !routine.consume_back("_"))
      return std::nullopt;
  } else if (!routine.consume_back("64_")) {
    routine.consume_back("_64");
  }
  StringRef suffix = symbol.drop_front(routine.size());
  if (family == Family::LAPACKE)
    routine.consume_back("_work");
  return Name{family, routine, suffix};
}

static bool isListed(StringRef words, StringRef word) {
  return llvm::is_contained(llvm::split(words, ' '), word);
}

static SmallVector<Parameter, 16> parseParameters(StringRef text) {
  SmallVector<Parameter, 16> parameters;
  for (StringRef word : llvm::split(text, ' ')) {
    bool isWritten = word.consume_front("!");
    auto [name, sizes] = word.split(':');
    Kind kind = Kind::Option;
    if (!sizes.empty())
      kind = Kind::Array;
    else if (name.size() == 1)
      kind = Kind::Size;
    else if (isListed("alpha beta", name))
      kind = Kind::Scalar;
    else if (isListed("pivots info", name))
      kind = Kind::Integers;
    parameters.push_back({kind, name, sizes, isWritten});
    if (kind == Kind::Array)
      parameters.push_back({Kind::Step, {}, {}});
  }
  return parameters;
}

/// A function of the same name but other types is someone else's.
static bool fits(const Signature &signature, bool isFortran, Operation *call) {
  size_t count = signature.parameters.size();
  if (call->getNumOperands() < count || call->getNumResults() > 1 ||
      (!isFortran && call->getNumOperands() > count))
    return false;
  Type element = signature.interface.element;
  for (auto [index, type] : llvm::enumerate(call->getOperandTypes())) {
    Kind kind = index < count ? signature.parameters[index].kind : Kind::Size;
    bool isAddress = kind == Kind::Array || kind == Kind::Integers ||
                     (isFortran && index < count);
    if (isAddress ? type != LLVM::LLVMPointerType::get(type.getContext())
        : kind == Kind::Scalar ? type != element
                               : !type.isSignlessInteger())
      return false;
  }
  if (call->getNumResults() == 0)
    return !signature.returnsFloat && !signature.returnsInfo;
  Type result = call->getResult(0).getType();
  return signature.returnsFloat ? result == element
                                : result.isSignlessInteger();
}

std::optional<Signature> blas::matchSignature(FunctionOpInterface callee,
                                              Operation *call) {
  std::optional<Name> name = parseName(callee.getName());
  if (!name ||
      (!name->routine.starts_with("s") && !name->routine.starts_with("d")))
    return std::nullopt;
  const Routine *routine = findRoutine(name->routine.drop_front());
  if (!routine)
    return std::nullopt;

  Signature signature{routine, {}, {}};
  StringRef text = routine->parameters;
  bool isLapack = text.ends_with("!info");
  signature.returnsFloat = text.consume_front("= ");
  signature.returnsInfo =
      name->family == Family::LAPACKE && text.consume_back(" !info");
  auto &parameters = signature.parameters = parseParameters(text);
  bool hasMatrix = llvm::any_of(parameters, [](const Parameter &parameter) {
    return parameter.sizes.size() == 2;
  });
  if (name->family != Family::Fortran && hasMatrix)
    parameters.insert(parameters.begin(), {Kind::Option, "layout", {}});

  Builder b(call->getContext());
  Interface &interface = signature.interface;
  interface.element = name->routine[0] == 's' ? b.getF32Type() : b.getF64Type();
  if (name->family == (isLapack ? Family::CBLAS : Family::LAPACKE) ||
      !fits(signature, name->family == Family::Fortran, call))
    return std::nullopt;

  // LAPACKE is built on the Fortran interface.
  auto llvm = dyn_cast<LLVM::LLVMFuncOp>(*callee);
  interface.isFortran = name->family != Family::CBLAS;
  interface.isOptional =
      isLapack || (llvm && llvm.getLinkage() == LLVM::Linkage::ExternWeak);
  interface.suffix = name->suffix;
  if (name->family == Family::LAPACKE)
    interface.suffix = name->suffix.empty() ? "_" : "_64_";
  interface.integer = name->family == Family::CBLAS
                          ? call->getOperands().back().getType()
                          : b.getIntegerType(name->suffix.size() > 1 ? 64 : 32);
  return signature;
}

/// LAPACK names a routine by a kind of matrix and an operation.
static bool isMatrixRoutine(StringRef name) {
  return isListed("bd gb ge gg gt hb he hp hs la op or pb po pp ps pt sb sp st "
                  "sy tb tp tr tz un up",
                  name.take_front(2)) &&
         isListed(
             "mv mm sv sm r r2 rk r2k ru rc mmt trf trs tri tf2 ti2 con "
             "equ rfs svx svd sdd ls lsd lss lsy lse ev evd evr evx gv gvd "
             "gvx qrf qp3 lqf qlf rqf gqr glq mqr mlq trd hrd brd eqr bal "
             "bak cpy set scl swp srt nge nsy ntr rnv rfg rtg uum",
             name.drop_front(2));
}

bool blas::isLibraryRoutine(StringRef symbol) {
  std::optional<Name> name = parseName(symbol);
  if (!name || name->routine.empty())
    return false;
  StringRef rest = name->routine.drop_front();
  if (name->family != Family::Fortran)
    return !isListed("gees geesx gges gges3 ggesx", rest);
  return StringRef("sdcz").contains(name->routine.front()) &&
         (isListed("dot dotc dotu sdot dsdot nrm2 cnrm2 znrm2 asum casum zasum "
                   "scal sscal dscal axpy axpby copy swap rot rotg rotm rotmg",
                   rest) ||
          (rest.size() > 2 && isMatrixRoutine(rest)));
}

bool blas::isQuery(StringRef symbol) {
  if (isListed("openblas_get_num_threads openblas_set_num_threads", symbol))
    return true;
  std::optional<Name> name = parseName(symbol);
  return name && isListed("isamax idamax icamax izamax isamin idamin slamch "
                          "dlamch lsame ilaenv",
                          name->routine);
}
