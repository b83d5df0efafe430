# The Python package's extension, and a copy of the package in build/python that needs no install.

find_package(Python 3.11 COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  message(STATUS "Python 3.11 or its headers are missing, so the Python package is left out")
  return()
endif()

set(package ${PROJECT_BINARY_DIR}/python/enzyme_mlir)
add_library(EnzymeMLIRPython MODULE Core.cpp)
target_link_libraries(EnzymeMLIRPython PRIVATE Python::Module)
set_target_properties(EnzymeMLIRPython PROPERTIES
  PREFIX "" OUTPUT_NAME _core SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY $<1:${package}>)

file(MAKE_DIRECTORY ${package}/include)
file(GLOB entries CONFIGURE_DEPENDS enzyme_mlir/*)
list(FILTER entries EXCLUDE REGEX "__pycache__$")
foreach(entry ${entries} ${PROJECT_BINARY_DIR}/bin ${PROJECT_BINARY_DIR}/lib)
  cmake_path(GET entry FILENAME name)
  file(CREATE_LINK ${entry} ${package}/${name} SYMBOLIC)
endforeach()
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include/enzyme ${package}/include/enzyme SYMBOLIC)
file(CREATE_LINK ${PROJECT_BINARY_DIR}/include/enzyme.mod ${package}/include/enzyme.mod SYMBOLIC)
