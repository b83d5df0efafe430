// Fits a damped oscillation with Ceres Solver. The model is plain code on
// doubles, with no template and no Jet. From the root of the repository:
//
//   clang++-22 -O2 -fpass-plugin=build/lib/EnzymeMLIRPlugin.so -I include
//       -isystem /usr/include/eigen3 examples/ceres_fit.cpp -lceres -lglog

#include <ceres/ceres.h>
#include <enzyme/enzyme>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <vector>

/// A cost function with one block of `size` parameters. `Residuals` takes them
/// as a `std::array`, and fills a `std::vector` of `count` residuals.
template <size_t size, typename Residuals>
class EnzymeCost : public ceres::CostFunction {
public:
  EnzymeCost(Residuals residuals, int count) : residuals(std::move(residuals)) {
    set_num_residuals(count);
    mutable_parameter_block_sizes()->push_back(size);
  }

  bool Evaluate(const double *const *blocks, double *values,
                double **jacobians) const override {
    std::array<double, size> x;
    std::copy_n(blocks[0], size, x.begin());
    std::vector<double> y(num_residuals());
    if (jacobians && jacobians[0]) {
      auto f = enzyme::with_output(std::cref(residuals), y);
      auto [value, jacobian] = enzyme::value_and_jacobian(f, x);
      y = std::move(value);
      // Ceres, too, stores a Jacobian row by row.
      std::copy(jacobian.values.begin(), jacobian.values.end(), jacobians[0]);
    } else {
      residuals(x, y);
    }
    std::copy(y.begin(), y.end(), values);
    return true;
  }

private:
  Residuals residuals;
};

using Parameters = std::array<double, 4>;

static double oscillation(const Parameters &parameters, double time) {
  auto [amplitude, damping, frequency, phase] = parameters;
  return amplitude * std::exp(-damping * time) *
         std::cos(frequency * time + phase);
}

struct Sample {
  double time, value;
};

/// The curve of (2, 0.3, 3, 0.5), with a ripple for noise.
static std::vector<Sample> measure() {
  std::vector<Sample> samples(200);
  for (size_t i = 0; i < samples.size(); ++i) {
    double time = 0.025 * i, noise = 0.05 * std::sin(1.7 * i * i);
    samples[i] = {time, oscillation({2, 0.3, 3, 0.5}, time) + noise};
  }
  return samples;
}

struct Misfit {
  void operator()(const Parameters &parameters,
                  std::vector<double> &residuals) const {
    for (size_t i = 0; i < samples.size(); ++i)
      residuals[i] =
          oscillation(parameters, samples[i].time) - samples[i].value;
  }
  std::vector<Sample> samples;
};

struct Fit {
  Parameters parameters{1, 0.1, 2.7, 0};
  ceres::Solver::Summary summary;
};

/// Takes ownership of `cost`.
static Fit minimize(ceres::CostFunction *cost) {
  Fit fit;
  ceres::Problem problem;
  problem.AddResidualBlock(cost, nullptr, fit.parameters.data());
  ceres::Solver::Options options;
  options.linear_solver_type = ceres::DENSE_QR;
  options.function_tolerance = 1e-12;
  ceres::Solve(options, &problem, &fit.summary);
  return fit;
}

static Fit fitOscillation(const std::vector<Sample> &samples) {
  return minimize(new EnzymeCost<4, Misfit>({samples}, samples.size()));
}

int main() {
  Fit fit = fitOscillation(measure());
  auto [amplitude, damping, frequency, phase] = fit.parameters;
  std::printf("%s\namplitude %.2f, damping %.2f, frequency %.2f, phase %.2f\n",
              fit.summary.BriefReport().c_str(), amplitude, damping, frequency,
              phase);
  return fit.summary.termination_type == ceres::CONVERGENCE ? 0 : 1;
}
