// One module is loaded once, and is one file of PTX.

#include "NVVM.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;
using namespace mlir::autodiff;

static std::string toIdentifier(StringRef name) {
  std::string identifier = name.empty() || llvm::isDigit(name[0]) ? "_" : "";
  for (char c : name)
    identifier += llvm::isAlnum(c) || c == '$' ? c : '_';
  return identifier;
}

static bool isDeclaration(Operation *op) {
  auto function = dyn_cast_if_present<FunctionOpInterface>(op);
  return function && function.isExternal();
}

/// Gives the definitions in `module` names that are not yet `taken`.
static void renameDefinitions(gpu::GPUModuleOp module,
                              llvm::StringSet<> &taken) {
  SymbolTable own(module);
  for (auto symbol : module.getOps<SymbolOpInterface>()) {
    if (isDeclaration(symbol))
      continue;
    std::string stem = toIdentifier(symbol.getName()), name = stem;
    auto isFree = [&] {
      return (name == symbol.getName() || !own.lookup(name)) &&
             taken.insert(name).second;
    };
    for (unsigned suffix = 1; !isFree(); ++suffix)
      name = stem + "_" + std::to_string(suffix);
    if (name == symbol.getName())
      continue;
    auto attribute = StringAttr::get(module.getContext(), name);
    (void)SymbolTable::replaceAllSymbolUses(symbol.getNameAttr(), attribute,
                                            &module.getBodyRegion());
    symbol.setName(attribute);
  }
}

static void moveInto(gpu::GPUModuleOp merged, gpu::GPUModuleOp module) {
  SymbolTable table(merged);
  for (Operation &op : llvm::make_early_inc_range(*module.getBody()))
    if (!isDeclaration(&op) || !table.lookup(SymbolTable::getSymbolName(&op)))
      op.moveBefore(merged.getBody(), merged.getBody()->end());
  if (!merged.getTargetsAttr() && module.getTargetsAttr())
    merged.setTargetsAttr(module.getTargetsAttr());
  module.erase();
}

/// Fills and copies come in a module each, and many are alike.
static Operation *findTwin(Operation *kernel,
                           SmallVectorImpl<Operation *> &distinct) {
  if (!llvm::hasSingleElement(*kernel->getBlock()))
    return kernel;
  for (Operation *other : distinct)
    if (OperationEquivalence::isEquivalentTo(
            kernel, other, OperationEquivalence::IgnoreLocations))
      return other;
  return distinct.emplace_back(kernel);
}

using Launches = SmallVector<std::pair<gpu::LaunchFuncOp, Operation *>>;

/// Pairs each launch with its kernel, and erases the twins of kernels.
static Launches resolveLaunches(ModuleOp host) {
  SymbolTableCollection symbols;
  Launches launches;
  SmallVector<Operation *> distinct;
  SetVector<Operation *> spare;
  host.walk([&](gpu::LaunchFuncOp launch) {
    Operation *kernel = symbols.lookupSymbolIn(host, launch.getKernel());
    if (!kernel)
      return;
    launches.emplace_back(launch, findTwin(kernel, distinct));
    if (launches.back().second != kernel)
      spare.insert(kernel);
  });
  for (Operation *kernel : spare)
    kernel->erase();
  return launches;
}

gpu::GPUModuleOp autodiff::mergeDeviceModules(ModuleOp host) {
  auto modules = llvm::to_vector(host.getOps<gpu::GPUModuleOp>());
  if (modules.empty())
    return nullptr;
  Launches launches = resolveLaunches(host);
  llvm::StringSet<> taken;
  for (gpu::GPUModuleOp module : modules)
    for (auto symbol : module.getOps<SymbolOpInterface>())
      if (isDeclaration(symbol))
        taken.insert(symbol.getName());
  for (gpu::GPUModuleOp module : modules)
    renameDefinitions(module, taken);
  gpu::GPUModuleOp merged = modules.front();
  for (gpu::GPUModuleOp module : llvm::drop_begin(modules))
    moveInto(merged, module);
  for (auto [launch, kernel] : launches)
    launch.setKernelAttr(SymbolRefAttr::get(merged.getSymNameAttr(),
                                            FlatSymbolRefAttr::get(kernel)));
  return merged;
}
