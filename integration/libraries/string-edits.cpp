// The models of std::string's members, beside a float, against the library.
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned --skip unoptimized --skip asan %s -- -lstdc++

#include "check.h"

#include <string>
#include <string_view>

namespace {
struct Text {
  std::string s;
  double digest;

  /// Makes the result depend on each character and its place.
  NOINLINE void absorb(std::string_view view) {
    for (char c : view)
      digest = 0.99 * digest + digest * digest * c * 1e-5;
  }
};
} // namespace

static double atIndices(double *x, int) {
  Text t{"a text that is too long to be local", x[0]};
  std::string other(5, 'o');
  t.absorb(t.s.erase(1, 2).replace(3, 2, "abc").replace(0, 1, other));
  t.absorb(t.s.replace(2, 99, t.s, 4, 20).replace(1, 1, 3, 'r'));
  t.absorb(t.s.insert(2, 3, 'y').insert(1, "xyz", 2).insert(0, other, 1, 2));
  t.absorb(t.s.append(t.s, 1, 2).append({'p', 'q'}) += {'r', 's'});
  t.absorb(t.s.assign(t.s, 1, 19));
  t.s.shrink_to_fit();
  t.s.at(0) = *t.s.rbegin();
  char part[4];
  t.absorb({part, t.s.copy(part, 4, t.s.size() - 3)});
  t.absorb(std::string(t.s, 2) + std::string(t.s, 0, 3) + std::string{'a'});
  t.absorb(t.s = 'c');
  t.absorb(t.s = std::string_view("from a view"));
  t.absorb(t.s.assign(20, 'z'));
  return t.digest;
}

static double atIterators(double *x, int) {
  Text t{std::string(std::string_view("another long text for the heap")), x[0]};
  const std::string other = "other";
  *t.s.erase(t.s.begin() + 1) = '1';
  *t.s.erase(t.s.cbegin() + 2, t.s.cend() - 20) = '2';
  *t.s.insert(t.s.begin() + 3, 'i') += 1;
  *t.s.insert(t.s.begin() + 4, 30, 'j') = '4';
  *t.s.insert(t.s.end(), {'k', 'l'}) = '5';
  t.absorb(t.s.replace(t.s.begin(), t.s.begin() + 2, "abc"));
  t.absorb(t.s.replace(t.s.begin() + 5, t.s.end() - 9, other));
  t.absorb(t.s.replace(t.s.begin(), t.s.begin() + 1, 2, 'c'));
  t.absorb(t.s.append(other.begin() + 1, other.end()));
  t.absorb(std::string(t.s.crbegin(), t.s.crend()));
  return t.digest;
}

int main() {
  CHECK_DERIVATIVES(atIndices, 1);
  CHECK_DERIVATIVES(atIterators, 1);
}
