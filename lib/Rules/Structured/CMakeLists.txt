target_sources(EnzymeMLIR PRIVATE
  Bufferization.cpp
  Derivatives.cpp
  Form.cpp
  Generic.cpp
  Linalg.cpp
  LinalgOnMemRefs.cpp
  Partials.cpp
  Payload.cpp
  Tensor.cpp)
