// The engine words its messages for C, and knows no other source language.

#include "Wording.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace enzyme_mlir::rust {

namespace {
/// From `start` to the end of its line, a message gets `replacement` instead.
struct Rewording {
  StringLiteral start, replacement;
};
} // namespace

static constexpr Rewording rewordings[] = {
    {"cannot differentiate this call of 'std::thread::",
     "cannot differentiate a thread that may use active data; make the request "
     "inside the thread"},
    {"cannot differentiate this call of '<std::sys::sync::once::",
     "cannot differentiate a lazy initialization that may use active data; "
     "force it before the request, and pass its value in"},
    {"state that with __enzyme_double",
     "pass its floats through enzyme_mlir::constant"},
    {"if its function approximates a math function",
     "give it its derivative with enzyme_mlir::with_slope, or none with "
     "enzyme_mlir::constant"},
    {"to give it a custom rule, write",
     "to give a function of one float its derivative, call it through "
     "enzyme_mlir::with_slope"},
    {"if no derivative should pass through it",
     "if no derivative should pass through it, pass it "
     "enzyme_mlir::constant(x), or call it inside enzyme_mlir::inactive"},
    {"no linked bitcode defines it",
     "it is not written in Rust, or the program lacks lto = \"fat\""},
    {"define it in this translation unit",
     "set lto = \"fat\" in the profile, or pass -C lto=fat"},
    {"define the target in this translation unit",
     "point it at a function that is written in Rust"},
    {"move it into a function",
     "use enzyme_mlir::with_slope or enzyme_mlir::constant"},
    {"active data is stored in the constant argument",
     "active data is stored in a constant argument or a captured variable, and "
     "may be read back without its derivative; make it a local variable, or "
     "pass it by '&mut' without 'const'"},
    {"compile this file with the plugin",
     "add -C no-prepopulate-passes to the flags of rustc"},
};

std::string reword(StringRef text) {
  return join(map_range(split(text, '\n'),
                        [](StringRef line) {
                          for (auto [start, replacement] : rewordings)
                            if (size_t at = line.find(start);
                                at != StringRef::npos)
                              return (line.take_front(at) + replacement).str();
                          return line.str();
                        }),
              "\n");
}

bool losesDerivative(StringRef text) {
  return text.contains("read back without its derivative") ||
         text.contains("the optimizer may have used one for the other");
}

bool isRuledOutByCrate(StringRef text) {
  return text.contains("if this replaces the memory of");
}

} // namespace enzyme_mlir::rust
