#include "Signature.h"

#include "EnzymeMLIR/Dialect/Annotations.h"
#include "EnzymeMLIR/Rules/Derivation.h"
#include "EnzymeMLIR/Support/Wording.h"
#include "llvm/Demangle/Demangle.h"

using namespace mlir;
using namespace mlir::autodiff;
using namespace mlir::autodiff::custom;

bool RuleFunction::uses(unsigned index) const {
  if (index >= function.getNumArguments() ||
      function.getArgAttr(index, LLVM::LLVMDialect::getReadnoneAttrName()))
    return false;
  return function.isExternal() || !function.getArgument(index).use_empty();
}

SmallVector<Value> RuleFunction::call(Emitter &b, ValueRange arguments) const {
  if (!isLLVM())
    return func::CallOp::create(b, cast<func::FuncOp>(function), arguments)
        .getResults();
  Value record =
      LLVM::CallOp::create(b, cast<LLVM::LLVMFuncOp>(function), arguments)
          .getResult();
  SmallVector<Value> members;
  for (int64_t index = 0; index < memberCount(record.getType()); ++index)
    members.push_back(LLVM::ExtractValueOp::create(b, record, index));
  return members;
}

StringRef custom::attributeOf(Role role) {
  if (role == Role::Tangent)
    return tangentRuleAttrName;
  return role == Role::Forward ? forwardRuleAttrName : reverseRuleAttrName;
}

Rules::Rules(Operation *callee, SymbolTableCollection &symbols) {
  auto find = [&](Role role) -> RuleFunction {
    auto name =
        callee ? callee->getAttrOfType<FlatSymbolRefAttr>(attributeOf(role))
               : nullptr;
    Operation *rule =
        name ? symbols.lookupNearestSymbolFrom(callee, name) : nullptr;
    if (!isa_and_nonnull<func::FuncOp, LLVM::LLVMFuncOp>(rule))
      return {};
    return {cast<FunctionOpInterface>(rule)};
  };
  tangent = find(Role::Tangent);
  forward = find(Role::Forward);
  reverse = find(Role::Reverse);
}

Rules::Rules(Operation *call, const Derivation &derivation)
    : Rules(derivation.program.behavior(call).symbol, derivation.symbols) {}

RuleFunction Rules::of(Role role) const {
  if (role == Role::Tangent)
    return tangent;
  return role == Role::Forward ? forward : reverse;
}

bool custom::isPointer(Value value) {
  return isa<LLVM::LLVMPointerType>(value.getType());
}

bool custom::isShadowed(Type type) {
  auto memref = dyn_cast<BaseMemRefType>(type);
  return memref ? holdsFloat(memref.getElementType())
                : isa<LLVM::LLVMPointerType>(type);
}

/// Each of `types`, followed by its shadow or its tangent if it has one.
static SmallVector<Type> paired(TypeRange types, bool withTangents) {
  SmallVector<Type> pairs;
  for (Type type : types)
    pairs.append(isShadowed(type) || (withTangents && holdsFloat(type)) ? 2 : 1,
                 type);
  return pairs;
}

SmallVector<Type> Rules::savedTypes(TypeRange results) const {
  if (!forward)
    return {};
  ArrayRef<Type> returned = forward.function.getResultTypes();
  if (!forward.isLLVM())
    return llvm::to_vector(returned.drop_front(
        std::min(returned.size(), paired(results, false).size())));
  auto record =
      returned.empty() ? nullptr : dyn_cast<LLVM::LLVMStructType>(returned[0]);
  if (record && !record.getBody().empty())
    return {record.getBody().front()};
  return {LLVM::LLVMStructType::getLiteral(forward.function.getContext(), {})};
}

static Type functionType(RuleFunction rule, ArrayRef<Type> inputs,
                         ArrayRef<Type> outputs) {
  MLIRContext *context = rule.function.getContext();
  if (!rule.isLLVM())
    return FunctionType::get(context, inputs, outputs);
  if (!llvm::all_of(llvm::concat<const Type>(inputs, outputs),
                    [](Type type) { return LLVM::isCompatibleType(type); }))
    return nullptr;
  return LLVM::LLVMFunctionType::get(
      LLVM::LLVMStructType::getLiteral(context, outputs), inputs);
}

Type Rules::expectedType(Role role, TypeRange arguments,
                         TypeRange results) const {
  RuleFunction rule = of(role);
  SmallVector<Type> inputs = paired(arguments, role == Role::Tangent);
  SmallVector<Type> outputs = paired(results, role == Role::Tangent);
  SmallVector<Type> saved = savedTypes(results);
  if (role == Role::Forward)
    outputs.insert(rule.isLLVM() ? outputs.begin() : outputs.end(),
                   saved.begin(), saved.end());
  if (role != Role::Reverse)
    return functionType(rule, inputs, outputs);
  for (Type type : results)
    if (holdsFloat(type) || (isShadowed(type) && !rule.isLLVM()))
      inputs.push_back(type);
  llvm::append_range(inputs, saved);
  return functionType(rule, inputs,
                      llvm::filter_to_vector(arguments, holdsFloat));
}

unsigned custom::parameterOf(OpOperand &operand, bool withTangents) {
  OperandRange earlier =
      operand.getOwner()->getOperands().take_front(operand.getOperandNumber());
  return paired(earlier.getTypes(), withTangents).size();
}

SmallVector<std::pair<OpOperand *, unsigned>>
custom::pointerParameters(Operation *call) {
  SmallVector<std::pair<OpOperand *, unsigned>> pointers;
  for (OpOperand &operand : call->getOpOperands())
    if (isPointer(operand.get()))
      pointers.emplace_back(&operand, parameterOf(operand));
  return pointers;
}

std::string custom::calleeName(Operation *call, const Sweep &sweep) {
  StringRef symbol = SymbolTable::getSymbolName(sweep.behavior(call).symbol);
  return llvm::demangle(symbol.split('.').first);
}

std::string custom::nameOperand(OpOperand &operand) {
  return "argument " + std::to_string(operand.getOperandNumber() +
                                      isFromSource(operand.getOwner()));
}

std::string custom::startOfRefusal(Operation *call, const Sweep &sweep) {
  return "cannot use the custom rule of '" + calleeName(call, sweep) + "': ";
}

InFlightDiagnostic custom::refuse(Operation *call, const Sweep &sweep) {
  return sweep.program().error(call) << startOfRefusal(call, sweep);
}
