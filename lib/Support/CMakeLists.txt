target_sources(EnzymeMLIR PRIVATE Emit.cpp Lanes.cpp MultiplyAdds.cpp Vectors.cpp)
