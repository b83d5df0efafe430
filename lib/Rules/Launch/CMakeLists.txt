target_sources(EnzymeMLIR PRIVATE
  DerivedKernel.cpp
  DeviceMemory.cpp
  FloatBits.cpp
  Kernel.cpp
  Launch.cpp
  MemoryOps.cpp)
