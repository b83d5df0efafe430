target_sources(EnzymeMLIR PRIVATE CheckLowered.cpp DropDebugScopes.cpp ExpandOps.cpp)
