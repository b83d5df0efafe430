target_sources(EnzymeMLIR PRIVATE
  Forms.cpp
  Gather.cpp
  Interchange.cpp
  Interior.cpp
  Linear.cpp
  Plan.cpp
  Rewrite.cpp
  SameAddress.cpp
  SavedIndices.cpp
  Streams.cpp)
