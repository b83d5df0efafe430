cmake_minimum_required(VERSION 3.20)
project(EnzymeMLIR VERSION 0.1.0 LANGUAGES C CXX)

option(ENZYME_MLIR_WERROR "Treat compiler warnings as errors" OFF)
option(ENZYME_MLIR_PCH "Precompile the MLIR headers" ON)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

find_package(MLIR REQUIRED CONFIG)
if(NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR "EnzymeMLIR needs LLVM and MLIR 22, but found ${LLVM_PACKAGE_VERSION}. "
                      "Set CMAKE_PREFIX_PATH to an LLVM 22 installation.")
endif()
if(NOT TARGET MLIR OR NOT TARGET LLVM)
  message(FATAL_ERROR "EnzymeMLIR needs the shared libLLVM and libMLIR. "
                      "Build LLVM with -DLLVM_LINK_LLVM_DYLIB=ON.")
endif()
list(APPEND CMAKE_MODULE_PATH ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR})
include(TableGen)
include(AddLLVM)
include(AddMLIR)

include_directories(include ${PROJECT_BINARY_DIR}/include)
include_directories(SYSTEM ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})
add_compile_options(-Wall -Wextra -Wno-unused-parameter -fvisibility-inlines-hidden
                    $<$<BOOL:${ENZYME_MLIR_WERROR}>:-Werror>)
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions>)
if(NOT LLVM_ENABLE_RTTI)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fno-rtti>)
endif()

add_subdirectory(include/EnzymeMLIR)
add_subdirectory(lib)
add_subdirectory(tools/enzyme-mlir-opt)
add_subdirectory(test)
