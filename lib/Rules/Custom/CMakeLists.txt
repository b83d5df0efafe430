target_sources(EnzymeMLIR PRIVATE
  MemRefs.cpp Pointers.cpp Requests.cpp Signature.cpp Variables.cpp Verify.cpp)
