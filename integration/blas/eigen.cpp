// Eigen, when it hands its products to BLAS.
// REQUIRES: blas, eigen
// RUN: clang -c %S/../Inputs/check.c -o %t.o
// RUN: clang++ -O1 -fpass-plugin=%plugin -I%S/../Inputs -isystem /usr/include/eigen3 \
// RUN:   %s %t.o -lopenblas -o %t
// RUN: %t
#define EIGEN_USE_BLAS
#include "check.h"

#include <eigen3/Eigen/Core>
#include <vector>

static double products(double *x, int n) {
  std::vector<double> storage(x, x + n);
  Eigen::Map<Eigen::MatrixXd> a(storage.data(), 8, 8);
  Eigen::MatrixXd gram = a * a.transpose();
  gram.diagonal().array() += 5;
  gram.triangularView<Eigen::Lower>().solveInPlace(a);
  Eigen::VectorXd image = gram * a.col(1);
  return image.sum();
}

int main() { CHECK_DERIVATIVES(products, 64); }
