target_sources(EnzymeMLIR PRIVATE
  Checks.cpp
  Derivation.cpp
  FiniteChecks.cpp
  ForwardSweep.cpp
  Request.cpp
  ReverseSweep.cpp
  Sweep.cpp
  Synthesize.cpp
  Warnings.cpp)
