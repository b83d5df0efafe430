// Origins as attributes. See Note [Origins].

#include "Origin.h"

#include "mlir/IR/Builders.h"

using namespace mlir;
using namespace mlir::autodiff;

static constexpr StringLiteral originAttrName = "autodiff.origin";

// In the order of the enumerators.
static constexpr StringLiteral kindNames[] = {
    "",          "affine.if", "affine.for", "affine.parallel", "scf.parallel",
    "scf.forall"};
static constexpr StringLiteral sweepNames[] = {"", "forward", "reverse"};

template <typename Enum>
static Enum parse(StringAttr name, ArrayRef<StringLiteral> names) {
  const auto *found = name ? llvm::find(names, name.getValue()) : names.end();
  return found == names.end() ? Enum::None
                              : static_cast<Enum>(found - names.begin());
}

Origin Origin::of(Operation *op) {
  auto fields = dyn_cast_if_present<DictionaryAttr>(
      op->getDiscardableAttr(originAttrName));
  if (!fields)
    return {};
  auto dimension = fields.getAs<IntegerAttr>("dimension");
  return {parse<Kind>(fields.getAs<StringAttr>("op"), kindNames),
          dimension ? dimension.getValue().trySExtValue().value_or(0) : 0,
          fields.getAs<DictionaryAttr>("attributes"),
          fields.getAs<ArrayAttr>("mapping"),
          parse<Sweep>(fields.getAs<StringAttr>("unchecked"), sweepNames),
          fields.getAs<StringAttr>("obstacle")};
}

void Origin::attachTo(Operation *op) const {
  op->removeDiscardableAttr(originAttrName);
  if (!*this)
    return;
  Builder b(op->getContext());
  NamedAttrList fields;
  fields.set("op", b.getStringAttr(kindNames[static_cast<int>(kind)]));
  if (dimension != 0)
    fields.set("dimension", b.getI64IntegerAttr(dimension));
  if (attributes && !attributes.empty())
    fields.set("attributes", attributes);
  if (mapping)
    fields.set("mapping", mapping);
  if (unchecked != Sweep::None)
    fields.set("unchecked",
               b.getStringAttr(sweepNames[static_cast<int>(unchecked)]));
  if (obstacle)
    fields.set("obstacle", obstacle);
  op->setDiscardableAttr(originAttrName, fields.getDictionary(b.getContext()));
}

Origin Origin::sequential() const {
  if (!isParallel())
    return *this;
  return {isAffine() ? Kind::AffineFor : Kind::None};
}

bool autodiff::isInParallelLoop(Operation *op) {
  for (; op; op = op->getParentOp())
    if (Origin::of(op).isParallel())
      return true;
  return false;
}

bool autodiff::isInStructuredOp(Operation *op) {
  while (op && !Origin::of(op))
    op = op->getParentOp();
  return op != nullptr;
}

bool autodiff::hasNextDimension(Operation *loop) {
  return llvm::any_of(loop->getRegion(0).front(), [](Operation &op) {
    return Origin::of(&op).dimension != 0;
  });
}
