target_sources(EnzymeMLIR PRIVATE Dialect.cpp DiffOp.cpp Rule.cpp ShadowOps.cpp TapeOps.cpp)
