target_sources(EnzymeMLIR PRIVATE
  Clauses.cpp
  Dialect.cpp
  Fork.cpp
  Nested.cpp
  OwnSums.cpp
  Prepare.cpp
  Regions.cpp
  ShareSums.cpp
  Worksharing.cpp)
_enzyme_mlir_embed_runtime(OpenMP)
