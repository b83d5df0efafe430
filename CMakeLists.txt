cmake_minimum_required(VERSION 3.20)

# SKBUILD is also set inside another project that pip builds.
if(SKBUILD AND CMAKE_CURRENT_SOURCE_DIR STREQUAL CMAKE_SOURCE_DIR)
  set(is_wheel ON)
  include(python/WheelSettings.cmake)
endif()

project(EnzymeMLIR VERSION 0.1.0 LANGUAGES C CXX)

# Inside another project, EnzymeMLIR changes no setting and builds on demand.
string(COMPARE EQUAL "${PROJECT_SOURCE_DIR}" "${CMAKE_SOURCE_DIR}" is_top_level)

option(ENZYME_MLIR_WERROR "Treat compiler warnings as errors" OFF)
option(ENZYME_MLIR_PCH "Precompile the MLIR headers" ON)
set(ENZYME_MLIR_PCH_FILE "" CACHE FILEPATH "Those headers, already precompiled by Clang")
option(ENZYME_MLIR_INSTALL "Add the rules for cmake --install" ${is_top_level})

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(is_top_level)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
elseif(NOT ENZYME_MLIR_INSTALL)
  set_property(DIRECTORY PROPERTY EXCLUDE_FROM_ALL ON)
endif()

# Unless CMAKE_PREFIX_PATH has one, MLIR is taken from beside the compiler.
file(REAL_PATH ${CMAKE_C_COMPILER} compiler)
cmake_path(GET compiler PARENT_PATH compiler_folder)
find_package(MLIR REQUIRED CONFIG HINTS ${compiler_folder}/.. PATHS /usr/lib/llvm-22)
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

# The generator expression keeps multi-configuration generators from adding a folder.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}/lib>)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}/bin>)

# Gives `target` the name EnzymeMLIR::`name`, here and in the installed package.
function(_enzyme_mlir_publish target name)
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  get_target_property(type ${target} TYPE)
  if(type STREQUAL EXECUTABLE)
    add_executable(EnzymeMLIR::${name} ALIAS ${target})
  else()
    add_library(EnzymeMLIR::${name} ALIAS ${target})
  endif()
endfunction()

add_subdirectory(include/EnzymeMLIR)
add_subdirectory(lib)
add_subdirectory(tools/enzyme-mlir-opt)
include(cmake/FortranModule.cmake)
if(is_top_level)
  add_subdirectory(python)
endif()

include(cmake/EnzymeMLIRDifferentiate.cmake)
_enzyme_mlir_add_user_targets(${PROJECT_BINARY_DIR}/lib/EnzymeMLIRPlugin.so
                              "${PROJECT_SOURCE_DIR}/include;${PROJECT_BINARY_DIR}/include")
add_dependencies(EnzymeMLIR::Differentiate EnzymeMLIRPlugin)

if(ENZYME_MLIR_INSTALL)
  include(cmake/Install.cmake)
endif()
if(is_top_level AND NOT is_wheel)
  add_subdirectory(test)
endif()
