// What a front end tells a request of pointers into the same memory.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_SYNTHESIZE_ALIASATTR_H
#define ENZYMEMLIR_LIB_TRANSFORMS_SYNTHESIZE_ALIASATTR_H

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinAttributes.h"

#include <cstdint>
#include <optional>

namespace mlir::autodiff {

/// On a request: an array of `KnownAlias`. It only draws warnings.
constexpr StringLiteral aliasesAttrName = "autodiff.aliases";

/// The pointer that loads at the offsets `path` yield, from the address of
/// `global` or else from `argument`, is `offset` bytes into the object `block`.
struct KnownAlias {
  StringAttr global;
  int64_t argument;
  ArrayRef<int64_t> path;
  int64_t block;
  int64_t offset;

  Attribute toAttribute(MLIRContext *context) const {
    Builder b(context);
    SmallVector<int64_t> numbers{argument, block, offset};
    llvm::append_range(numbers, path);
    return b.getArrayAttr({global ? Attribute(global) : b.getUnitAttr(),
                           b.getDenseI64ArrayAttr(numbers)});
  }

  static std::optional<KnownAlias> from(Attribute attribute) {
    auto pair = dyn_cast<ArrayAttr>(attribute);
    auto array = pair && pair.size() == 2 ? dyn_cast<DenseI64ArrayAttr>(pair[1])
                                          : nullptr;
    if (!array || array.size() < 3)
      return std::nullopt;
    return KnownAlias{dyn_cast<StringAttr>(pair[0]), array[0],
                      array.asArrayRef().drop_front(3), array[1], array[2]};
  }
};

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_SYNTHESIZE_ALIASATTR_H
