target_sources(EnzymeMLIR PRIVATE Emit.cpp Lanes.cpp MultiplyAdds.cpp Shaped.cpp Threads.cpp Vectors.cpp)
