target_sources(EnzymeMLIR PRIVATE CheckLowered.cpp ExpandOps.cpp)
