// Reads the constant descriptions that Flang emits for derived types. Their
// layout is that of its module __fortran_type_info.

#ifndef ENZYMEMLIR_PLUGIN_FORTRAN_TYPEINFO_H
#define ENZYMEMLIR_PLUGIN_FORTRAN_TYPEINFO_H

#include "llvm/IR/Module.h"

namespace enzyme_mlir::fortran {

struct Component {
  enum Genre : uint8_t { Data = 1, Pointer, Allocatable, Automatic };

  Genre genre;
  /// A code of Models/Fortran/Form.h.
  int type;
  unsigned rank;
  uint64_t offset;
  /// Zero if the length of its characters is deferred.
  uint64_t elementSize;
  /// Of `Data` that is an array.
  llvm::SmallVector<int64_t, 2> extents;
  /// Its declared type, if that is derived.
  const llvm::GlobalVariable *derived;
  /// Its default value, or null.
  const llvm::Constant *initial;

  bool hasDescriptor() const { return genre != Data; }
  /// Whether it is of a derived type, or may be.
  bool isDerived() const;
  uint64_t count() const;
};

struct ProcedurePointer {
  uint64_t offset;
  /// Null if it starts out disassociated.
  const llvm::Function *initial;
};

/// A defined assignment or a final procedure.
struct SpecialBinding {
  enum Which : uint8_t {
    ScalarAssignment = 1,
    ElementalAssignment,
    ElementalFinal = 7,
    AssumedRankFinal,
    /// The one for rank `r` is `ScalarFinal + r`.
    ScalarFinal,
  };

  const llvm::Function *procedure = nullptr;
  /// Bit `i` says that argument `i` is passed as a descriptor.
  unsigned descriptors = 0;
};

class DerivedType {
public:
  explicit DerivedType(const llvm::GlobalVariable &description)
      : description(description) {}

  llvm::StringRef name() const;
  uint64_t size() const;
  /// The parent, if there is one, is the first.
  llvm::SmallVector<Component, 0> components() const;
  llvm::SmallVector<ProcedurePointer> procedurePointers() const;
  /// Its type-bound procedures by slot; null where one is deferred.
  llvm::SmallVector<const llvm::Function *> bindings() const;
  SpecialBinding special(unsigned which) const;
  const llvm::GlobalVariable *parent() const;

  bool needsInitialization() const;
  bool needsDestruction() const;
  bool needsFinalization() const;

private:
  const llvm::GlobalVariable &description;
};

/// Whether `global` describes a derived type, and has its contents.
bool isDescription(const llvm::GlobalVariable &global);

/// The description of the derived type that Flang lowered to `record`, or null.
const llvm::GlobalVariable *descriptionOf(const llvm::StructType &record,
                                          const llvm::Module &module);

} // namespace enzyme_mlir::fortran

#endif // ENZYMEMLIR_PLUGIN_FORTRAN_TYPEINFO_H
