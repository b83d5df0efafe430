target_sources(EnzymeMLIR PRIVATE
  Blocks.cpp
  Checkpoints.cpp
  Driver.cpp
  Effects.cpp
  Marks.cpp
  Notes.cpp
  Outline.cpp
  Runtime.cpp
  Survey.cpp
  Variants.cpp)

# The run-time part is embedded as a module in the LLVM dialect.
find_program(ENZYME_MLIR_CLANG clang PATHS ${LLVM_TOOLS_BINARY_DIR} NO_DEFAULT_PATH REQUIRED)
find_program(ENZYME_MLIR_TRANSLATE mlir-translate
             PATHS ${LLVM_TOOLS_BINARY_DIR} NO_DEFAULT_PATH REQUIRED)
set(embedded ${PROJECT_BINARY_DIR}/include/EnzymeMLIR/CheckpointRuntime.inc)
add_custom_command(OUTPUT ${embedded}
  COMMAND ${ENZYME_MLIR_CLANG} -std=gnu2x -O1 -fPIC -fno-strict-aliasing -fno-stack-protector
          -U_FORTIFY_SOURCE -Wall -Werror -MD -MF Runtime.d -MQ ${embedded}
          -emit-llvm -c ${CMAKE_CURRENT_SOURCE_DIR}/Runtime/Runtime.c -o Runtime.bc
  COMMAND ${ENZYME_MLIR_TRANSLATE} --import-llvm Runtime.bc -o Runtime.mlir
  COMMAND ${CMAKE_COMMAND} -DINPUT=Runtime.mlir -DOUTPUT=${embedded}
          -P ${CMAKE_CURRENT_SOURCE_DIR}/Runtime/Embed.cmake
  DEPENDS Runtime/Embed.cmake Runtime/Runtime.c
  DEPFILE ${CMAKE_CURRENT_BINARY_DIR}/Runtime.d)
add_custom_target(EnzymeMLIRCheckpointGen DEPENDS ${embedded})
add_dependencies(EnzymeMLIR EnzymeMLIRCheckpointGen)
