cmake_minimum_required(VERSION 3.20)
project(Toy C CXX)

if(NOT TARGET EnzymeMLIR::Library)
  find_package(EnzymeMLIR 0.1 REQUIRED COMPONENTS Libraries)
endif()

set(generated "")
foreach(part dialect-decls dialect-defs op-decls op-defs)
  list(TRANSFORM MLIR_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)
  add_custom_command(OUTPUT ${part}.inc DEPENDS Toy.td VERBATIM
    COMMAND mlir-tblgen -gen-${part} ${includes} ${PROJECT_SOURCE_DIR}/Toy.td -o ${part}.inc)
  list(APPEND generated ${part}.inc)
endforeach()
add_custom_target(ToyGen DEPENDS ${generated})

add_library(ToyPlugin MODULE Toy.cpp Rules.cpp)
add_dependencies(ToyPlugin ToyGen)
target_include_directories(ToyPlugin SYSTEM PRIVATE ${PROJECT_BINARY_DIR})
target_link_libraries(ToyPlugin PRIVATE EnzymeMLIR::Library)
set_target_properties(ToyPlugin PROPERTIES PREFIX "")
