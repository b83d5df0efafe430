target_sources(EnzymeMLIR PRIVATE
  AffineForms.cpp CheckParallel.cpp HoistTapes.cpp LowerAffine.cpp LowerLoops.cpp
  Origin.cpp Originals.cpp Ownership.cpp Polynomial.cpp Races.cpp Reductions.cpp
  RestoreLoops.cpp RestoreParallel.cpp)
