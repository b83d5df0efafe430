// Note [Flang's tags]
// Flang gives each variable and dummy argument of a procedure a TBAA type of
// its own. That is true of one call only: after `step(u, v)` and `step(v, u)`
// are inlined, it claims that the two calls do not communicate. Across
// procedures it claims nothing, not even that a descriptor is no float. So the
// first fact becomes alias scopes, which the inliner renews, and the second a
// common tree.

#include "Accesses.h"

#include "../Types/SourceTypes.h"
#include "Descriptors.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/Operator.h"

using namespace llvm;

namespace enzyme_mlir::fortran {

/// Each scope is listed on the accesses of all the others.
static constexpr unsigned maxScopes = 64;

/// The engine knows types by the names that Clang uses, and trusts an integer
/// most if it is the member of some `record`.
static void tag(Instruction &access, ArrayRef<StringRef> lineage,
                StringRef record = "", StringRef root = "EnzymeMLIR Fortran") {
  MDBuilder builder(access.getContext());
  MDNode *type = builder.createTBAARoot(root);
  for (StringRef name : lineage)
    type = builder.createTBAAScalarTypeNode(name, type);
  MDNode *base = record.empty()
                     ? type
                     : builder.createTBAAStructTypeNode(record, {{type, 0}});
  access.setMetadata(LLVMContext::MD_tbaa,
                     builder.createTBAAStructTagNode(base, type, 0));
}

static void tagField(Instruction &access) {
  if (getLoadStoreType(&access)->isPointerTy())
    tag(access, {"any pointer"});
  else
    tag(access, {"long"}, "Fortran descriptor");
}

/// `equivalence` and `transfer` let any data alias any other.
static void tagData(Instruction &access) { tag(access, {"data"}); }

static void tagComponent(Instruction &access) {
  tag(access, {"data", "int"}, "component");
}

/// The derived type or the descriptor that `address` selects a member of.
static Type *recordAround(const Value *address) {
  while (const auto *step = dyn_cast_or_null<GEPOperator>(address)) {
    if (isRecord(step->getSourceElementType()))
      return step->getSourceElementType();
    address = step->getPointerOperand();
  }
  return nullptr;
}

/// The derived type of `bytes` bytes as which `pointer` is used, or null.
static Type *recordAt(const Value *pointer, uint64_t bytes,
                      const DataLayout &dataLayout) {
  if (isa<Constant>(pointer))
    return nullptr;
  for (const User *user : pointer->users())
    if (const auto *step = dyn_cast<GEPOperator>(user);
        step && isRecord(step->getSourceElementType()) &&
        dataLayout.getTypeAllocSize(step->getSourceElementType()) == bytes)
      return step->getSourceElementType();
  return nullptr;
}

/// Lets the destination of a copy between dummy arguments show its type.
static void nameRecord(MemTransferInst &copy) {
  auto *bytes = dyn_cast<ConstantInt>(copy.getLength());
  for (Value *side : {copy.getRawDest(), copy.getRawSource()})
    if (Type *type =
            bytes ? recordAt(side, bytes->getZExtValue(), copy.getDataLayout())
                  : nullptr)
      return copy.setDest(GetElementPtrInst::Create(
          type, copy.getRawDest(), ConstantInt::get(bytes->getType(), 0), "",
          copy.getIterator()));
}

/// Calls `visit` with the indices and the offset of each scalar of `type`.
static void
forEachField(Type *type, const DataLayout &dataLayout,
             function_ref<void(ArrayRef<unsigned>, Type *, uint64_t)> visit,
             SmallVector<unsigned, 3> path = {}, uint64_t offset = 0) {
  if (!type->isAggregateType())
    return visit(path, type, offset);
  auto *record = dyn_cast<StructType>(type);
  path.push_back(0);
  for (unsigned i : seq<unsigned>(record ? record->getNumElements()
                                         : type->getArrayNumElements())) {
    Type *member = type->getContainedType(record ? i : 0);
    path.back() = i;
    forEachField(
        member, dataLayout, visit, path,
        offset + (record
                      ? dataLayout.getStructLayout(record)->getElementOffset(i)
                      : i * dataLayout.getTypeAllocSize(member)));
  }
}

static Value *loadFields(Instruction &before, Type *type, Value *pointer) {
  IRBuilder<> builder(&before);
  Value *descriptor = PoisonValue::get(type);
  forEachField(type, before.getDataLayout(),
               [&](ArrayRef<unsigned> path, Type *field, uint64_t offset) {
                 LoadInst *load = builder.CreateLoad(
                     field, builder.CreateConstInBoundsGEP1_64(
                                builder.getInt8Ty(), pointer, offset));
                 tagField(*load);
                 descriptor = builder.CreateInsertValue(descriptor, load, path);
               });
  return descriptor;
}

static void storeFields(Instruction &before, Value *descriptor,
                        Value *pointer) {
  IRBuilder<> builder(&before);
  forEachField(
      descriptor->getType(), before.getDataLayout(),
      [&](ArrayRef<unsigned> path, Type *, uint64_t offset) {
        Value *field = FindInsertedValue(descriptor, path);
        tagField(*builder.CreateStore(
            field ? field : builder.CreateExtractValue(descriptor, path),
            builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), pointer,
                                               offset)));
      });
}

