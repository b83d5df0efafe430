#ifndef ENZYMEMLIR_TRANSFORMS_PASSES_TD
#define ENZYMEMLIR_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

include "EnzymeMLIR/Transforms/PreparePasses.td"
include "EnzymeMLIR/Transforms/DifferentiatePasses.td"
include "EnzymeMLIR/Transforms/StructurePasses.td"
include "EnzymeMLIR/Transforms/TensorPasses.td"
include "EnzymeMLIR/Transforms/DevicePasses.td"
include "EnzymeMLIR/Transforms/LaunchPasses.td"
include "EnzymeMLIR/Transforms/OpenMPPasses.td"

#endif // ENZYMEMLIR_TRANSFORMS_PASSES_TD
