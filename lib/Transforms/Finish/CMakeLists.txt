target_sources(EnzymeMLIR PRIVATE
  BrainFloats.cpp
  CheckLowered.cpp
  DropDebugScopes.cpp
  ExpandComplex.cpp
  ExpandMemRefs.cpp
  ExpandOps.cpp
  ExpandTransfers.cpp
  ExpandVectors.cpp)
