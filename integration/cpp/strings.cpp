// Strings as the keys of maps.
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned --skip unoptimized --skip asan %s -- -lstdc++

#include "check.h"

#include <cmath>
#include <map>
#include <string>
#include <unordered_map>

static double hashed(double *x, int n) {
  std::unordered_map<std::string, double> map;
  for (int i = 0; i < 40; ++i)
    map["a key that needs the heap " + std::to_string(i % 25)] += x[i % n];
  map["short"] = x[0];
  map.erase("a key that needs the heap 3");
  double total = 0;
  for (const auto &[key, value] : map)
    total += std::sin(value) * key.size();
  return total;
}

static double sorted(double *x, int n) {
  std::map<std::string, double> map{{"mass", x[0]}, {"speed", x[n - 1]}};
  map["energy"] = map["mass"] * map.at("speed") * map.at("speed");
  return map.begin()->second;
}

using Table = std::unordered_map<std::string, double>;

static void squareEntry(Table &table) { table["x"] *= table["x"]; }

int main() {
  CHECK_DERIVATIVES(hashed, 6);
  CHECK_DERIVATIVES(sorted, 6);
  Table table{{"x", 3}, {"y", 5}}, shadow{{"x", 1}, {"y", 0}};
  __enzyme_autodiff((void *)squareEntry, enzyme_dup, &table, &shadow);
  EXPECT(table["x"], 9);
  EXPECT(shadow["x"], 6);
  __enzyme_fwddiff((void *)squareEntry, enzyme_dup, &table, &shadow);
  EXPECT(shadow["x"], 2 * 9 * 6);
}
