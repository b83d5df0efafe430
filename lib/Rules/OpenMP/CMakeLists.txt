target_sources(EnzymeMLIR PRIVATE OpenMP.cpp)
