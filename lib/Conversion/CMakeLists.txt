target_sources(EnzymeMLIR PRIVATE
  AliasScopes.cpp
  Arena.cpp
  ArenaRuntime.cpp
  AtomicSums.cpp
  Bounds.cpp
  DeviceTapes.cpp
  LowerAutodiff.cpp
  LowerHandle.cpp
  LowerShadow.cpp
  LowerTape.cpp
  Messages.cpp
  Ranges.cpp
  Tensors.cpp)
