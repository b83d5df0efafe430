// Eigen's matrices, maps and expressions, as inputs and results.
// REQUIRES: eigen
// RUN: %check-c --skip O0 --skip O1 --skip O3 --skip fast-math --skip unplanned \
// RUN:   --skip unoptimized --skip asan %s -- -Werror -lstdc++

#include "Inputs/expect.h"

#include "../../include/enzyme/enzyme"

#include <eigen3/Eigen/SparseCore>

using Eigen::Map;
using Eigen::MatrixXd;
using Eigen::Vector3d;
using Eigen::VectorXd;

static void dynamicSize() {
  MatrixXd a{{1, 2, 3}, {4, 5, 6}};
  VectorXd x{{2, 3, 4}};
  auto expression = [&](const VectorXd &v) {
    return a.lazyProduct(v.cwiseAbs2());
  };
  VectorXd product = enzyme::jvp(expression, x, VectorXd::Unit(3, 1));
  expectRow(product, {12, 30});
  auto matrix = enzyme::jacobian<enzyme::Reverse, 2>(expression, x);
  expectMatrix(matrix, {{4, 12, 24}, {16, 30, 48}});
  EXPECT(matrix.to<MatrixXd>()(1, 0), 16);
  expectFailure("a 2 by 3 matrix does not fit the type given to 'to'",
                [&] { matrix.to<Eigen::Matrix3d>(); });
  expectFailure("the direction has 2 rows where the input has 3",
                [&] { enzyme::jvp(expression, x, product); });
}

static void fixedSize() {
  using Points = std::vector<Vector3d>;
  auto dot = [](const Points &p) { return p[0].dot(p[1]); };
  Points slopes = enzyme::gradient(dot, Points{{1, 2, 3}, {4, 5, 6}});
  expectRow(slopes[0], {4, 5, 6});
  expectRow(slopes[1], {1, 2, 3});

  // Floats are numbered by column, whatever the order of storage.
  using ByRow = Eigen::Matrix<float, 2, 2, Eigen::RowMajor>;
  Eigen::Vector2f weights(1, 10);
  auto rowSums = [&](const ByRow &m) { return m * weights; };
  expectMatrix(enzyme::jacobian(rowSums, ByRow{{1, 2}, {3, 4}}),
               {{1, 0, 10, 0}, {0, 1, 0, 10}});
}

static void maps() {
  double x[] = {1, 2, 3}, y[] = {0, 0, 0};
  auto quartic = [](const Map<const VectorXd> &v) {
    return v.squaredNorm() * v.squaredNorm();
  };
  Map<const VectorXd> input(x, 3);
  expectRow(enzyme::hvp(quartic, input, Vector3d(1, 0, 0)), {64, 16, 24});
  expectRow(enzyme::hvp(quartic, input, input), {168, 336, 504});
  expectRow(enzyme::gradient(quartic, input), {56, 112, 168});

  auto scale = [](Map<Vector3d> in, Map<Vector3d> out) { out = in *= in[2]; };
  auto f = enzyme::with_output(scale, Map<Vector3d>(y));
  auto matrix = enzyme::sparse_jacobian<2>(
      f, Map<Vector3d>(x), {3, 3, {{0, 0}, {1, 1}, {0, 2}, {1, 2}, {2, 2}}});
  expectMatrix(matrix, {{3, 0, 1}, {0, 3, 2}, {0, 0, 6}});
  EXPECT(x[0], 1);
  EXPECT(y[0], 0);

  auto sparse = matrix.to<Eigen::SparseMatrix<double, Eigen::RowMajor>>();
  EXPECT(sparse.nonZeros(), 5);
  EXPECT(sparse.coeff(1, 2), 2);
  expectRow(enzyme::Sparsity(sparse).indices(), {0, 1, 0, 1, 2});
}

int main() {
  dynamicSize();
  fixedSize();
  maps();
}