/// The type of the descriptor that `instruction` moves as a whole, or null.
static Type *movedDescriptor(Instruction &instruction) {
  if (isa<LoadInst, StoreInst>(instruction)) {
    Type *type = getLoadStoreType(&instruction);
    return asDescriptor(type) ? type : nullptr;
  }
  auto *copy = dyn_cast<MemTransferInst>(&instruction);
  auto *bytes = copy ? dyn_cast<ConstantInt>(copy->getLength()) : nullptr;
  if (!bytes || bytes->getBitWidth() != 32)
    return nullptr;
  for (Value *side : {copy->getRawDest(), copy->getRawSource()})
    if (Type *type = descriptorTypeAt(side);
        type && bytes->equalsInt(copy->getDataLayout().getTypeAllocSize(type)))
      return type;
  return nullptr;
}

static void splitMove(Instruction &move, Type *type) {
  if (auto *load = dyn_cast<LoadInst>(&move))
    load->replaceAllUsesWith(loadFields(move, type, load->getPointerOperand()));
  else if (auto *store = dyn_cast<StoreInst>(&move))
    storeFields(move, store->getValueOperand(), store->getPointerOperand());
  else
    storeFields(move, loadFields(move, type, move.getOperand(1)),
                move.getOperand(0));
  move.eraseFromParent();
}

/// The names of the TBAA type of `access` and of its ancestors, up to the root.
static SmallVector<StringRef> lineageOf(const Instruction &access) {
  SmallVector<StringRef> names;
  const MDNode *tag = access.getMetadata(LLVMContext::MD_tbaa);
  const auto *type = tag ? dyn_cast<MDNode>(tag->getOperand(1)) : nullptr;
  while (type && type->getNumOperands() > 0 &&
         isa_and_nonnull<MDString>(type->getOperand(0))) {
    names.push_back(cast<MDString>(type->getOperand(0))->getString());
    type = type->getNumOperands() > 1 ? dyn_cast<MDNode>(type->getOperand(1))
                                      : nullptr;
  }
  if (names.empty() || !names.back().starts_with("Flang function root"))
    return {};
  return names;
}

namespace {
/// The accesses that Flang has given one tag.
struct Variable {
  SmallVector<StringRef> lineage;
  SmallVector<Instruction *> accesses;
  MDNode *scope = nullptr;
};
} // namespace

static bool areApart(const Variable &a, const Variable &b) {
  return a.lineage.back() == b.lineage.back() &&
         !is_contained(a.lineage, b.lineage.front()) &&
         !is_contained(b.lineage, a.lineage.front());
}

