find_program(ENZYME_MLIR_LIT NAMES lit llvm-lit NAMES_PER_DIR HINTS ${LLVM_TOOLS_BINARY_DIR})

# Tells ./dev which LLVM this build uses.
cmake_path(GET LLVM_TOOLS_BINARY_DIR PARENT_PATH prefix)
set(ENZYME_MLIR_LLVM_PREFIX ${prefix} CACHE INTERNAL "")

# One configuration serves both suites: build/test and build/integration.
foreach(suite test integration)
  configure_file(lit.site.cfg.py.in ${PROJECT_BINARY_DIR}/${suite}/lit.site.cfg.py @ONLY)
endforeach()

add_library(HiddenFlow MODULE Transforms/Synthesize/Inputs/HiddenFlow.cpp)
target_link_libraries(HiddenFlow PRIVATE EnzymeMLIR::Library)

add_library(ObjectCache MODULE ../integration/Inputs/ObjectCache.cpp)
target_link_libraries(ObjectCache PRIVATE LLVM ${CMAKE_DL_LIBS})

add_custom_target(check
  COMMAND ${ENZYME_MLIR_LIT} -sv ${PROJECT_BINARY_DIR}/test ${PROJECT_BINARY_DIR}/integration
  USES_TERMINAL)
add_dependencies(check enzyme-mlir-opt EnzymeMLIRPlugin EnzymeMLIRCAPI EnzymeMLIROptPlugin
                 HiddenFlow ObjectCache)

# Only for the linter, which needs its flags. A test builds it against the package.
add_subdirectory(../examples/toy ${PROJECT_BINARY_DIR}/examples/toy EXCLUDE_FROM_ALL)
