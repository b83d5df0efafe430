target_sources(EnzymeMLIR PRIVATE
  Calls.cpp
  Combine.cpp
  DeadCode.cpp
  Fuse.cpp
  Guards.cpp
  Jacobian.cpp
  MinCut.cpp
  Plan.cpp
  Preaccumulate.cpp
  Recompute.cpp
  Record.cpp
  Report.cpp
  Rerun.cpp
  Shrink.cpp
  Sines.cpp
  Sizes.cpp)
