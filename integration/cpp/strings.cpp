// Strings next to active data, and as the keys of maps.
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned --skip unoptimized %s -- -lstdc++

#include "check.h"

#include <cmath>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

struct Named {
  std::string name;
  double value;
};

static double besideFloats(double *x, int n) {
  std::vector<Named> items;
  std::string name = "a";
  for (int i = 0; i < n; ++i) {
    name += "long";
    items.push_back({name, x[i] * x[0]});
    items.front().name.append(name).push_back('!');
  }
  items[1].name = items[0].name.substr(3, 20) + "tail";
  items[2].name.swap(items[4].name);
  items[3].name.insert(2, items[3].name);
  items[5].name.resize(3);
  double total = 0;
  for (const Named &item : items)
    for (char c : item.name)
      total = 0.9 * total + item.value * c / item.name.size();
  return total + items[0].name.find('!') * x[1];
}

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

static void fill(Table &table, double x) {
  for (int i = 0; i < 20; ++i)
    table[std::string(i + 1, 'a')] = i * x * x;
}

int main() {
  CHECK_DERIVATIVES(besideFloats, 6);
  CHECK_DERIVATIVES(hashed, 6);
  CHECK_DERIVATIVES(sorted, 6);
  Table table{{"x", 3}, {"y", 5}}, shadow{{"x", 1}, {"y", 0}};
  __enzyme_autodiff((void *)squareEntry, enzyme_dup, &table, &shadow);
  EXPECT(table["x"], 9);
  EXPECT(shadow["x"], 6);
  __enzyme_fwddiff((void *)squareEntry, enzyme_dup, &table, &shadow);
  EXPECT(shadow["x"], 2 * 9 * 6);

  // The shadow gets the new keys too, short and long.
  __enzyme_fwddiff((void *)fill, enzyme_dup, &table, &shadow, 3.0, 1.0);
  for (int i : {2, 19})
    EXPECT(shadow[std::string(i + 1, 'a')], 6 * i);
}
