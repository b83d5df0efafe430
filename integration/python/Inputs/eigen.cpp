// A function on Eigen's types, for test_eigen.py.

#include <Eigen/Core>
#include <tuple>
#include <vector>

using RowMajor = Eigen::Matrix<double, -1, -1, Eigen::RowMajor>;

std::tuple<Eigen::VectorXd, Eigen::Matrix<double, 2, 3>, long>
mix(const Eigen::MatrixXd &a, const Eigen::Ref<const Eigen::MatrixXd> &b,
    const Eigen::Map<const Eigen::ArrayXd> &v,
    const std::vector<Eigen::Vector3d> &p, const Eigen::Vector4d &q,
    const Eigen::Matrix2d *blocks, const Eigen::Map<const Eigen::MatrixXcd> &c,
    Eigen::Ref<Eigen::MatrixXd> sum, RowMajor &scaled) {
  sum = a + 2 * b;
  scaled = a.transpose() * (q.squaredNorm() * blocks[1](0, 1) * c(0, 1).imag());
  if (v[0] < 0)
    scaled.resize(1, 1);
  Eigen::Matrix<double, 2, 3> rows;
  rows.row(0) = p[0];
  rows.row(1) = p[1] * b(0, 1);
  return {a.col(1).array() * v.exp(), rows, reinterpret_cast<long>(b.data())};
}
