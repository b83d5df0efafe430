target_sources(EnzymeMLIR PRIVATE
  Accesses.cpp
  Bounds.cpp
  ChooseSums.cpp
  GatherKernel.cpp
  HostBounds.cpp
  Indices.cpp
  Kernel.cpp
  Launches.cpp
  Meeting.cpp
  Owners.cpp
  Registers.cpp
  SizeTapes.cpp
  Stencils.cpp
  Warps.cpp)
