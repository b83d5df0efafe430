target_sources(EnzymeMLIR PRIVATE Pipelines.cpp)
add_subdirectory(Raise)
add_subdirectory(Optimize)
add_subdirectory(Finish)
