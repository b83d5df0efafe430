// Tells the models of Flang's runtime what is static about their descriptors.
// See Note [Forms] in Models/Fortran/Form.h.

#ifndef ENZYMEMLIR_PLUGIN_FORTRAN_FORMS_H
#define ENZYMEMLIR_PLUGIN_FORTRAN_FORMS_H

#include "../Models/Fortran/Form.h"
#include "Descriptors.h"

#include <vector>

namespace enzyme_mlir {
struct Stub;
} // namespace enzyme_mlir

namespace enzyme_mlir::fortran {

struct Component;

inline bool isRuntime(llvm::StringRef symbol) {
  return symbol.starts_with("_FortranA");
}

/// On a call of a type-bound procedure: the host's symbols that it may reach,
/// separated by spaces.
constexpr llvm::StringLiteral bindingsAttribute = "autodiff.bindings";

/// The descriptions of the derived types that a descriptor may hold.
using Family = llvm::SmallVector<const llvm::GlobalVariable *, 2>;

class Forms {
public:
  Forms(const llvm::Module &host, llvm::ArrayRef<Stub> stubs);

  /// If `original`, in the host, calls the runtime, notes the form of each of
  /// its pointers on `copy`. If it calls a binding, notes what that may be.
  void annotate(const llvm::Instruction &original, llvm::Instruction &copy);

  /// What `call` may reach, if it is one of a type-bound procedure.
  std::optional<llvm::SmallVector<const llvm::Function *>>
  bindingsOf(const llvm::CallBase &call);

  /// The form of the descriptor at a pointer of the host.
  Form formOf(const llvm::Value *descriptor);
  Form encode(const StaticFacts &facts);
  Form encode(const Component &component);
  /// The form of values of `type`, and of none of its relatives.
  Form encodeExact(const llvm::GlobalVariable &type,
                   std::optional<unsigned> rank);
  Family familyOf(Form form) const;

  /// `types`, and those of all that their values may hold other than through a
  /// pointer.
  llvm::SetVector<const llvm::GlobalVariable *> withParts(const Family &types);

private:
  Form encode(std::optional<unsigned> rank, int type, const Family *family);
  Family relativesOf(const StaticFacts &facts) const;
  void addRequests(const llvm::Argument &parameter,
                   llvm::SmallVectorImpl<const llvm::Value *> &arguments) const;

  const llvm::Module &host;
  llvm::SmallVector<const Stub *> stubs;
  /// The user's derived types.
  Family descriptions;
  /// A form names one of these by its index. The first has all types.
  std::vector<Family> families;
  llvm::DenseMap<const llvm::Value *, Form> known;
};

/// Whether `form` is that of integers, logicals or characters.
bool isDiscrete(Form form);

/// What `Forms::annotate` has noted of argument `index`.
Form notedForm(const llvm::CallBase &call, unsigned index);

/// Replaces `call` by one of type `model`, with the forms that this has more
/// parameters for. Returns `call` itself if they differ in any other way.
llvm::CallBase *passForms(llvm::CallBase &call, llvm::FunctionType *model);

} // namespace enzyme_mlir::fortran

#endif // ENZYMEMLIR_PLUGIN_FORTRAN_FORMS_H
