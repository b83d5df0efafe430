target_sources(EnzymeMLIR PRIVATE Originals.cpp)
