// A front end hands a region the addresses of the variables that it uses. With
// their values instead, its pointers and bounds are plainly invariant, and each
// thread sums the adjoint of a float in a register.

#include "OpenMP.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace enzyme_mlir::openmp {

/// More would only travel through memory again.
static constexpr size_t maxParameters = 96;

namespace {
struct Read {
  LoadInst *load;
  int64_t offset;
};
} // namespace

/// Fails unless `pointer` is only read, in scalars at constant offsets.
static bool findReads(Value *pointer, int64_t offset, const DataLayout &layout,
                      SmallVectorImpl<Read> &reads) {
  return all_of(pointer->users(), [&](User *user) {
    if (auto *load = dyn_cast<LoadInst>(user)) {
      reads.push_back({load, offset});
      // A word that is just copied may be floats, which cannot be summed so.
      Type *type = load->getType();
      bool mayHoldFloats =
          type->isIntegerTy() &&
          any_of(load->users(), IsaPred<BitCastInst, StoreInst>);
      return load->isSimple() && !mayHoldFloats &&
             (type->isIntOrPtrTy() || type->isFloatingPointTy());
    }
    auto *step = dyn_cast<GetElementPtrInst>(user);
    APInt bytes(64, 0);
    return step && step->accumulateConstantOffset(layout, bytes) &&
           findReads(step, offset + bytes.getSExtValue(), layout, reads);
  });
}

/// Whether nothing can write through `pointer` while `fork` runs. It may go to
/// the other regions, which end before or begin after.
static bool isQuietDuring(Value *pointer, const Use *capture,
                          unsigned depth = 0) {
  return depth < 8 &&
         all_of(
             pointer->uses(),
             [&](const Use &use) {
               User *user = use.getUser();
               if (&use == capture || isa<LoadInst, MemIntrinsic>(user) ||
                   isa<LifetimeIntrinsic>(user))
                 return true;
               if (isa<StoreInst>(user))
                 return use.getOperandNo() ==
                        StoreInst::getPointerOperandIndex();
               if (isa<GetElementPtrInst>(user))
                 return isQuietDuring(user, capture, depth + 1);
               auto *call = dyn_cast<CallInst>(user);
               Function *callee = call ? call->getCalledFunction() : nullptr;
               return callee && isRegion(*callee) &&
                      user != capture->getUser() &&
                      isQuietDuring(callee->getArg(use.getOperandNo()), capture,
                                    depth + 1);
             });
}

/// The reads of a parameter of the region that `fork` calls, if they can be
/// made before the fork.
static SmallVector<Read> findEarlyReads(CallInst &fork, Argument &parameter) {
  const Use &capture = fork.getArgOperandUse(parameter.getArgNo());
  auto *variable = dyn_cast<AllocaInst>(capture.get());
  const DataLayout &layout = fork.getDataLayout();
  std::optional<TypeSize> size =
      variable ? variable->getAllocationSize(layout) : std::nullopt;
  SmallVector<Read> reads;
  auto isInside = [&](Read read) {
    return read.offset >= 0 &&
           read.offset + layout.getTypeStoreSize(read.load->getType()) <= *size;
  };
  if (!size || !findReads(&parameter, 0, layout, reads) ||
      !all_of(reads, isInside) || !isQuietDuring(variable, &capture))
    return {};
  return reads;
}

/// Replaces the region that `fork` calls by one with other parameters: `values`
/// are appended, and the unused ones go. Returns the new parameters.
static SmallVector<Argument *> widen(CallInst &fork, ArrayRef<Value *> values,
                                     ArrayRef<unsigned> dropped) {
  Function &old = *fork.getCalledFunction();
  SmallVector<Value *> arguments;
  SmallVector<Argument *> kept;
  for (auto [parameter, argument] : zip(old.args(), fork.args())) {
    if (is_contained(dropped, parameter.getArgNo())) {
      parameter.replaceAllUsesWith(PoisonValue::get(parameter.getType()));
      continue;
    }
    arguments.push_back(argument);
    kept.push_back(&parameter);
  }
  append_range(arguments, values);
  auto types = map_to_vector(arguments, [](Value *v) { return v->getType(); });
  Function *region = Function::Create(
      FunctionType::get(old.getReturnType(), types, /*isVarArg=*/false),
      old.getLinkage(), "", old.getParent());
  region->takeName(&old);
  region->addFnAttrs(
      AttrBuilder(old.getContext(), old.getAttributes().getFnAttrs()));
  if (old.hasPersonalityFn())
    region->setPersonalityFn(old.getPersonalityFn());
  region->copyMetadata(&old, 0);
  region->splice(region->begin(), &old);
  for (auto [from, to] : zip(kept, region->args()))
    from->replaceAllUsesWith(&to);
  IRBuilder<>(&fork).CreateCall(region, arguments);
  fork.eraseFromParent();
  old.eraseFromParent();
  return to_vector(make_pointer_range(drop_begin(region->args(), kept.size())));
}

static bool passByValue(CallInst &fork) {
  IRBuilder<> builder(&fork);
  SmallVector<Value *> values;
  SmallVector<std::pair<LoadInst *, size_t>> replaced;
  SmallVector<unsigned> dropped;
  for (Argument &parameter : drop_begin(fork.getCalledFunction()->args())) {
    if (fork.arg_size() + values.size() >= maxParameters)
      break;
    SmallVector<Read> reads = findEarlyReads(fork, parameter);
    if (parameter.use_empty() || !reads.empty())
      dropped.push_back(parameter.getArgNo());
    DenseMap<std::pair<int64_t, Type *>, size_t> known;
    for (auto [load, offset] : reads) {
      auto [entry, isNew] =
          known.try_emplace({offset, load->getType()}, values.size());
      replaced.emplace_back(load, entry->second);
      if (!isNew)
        continue;
      Value *address = builder.CreateConstInBoundsGEP1_64(
          builder.getInt8Ty(), fork.getArgOperand(parameter.getArgNo()),
          offset);
      values.push_back(
          builder.CreateAlignedLoad(load->getType(), address, Align(1)));
    }
  }
  if (dropped.empty())
    return false;
  SmallVector<Argument *> added = widen(fork, values, dropped);
  for (auto [load, index] : replaced) {
    load->replaceAllUsesWith(added[index]);
    load->eraseFromParent();
  }
  return true;
}

bool passByValue(Module &module) {
  bool changed = false;
  for (Function *region :
       to_vector(make_pointer_range(make_filter_range(module, isRegion))))
    if (region->hasOneUse())
      changed |= passByValue(*cast<CallInst>(region->user_back()));
  return changed;
}

} // namespace enzyme_mlir::openmp
