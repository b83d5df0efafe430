target_sources(EnzymeMLIR PRIVATE
  Bufferize.cpp
  Deallocate.cpp
  Decompose.cpp
  Dependencies.cpp
  LoopOrder.cpp
  Loops.cpp
  Prepare.cpp)
