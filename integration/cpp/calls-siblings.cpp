// Sibling classes with integers and floats at the same offsets. Without type
// tags, as at -O0, their members cannot be told apart.
// RUN: %check-c --skip O0 --skip O1 --skip O3 --skip fast-math --skip unplanned --skip unoptimized %s -- -lstdc++

#include "check.h"

#include <cmath>
#include <memory>
#include <vector>

namespace {
struct Stage {
  virtual ~Stage() = default;
  virtual double apply(double x) = 0;
};

struct Scale : Stage {
  explicit Scale(double factor) : factor(factor) {}
  double apply(double x) override { return factor *= x; }
  double factor;
};

struct Counting : Stage {
  double apply(double x) override {
    total += ++calls;
    return std::sin(x * calls) * total;
  }
  int calls = 1, total = 2;
};
} // namespace

static double pipeline(double *x, int n) {
  std::vector<std::unique_ptr<Stage>> stages;
  for (int i = 0; i < n; ++i)
    if (i % 2 == 0)
      stages.push_back(std::make_unique<Scale>(x[i]));
    else
      stages.push_back(std::make_unique<Counting>());
  double value = x[1];
  for (const auto &stage : stages)
    value = stage->apply(value);
  return value;
}

int main() { CHECK_DERIVATIVES(pipeline, 4); }
