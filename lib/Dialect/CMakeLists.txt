target_sources(EnzymeMLIR PRIVATE
  Bytecode.cpp Dialect.cpp DiffOp.cpp Rule.cpp ShadowOps.cpp TapeOps.cpp)
