target_sources(EnzymeMLIR PRIVATE Effects.cpp Inline.cpp LICM.cpp SinkStores.cpp)
