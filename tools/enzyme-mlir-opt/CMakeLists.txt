add_executable(enzyme-mlir-opt
  enzyme-mlir-opt.cpp EmitKernels.cpp EmitLLVM.cpp ImportLLVM.cpp LinkInputs.cpp LinkMLIR.cpp)
target_link_libraries(enzyme-mlir-opt PRIVATE EnzymeMLIR)
# The rules in a dialect plugin must work with the tool's own copy of the library.
target_link_options(enzyme-mlir-opt PRIVATE LINKER:--export-dynamic)
_enzyme_mlir_publish(enzyme-mlir-opt Tool)