static void addScopes(Function &function, MutableArrayRef<Variable> variables) {
  LLVMContext &context = function.getContext();
  MDBuilder metadata(context);
  MDNode *domain = metadata.createAnonymousAliasScopeDomain(function.getName());
  IRBuilder<> builder(&*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  for (Variable &variable : variables) {
    variable.scope = metadata.createAnonymousAliasScope(domain);
    builder.CreateNoAliasScopeDeclaration(MDNode::get(context, variable.scope));
  }
  for (Variable &variable : variables) {
    SmallVector<Metadata *> others;
    for (const Variable &other : variables)
      if (areApart(variable, other))
        others.push_back(other.scope);
    for (Instruction *access : variable.accesses) {
      access->setMetadata(LLVMContext::MD_alias_scope,
                          MDNode::get(context, variable.scope));
      if (!others.empty())
        access->setMetadata(LLVMContext::MD_noalias,
                            MDNode::get(context, others));
    }
  }
}

void replaceTags(Function &function) {
  MapVector<MDNode *, Variable> variables;
  for (Instruction &access : instructions(function)) {
    SmallVector<StringRef> lineage = lineageOf(access);
    if (lineage.empty())
      continue;
    MDNode *own = access.getMetadata(LLVMContext::MD_tbaa);
    access.setMetadata(LLVMContext::MD_tbaa, nullptr);
    Value *address = getLoadStorePointerOperand(&access);
    if (!address)
      continue;
    if (lineage.front() == "descriptor member" &&
        getLoadStoreType(&access)->isIntOrPtrTy())
      tagField(access);
    if (!is_contained(lineage, "any data access"))
      continue;
    // A record may hold descriptors.
    if (!holdsPointer(getLoadStoreType(&access)))
      tagData(access);
    // LLVM tells local variables from all else by itself.
    if (isa<AllocaInst>(getUnderlyingObject(address)))
      continue;
    variables[own].lineage = lineage;
    variables[own].accesses.push_back(&access);
  }
  SmallVector<Variable, 0> all(make_second_range(variables));
  if (all.size() > 1)
    addScopes(function, MutableArrayRef(all).take_front(maxScopes));
}

void describeAccesses(Function &function) {
  replaceTags(function);
  SmallVector<std::pair<Instruction *, Type *>> moves;
  for (Instruction &instruction : instructions(function)) {
    Type *record = recordAround(getLoadStorePointerOperand(&instruction));
    Type *accessed = record ? getLoadStoreType(&instruction) : nullptr;
    if (Type *type = movedDescriptor(instruction))
      moves.emplace_back(&instruction, type);
    else if (auto *copy = dyn_cast<MemTransferInst>(&instruction))
      nameRecord(*copy);
    else if (asDescriptor(record) && accessed->isIntOrPtrTy())
      tagField(instruction);
    else if (record && !isAddress(record) && accessed->isIntegerTy())
      tagComponent(instruction);
  }
  for (auto [move, type] : moves)
    splitMove(*move, type);
}

void tagModel(Function &model) {
  for (Instruction &access : instructions(model)) {
    if (!isa<LoadInst, StoreInst>(access))
      continue;
    auto *field = dyn_cast<GEPOperator>(getLoadStorePointerOperand(&access));
    auto *record =
        field ? dyn_cast<StructType>(field->getSourceElementType()) : nullptr;
    StringRef name = record && record->hasName() ? record->getName() : "";
    if (name.starts_with("struct.Descriptor") ||
        name.starts_with("struct.Dimension"))
      tagField(access);
    else if (getLoadStoreType(&access)->isFloatingPointTy())
      tagData(access);
    else if (getLoadStoreType(&access)->isIntegerTy())
      tag(access, {"int"}, "component", "EnzymeMLIR model");
  }
}

void distrustIntegers(Function &model) {
  for (Instruction &access : instructions(model))
    if (accessedTypeName(access.getMetadata(LLVMContext::MD_tbaa)) == "int")
      access.setMetadata(LLVMContext::MD_tbaa, nullptr);
}

} // namespace enzyme_mlir::fortran
