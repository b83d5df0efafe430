target_sources(EnzymeMLIR PRIVATE Outline.cpp)
