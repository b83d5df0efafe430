// Sets the dialect up, and holds the generated definitions.

#include "Bytecode.h"

#include "EnzymeMLIR/Dialect/Ops.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/Transforms/InliningUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::autodiff;

static ParseResult parseActivities(OpAsmParser &parser,
                                   DenseI32ArrayAttr &attr) {
  SmallVector<int32_t> values;
  auto parseOne = [&]() -> ParseResult {
    SMLoc loc = parser.getCurrentLocation();
    StringRef word;
    if (parser.parseKeyword(&word))
      return failure();
    std::optional<Activity> activity = symbolizeActivity(word);
    if (!activity)
      return parser.emitError(loc, "expected const, active, dup or dupnoneed");
    values.push_back(static_cast<int32_t>(*activity));
    return success();
  };
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, parseOne))
    return failure();
  attr = parser.getBuilder().getDenseI32ArrayAttr(values);
  return success();
}

static void printActivities(OpAsmPrinter &printer, Operation *,
                            DenseI32ArrayAttr attr) {
  printer << '[';
  llvm::interleaveComma(attr.asArrayRef(), printer, [&](int32_t value) {
    printer << stringifyActivity(static_cast<Activity>(value));
  });
  printer << ']';
}

#include "EnzymeMLIR/Dialect/Dialect.cpp.inc"
#include "EnzymeMLIR/Dialect/Enums.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "EnzymeMLIR/Dialect/Types.cpp.inc"

/// The `type` directive cannot parse the empty list of an empty record.
static ParseResult parseFieldTypes(OpAsmParser &parser,
                                   SmallVectorImpl<Type> &types) {
  return parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren, [&] {
    return parser.parseType(types.emplace_back());
  });
}

static void printFieldTypes(OpAsmPrinter &printer, Operation *,
                            TypeRange types) {
  printer << '(' << types << ')';
}

#define GET_OP_CLASSES
#include "EnzymeMLIR/Dialect/Ops.cpp.inc"

namespace {
struct AutodiffInliner : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;
  using DialectInlinerInterface::isLegalToInline;

  bool isLegalToInline(Operation *, Region *, bool, IRMapping &) const final {
    return true;
  }
};
} // namespace

void AutodiffDialect::initialize() {
  addTypes<TapeType, ArenaType>();
  addOperations<
#define GET_OP_LIST
#include "EnzymeMLIR/Dialect/Ops.cpp.inc"
      >();
  addInterfaces<AutodiffBytecode, AutodiffInliner>();
}

Operation *AutodiffDialect::materializeConstant(OpBuilder &builder,
                                                Attribute value, Type type,
                                                Location loc) {
  return arith::ConstantOp::materialize(builder, value, type, loc);
}

/// Whether `type`, or any member or lane of it, is one of `Leaves`. Each struct
/// is visited once, since MLIR lets one contain itself.
template <typename... Leaves>
static bool holds(Type type) {
  SmallVector<Type> pending{type};
  llvm::SmallDenseSet<Type> seen;
  while (!pending.empty()) {
    type = pending.pop_back_val();
    if (isa<Leaves...>(type))
      return true;
    if (auto record = dyn_cast<LLVM::LLVMStructType>(type)) {
      if (seen.insert(record).second)
        llvm::append_range(pending, record.getBody());
    } else if (auto array = dyn_cast<LLVM::LLVMArrayType>(type)) {
      pending.push_back(array.getElementType());
    } else if (isa<VectorType, TensorType>(type)) {
      pending.push_back(cast<ShapedType>(type).getElementType());
    } else if (auto complex = dyn_cast<ComplexType>(type)) {
      pending.push_back(complex.getElementType());
    }
  }
  return false;
}

bool autodiff::holdsFloat(Type type) { return holds<FloatType>(type); }

bool autodiff::holdsPointer(Type type) {
  return holds<LLVM::LLVMPointerType, BaseMemRefType>(type);
}
