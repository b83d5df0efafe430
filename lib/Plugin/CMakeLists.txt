target_sources(EnzymeMLIR PRIVATE
  Bind.cpp
  CallTargets.cpp
  Copy.cpp
  Differentiate.cpp
  Engine.cpp
  Exceptions.cpp
  IndirectCalls.cpp
  Layout.cpp
  LineTables.cpp
  LinkBack.cpp
  Locations.cpp
  Names.cpp
  PrivateGlobals.cpp
  Record.cpp
  Reporter.cpp
  Request.cpp
  Resolve.cpp
  Shield.cpp
  Signature.cpp
  Simplify.cpp
  SourceTypes.cpp
  TypeFacts.cpp
  Wrappers.cpp)

add_library(EnzymeMLIRPlugin MODULE Plugin.cpp)
target_link_libraries(EnzymeMLIRPlugin PRIVATE EnzymeMLIR)
target_compile_definitions(EnzymeMLIRPlugin PRIVATE ENZYME_MLIR_VERSION="${PROJECT_VERSION}")
set_target_properties(EnzymeMLIRPlugin PROPERTIES
  PREFIX ""
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
