// Compares rows of floats and matrices with closed forms.

#ifndef ENZYMEMLIR_INTEGRATION_JACOBIANS_EXPECT_H
#define ENZYMEMLIR_INTEGRATION_JACOBIANS_EXPECT_H

#include "check.h"

#include <cstring>
#include <initializer_list>
#include <stdexcept>

using Row = std::initializer_list<double>;

template <typename Floats>
void expectRow(const Floats &actual, Row expected,
               int line = __builtin_LINE()) {
  expectNear(line, "the size", actual.size(), expected.size(), 0);
  const double *next = expected.begin();
  for (double each : actual)
    if (next != expected.end())
      expectNear(line, "an element", each, *next++, 1e-12);
}

template <typename Matrix>
void expectMatrix(const Matrix &actual, std::initializer_list<Row> expected,
                  int line = __builtin_LINE()) {
  expectNear(line, "rows", actual.rows, expected.size(), 0);
  expectNear(line, "cols", actual.cols, expected.begin()->size(), 0);
  for (size_t i = 0; i < actual.rows; ++i)
    for (size_t j = 0; j < actual.cols; ++j)
      expectNear(line, "an entry", actual(i, j), expected.begin()[i].begin()[j],
                 1e-12);
}

template <typename Action>
void expectFailure(const char *message, Action action,
                   int line = __builtin_LINE()) {
  try {
    action();
    expectNear(line, "whether it throws", 0, 1, 0);
  } catch (const std::invalid_argument &error) {
    expectNear(line, error.what(), std::strcmp(error.what(), message) == 0, 1,
               0);
  }
}

#endif // ENZYMEMLIR_INTEGRATION_JACOBIANS_EXPECT_H
