// The ops that name each symbol. MLIR's SymbolUserMap crashes on an
// unregistered op with one region, which might be a symbol table.

#ifndef ENZYMEMLIR_LIB_TRANSFORMS_TAPE_SYMBOLUSERS_H
#define ENZYMEMLIR_LIB_TRANSFORMS_TAPE_SYMBOLUSERS_H

#include "mlir/IR/SymbolTable.h"
#include "llvm/ADT/SetVector.h"

namespace mlir::autodiff {

class SymbolUsers {
public:
  SymbolUsers(SymbolTableCollection &symbols, Operation *root) {
    root->walk([&](Operation *op) {
      op->getAttrDictionary().walk<WalkOrder::PreOrder>(
          [&](SymbolRefAttr name) {
            if (Operation *symbol = symbols.lookupNearestSymbolFrom(op, name))
              users[symbol].insert(op);
            return WalkResult::skip();
          });
    });
  }

  ArrayRef<Operation *> getUsers(Operation *symbol) const {
    auto found = users.find(symbol);
    return found == users.end() ? ArrayRef<Operation *>()
                                : found->second.getArrayRef();
  }

private:
  DenseMap<Operation *, SetVector<Operation *>> users;
};

} // namespace mlir::autodiff

#endif // ENZYMEMLIR_LIB_TRANSFORMS_TAPE_SYMBOLUSERS_H
