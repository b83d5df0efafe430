# Flang's libraries are static and its passes may abort, so they are in a program of their own,
# which enzyme-mlir-opt runs for FIR input only.

# Flang's own package is an error unless its compiler and MLIR's test libraries are installed too.
set(names
  flangPasses FIRCodeGen FIRTransforms HLFIRTransforms FlangOpenMPTransforms FIRBuilder FIRAnalysis
  FIROpenACCSupport FIROpenACCAnalysis FIROpenMPSupport FIRCodeGenDialect HLFIRDialect CUFDialect
  CUFAttrs MIFDialect FIRSupport FIRDialect FIRDialectSupport FortranEvaluate FortranParser
  FortranDecimal FortranSupport FortranUtils)
find_path(ENZYME_MLIR_FLANG_HEADERS flang/Optimizer/Passes/Pipelines.h
          PATHS ${LLVM_INCLUDE_DIRS} NO_DEFAULT_PATH)
list(TRANSFORM names REPLACE ".+" "${LLVM_LIBRARY_DIR}/lib\\0.a" OUTPUT_VARIABLE libraries)
foreach(file ${ENZYME_MLIR_FLANG_HEADERS} ${libraries})
  if(NOT EXISTS ${file})
    message(STATUS "Flang's libraries are missing (${file}), so enzyme-mlir-opt will not read FIR")
    return()
  endif()
endforeach()

add_executable(enzyme-mlir-lower-fir enzyme-mlir-lower-fir.cpp)
target_link_libraries(enzyme-mlir-lower-fir PRIVATE
  -Wl,--start-group ${libraries} -Wl,--end-group MLIR LLVM)
add_dependencies(enzyme-mlir-opt enzyme-mlir-lower-fir)

if(ENZYME_MLIR_INSTALL)
  include(GNUInstallDirs)
  set_target_properties(enzyme-mlir-lower-fir PROPERTIES INSTALL_RPATH ${LLVM_LIBRARY_DIR})
  install(TARGETS enzyme-mlir-lower-fir)
endif()
