target_sources(EnzymeMLIR PRIVATE
  CheckLowered.cpp
  DropDebugScopes.cpp
  ExpandComplex.cpp
  ExpandOps.cpp)
