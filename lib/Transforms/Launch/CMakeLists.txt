target_sources(EnzymeMLIR PRIVATE FinishLaunches.cpp Outline.cpp PrepareLaunches.cpp)
