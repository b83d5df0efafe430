#include "Prepare.h"

#include "../../Rules/MPI/Routines.h"
#include "../DirectCalls.h"
#include "EnzymeMLIR/Support/OpenMP.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/IRBuilder.h"

using namespace llvm;

static ArrayRef<Type *> withoutLengths(FunctionType *type) {
  ArrayRef<Type *> parameters = type->params();
  while (!parameters.empty() && parameters.back()->isIntegerTy())
    parameters = parameters.drop_back();
  return parameters;
}

/// Fortran passes the length of a string as one more argument, which MPI
/// ignores for a buffer. A call with another type than its declaration would
/// count as indirect.
static void unify(CallInst &call, Function &routine) {
  FunctionType *own = call.getFunctionType(),
               *wanted = routine.getFunctionType();
  if (own == wanted || !call.getType()->isVoidTy() ||
      withoutLengths(own) != withoutLengths(wanted))
    return;
  SmallVector<Value *> arguments(call.args());
  arguments.truncate(withoutLengths(own).size());
  for (Type *length : wanted->params().drop_front(arguments.size()))
    arguments.push_back(Constant::getNullValue(length));
  IRBuilder<>(&call).CreateCall(&routine, arguments);
  call.eraseFromParent();
}

/// The parameter that `value` is, be it by way of the variable that
/// unoptimized code keeps it in.
static Argument *parameterBehind(Value *value) {
  auto *load = dyn_cast<LoadInst>(value);
  if (!load || !isa<AllocaInst>(load->getPointerOperand()))
    return dyn_cast<Argument>(value);
  for (User *user : load->getPointerOperand()->users())
    if (auto *store = dyn_cast<StoreInst>(user);
        store && isa<Argument>(store->getValueOperand()))
      return cast<Argument>(store->getValueOperand());
  return nullptr;
}

/// Has the functions inlined that pass a datatype on to MPI. The analyses see a
/// function once for all its callers, so they would take the text that one of
/// them sends for the floats of another.
static void inlineWrappers(Module &module) {
  SetVector<std::pair<Function *, unsigned>> datatypes;
  for (Function &routine : module)
    if (routine.isDeclaration())
      for (unsigned position :
           mlir::autodiff::mpi::datatypeParameters(routine.getName()))
        datatypes.insert({&routine, position});
  // The list grows as wrappers are found.
  for (size_t next = 0; next < datatypes.size(); ++next) {
    auto [function, position] = datatypes[next];
    if (function->hasFnAttribute(mlir::autodiff::openmp::regionAttrName))
      continue;
    for (CallBase *call : enzyme_mlir::directCalls(*function)) {
      if (position >= call->arg_size())
        continue;
      Value *datatype = call->getArgOperand(position);
      Argument *parameter = parameterBehind(datatype);
      if (parameter)
        datatypes.insert({parameter->getParent(), parameter->getArgNo()});
      // What is read from memory would be no better known.
      if (!function->isDeclaration() &&
          (parameter || !isa<LoadInst>(datatype))) {
        call->removeFnAttr(Attribute::NoInline);
        call->addFnAttr(Attribute::AlwaysInline);
      }
    }
  }
}

void enzyme_mlir::prepareMPI(Module &module) {
  // Open MPI's handles are the addresses of objects that no program accesses.
  for (GlobalVariable &object : module.globals())
    if (object.isDeclaration() && object.getName().starts_with("ompi_"))
      object.setConstant(true);
  for (Function &routine : module) {
    if (!routine.isDeclaration() || !routine.getName().starts_with("mpi_") ||
        !routine.getName().ends_with("_"))
      continue;
    for (CallBase *call : enzyme_mlir::directCalls(routine))
      if (auto *plain = dyn_cast<CallInst>(call))
        unify(*plain, routine);
  }
  inlineWrappers(module);
}
