target_sources(EnzymeMLIR PRIVATE MemRefs.cpp Pointers.cpp Signature.cpp Variables.cpp Verify.cpp)
