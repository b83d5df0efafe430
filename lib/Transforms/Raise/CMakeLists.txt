target_sources(EnzymeMLIR PRIVATE
  Assembly.cpp
  Branches.cpp ClosedForms.cpp CountedLoops.cpp Cut.cpp Grad.cpp Induction.cpp Limits.cpp Memory.cpp
  Prepare.cpp Raise.cpp RareOps.cpp Simplify.cpp SoundPatterns.cpp Structure.cpp Subgraphs.cpp Switches.cpp TripCount.cpp)
