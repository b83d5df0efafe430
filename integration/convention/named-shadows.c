// The derivatives of a global are in the global that the user names.
// RUN: %check-c %s

#include "check.h"

#include "../../include/enzyme/enzyme.h"

static double dWeights[2], dResult;
ENZYME_SHADOW(dWeights) static double weights[2] = {2, 3};
ENZYME_SHADOW(dResult) static double result;

static double model(double x) { return weights[0] * weights[1] * x; }
static void store(double x) { result = model(x); }

int main(void) {
  EXPECT(__enzyme_autodiff(model, 5.0), 6);
  EXPECT(dWeights[0], 15);
  EXPECT(dWeights[1], 10);

  dResult = 2;
  EXPECT(__enzyme_autodiff(store, 1.0), 12);
  EXPECT(dWeights[0], 21);
  EXPECT(dResult, 0);

  dWeights[0] = 1;
  dWeights[1] = 0;
  __enzyme_fwddiff(store, enzyme_const, 5.0);
  EXPECT(result, 30);
  EXPECT(dResult, 15);
}
