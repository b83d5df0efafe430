add_library(EnzymeMLIR STATIC Registration.cpp)
add_dependencies(EnzymeMLIR EnzymeMLIRDialectGen EnzymeMLIRPassesGen)
target_link_libraries(EnzymeMLIR PUBLIC MLIR LLVM)

if(ENZYME_MLIR_PCH)
  target_precompile_headers(EnzymeMLIR PRIVATE
    <mlir/Dialect/Arith/IR/Arith.h>
    <mlir/Dialect/Func/IR/FuncOps.h>
    <mlir/Dialect/LLVMIR/LLVMDialect.h>
    <mlir/Dialect/Math/IR/Math.h>
    <mlir/Dialect/MemRef/IR/MemRef.h>
    <mlir/Dialect/SCF/IR/SCF.h>
    <mlir/Dialect/UB/IR/UBOps.h>
    <mlir/IR/Matchers.h>
    <mlir/Pass/Pass.h>)
  # ccache can reuse a precompiled header only if it holds no timestamp.
  target_compile_options(EnzymeMLIR PRIVATE
    "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
endif()

add_subdirectory(Dialect)
add_subdirectory(Support)
add_subdirectory(Analysis)
add_subdirectory(Rules)
add_subdirectory(Transforms)
add_subdirectory(Conversion)
add_subdirectory(Plugin)
