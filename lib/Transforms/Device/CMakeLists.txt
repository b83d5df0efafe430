target_sources(EnzymeMLIR PRIVATE ChooseSums.cpp)
