target_sources(EnzymeMLIR PRIVATE
  Blocks.cpp
  Bodies.cpp
  Calls.cpp
  Checkpoints.cpp
  Driver.cpp
  Effects.cpp
  Marks.cpp
  Notes.cpp
  Outline.cpp
  Runtime.cpp
  Survey.cpp
  SurveyCalls.cpp
  SurveyStatics.cpp
  Variants.cpp)
_enzyme_mlir_embed_runtime(Checkpoint)
