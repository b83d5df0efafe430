target_sources(EnzymeMLIR PRIVATE Calls.cpp Checks.cpp Routines.cpp)

# Each program that communicates compiles it again, so it is kept small.
_enzyme_mlir_embed_runtime(MPI -Os -fno-jump-tables -fno-vectorize -fno-slp-vectorize)
