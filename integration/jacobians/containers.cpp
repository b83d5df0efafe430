// Nested containers, tuples, structs and spans, of floats and doubles.
// RUN: %check-c --skip O1 --skip O2 --skip O3 --skip fast-math --skip unplanned \
// RUN:   --skip unoptimized %s -- -std=c++20 -Werror -lstdc++

#include "Inputs/expect.h"

#include "../../include/enzyme/enzyme"

#include <string>
#if __cplusplus >= 202002L
#include <span>
#endif

using Vector = std::vector<double>;

static void raggedRows() {
  using Rows = std::vector<Vector>;
  auto scaled = [](const Rows &rows) {
    Rows result = rows;
    for (Vector &row : result)
      for (double &each : row)
        each *= rows[0][0];
    return result;
  };
  Rows x{{2}, {}, {3, 4}};
  Rows product = enzyme::vjp(scaled, x, {{1}, {}, {10, 100}});
  expectRow(product[0], {434});
  expectRow(product[1], {});
  expectRow(product[2], {20, 200});
  auto corner = [&](const Rows &rows) { return scaled(rows)[2][1]; };
  expectRow(enzyme::gradient(corner, x)[2], {0, 2});
  expectRow(enzyme::hvp(corner, x, {{5}, {}, {6, 7}})[0], {7});
  expectMatrix(enzyme::jacobian<enzyme::Forward, 2>(scaled, x),
               {{4, 0, 0}, {3, 2, 0}, {4, 0, 2}});
  expectFailure("the seed has 2 elements where the result has 0",
                [&] { enzyme::vjp(scaled, x, {{1}, {10, 100}, {}}); });
}

static void tuples() {
  auto f = [](const Vector &v, float scale, int index) {
    return scale * v[index] * v[index];
  };
  Vector v{2, 3};
  float scale = 0.5;
  int index = 1;
  auto [dv, dScale, same] = enzyme::gradient(f, std::tie(v, scale, index));
  static_assert(std::is_same_v<decltype(dScale), float>);
  expectRow(dv, {0, 3});
  EXPECT(dScale, 9);
  EXPECT(same, 1);

  auto whole = [](std::pair<double, double> p) {
    return std::pair(p.first * p.second, p.first > 0 ? 7 : 8);
  };
  auto [value, matrix] = enzyme::value_and_jacobian(whole, std::pair(2.0, 3.0));
  EXPECT(value.first, 6);
  EXPECT(value.second, 7);
  expectMatrix(matrix, {{3, 2}});
}

static void floats() {
  using Three = std::array<float, 3>;
  auto f = [](const Three &x) { return x[0] * x[1] * x[2]; };
  enzyme::DenseMatrix<float> matrix = enzyme::hessian(f, Three{2, 3, 4});
  expectMatrix(matrix, {{0, 4, 3}, {4, 0, 2}, {3, 2, 0}});
}

struct Layer {
  double weights[2];
  float bias;
};

struct Model {
  std::string name;
  std::vector<Layer> layers;
  double gain;
  const double *data;
};

template <>
inline constexpr auto enzyme::members<Layer> =
    std::tuple{&Layer::weights, &Layer::bias};
template <>
inline constexpr auto enzyme::members<Model> = std::tuple{&Model::layers};

static void structs() {
  auto f = [](const Model &model) {
    double y = *model.data;
    for (const Layer &layer : model.layers)
      y = layer.weights[0] * y + layer.weights[1] * layer.bias;
    return model.gain * y;
  };
  double data = 2;
  Model model{"a name that is too long to be stored in place",
              {{{3, 4}, 5}, {{6, 7}, 8}},
              10,
              &data};
  Model slopes = enzyme::gradient(f, model);
  EXPECT(slopes.layers[0].weights[0], 120);
  EXPECT(slopes.layers[0].bias, 240);
  EXPECT(slopes.layers[1].weights[0], 260);
  EXPECT(slopes.layers[1].weights[1], 80);
  EXPECT(slopes.name == model.name, true);
  EXPECT(data, 2);
  // The members that are not listed are no part of a direction.
  EXPECT(enzyme::jvp(f, model, model), 10 * (2 * 36 + 3 * 120 + 2 * 56));
}

#if __cplusplus >= 202002L
static void spans() {
  auto squares = [](std::span<const double> x, std::span<double> y) {
    for (size_t i = 0; i < y.size(); ++i)
      y[i] += x[i] * x[i + 1];
  };
  double x[] = {2, 3, 4}, y[] = {1, 1};
  auto f = enzyme::with_output(squares, std::span<double>(y));
  auto [value, matrix] = enzyme::value_and_jacobian<enzyme::Reverse, 4>(
      f, std::span<const double>(x));
  expectRow(value, {7, 13});
  expectMatrix(matrix, {{3, 2, 0}, {0, 4, 3}});
  EXPECT(y[0], 1);

  auto ends = [](std::span<const double> v) { return v.front() * v.back(); };
  expectRow(enzyme::gradient(ends, std::span<const double>(x)), {4, 0, 2});

  auto overwrite = [](std::span<double, 3> a, std::span<const double> b) {
    return a[0] *= a[1] * b[2];
  };
  auto [da, db] = enzyme::gradient(
      overwrite, std::tuple(std::span(x), std::span<const double>(x)));
  static_assert(std::is_same_v<decltype(da), std::array<double, 3>>);
  expectRow(da, {12, 8, 0});
  expectRow(db, {0, 0, 6});
  EXPECT(x[0], 2);
}
#endif

/// The pointer `w` has a tangent only at times.
static void directionIsPoint() {
  std::vector<double> x{1, 2}, fallback{5, 6};
  auto f = [&](const std::vector<double> &v) {
    double sum = 0;
    for (size_t i = 0; i < v.size(); ++i) {
      const std::vector<double> &w = v[i] > 1.5 ? v : fallback;
      sum += w[i] * v[i] * v[i];
    }
    return sum;
  };
  EXPECT(enzyme::hvp(f, x, x)[1], 24);
}

int main() {
  directionIsPoint();
  raggedRows();
  tuples();
  floats();
  structs();
#if __cplusplus >= 202002L
  spans();
#endif
}
