add_executable(enzyme-mlir-opt enzyme-mlir-opt.cpp EmitLLVM.cpp ImportLLVM.cpp LinkInputs.cpp)
target_link_libraries(enzyme-mlir-opt PRIVATE EnzymeMLIR)
set_target_properties(enzyme-mlir-opt PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
