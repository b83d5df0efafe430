#include "Prepare.h"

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

void enzyme_mlir::prepareMPI(Module &module) {
  // Open MPI's handles are the addresses of objects that no program accesses.
  for (GlobalVariable &object : module.globals())
    if (object.isDeclaration() && object.getName().starts_with("ompi_"))
      object.setConstant(true);
  for (Function &routine : module) {
    if (!routine.isDeclaration() || !routine.getName().starts_with("mpi_") ||
        !routine.getName().ends_with("_"))
      continue;
    for (User *user : to_vector(routine.users()))
      if (auto *call = dyn_cast<CallInst>(user);
          call && call->getCalledOperand() == &routine)
        unify(*call, routine);
  }
}
