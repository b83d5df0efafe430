target_sources(EnzymeMLIR PRIVATE
  Forms.cpp
  Gather.cpp
  Interior.cpp
  Linear.cpp
  Plan.cpp
  Rewrite.cpp
  SameAddress.cpp
  Streams.cpp)
