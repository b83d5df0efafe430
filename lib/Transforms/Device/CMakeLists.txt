target_sources(EnzymeMLIR PRIVATE
  Accesses.cpp
  Bounds.cpp
  ChooseSums.cpp
  GatherKernel.cpp
  Indices.cpp
  Kernel.cpp
  Launches.cpp
  Meeting.cpp
  Owners.cpp
  Registers.cpp
  Stencils.cpp
  Warps.cpp)
