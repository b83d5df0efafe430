# Stands in for the project when ./dev makes a wheel of a finished build, and compiles nothing.

cmake_minimum_required(VERSION 3.20)
project(EnzymeMLIRPack NONE)

add_custom_target(EnzymeMLIRWheel)
install(SCRIPT ${ENZYME_MLIR_BUILD}/python/cmake_install.cmake COMPONENT python)
