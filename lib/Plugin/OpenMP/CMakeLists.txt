target_sources(EnzymeMLIR PRIVATE Allocators.cpp Atomics.cpp Captures.cpp Constructs.cpp RegionCode.cpp)
