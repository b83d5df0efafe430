// What the plugin and the models of Flang's runtime agree on. C and C++.
//
// Note [Forms]
// A model that read a descriptor's rank and type at run time would be slow, and
// would show the engine one memory as several types. So a model may declare,
// after the parameters of its function, one `Form` for each of the first few
// pointers among them, be they descriptors or not. The plugin passes constants,
// and inlines an `INLINED` model before anything optimizes it.

#ifndef ENZYMEMLIR_PLUGIN_MODELS_FORTRAN_FORM_H
#define ENZYMEMLIR_PLUGIN_MODELS_FORTRAN_FORM_H

#include <stdint.h>

// NOLINTBEGIN(modernize-use-using,performance-enum-size)

/// From its lowest byte: the rank plus one, the type code, and then the number
/// of a set of derived types. Each is zero if it is unknown.
typedef int64_t Form;

enum { FormRankMask = 0xff, FormTypeShift = 8, FormFamilyShift = 16 };

enum { DescriptorVersion = 20240719, MaxRank = 15 };
enum { IsPointer = 1, IsAllocatable = 2 };

/// The codes of ISO_Fortran_binding.h that Flang gives its types.
enum {
  TypeOther = -1,
  TypeInteger1 = 7,
  TypeInteger2,
  TypeInteger4,
  TypeInteger8,
  TypeInteger16,
  TypeLogical2 = 13,
  TypeLogical4,
  TypeLogical8,
  TypeReal2 = 25,
  TypeReal3,
  TypeReal4,
  TypeReal8,
  TypeReal10,
  TypeReal16 = 31,
  TypeComplex2,
  TypeComplex3,
  TypeComplex4,
  TypeComplex8,
  TypeComplex10,
  TypeComplex16 = 38,
  TypeLogical1,
  TypeCharacter1,
  TypeDerived = 42,
  TypeCharacter2,
  TypeCharacter4,
  TypeUnsigned1,
};

/// How Flang names a type, together with its kind, in some calls and tables.
enum {
  IntegerCategory,
  UnsignedCategory,
  RealCategory,
  ComplexCategory,
  CharacterCategory,
  LogicalCategory,
  DerivedCategory,
};

/// A model must see the result as a constant.
#define TYPE_HELPER __attribute__((always_inline, unused)) static inline

/// The type code of an intrinsic type.
TYPE_HELPER int codeOfKind(int category, int kind) {
  int size = kind == 16 ? 4 : kind == 8 ? 3 : kind / 2;
  int real = kind == 16   ? TypeReal16
             : kind == 10 ? TypeReal10
             : kind == 8  ? TypeReal8
                          : TypeReal2 + kind - 2;
  switch (category) {
  case IntegerCategory:
    return TypeInteger1 + size;
  case UnsignedCategory:
    return TypeUnsigned1 + size;
  case RealCategory:
    return real;
  case ComplexCategory:
    return real + TypeComplex2 - TypeReal2;
  case CharacterCategory:
    return size ? TypeCharacter2 + size - 1 : TypeCharacter1;
  default:
    return size ? TypeLogical2 + size - 1 : TypeLogical1;
  }
}

/// The size of a value of an intrinsic type, or of one character.
TYPE_HELPER int64_t sizeOfKind(int category, int kind) {
  int64_t part = kind == 3 ? 2 : kind == 10 ? 16 : kind;
  return category == ComplexCategory ? 2 * part : part;
}

// NOLINTEND(modernize-use-using,performance-enum-size)

#endif // ENZYMEMLIR_PLUGIN_MODELS_FORTRAN_FORM_H
