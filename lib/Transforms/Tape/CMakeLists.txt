target_sources(EnzymeMLIR PRIVATE
  Combine.cpp
  DeadCode.cpp
  MinCut.cpp
  Plan.cpp
  Recompute.cpp
  Record.cpp
  Shrink.cpp)
