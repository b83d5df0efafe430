target_sources(EnzymeMLIR PRIVATE
  AliasScopes.cpp
  Arena.cpp
  ArenaRuntime.cpp
  LowerAutodiff.cpp
  LowerShadow.cpp
  LowerTape.cpp
  Messages.cpp)
