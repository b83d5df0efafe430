#include "Decoder.h"

#include "EnzymeMLIR/Rules/Derivation.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::blas;

using Kind = Parameter::Kind;

Signature blas::signatureOf(Operation *op, SymbolTableCollection &symbols) {
  auto callee = cast<FunctionOpInterface>(
      cast<CallOpInterface>(op).resolveCallableInTable(&symbols));
  return matchSignature(callee, op).value_or(Signature{});
}

bool blas::isAddress(Value value) {
  return isa<LLVM::LLVMPointerType>(value.getType());
}

Decoder::Decoder(Operation *op, Sweep &sweep)
    : op(op), sweep(sweep),
      signature(signatureOf(op, sweep.derivation().symbols)),
      k(sweep, signature.interface) {}

std::optional<unsigned> Decoder::indexOf(StringRef name) const {
  for (auto [index, parameter] : llvm::enumerate(signature.parameters))
    if (parameter.name == name)
      return index;
  return std::nullopt;
}

Value Decoder::argument(StringRef name) const {
  std::optional<unsigned> index = indexOf(name);
  return index ? arguments[*index] : Value();
}

Value Decoder::readArgument(const Parameter &parameter, Value operand) const {
  Value value = sweep.primal(operand);
  if (parameter.kind == Kind::Array || parameter.kind == Kind::Integers)
    return value;
  Type type = parameter.kind == Kind::Scalar   ? k.element
              : parameter.kind == Kind::Option ? sweep.getI8Type()
                                               : signature.interface.integer;
  if (isAddress(value))
    value = LLVM::LoadOp::create(sweep, type, value);
  if (parameter.kind == Kind::Scalar)
    return value;
  return castInteger(sweep, value, sweep.getI64Type(), /*isSigned=*/true);
}

/// `spellings` are the number in CBLAS, and then the letters.
Value Decoder::isOption(StringRef name, ArrayRef<int> spellings) const {
  Value value = argument(name), found = k.truth(false);
  if (!value)
    return found;
  bool isLetter = signature.interface.isFortran && name != "layout";
  for (int spelling : spellings)
    if (isLetter == (spelling < 'a'))
      for (int lowering : {0, isLetter ? 'a' - 'A' : 0})
        found = k.either(found, k.equals(value, spelling + lowering));
  return found;
}

Matrix Decoder::viewOf(unsigned index) const {
  const Parameter &array = signature.parameters[index];
  auto isTransposed = [&](StringRef name) {
    return isOption(name, {112, 113, 'T', 'C'});
  };
  Value isRight = isOption("side", {142, 'R'}), turns = isTransposed("trans");
  Value isSwapped = k.either(isRight, turns);
  auto size = [&](StringRef name) {
    Value given = argument(name);
    Value other = argument(name == "m" ? "n" : "m");
    Value chosen = other ? k.pick(isSwapped, other, given) : given;
    return k.most(chosen, k.integer(0));
  };
  Value rows = size(array.sizes.take_front()), step = arguments[index + 1];
  if (array.sizes.size() == 1)
    return k.column(arguments[index], rows, step);

  Value flips = isRight;
  if (array.name == "A")
    flips = k.differ(flips, k.either(turns, isTransposed("transa")));
  if (array.name == "B")
    flips = k.differ(flips, isTransposed("transb"));
  if (array.name != "C")
    flips = k.differ(flips, isTransposed("transab"));
  StringRef second = array.sizes.drop_front();
  bool isTriangle = second == "/" || second == "=";
  Matrix m = k.general(arguments[index], rows, isTriangle ? rows : size(second),
                       k.most(step, k.integer(1)),
                       k.differ(isOption("layout", {101}), flips));
  if (!isTriangle)
    return m;
  Value isLower = k.differ(isOption("uplo", {122, 'L'}), flips);
  m = k.triangle(m, isLower, isOption("diag", {132, 'U'}));
  if (second == "=")
    m.shape = Matrix::Shape::Symmetric;
  return m;
}

Matrix Decoder::shadowOf(Value address, Matrix view) const {
  view.isShadow = true;
  view.data = {};
  if (sweep.needsShadow(address)) {
    ShadowMemory shadow = sweep.locate(address);
    view.data = shadow.pointer;
    view.exists = shadow.exists;
  }
  return view;
}

/// Puts the derivative of a value in memory, where the steps can reach it.
Matrix Decoder::slotFor(Derivative derivative) const {
  Value one = k.integer(1);
  Matrix slot = k.column({}, one, one);
  slot.isShadow = true;
  if (!derivative)
    return slot;
  slot.data = k.allocateSlot(k.element);
  slot.exists = derivative.guard;
  k.store(slot, slot.data, derivative.value);
  return slot;
}

Operand &Decoder::operandOf(unsigned index, Problem &of) const {
  StringRef name = signature.parameters[index].name;
  return name == "A" ? of.a : name == "B" ? of.b : of.c;
}

void Decoder::forEachArray(function_ref<void(unsigned)> visit) const {
  for (auto [index, parameter] : llvm::enumerate(signature.parameters))
    if (parameter.kind == Kind::Array)
      visit(index);
}

void Decoder::decode() {
  forEachArray([&](unsigned index) {
    Matrix view = viewOf(index);
    operandOf(index, problem) = {view, view,
                                 shadowOf(op->getOperand(index), view)};
  });
  problem.isTransposed = isOption("transa", {112, 113, 'T', 'C'});
  problem.info = k.integer(0);
  if (indexOf("pivots"))
    problem.pivots = {argument("pivots"),
                      k.least(problem.a.value.rows, problem.a.value.columns)};
  if (signature.returnsFloat)
    problem.result.value = k.number(0);
}

void Decoder::decodeScalars(function_ref<Derivative(Value)> derivativeOf) {
  auto scalar = [&](StringRef name) -> Scalar {
    std::optional<unsigned> index = indexOf(name);
    if (!index)
      return {k.number(1), slotFor({})};
    Value operand = op->getOperand(*index);
    if (isAddress(operand))
      return {arguments[*index], shadowOf(operand, slotFor({}))};
    return {arguments[*index],
            slotFor(sweep.isActive(operand) ? derivativeOf(operand)
                                            : Derivative())};
  };
  problem.alpha = scalar("alpha");
  problem.beta = scalar("beta");
}

void Decoder::readOutcome(Operation *call) {
  if (signature.returnsFloat)
    problem.result.value = call->getResult(0);
  Value info = signature.returnsInfo ? call->getResult(0) : Value();
  if (Value address = argument("info"))
    info = LLVM::LoadOp::create(sweep, signature.interface.integer, address);
  if (info)
    problem.info =
        castInteger(sweep, info, sweep.getI64Type(), /*isSigned=*/true);
}

/// LAPACK does nothing if it rejects an argument, as with empty arrays.
void Decoder::dropIfRejected() {
  Value zero = k.integer(0), isRejected = k.less(problem.info, zero);
  auto drop = [&](Value &size) { size = k.pick(isRejected, zero, size); };
  forEachArray([&](unsigned index) {
    Operand &operand = operandOf(index, problem);
    for (Matrix *m : {&operand.value, &operand.old, &operand.tangent}) {
      drop(m->rows);
      drop(m->columns);
    }
  });
  if (problem.pivots.count)
    drop(problem.pivots.count);
  drop(problem.info);
}
