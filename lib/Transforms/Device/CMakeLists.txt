target_sources(EnzymeMLIR PRIVATE
  Accesses.cpp
  Blocks.cpp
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
  TapeBuffer.cpp
  Warps.cpp)
