target_sources(EnzymeMLIR PRIVATE
  Combine.cpp
  DeadCode.cpp
  Fuse.cpp
  Guards.cpp
  MinCut.cpp
  Plan.cpp
  Recompute.cpp
  Record.cpp
  Report.cpp
  Shrink.cpp)
