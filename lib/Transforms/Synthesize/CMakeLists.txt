target_sources(EnzymeMLIR PRIVATE
  Checks.cpp
  Derivation.cpp
  Directions.cpp
  FiniteChecks.cpp
  ForwardSweep.cpp
  Puns.cpp
  ReadBack.cpp
  Reloading.cpp
  Request.cpp
  ReverseSweep.cpp
  ShadowGuards.cpp
  Sweep.cpp
  Synthesize.cpp
  Warnings.cpp)
