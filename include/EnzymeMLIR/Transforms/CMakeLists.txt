set(LLVM_TARGET_DEFINITIONS Passes.td)
mlir_tablegen(Passes.h.inc -gen-pass-decls -name Autodiff)
mlir_tablegen(passes.md -gen-pass-doc)
add_public_tablegen_target(EnzymeMLIRPassesGen)
