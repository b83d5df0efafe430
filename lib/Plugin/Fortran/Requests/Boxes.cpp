#include "Boxes.h"

#include "../../Models/Fortran/Form.h"
#include "../Descriptors.h"
#include "Support.h"

using namespace llvm;

namespace enzyme_mlir::fortran {

/// The members of each dimension.
enum : uint8_t { LowerBound, Extent, Stride, DimensionSize };

static StructType *boxType(IRBuilder<> &builder, unsigned rank,
                           bool hasAddendum) {
  Type *byte = builder.getInt8Ty(), *word = builder.getInt64Ty();
  SmallVector<Type *> fields{builder.getPtrTy(), word, builder.getInt32Ty()};
  fields.resize(FieldCount, byte);
  if (rank > 0)
    fields.push_back(ArrayType::get(ArrayType::get(word, DimensionSize), rank));
  if (hasAddendum)
    fields.append({builder.getPtrTy(), ArrayType::get(word, 1)});
  return StructType::get(builder.getContext(), fields);
}

/// The descriptor of `actual`, or one of zeros if that is absent.
static Value *readable(IRBuilder<> &builder, const Actual &actual) {
  if (!actual.mayBeAbsent)
    return actual.descriptor;
  Module &module = *builder.GetInsertBlock()->getModule();
  StructType *type = boxType(builder, MaxRank, /*hasAddendum=*/false);
  auto *zeros = new GlobalVariable(
      module, type, /*isConstant=*/true, GlobalValue::PrivateLinkage,
      Constant::getNullValue(type), "enzyme.absent");
  zeros->setUnnamedAddr(GlobalValue::UnnamedAddr::Global);
  return builder.CreateSelect(builder.CreateIsNull(actual.descriptor), zeros,
                              actual.descriptor);
}

Value *loadField(IRBuilder<> &builder, const Actual &actual, unsigned field) {
  if (field == ElementSizeField && actual.elementSize >= 0)
    return builder.getInt64(actual.elementSize);
  if (field == TypeField && actual.type != 0)
    return builder.getInt8(static_cast<uint8_t>(actual.type));
  StructType *type = boxType(builder, std::max<int64_t>(actual.rank, 0), false);
  return builder.CreateLoad(
      type->getElementType(field),
      builder.CreateStructGEP(type, readable(builder, actual), field));
}

Value *lengthOf(IRBuilder<> &builder, const Actual &actual) {
  int kind = actual.type == TypeCharacter4   ? 4
             : actual.type == TypeCharacter2 ? 2
                                             : 1;
  return builder.CreateUDiv(loadField(builder, actual, ElementSizeField),
                            builder.getInt64(kind));
}

/// A descriptor of this rank with a null base, and zeros where nothing is said.
static Value *header(IRBuilder<> &builder, StructType *type, unsigned rank,
                     Value *elementSize, Value *code) {
  Value *box = Constant::getNullValue(type);
  box = builder.CreateInsertValue(box, builder.getInt32(DescriptorVersion),
                                  unsigned{VersionField});
  box = builder.CreateInsertValue(box, builder.getInt8(rank),
                                  unsigned{RankField});
  box = builder.CreateInsertValue(box, code, unsigned{TypeField});
  return builder.CreateInsertValue(box, elementSize,
                                   unsigned{ElementSizeField});
}

static Value *spill(IRBuilder<> &builder, Value *box) {
  Value *variable = builder.CreateAlloca(box->getType());
  builder.CreateStore(box, variable);
  return variable;
}

Value *rebuild(const Binding &binding, Value *base, Value *keepsStrides,
               IRBuilder<> &host, Adapter &adapter) {
  IRBuilder<> &body = adapter.body();
  const Actual &actual = binding.primal;
  unsigned rank = std::max<int64_t>(binding.dummy.rank, actual.rank);
  bool mayBeDerived = actual.type == 0 || actual.type == TypeDerived;
  StructType *type =
      boxType(body, rank, mayBeDerived || binding.dummy.hasAddendum);
  Value *stride =
      adapter.importConstant(loadField(host, actual, ElementSizeField));
  Value *box =
      header(body, type, rank, stride,
             adapter.importConstant(loadField(host, actual, TypeField)));
  if (asDescriptor(type)->hasAddendum)
    box = body.CreateInsertValue(box, body.getInt8(1), unsigned{ExtraField});
  if (mayBeDerived) {
    Value *derived = actual.derived;
    if (!derived)
      derived =
          callSupport(host, "derivedType", actual.descriptor, host.getPtrTy());
    box = body.CreateInsertValue(box, adapter.importConstant(derived),
                                 FieldCount + unsigned{rank > 0});
  }
  Value *given = rank > 0 ? readable(host, actual) : nullptr;
  for (unsigned j : seq(rank)) {
    auto import = [&](unsigned member) {
      return adapter.importConstant(host.CreateLoad(
          host.getInt64Ty(),
          host.CreateGEP(type, given,
                         {host.getInt32(0), host.getInt32(FieldCount),
                          host.getInt32(j), host.getInt32(member)})));
    };
    Value *extent = import(Extent), *step = stride;
    if (keepsStrides != host.getFalse())
      step = body.CreateSelect(adapter.importConstant(keepsStrides),
                               import(Stride), stride);
    box = body.CreateInsertValue(box, body.getInt64(1),
                                 {FieldCount, j, LowerBound});
    box = body.CreateInsertValue(box, extent, {FieldCount, j, Extent});
    box = body.CreateInsertValue(box, step, {FieldCount, j, Stride});
    stride = body.CreateMul(stride, extent);
  }
  Value *descriptor =
      spill(body, body.CreateInsertValue(box, base, unsigned{BaseField}));
  if (!actual.mayBeAbsent || !binding.dummy.mayBeOptional)
    return descriptor;
  return body.CreateSelect(
      adapter.importConstant(host.CreateIsNotNull(actual.descriptor)),
      descriptor, Constant::getNullValue(body.getPtrTy()));
}

Value *unallocated(const Binding &result, IRBuilder<> &builder) {
  const Actual &actual = result.primal;
  unsigned rank = result.dummy.rank >= 0 ? result.dummy.rank
                                         : std::max<int64_t>(actual.rank, 0);
  Value *box = header(builder, boxType(builder, rank, /*hasAddendum=*/false),
                      rank, builder.getInt64(actual.elementSize),
                      builder.getInt8(actual.type));
  return spill(builder,
               builder.CreateInsertValue(box, builder.getInt8(IsAllocatable),
                                         unsigned{AttributeField}));
}

Value *unallocatedRecords(const Actual &actual, IRBuilder<> &builder) {
  unsigned rank = actual.rank;
  Value *box = header(builder, boxType(builder, rank, /*hasAddendum=*/true),
                      rank, builder.getInt64(0), builder.getInt8(TypeDerived));
  return spill(builder,
               builder.CreateInsertValue(box, actual.wholeRecords,
                                         FieldCount + unsigned{rank > 0}));
}

} // namespace enzyme_mlir::fortran
