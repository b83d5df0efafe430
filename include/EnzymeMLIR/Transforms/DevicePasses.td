// The passes for GPU kernels.

def ChooseSumsPass : Pass<"autodiff-choose-sums", "::mlir::ModuleOp"> {
  let summary = "Chooses how each thread of a kernel adds to a shadow";
  let description = [{
    On a GPU, `autodiff.accumulate` is atomic. This pass turns it into a load,
    an add and a store where no other thread can add to the same address. Code
    for the CPU stays as it is.
  }];
  let options = [
    Option<"remarks", "remarks", "bool", "false",
           "Say what was chosen for each sum, and why">
  ];
}
