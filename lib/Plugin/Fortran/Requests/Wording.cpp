#include "Wording.h"

#include "../../Models/Fortran/Form.h"
#include "../../Names.h"
#include "../../Trace.h"
#include "Adapter.h"
#include "Support.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

namespace enzyme_mlir::fortran {

bool hasFortran(const Module &module) {
  NamedMDNode *compilers = module.getNamedMetadata("llvm.ident");
  return compilers && any_of(compilers->operands(), [](const MDNode *node) {
           auto *name = node->getNumOperands() > 0
                            ? dyn_cast_or_null<MDString>(node->getOperand(0))
                            : nullptr;
           return name && name->getString().contains("flang");
         });
}

bool isUnoptimizedFortran(const Module &module) {
  // Flang adds the second flag only when it writes bitcode for a link.
  return hasFortran(module) && module.getSourceFileName() != "ld-temp.o" &&
         !module.getModuleFlag("EnableSplitLTOUnit");
}

bool isFortranName(StringRef symbol) {
  symbol = originalName(symbol);
  return isInternalName(symbol) ||
         (symbol.ends_with("_") && !symbol.starts_with("_"));
}

/// The parts of a mangled name each start with capitals, and have none after.
static SmallVector<StringRef> partsOf(StringRef symbol) {
  SmallVector<StringRef> parts;
  for (symbol = originalName(symbol).drop_front(2); !symbol.empty();) {
    symbol = symbol.drop_while(isUpper);
    parts.push_back(symbol.take_until(isUpper));
    symbol = symbol.drop_front(parts.back().size());
  }
  return parts;
}

std::string sourceName(StringRef symbol) {
  symbol = originalName(symbol);
  if (symbol == "_QQmain")
    return "the main program";
  if (!isInternalName(symbol))
    return isFortranName(symbol) ? symbol.drop_back().str()
                                 : readableName(symbol);
  SmallVector<StringRef> parts = partsOf(symbol);
  return (parts.empty() ? symbol : parts.back()).str();
}

std::string hostNameOf(StringRef symbol) {
  SmallVector<StringRef> parts = partsOf(symbol);
  return parts.size() < 2 ? "" : parts[parts.size() - 2].str();
}

std::string typeName(int code) {
  constexpr StringLiteral kinds[] = {"2", "3", "4", "8", "10", "10", "16"};
  if (code >= TypeReal2 && code <= TypeReal16)
    return ("real(" + kinds[code - TypeReal2] + ")").str();
  if (code >= TypeComplex2 && code <= TypeComplex16)
    return ("complex(" + kinds[code - TypeComplex2] + ")").str();
  if (code == TypeCharacter1 || code == TypeCharacter2 ||
      code == TypeCharacter4)
    return "character";
  if (code == TypeLogical1 || (code >= TypeLogical2 && code <= TypeLogical8))
    return "logical";
  if (code >= TypeInteger1 && code <= TypeInteger16)
    return "integer(" + utostr(1U << (code - TypeInteger1)) + ")";
  return code == TypeDerived ? "a derived type" : "unsigned";
}

static std::string withSourceNames(StringRef message, const Module &module) {
  auto isSymbolCharacter = [](char c) { return isAlnum(c) || c == '_'; };
  std::string text;
  while (!message.empty()) {
    StringRef word = message.take_while(isSymbolCharacter);
    if (word.empty())
      word = message.take_front();
    message = message.drop_front(word.size());
    if (message.starts_with(hostSuffix) && isFortranName(word))
      message = message.drop_while(
          [&](char c) { return isSymbolCharacter(c) || c == '.'; });
    bool isSymbol = isInternalName(word) ||
                    (isFortranName(word) && module.getNamedValue(word));
    if (word == "_QQmain" && StringRef(text).ends_with("'") &&
        message.consume_front("'"))
      text.pop_back();
    text += isSymbol ? sourceName(word) : word.str();
  }
  return text;
}

/// Each pattern of C's advice, and what Fortran has in its place.
static constexpr std::pair<StringLiteral, StringLiteral> remedies[] = {
    {R"(void \*__enzyme_register_gradient_[^ ]* = \{\(void \*\)([^,]*),[^;]*;)",
     R"(call enzyme_register_gradient(\1, reverse=rule))"},
    {R"(void \*__enzyme_register_derivative_[^ ]* = \{\(void \*\)([^,]*),[^;]*;)",
     R"(call enzyme_register_derivative(\1, rule))"},
    {R"(__attribute__\(\(enzyme_inactive\)\))",
     "'call enzyme_inactive(procedure)'"},
    {R"(__attribute__\(\(enzyme_function_like\("name"\)\)\))",
     R"('call enzyme_function_like(procedure, "name")')"},
    {R"(define the global with __attribute__\(\(annotate\([^)]*\)\)\))",
     "pass it after 'enzyme_global' instead"},
    {R"(, or declare its function __attribute__\(\(pure\)\) if it has none)",
     ""},
    {"declare the loop's pointers 'restrict'",
     "make the loop's arrays dummy arguments without 'target'"},
    {"give containers their final size before the request, and copy into them "
     "rather than move",
     "allocate each array in its final shape before the request, and assign to "
     "its section '(:)'"},
    {"pass it as 'enzyme_dup, pointer, shadow', with a zeroed shadow",
     "drop 'enzyme_const', and follow it with a zeroed shadow"},
    {", or state that with __enzyme_double, __enzyme_float, __enzyme_integer "
     "or __enzyme_pointer",
     ""},
    {"in this translation unit", "in this file"},
    {"'__enzyme_(autodiff|fwddiff|augmentfwd|reverse)'", R"('enzyme_\1')"},
};

std::string inFortranTerms(StringRef message, const Module &module,
                           bool withRemedies) {
  std::string text = withSourceNames(message, module);
  for (auto [pattern, replacement] : remedies)
    for (Regex advice(pattern); withRemedies && advice.match(text);)
      text = advice.sub(replacement, text);
  return text;
}

bool isFortran(const Position &position, const Module &module) {
  return hasFortran(module) &&
         (isUnoptimizedFortran(module) || isFortranName(position.function));
}

std::pair<StringRef, unsigned> lineOfRuntimeCall(const Instruction &instruction,
                                                 const Module &host) {
  const auto *call = dyn_cast<CallBase>(&instruction);
  if (!call || !call->getCalledOperand()->getName().starts_with("_FortranA"))
    return {};
  for (auto [name, next] :
       zip(call->args(), drop_begin(call->args(), !call->arg_empty()))) {
    const GlobalVariable *global =
        isa<GlobalVariable>(name)
            ? host.getNamedGlobal(originalName(name->getName()))
            : nullptr;
    const auto *path =
        global && global->hasInitializer()
            ? dyn_cast<ConstantDataArray>(global->getInitializer())
            : nullptr;
    const auto *line = dyn_cast<ConstantInt>(next);
    if (path && path->isCString() && line && line->getBitWidth() == 32)
      return {path->getAsCString(), line->getZExtValue()};
  }
  // A statement of input or output names its line only where it begins.
  const auto *start =
      call->arg_empty() ? nullptr : dyn_cast<CallBase>(call->getArgOperand(0));
  return start ? lineOfRuntimeCall(*start, host)
               : std::pair<StringRef, unsigned>();
}

void hideAdapters(Trace &trace) {
  SmallVector<Position> frames;
  for (const Position &frame : trace.frames) {
    StringRef symbol = frame.function;
    // Such code has no line, and may go by the name of what it wraps.
    bool isOwn = symbol.starts_with(supportPrefix) ||
                 symbol.contains(adapterSuffix) ||
                 (!frames.empty() && frame.line == 0 &&
                  originalName(symbol) == originalName(frames.back().function));
    if (!isOwn)
      frames.push_back(frame);
  }
  if (frames.empty())
    frames.push_back(trace.request.value_or(trace.frames.front()));
  trace.frames = frames;
}

void respellStops(Module &derivatives, const Module &host) {
  if (!hasFortran(host))
    return;
  for (GlobalVariable &global : derivatives.globals()) {
    auto *text = global.hasInitializer()
                     ? dyn_cast<ConstantDataArray>(global.getInitializer())
                     : nullptr;
    if (text && text->isCString() &&
        text->getAsCString().starts_with("EnzymeMLIR: "))
      global.replaceInitializer(ConstantDataArray::getString(
          host.getContext(), inFortranTerms(text->getAsCString(), host,
                                            isUnoptimizedFortran(host))));
  }
}

} // namespace enzyme_mlir::fortran
