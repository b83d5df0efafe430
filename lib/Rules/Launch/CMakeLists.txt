target_sources(EnzymeMLIR PRIVATE
  DerivedKernel.cpp
  DeviceMemory.cpp
  Kernel.cpp
  Launch.cpp
  MemoryOps.cpp)
