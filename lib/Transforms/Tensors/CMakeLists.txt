target_sources(EnzymeMLIR PRIVATE
  Bufferize.cpp
  Buffers.cpp
  Deallocate.cpp
  Decompose.cpp
  Dependencies.cpp
  Flow.cpp
  LoopOrder.cpp
  Loops.cpp
  Prepare.cpp)
