target_sources(EnzymeMLIR PRIVATE
  ../LinearForm.cpp
  Footprint.cpp
  Regions.cpp
  Separation.cpp
  Sums.cpp
  Ties.cpp)
