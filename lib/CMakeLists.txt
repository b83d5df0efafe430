add_library(EnzymeMLIR STATIC Registration.cpp)
add_dependencies(EnzymeMLIR EnzymeMLIRDialectGen EnzymeMLIRPassesGen)
target_link_libraries(EnzymeMLIR PUBLIC MLIR LLVM)

if(ENZYME_MLIR_PCH_FILE)
  target_compile_options(EnzymeMLIR PRIVATE
    "SHELL:-Xclang -include-pch -Xclang \"${ENZYME_MLIR_PCH_FILE}\"")
elseif(ENZYME_MLIR_PCH)
  target_precompile_headers(EnzymeMLIR PRIVATE Precompiled.h)
  # ccache can reuse a precompiled header only if it holds no timestamp.
  target_compile_options(EnzymeMLIR PRIVATE
    "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
endif()

# Embeds Runtime/Runtime.c of the current folder as a module in the LLVM dialect.
# Further arguments go to Clang.
function(_enzyme_mlir_embed_runtime name)
  set(script ${PROJECT_SOURCE_DIR}/lib/Transforms/Checkpoint/Runtime/Embed.cmake)
  find_program(ENZYME_MLIR_CLANG clang PATHS ${LLVM_TOOLS_BINARY_DIR} NO_DEFAULT_PATH REQUIRED)
  find_program(ENZYME_MLIR_TRANSLATE mlir-translate
               PATHS ${LLVM_TOOLS_BINARY_DIR} NO_DEFAULT_PATH REQUIRED)
  set(embedded ${PROJECT_BINARY_DIR}/include/EnzymeMLIR/${name}Runtime.inc)
  add_custom_command(OUTPUT ${embedded}
    COMMAND ${ENZYME_MLIR_CLANG} -std=gnu2x -O1 -fPIC -fno-strict-aliasing -fno-stack-protector
            -U_FORTIFY_SOURCE -Wall -Werror ${ARGN} -MD -MF Runtime.d -MQ ${embedded}
            -emit-llvm -c ${CMAKE_CURRENT_SOURCE_DIR}/Runtime/Runtime.c -o Runtime.bc
    COMMAND ${ENZYME_MLIR_TRANSLATE} --import-llvm --import-structs-as-literals
            Runtime.bc -o Runtime.mlir
    COMMAND ${CMAKE_COMMAND} -DINPUT=Runtime.mlir -DOUTPUT=${embedded}
            -P ${script}
    DEPENDS ${script} Runtime/Runtime.c
    DEPFILE ${CMAKE_CURRENT_BINARY_DIR}/Runtime.d)
  add_custom_target(EnzymeMLIR${name}Gen DEPENDS ${embedded})
  add_dependencies(EnzymeMLIR EnzymeMLIR${name}Gen)
endfunction()

add_subdirectory(Dialect)
add_subdirectory(Support)
add_subdirectory(Analysis)
add_subdirectory(Rules)
add_subdirectory(Rules/Custom)
add_subdirectory(Rules/Structured)
add_subdirectory(Transforms)
add_subdirectory(Conversion)
add_subdirectory(Plugin/MPI)
add_subdirectory(Plugin)
add_subdirectory(Plugin/Fortran/Requests)
add_subdirectory(Plugin/OpenMP)

# Other projects link the shared library, so that a host and its dialect plugins
# agree on the identity of each op.
add_library(EnzymeMLIRShared SHARED $<TARGET_OBJECTS:EnzymeMLIR>)
add_dependencies(EnzymeMLIRShared EnzymeMLIR)
target_link_libraries(EnzymeMLIRShared PUBLIC MLIR LLVM)
target_compile_features(EnzymeMLIRShared INTERFACE cxx_std_17)
if(NOT LLVM_ENABLE_RTTI)
  target_compile_options(EnzymeMLIRShared INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-fno-rtti>)
endif()
set(public_headers
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include
  ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})
target_include_directories(EnzymeMLIRShared SYSTEM INTERFACE "$<BUILD_INTERFACE:${public_headers}>")
set(abi_version ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
set_target_properties(EnzymeMLIRShared PROPERTIES
  OUTPUT_NAME EnzymeMLIR LINKER_LANGUAGE CXX SOVERSION ${abi_version})
_enzyme_mlir_publish(EnzymeMLIRShared Library)

add_subdirectory(CAPI)
add_subdirectory(OptPlugin)
