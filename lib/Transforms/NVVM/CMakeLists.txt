target_sources(EnzymeMLIR PRIVATE Collectives.cpp Lowering.cpp MergeModules.cpp Streams.cpp)
