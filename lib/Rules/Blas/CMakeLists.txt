target_sources(EnzymeMLIR PRIVATE
  Calls.cpp
  Decoder.cpp
  Kernels.cpp
  Matrix.cpp
  Outputs.cpp
  Routines.cpp
  Signature.cpp
  Tangent.cpp)
