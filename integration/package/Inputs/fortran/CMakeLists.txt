cmake_minimum_required(VERSION 3.20)
project(FortranUser Fortran)
find_package(EnzymeMLIR REQUIRED)

foreach(way Differentiate DifferentiateLTO)
  add_executable(${way} cube.f90)
  target_link_libraries(${way} PRIVATE EnzymeMLIR::${way})
  set_target_properties(${way} PROPERTIES Fortran_MODULE_DIRECTORY ${way}.modules)
endforeach()
