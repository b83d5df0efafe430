// Eigen, fixed and dynamic, with its SIMD on.
// REQUIRES: eigen
// RUN: %check-c --skip O0 --skip O1 --skip O3 --skip fast-math --skip unplanned --skip unoptimized --skip asan %s -- -lstdc++

#include "check.h"

#include <eigen3/Eigen/Dense>

static Eigen::MatrixXd positiveDefinite(const double *x, int n) {
  Eigen::Map<const Eigen::VectorXd> v(x, n);
  return 6 * Eigen::MatrixXd::Identity(n, n) + v * v.transpose();
}

static double matrixTimesVector(double *x, int n) {
  Eigen::VectorXd y =
      positiveDefinite(x, n) * Eigen::Map<Eigen::VectorXd>(x, n);
  return y.cwiseAbs().sum() + (-y).maxCoeff() + y.norm();
}

static double cholesky(double *x, int n) {
  Eigen::Map<Eigen::VectorXd> v(x, n);
  return positiveDefinite(x, n).llt().solve(v).squaredNorm();
}

static double fixedSize(double *x, int) {
  Eigen::Matrix4d m = positiveDefinite(x, 4);
  Eigen::Vector3d axis = Eigen::Vector3d(x[1], x[2], x[3]).normalized();
  return m.inverse().sum() +
         Eigen::AngleAxisd(x[0], axis).toRotationMatrix()(0, 1);
}

/// SSE2 rounds behind a fence whose output may be in memory.
static double softmax(double *x, int n) {
  Eigen::Map<Eigen::ArrayXd> v(x, n);
  return (v.exp() / v.exp().sum() * (v + v.floor())).sum();
}

int main() {
  CHECK_DERIVATIVES(softmax, 5);
  CHECK_DERIVATIVES(matrixTimesVector, 5);
  CHECK_DERIVATIVES(cholesky, 5);
  CHECK_DERIVATIVES(fixedSize, 4);
}
