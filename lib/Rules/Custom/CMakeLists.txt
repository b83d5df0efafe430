target_sources(EnzymeMLIR PRIVATE
  Descriptors.cpp Dummies.cpp MemRefs.cpp Pointers.cpp Requests.cpp
  Signature.cpp Variables.cpp Verify.cpp)
