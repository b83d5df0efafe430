# A Fortran program of several modules and a C file, differentiated at the link.
#
#   cmake -S examples/fortran -B out -DCMAKE_PREFIX_PATH=<where EnzymeMLIR is installed> \
#         -DCMAKE_Fortran_COMPILER=flang-22 -DCMAKE_C_COMPILER=clang-22
#   cmake --build out && out/chain

cmake_minimum_required(VERSION 3.20)
project(Chain Fortran C)
find_package(EnzymeMLIR REQUIRED)

add_executable(chain bond.c springs.f90 chain.f90 main.f90)
target_link_libraries(chain PRIVATE EnzymeMLIR::DifferentiateLTO)
