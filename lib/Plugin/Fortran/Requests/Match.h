// Matches the actual arguments of a request with the dummies of its procedure.

#ifndef ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_MATCH_H
#define ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_MATCH_H

#include "../../Names.h"
#include "Actuals.h"
#include "Dummies.h"
#include "llvm/Support/Error.h"

namespace enzyme_mlir::fortran {

/// One dummy argument and what it gets.
struct Binding {
  enum Way : uint8_t {
    Absent,
    /// In registers, as one parameter or two.
    ByValue,
    ByAddress,
    /// In a new descriptor of contiguous memory.
    Rebuilt,
    /// In the descriptor that the requester has.
    AsGiven,
    /// A descriptor that the function fills in with its result.
    Returned,
  };

  /// Its name in messages.
  std::string name;
  /// Null for a variable after `enzyme_global`, and a result in registers.
  llvm::Argument *parameter = nullptr;
  unsigned parameterCount = 1;
  /// The hidden parameter for its length, if it has one.
  llvm::Argument *length = nullptr;
  Dummy dummy;
  Way way = ByAddress;
  Actual primal;
  /// One for each direction; or with `isStacked`, one for all.
  llvm::SmallVector<Actual, 1> shadows;
  bool isResult = false, isStacked = false, isNotOverwritten = false,
       isNeeded = true;

  bool passesOriginals() const;
  /// Whether the dummy surely accepts elements that are not adjacent.
  bool takesStrides() const;
};

struct Plan {
  llvm::Function *callee = nullptr;
  EntryPoint entry = EntryPoint::Reverse;
  unsigned width = 1;
  /// The markers that apply to the whole request.
  llvm::SmallVector<std::string, 0> flags;
  std::vector<Binding> arguments, globals;
  /// For a function. Its actuals may be left out if it returns in registers.
  std::optional<Binding> result;
  Actual tape;
  /// Whether an outer request may differentiate this one.
  bool mayBeNested = true;
};

llvm::Expected<Plan> match(const Actuals &actuals, llvm::Function &callee,
                           EntryPoint entry);

/// Sets the way of `binding`, or says why its actuals do not fit its dummy.
llvm::Error chooseWay(Binding &binding);

/// Checks the types and ranks of the shadows of `binding`.
llvm::Error checkShadows(const Binding &binding);

} // namespace enzyme_mlir::fortran

#endif // ENZYMEMLIR_PLUGIN_FORTRAN_REQUESTS_MATCH_H
