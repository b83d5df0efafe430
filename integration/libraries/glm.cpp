// GLM in single precision, with and without its SIMD code, against finite
// differences in double precision.
// REQUIRES: glm, x86
// RUN: %check-c --skip O0 --skip O1 --skip O3 --skip fast-math --skip unplanned --skip unoptimized --skip asan %s -- -lstdc++
// RUN: %check-c --skip O1 --skip O2 --skip O3 --skip fast-math --skip unplanned --skip unoptimized --skip asan %s -- -lstdc++ -DGLM_FORCE_INTRINSICS -DGLM_FORCE_DEFAULT_ALIGNED_GENTYPES

#include "check.h"

#include <glm/glm.hpp>
#include <glm/gtc/matrix_transform.hpp>
// The SIMD quaternions of GLM 0.9.9.8 misspell a member.
#define Data data
#include <glm/gtc/quaternion.hpp>
#undef Data

template <typename Real>
static double scene(const double *x) {
  using Vector = glm::vec<3, Real>;
  using Point = glm::vec<4, Real>;
  Vector position(x[0], x[1], x[2]), angles(x[3], x[4], x[5]);
  auto turn = glm::slerp(glm::angleAxis(position.x, glm::normalize(angles)),
                         glm::qua<Real>(angles), position.z);
  auto model = glm::translate(glm::mat4_cast(turn), position);
  auto view = glm::lookAt(angles + Real(3), Vector(0), Vector(0, 1, 0));
  auto lens = glm::perspective<Real>(position.x, 1.5, 0.1, 10);
  Point local = glm::inverse(model) * Point(angles, 1);
  return glm::project(position, view * model, lens, Point(0, 0, 2, 2)).x +
         glm::dot(glm::normalize(local), glm::fract(local * Real(0.7)));
}

int main() {
  constexpr int n = 6;
  double x[n] = {0.83, -0.41, 0.67, 1.21, -0.93, 0.35}, gradient[n] = {};
  __enzyme_autodiff((void *)scene<float>, x, gradient);
  for (int i = 0; i < n; ++i) {
    auto at = [&](double shift) {
      double saved = x[i];
      x[i] += shift;
      double value = scene<double>(x);
      x[i] = saved;
      return value;
    };
    double expected = (at(1e-6) - at(-1e-6)) / 2e-6, direction[n] = {};
    direction[i] = 1;
    EXPECT_NEAR(gradient[i], expected, 2e-3);
    EXPECT_NEAR(__enzyme_fwddiff((void *)scene<float>, x, direction), expected,
                2e-3);
  }
}
