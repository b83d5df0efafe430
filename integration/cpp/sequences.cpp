// The sequence containers of the standard library.
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned --skip unoptimized %s -- -lstdc++

#include "check.h"

#include <array>
#include <cmath>
#include <deque>
#include <list>
#include <valarray>
#include <vector>

static double growing(double *x, int n) {
  std::vector<double> v;
  for (int i = 0; i < 3 * n; ++i)
    v.push_back(x[i % n] * (v.empty() ? 1 : std::sin(v.back())));
  v.insert(v.begin() + 2, x[0] * x[1]);
  v.erase(v.begin());
  double total = 0;
  for (double e : v)
    total = 0.9 * total + e * e;
  return total;
}

static double nested(double *x, int n) {
  std::vector<std::vector<double>> rows;
  for (int i = 0; i < n; ++i)
    rows.emplace_back(x, x + i + 1);
  auto copy = rows;
  double total = 0;
  for (int i = 0; i < n; ++i)
    total += rows[i][i] * copy[n - 1 - i].back();
  return total;
}

static double fixed(double *x, int n) {
  std::array<double, 3> a{x[0], x[1], x[2]}, b;
  b.fill(x[n - 1]);
  a.swap(b);
  return a[0] * b[1] + a.at(2) * b.back();
}

static double bothEnds(double *x, int n) {
  std::deque<double> queue;
  for (int i = 0; i < 100; ++i) {
    queue.push_back(x[i % n] * x[0]);
    queue.push_front(x[(i + 1) % n]);
  }
  double total = 0;
  for (; !queue.empty(); queue.pop_front())
    total = 0.9 * total + queue.front() * queue[queue.size() / 2];
  return total;
}

static double linked(double *x, int n) {
  std::list<double> a(x, x + n), b, empty;
  b.push_front(x[0] * x[1]);
  b.splice(b.end(), a, std::next(a.begin()), std::prev(a.end(), 2));
  a.swap(b);
  b.swap(empty);
  a.reverse();
  a.pop_back();
  empty.sort();
  a.splice(a.begin(), empty);
  double total = b.size();
  for (double e : a)
    total = std::sin(total) + e * e;
  return total;
}

static double elementwise(double *x, int n) {
  std::valarray<double> a(x, n), b = std::exp(a) * a + 2.0;
  b[std::slice(0, n / 2, 2)] = x[1];
  return (a * b).sum() + b.max();
}

static double productOfPowers(double x) {
  std::vector<double> powers;
  for (int i = 0; i < 5; ++i)
    powers.push_back(std::pow(x, i));
  double product = 1;
  for (double power : powers)
    product *= power;
  return product;
}

struct Holder {
  explicit Holder(int size) { cells.resize(size); }
  std::vector<int> cells;
};

static double buildsAndIgnores(double) {
  Holder holder(opaqueInt(5));
  return 2;
}

int main() {
  CHECK_DERIVATIVES(growing, 6);
  CHECK_DERIVATIVES(nested, 6);
  CHECK_DERIVATIVES(fixed, 6);
  CHECK_DERIVATIVES(bothEnds, 6);
  CHECK_DERIVATIVES(linked, 6);
  CHECK_DERIVATIVES(elementwise, 6);
  EXPECT_SLOPE((void *)productOfPowers, 3, 196830);
  EXPECT_SLOPE((void *)buildsAndIgnores, 3, 0);
}
