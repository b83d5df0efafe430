# Compiles the module `enzyme` if LLVM has Flang. It has no code, so there is no library.

find_program(ENZYME_MLIR_FLANG flang PATHS ${LLVM_TOOLS_BINARY_DIR} NO_DEFAULT_PATH)
if(ENZYME_MLIR_FLANG)
  set(source ${PROJECT_SOURCE_DIR}/include/enzyme/enzyme.f90)
  set(ENZYME_MLIR_FORTRAN_MODULE ${PROJECT_BINARY_DIR}/include/enzyme.mod)
  add_custom_command(OUTPUT ${ENZYME_MLIR_FORTRAN_MODULE}
    COMMAND ${ENZYME_MLIR_FLANG} -fsyntax-only -module-dir ${PROJECT_BINARY_DIR}/include ${source}
    # Flang leaves a module file alone if its contents are the same.
    COMMAND ${CMAKE_COMMAND} -E touch ${ENZYME_MLIR_FORTRAN_MODULE}
    DEPENDS ${source})
  add_custom_target(EnzymeMLIRFortranModule DEPENDS ${ENZYME_MLIR_FORTRAN_MODULE})
  add_dependencies(EnzymeMLIRPlugin EnzymeMLIRFortranModule)
endif()
