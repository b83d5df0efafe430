target_sources(EnzymeMLIR PRIVATE AtomicAdd.cpp Reduce.cpp Shuffle.cpp Threads.cpp)
