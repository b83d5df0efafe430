// LLVM reads the v0 mangling. The legacy one it takes for C++, and so leaves
// its escapes and its hash in the name.

#include "Symbols.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Demangle/Demangle.h"

using namespace llvm;

namespace enzyme_mlir::rust {

bool isRust(const Module &module) {
  const NamedMDNode *producers = module.getNamedMetadata("llvm.ident");
  return producers && any_of(producers->operands(), [](const MDNode *node) {
           auto *name = node->getNumOperands() == 1
                            ? dyn_cast<MDString>(node->getOperand(0))
                            : nullptr;
           return name && name->getString().starts_with("rustc version");
         });
}

/// The character that `$code$` stands for.
static char unescape(StringRef code) {
  unsigned char number = '?';
  if (code.consume_front("u") && !code.getAsInteger(16, number))
    return static_cast<char>(number);
  return StringSwitch<char>(code)
      .Case("LT", '<')
      .Case("GT", '>')
      .Case("LP", '(')
      .Case("RP", ')')
      .Case("RF", '&')
      .Case("BP", '*')
      .Case("SP", '@')
      .Case("C", ',')
      .Default('?');
}

static std::string readSegment(StringRef segment) {
  std::string text;
  if (segment.starts_with("_$"))
    segment = segment.drop_front();
  while (!segment.empty()) {
    if (segment.consume_front("..")) {
      text += "::";
    } else if (segment.consume_front("$")) {
      auto [code, rest] = segment.split('$');
      text += unescape(code);
      segment = rest;
    } else {
      text += segment.front();
      segment = segment.drop_front();
    }
  }
  return text;
}

static bool isHash(StringRef segment) {
  return segment.consume_front("h") && segment.size() == 16 &&
         all_of(segment, isHexDigit);
}

static std::string readLegacy(StringRef symbol) {
  SmallVector<std::string> segments;
  size_t length = 0;
  while (!symbol.consumeInteger(10, length) && length <= symbol.size()) {
    segments.push_back(readSegment(symbol.take_front(length)));
    symbol = symbol.drop_front(length);
  }
  bool isWhole =
      segments.size() > 1 && isHash(segments.back()) && symbol.starts_with("E");
  return isWhole ? join(drop_end(segments), "::") : "";
}

std::string pathOf(StringRef symbol) {
  if (symbol.consume_front("_ZN"))
    return readLegacy(symbol);
  if (!symbol.starts_with("_R"))
    return "";
  std::string mangled = symbol.split('.').first.str();
  std::string path = demangle(mangled);
  return path == mangled ? "" : path;
}

bool isIn(StringRef path, ArrayRef<StringRef> scopes) {
  path = path.ltrim("<&");
  path.consume_front("mut ");
  return any_of(scopes,
                [&](StringRef scope) { return path.starts_with(scope); });
}

/// The crates that `path` names, in order.
static SmallVector<StringRef> cratesOf(StringRef path) {
  SmallVector<StringRef> words, crates;
  SplitString(path, words, " <>()[]&*,;+=");
  for (StringRef word : words)
    if (word.contains("::") && !word.starts_with("::"))
      crates.push_back(word.split("::").first);
  return crates;
}

bool isStandard(StringRef symbol) {
  static constexpr StringLiteral standard[] = {"__rustc", "alloc", "core",
                                               "hashbrown", "std"};
  // A user's crate may have these names too, but by default not their mangling.
  static constexpr StringLiteral bundled[] = {
      "addr2line",      "adler2",      "getopts", "gimli",       "libc",
      "memchr",         "miniz_oxide", "object",  "panic_abort", "panic_unwind",
      "rustc_demangle", "std_detect",  "test",    "unwind"};
  std::string path = pathOf(symbol);
  SmallVector<StringRef> crates = cratesOf(path);
  // In `<Type as Trait>::method`, either crate may have written the method.
  if (!crates.empty() && path.front() != '<')
    crates.truncate(1);
  return !path.empty() && all_of(crates, [&](StringRef crate) {
    return is_contained(standard, crate) ||
           (symbol.starts_with("_R") && is_contained(bundled, crate));
  });
}

bool isFormatter(StringRef path) {
  return path.ends_with(">::fmt") && path.contains("core::fmt::");
}

bool runsOnce(StringRef path) {
  return isIn(path, {"std::sys::sync::once::"}) && path.ends_with("::call");
}

bool isCrateEntry(StringRef symbol) {
  return StringRef(pathOf(symbol)).starts_with("enzyme_mlir::request::run");
}

static bool isOfCrate(StringRef file) {
  auto [folder, name] = file.rsplit("/src/");
  return (folder.ends_with("rust") || folder.contains("enzyme-mlir")) &&
         is_contained({"arguments.rs", "data.rs", "functions.rs", "request.rs"},
                      name);
}

bool isLibrary(StringRef file, StringRef symbol) {
  // rustc inlines the user's closures into the library's functions, and back.
  if (file.ends_with(".rs"))
    return isIn(file, {"/rustc/", "/rust/deps/", "library/alloc/src/",
                       "library/core/src/", "library/std/src/"}) ||
           file.contains("/rustlib/src/rust/") || isOfCrate(file);
  std::string path = pathOf(symbol);
  return !path.empty() &&
         (isStandard(symbol) || isIn(path, {"enzyme_mlir::"}) ||
          StringRef(path).contains(" as enzyme_mlir::"));
}

} // namespace enzyme_mlir::rust
