target_sources(EnzymeMLIR PRIVATE
  Branches.cpp ClosedForms.cpp CountedLoops.cpp Grad.cpp Induction.cpp Memory.cpp Prepare.cpp
  Raise.cpp Simplify.cpp Structure.cpp TripCount.cpp)
