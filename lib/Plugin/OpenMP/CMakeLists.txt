target_sources(EnzymeMLIR PRIVATE Atomics.cpp Captures.cpp Constructs.cpp RegionCode.cpp)
