cmake_minimum_required(VERSION 3.20)
project(User C CXX)

if(URL)
  include(FetchContent)
  FetchContent_Declare(EnzymeMLIR GIT_REPOSITORY ${URL} GIT_TAG main)
  FetchContent_MakeAvailable(EnzymeMLIR)
else()
  set(WANTED 0.1 CACHE STRING "")
  find_package(EnzymeMLIR ${WANTED} REQUIRED)
endif()

add_executable(gmm ${BENCHMARKS}/gmm.c ${BENCHMARKS}/harness.c ${BENCHMARKS}/main.c)
target_link_libraries(gmm PRIVATE EnzymeMLIR::Differentiate m)

# The headers and the flag reach this one through a library.
add_library(settings INTERFACE)
target_link_libraries(settings INTERFACE EnzymeMLIR::Differentiate)
add_executable(lambda lambda.cpp)
target_link_libraries(lambda PRIVATE settings)

add_library(model STATIC model.c)
target_link_libraries(model PUBLIC EnzymeMLIR::DifferentiateLTO)
add_executable(linked linked.c)
target_link_libraries(linked PRIVATE model)

add_library(plain STATIC plain.c)

add_custom_target(dialects ALL COMMAND EnzymeMLIR::Tool --show-dialects > dialects.txt)
