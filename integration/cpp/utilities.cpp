// Vocabulary types, smart pointers, allocation and function-local statics.
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned --skip unoptimized %s -- -lstdc++

#include "check.h"

#include <cmath>
#include <memory>
#include <new>
#include <optional>
#include <tuple>
#include <variant>
#include <vector>

NOINLINE static std::optional<double> root(double x) {
  return x > 0 ? std::optional(std::sqrt(x)) : std::nullopt;
}

static double optional(double *x, int n) {
  double total = 0;
  for (int i = 0; i < n; ++i)
    total += root(x[i]).value_or(x[0] * x[i]);
  return total;
}

using Number = std::variant<int, double>;

static double variant(double *x, int n) {
  std::vector<Number> numbers(n);
  for (int i = 0; i < n; ++i)
    if (i % 2)
      numbers[i] = x[i];
    else
      numbers[i] = i;
  double total = 0;
  for (const Number &number : numbers)
    total += std::visit([&](auto e) { return e * x[0]; }, number);
  return total;
}

static double tuple(double *x, int n) {
  auto [a, i, b] = std::make_tuple(x[0], n - 1, x[1] * x[2]);
  return a * b * x[i];
}

struct Cell {
  double value;
  std::unique_ptr<Cell> next;
};

static double unique(double *x, int n) {
  std::unique_ptr<Cell> head;
  for (int i = 0; i < n; ++i)
    head = std::make_unique<Cell>(Cell{x[i], std::move(head)});
  double product = 1;
  for (Cell *cell = head.get(); cell; cell = cell->next.get())
    product *= cell->value;
  return product;
}

static double shared(double *x, int n) {
  auto first = std::make_shared<double>(x[0]);
  std::vector<std::shared_ptr<double>> owners(n, first);
  for (int i = 0; i < n; ++i)
    *owners[i] *= x[i];
  return *first;
}

struct alignas(64) Wide {
  double value;
};

static double allocated(double *x, int n) {
  std::vector<Wide> wide(n, Wide{x[0]});
  double *plain = new (std::nothrow) double[n];
  for (int i = 0; i < n; ++i)
    plain[i] = wide[i].value * x[i];
  double result = plain[1] * plain[n - 1] + (size_t)wide.data() % 64;
  delete[] plain;
  return result;
}

struct Tagged {
  virtual ~Tagged() = default;
  long tag = 0;
};

struct Scaled {
  virtual ~Scaled() = default;
  double scale = 0;
};

struct Both : Tagged, Scaled {};

NOINLINE static double scaleOf(Tagged *object) {
  auto *scaled = dynamic_cast<Scaled *>(object);
  return scaled ? scaled->scale : 2;
}

static double crossCast(double *x, int n) {
  Both both;
  Tagged other;
  both.scale = x[0] * x[n - 1];
  return scaleOf(&both) * scaleOf(&other) * x[1];
}

static double withTable(double x) {
  static const std::vector<double> table{opaque(2), opaque(3)};
  return table[0] * x * x + table[1] * x;
}

int main() {
  CHECK_DERIVATIVES(optional, 6);
  CHECK_DERIVATIVES(variant, 6);
  CHECK_DERIVATIVES(tuple, 6);
  CHECK_DERIVATIVES(unique, 6);
  CHECK_DERIVATIVES(shared, 6);
  CHECK_DERIVATIVES(allocated, 6);
  CHECK_DERIVATIVES(crossCast, 6);
  EXPECT_SLOPE((void *)withTable, 5, 23);
}
