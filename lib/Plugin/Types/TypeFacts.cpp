// Records type facts before simplification and emits hints after it.

#include "TypeFacts.h"

#include "EnzymeMLIR/Plugin/DeclaredTypes.h"
#include "SourceTypes.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;

namespace enzyme_mlir {

/// On a move, the index of its layout; on a function, one for each parameter.
static constexpr StringLiteral layoutKind = "autodiff.layout";

/// A copy of up to this many scalars is made one scalar at a time.
static constexpr uint64_t maxScalarsToSplit = 32;

void tagAsInteger(Instruction &access) { tagAccess(access, "int"); }

static StringRef taggedName(const Instruction &access) {
  return accessedTypeName(access.getMetadata(LLVMContext::MD_tbaa));
}

bool movesUnknownBytes(const Instruction &access) {
  return taggedName(access) == "unknown";
}

/// The type of the variable or field at `address`, if the address shows it.
static Type *typeAt(Value *address) {
  if (Type *type = typeOfVariable(address))
    return type;
  auto *element = dyn_cast<GEPOperator>(address);
  if (!element || element->getSourceElementType()->isIntegerTy(8))
    return nullptr;
  // An anonymous struct is a pair of registers, not of fields.
  auto *record = dyn_cast<StructType>(element->getSourceElementType());
  return record && record->isLiteral() ? record
                                       : element->getResultElementType();
}

/// Whether Clang made `access` for an integer of the source program, and not to
/// pass a small struct in a register or to copy bytes.
static bool isPlainIntegerAccess(Instruction &access) {
  Value *address = getLoadStorePointerOperand(&access);
  if (!address || access.isAtomic() ||
      !getLoadStoreType(&access)->isIntegerTy())
    return false;
  if (Type *declared = typeAt(address))
    return declared == getLoadStoreType(&access) && !declared->isIntegerTy(8);
  if (getLoadStoreType(&access)->isIntegerTy(8))
    return false;
  if (auto *store = dyn_cast<StoreInst>(&access))
    return !isa<Argument, CallBase, ExtractValueInst>(store->getValueOperand());
  return none_of(access.users(), IsaPred<CallBase, ReturnInst>);
}

MDNode *TypeFacts::remember(const Layout &layout, LLVMContext &context) {
  layouts.push_back(layout);
  Constant *index =
      ConstantInt::get(Type::getInt64Ty(context), layouts.size() - 1);
  return MDNode::get(context, ConstantAsMetadata::get(index));
}

const Layout &TypeFacts::recall(const Metadata *node) const {
  return layouts[mdconst::extract<ConstantInt>(
                     cast<MDNode>(node)->getOperand(0))
                     ->getZExtValue()];
}

/// A length beyond any memory is on a dead path, and says nothing.
static std::optional<uint64_t> constantLength(const MemIntrinsic &move) {
  auto *length = dyn_cast<ConstantInt>(move.getLength());
  if (!length || !length->getValue().isIntN(48))
    return std::nullopt;
  return length->getZExtValue();
}

/// The type of the elements by which the program steps `pointer`, or another
/// value of the variable that it is read from; null unless there is just one.
static Type *steppedType(Value *pointer) {
  SmallVector<Value *> values{pointer};
  if (auto *load = dyn_cast<LoadInst>(pointer);
      load && isa<AllocaInst>(load->getPointerOperand()))
    values.assign(load->getPointerOperand()->user_begin(),
                  load->getPointerOperand()->user_end());
  SmallPtrSet<Type *, 2> types;
  for (Value *value : values) {
    SmallVector<User *> steps(value->users());
    steps.push_back(dyn_cast<User>(value));
    for (User *user : steps)
      if (auto *step = dyn_cast_if_present<GEPOperator>(user);
          step && step->getNumIndices() == 1)
        types.insert(step->getSourceElementType());
  }
  return types.size() == 1 ? *types.begin() : nullptr;
}

/// The elements of `memmove(p, q, n * sizeof *p)`, which at -O0 nothing else
/// names.
static Layout layoutOfElements(MemIntrinsic &move) {
  using namespace PatternMatch;
  const DataLayout &dataLayout = move.getDataLayout();
  Type *element = steppedType(move.getRawDest());
  if (!element || element->isIntegerTy(8) || !element->isSized() ||
      element->isScalableTy() ||
      !match(move.getLength(),
             m_c_Mul(m_Value(),
                     m_SpecificInt(dataLayout.getTypeAllocSize(element)))))
    return {};
  Layout layout = element->isIntegerTy() ? layoutOfScalar(element, dataLayout)
                                         : layoutOfType(element, dataLayout);
  layout.repeats = true;
  return layout;
}

/// What the front end has stated that `pointer` points to, if it is a
/// parameter.
static Layout statedPointee(const Value *pointer) {
  const auto *parameter = dyn_cast<Argument>(pointer);
  const MDNode *all =
      parameter
          ? parameter->getParent()->getMetadata(mlir::autodiff::pointeesKind)
          : nullptr;
  if (!all || all->getNumOperands() != parameter->getParent()->arg_size())
    return {};
  const auto *node =
      dyn_cast_or_null<MDNode>(all->getOperand(parameter->getArgNo()));
  if (!node || node->getNumOperands() != 2)
    return {};
  auto *object = mdconst::dyn_extract_or_null<Constant>(node->getOperand(0));
  auto *repeats = mdconst::dyn_extract_or_null<Constant>(node->getOperand(1));
  if (!object || !repeats)
    return {};
  Layout layout =
      layoutOfType(object->getType(), parameter->getParent()->getDataLayout());
  layout.repeats = repeats->isOneValue();
  return layout;
}

/// The most complete account of the bytes that `move` writes.
static Layout layoutOfMove(MemIntrinsic &move) {
  const DataLayout &dataLayout = move.getDataLayout();
  SmallVector<Layout, 4> accounts{layoutOfFields(move),
                                  layoutBehind(move.getRawDest(), dataLayout),
                                  layoutOfElements(move)};
  if (auto *copy = dyn_cast<MemTransferInst>(&move))
    accounts.append({layoutBehind(copy->getRawSource(), dataLayout),
                     statedPointee(copy->getRawSource())});
  accounts.push_back(statedPointee(move.getRawDest()));
  if (std::optional<uint64_t> length = constantLength(move))
    for (Layout &account : accounts)
      account = account.prefix(*length, dataLayout);
  // A move of run-time length that starts in an array stays in it.
  for (Layout &account : accounts)
    account.repeats |= !isa<ConstantInt>(move.getLength()) &&
                       account.uniformElement(dataLayout) &&
                       account.runs.front().count > 1;
  auto rank = [&](const Layout &layout) {
    return std::pair(layout.repeats && !layout.runs.empty(),
                     layout.knownBytes(dataLayout));
  };
  return *max_element(accounts, [&](const Layout &a, const Layout &b) {
    return rank(a) < rank(b);
  });
}

/// Replaces a small copy by typed loads and stores. LLVM would otherwise move
/// neighbouring fields as one integer.
static bool splitCopy(MemTransferInst &copy, const Layout &layout) {
  const DataLayout &dataLayout = copy.getDataLayout();
  uint64_t scalars = 0;
  for (const Run &run : layout.runs)
    scalars += dataLayout.getTypeSizeInBits(run.element) ==
                       dataLayout.getTypeAllocSizeInBits(run.element)
                   ? run.count
                   : maxScalarsToSplit + 1;
  if (copy.isVolatile() || !constantLength(copy) ||
      scalars > maxScalarsToSplit ||
      layout.knownBytes(dataLayout) != layout.size)
    return false;

  // All loads come first, since the two sides may overlap.
  IRBuilder<> builder(&copy);
  SmallVector<std::pair<LoadInst *, uint64_t>> loads;
  for (const Run &run : layout.runs) {
    for (uint64_t i : seq(run.count)) {
      uint64_t offset = run.offset + i * run.stride;
      Value *from = builder.CreateInBoundsPtrAdd(copy.getRawSource(),
                                                 builder.getInt64(offset));
      Align align = commonAlignment(copy.getSourceAlign().valueOrOne(), offset);
      loads.emplace_back(builder.CreateAlignedLoad(run.element, from, align),
                         offset);
    }
  }
  for (auto [load, offset] : loads) {
    Value *to = builder.CreateInBoundsPtrAdd(copy.getRawDest(),
                                             builder.getInt64(offset));
    StoreInst *store = builder.CreateAlignedStore(
        load, to, commonAlignment(copy.getDestAlign().valueOrOne(), offset));
    if (load->getType()->isIntegerTy()) {
      tagAsInteger(*load);
      tagAsInteger(*store);
    }
  }
  copy.eraseFromParent();
  return true;
}

void TypeFacts::recordMove(MemIntrinsic &move) {
  Layout layout = layoutOfMove(move);
  auto *copy = dyn_cast<MemTransferInst>(&move);
  if (copy && (layout.runs.empty() ||
               layout.knownBytes(move.getDataLayout()) < layout.size))
    tagAccess(move, "unknown");
  if (layout.runs.empty() || (copy && splitCopy(*copy, layout)))
    return;
  move.setMetadata(layoutKind, remember(layout, move.getContext()));
  // Unlike the layout, a tag passes on to what LLVM makes of the move.
  Type *element = layout.uniformElement(move.getDataLayout());
  bool isCovered = layout.repeats || isa<ConstantInt>(move.getLength());
  if (element && isCovered && (element->isDoubleTy() || element->isFloatTy()))
    tagAccess(move, element->isDoubleTy() ? "double" : "float");
}

static bool isReallocation(const Instruction &instruction) {
  const auto *call = dyn_cast<CallInst>(&instruction);
  return call && call->arg_size() == 2 && call->getType()->isPointerTy() &&
         call->getArgOperand(0)->getType()->isPointerTy() &&
         call->getCalledOperand()->getName() == "realloc";
}

/// The front end stores each parameter in a variable, which has a debug type.
static Layout declaredPointee(Argument &parameter) {
  if (!parameter.getType()->isPointerTy())
    return {};
  if (Layout stated = statedPointee(&parameter); !stated.runs.empty())
    return stated;
  for (User *user : parameter.users())
    if (auto *store = dyn_cast<StoreInst>(user))
      if (auto *variable = dyn_cast<AllocaInst>(store->getPointerOperand()))
        return declaredPointee(*variable);
  return {};
}

/// LLVM folds `p + (q - r)` into an offset in bytes if it knows that the
/// division in the difference is exact. The stride would then be lost.
static void keepStride(Instruction &instruction) {
  auto *size = instruction.getOpcode() == Instruction::SDiv
                   ? dyn_cast<ConstantInt>(instruction.getOperand(1))
                   : nullptr;
  if (size && size->getValue().sgt(sizeof(double)))
    instruction.setIsExact(false);
}

void TypeFacts::record(Function &function, const Function &original) {
  LLVMContext &context = function.getContext();
  function.setMetadata(mlir::autodiff::pointeesKind,
                       original.getMetadata(mlir::autodiff::pointeesKind));
  SmallVector<Metadata *> pointees;
  for (Argument &parameter : function.args())
    pointees.push_back(remember(declaredPointee(parameter), context));
  function.setMetadata(layoutKind, MDNode::get(context, pointees));

  for (Instruction &instruction :
       make_early_inc_range(instructions(function))) {
    keepStride(instruction);
    if (auto *move = dyn_cast<MemIntrinsic>(&instruction))
      recordMove(*move);
    else if (isReallocation(instruction))
      instruction.setMetadata(layoutKind,
                              remember(layoutBehind(instruction.getOperand(0),
                                                    function.getDataLayout()),
                                       context));
    // At -O0, which is when Clang adds `optnone`, it emits no tags.
    else if (function.hasOptNone() && taggedName(instruction).empty() &&
             isPlainIntegerAccess(instruction))
      tagAsInteger(instruction);
  }
}

static void emitHints(Instruction &before, Value *pointer,
                      const Layout &layout) {
  if (pointer->getType()->getPointerAddressSpace() != 0)
    return;
  const DataLayout &dataLayout = before.getDataLayout();
  IRBuilder<> builder(&before);
  Type *i64 = builder.getInt64Ty();
  // Two objects have the same runs as any number of them.
  for (const Run &run : layout.times(layout.repeats ? 2 : 1).runs) {
    std::string name(typeHintPrefix);
    raw_string_ostream(name) << *run.element;
    FunctionCallee hint = before.getModule()->getOrInsertFunction(
        name, builder.getVoidTy(), pointer->getType(), run.element, i64, i64,
        i64);
    uint64_t bytes =
        (run.count - 1) * run.stride + dataLayout.getTypeAllocSize(run.element);
    builder.CreateCall(
        hint,
        {pointer, PoisonValue::get(run.element), builder.getInt64(run.offset),
         builder.getInt64(layout.repeats ? unboundedBytes : bytes),
         builder.getInt64(run.stride)});
  }
}

void hintParameter(Argument &parameter, const Layout &pointee) {
  if (!pointee.runs.empty() && !parameter.use_empty())
    emitHints(*parameter.getParent()->front().getFirstNonPHIOrDbgOrAlloca(),
              &parameter, pointee);
}

/// The number of bytes that an untyped move or access covers, if it is fixed.
static std::optional<uint64_t> extentOf(Instruction &access) {
  if (isReallocation(access))
    return std::nullopt;
  if (auto *move = dyn_cast<MemIntrinsic>(&access))
    return constantLength(*move);
  Type *type = getLoadStoreType(&access);
  if (type->isScalableTy())
    return std::nullopt;
  return access.getDataLayout().getTypeStoreSize(type);
}

static bool isUntyped(const Instruction &instruction) {
  if (isa<LoadInst, StoreInst>(instruction))
    return getLoadStoreType(&instruction)->isIntOrIntVectorTy() &&
           !namesInteger(taggedName(instruction));
  return isa<MemIntrinsic>(instruction) || isReallocation(instruction);
}

bool needsTypeHints(const Module &module) {
  return any_of(module, [](const Function &function) {
    return any_of(instructions(function), isUntyped);
  });
}

/// The engine links the two sides of a copy, so one hint serves both. One for
/// the destination is final, though, and an array of integers may be storage
/// for the bits of floats. Null if there is no other side to hint.
static Value *hintedPointer(Instruction &access, const Layout &layout) {
  if (isReallocation(access))
    return access.getOperand(0);
  auto *move = dyn_cast<MemIntrinsic>(&access);
  if (!move)
    return getLoadStorePointerOperand(&access);
  bool areIntegers = layout.repeats && all_of(layout.runs, [](const Run &run) {
                       return run.element->isIntegerTy();
                     });
  if (!areIntegers)
    return move->getRawDest();
  auto *copy = dyn_cast<MemTransferInst>(move);
  return copy ? copy->getRawSource() : nullptr;
}

void TypeFacts::materialize(Instruction &instruction) const {
  const DataLayout &dataLayout = instruction.getDataLayout();
  Layout layout = layoutOfFields(instruction);
  if (MDNode *node = instruction.getMetadata(layoutKind)) {
    layout = recall(node);
  } else if (Type *element =
                 typeNamed(taggedName(instruction), instruction.getContext())) {
    layout = layoutOfScalar(element, dataLayout);
    layout.repeats = true;
  }
  if (std::optional<uint64_t> bytes = extentOf(instruction))
    layout = layout.prefix(*bytes, dataLayout);
  if (Value *pointer = hintedPointer(instruction, layout))
    emitHints(instruction, pointer, layout);
}

void TypeFacts::materialize(Module &module) const {
  for (Function &function : module) {
    if (MDNode *pointees = function.getMetadata(layoutKind))
      for (auto [parameter, node] : zip(function.args(), pointees->operands()))
        hintParameter(parameter, recall(node));
    for (Instruction &instruction : instructions(function))
      if (isUntyped(instruction))
        materialize(instruction);
  }
}

} // namespace enzyme_mlir
