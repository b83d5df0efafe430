// OpenMP's allocators take a handle besides the size, as a user's pool does.

#include "OpenMP.h"

#include "../Registrations/Registrations.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace enzyme_mlir::openmp {

void markAllocators(Module &host) {
  struct Mark {
    StringLiteral function, key;
    unsigned parameter;
  };
  for (auto [name, key, parameter] :
       {Mark{"omp_alloc", allocatorKey, 0},
        Mark{"omp_aligned_alloc", allocatorKey, 1},
        Mark{"omp_free", deallocatorKey, 0},
        Mark{"__kmpc_alloc", allocatorKey, 1},
        Mark{"__kmpc_aligned_alloc", allocatorKey, 2},
        Mark{"__kmpc_free", deallocatorKey, 1}})
    if (Function *function = host.getFunction(name);
        function && function->isDeclaration() &&
        parameter + 1 < function->arg_size())
      function->addFnAttr(key, utostr(parameter));
}

} // namespace enzyme_mlir::openmp
