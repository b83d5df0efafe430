add_library(EnzymeMLIRCAPI SHARED Autodiff.cpp)
# libMLIR leaves MLIR's own C API out, and its target would bring a second, static
# MLIR. So this library carries the core of that API, bound to libMLIR.
target_link_libraries(EnzymeMLIRCAPI PRIVATE
  EnzymeMLIRShared -Wl,--whole-archive $<TARGET_FILE:MLIRCAPIIR> -Wl,--no-whole-archive)
target_include_directories(EnzymeMLIRCAPI SYSTEM INTERFACE "$<BUILD_INTERFACE:${public_headers}>")
set_target_properties(EnzymeMLIRCAPI PROPERTIES
  OUTPUT_NAME EnzymeMLIR-C SOVERSION ${abi_version})
_enzyme_mlir_publish(EnzymeMLIRCAPI CAPI)
