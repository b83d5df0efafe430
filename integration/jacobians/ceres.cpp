// The example reaches the optimum of Ceres's own differentiation, in as many
// steps.
// REQUIRES: ceres
// RUN: %check-c --skip O0 --skip O2 --skip O3 --skip fast-math --skip unplanned \
// RUN:   --skip unoptimized --skip asan %s -- -Werror -I%S/../../include \
// RUN:   -isystem /usr/include/eigen3 -lceres -lglog -lstdc++

#include "check.h"

#define main runExample
#include "../../examples/ceres_fit.cpp" // NOLINT(bugprone-suspicious-include)
#undef main

struct JetMisfit {
  template <typename T>
  bool operator()(const T *p, T *residuals) const {
    for (const Sample &sample : samples)
      *residuals++ =
          p[0] * exp(-p[1] * sample.time) * cos(p[2] * sample.time + p[3]) -
          sample.value;
    return true;
  }
  std::vector<Sample> samples;
};

int main() {
  EXPECT(runExample(), 0);
  std::vector<Sample> samples = measure();
  Fit ours = fitOscillation(samples);
  Fit theirs =
      minimize(new ceres::AutoDiffCostFunction<JetMisfit, ceres::DYNAMIC, 4>(
          new JetMisfit{samples}, samples.size()));
  EXPECT(theirs.summary.termination_type, ceres::CONVERGENCE);
  EXPECT(ours.summary.final_cost, theirs.summary.final_cost);
  EXPECT(ours.summary.iterations.size(), theirs.summary.iterations.size());
  Parameters truth{2, 0.3, 3, 0.5};
  for (size_t i = 0; i < truth.size(); ++i) {
    EXPECT_NEAR(ours.parameters[i], theirs.parameters[i], 1e-9);
    EXPECT_NEAR(ours.parameters[i], truth[i], 0.02);
  }
}
