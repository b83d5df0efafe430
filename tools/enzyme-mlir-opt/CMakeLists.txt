add_executable(enzyme-mlir-opt
  enzyme-mlir-opt.cpp EmitKernels.cpp EmitLLVM.cpp FortranGradients.cpp ImportLLVM.cpp
  LinkInputs.cpp LinkMLIR.cpp LowerFIR.cpp)
target_link_libraries(enzyme-mlir-opt PRIVATE EnzymeMLIR)
# The rules in a dialect plugin must work with the tool's own copy of the library.
target_link_options(enzyme-mlir-opt PRIVATE LINKER:--export-dynamic)
_enzyme_mlir_publish(enzyme-mlir-opt Tool)

option(ENZYME_MLIR_FIR "Read Flang's FIR, if Flang's libraries are found" ON)
if(ENZYME_MLIR_FIR)
  add_subdirectory(../enzyme-mlir-lower-fir ../enzyme-mlir-lower-fir)
endif()
