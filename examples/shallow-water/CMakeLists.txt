cmake_minimum_required(VERSION 3.20)
project(ShallowWater Fortran)
find_package(EnzymeMLIR REQUIRED)

add_executable(tsunami grids.f90 states.f90 dynamics.f90 gauges.f90 inversion.f90 main.f90)
target_link_libraries(tsunami PRIVATE EnzymeMLIR::DifferentiateLTO)
