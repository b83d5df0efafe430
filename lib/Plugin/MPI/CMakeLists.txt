target_sources(EnzymeMLIR PRIVATE Prepare.cpp)
