// Functions on the types of the standard library, for test_cpp.py.

#if __cplusplus >= 202002L

#include <array>
#include <cmath>
#include <complex>
#include <iostream>
#include <span>
#include <stdexcept>
#include <tuple>
#include <valarray>
#include <vector>

namespace model {

using Table = std::vector<std::vector<double>>;

struct Base {
  double x;
};

class Point : public Base {
public:
  Point(double x, double y) : Base{x}, y(y) {}
  double product() const { return x * y; }
  static int count;

private:
  double y;
};

struct Summary {
  double total;
  std::pair<int, std::array<double, 2>> ends;
  std::vector<std::array<double, 2>> pairs;
};

static const std::vector<double> weights{1, 2, 3};

inline Summary mix(const Table &table, std::vector<Point> points,
                   std::span<const double> view, std::complex<double> z,
                   const std::vector<bool> &mask, std::valarray<double> &state,
                   Table &products, std::size_t rows, double scale = 2) {
  static const std::vector<double> offsets{0.5, 0.25};
  if (view[0] < 0)
    throw std::domain_error("a negative view");
  if (view[0] == 0)
    std::cout << "zero\n";
  Summary summary{(z * z).imag(), {int(rows), {view.front(), view.back()}}, {}};
  for (std::size_t i = 0; i < table.size(); ++i) {
    products[i].clear();
    for (std::size_t j = 0; j < view.size(); ++j)
      products[i].push_back(table[i][j] * view[j] * weights[j % 3]);
    if (mask[i])
      summary.total += scale * points[i].product() + offsets[i % 2];
    summary.pairs.push_back({points[i].x * view[0], std::sin(table[i][0])});
  }
  if (view[0] > 100)
    products[1].pop_back();
  state *= state;
  return summary;
}

} // namespace model

#endif
