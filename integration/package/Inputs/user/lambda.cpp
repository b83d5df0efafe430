#include <enzyme/enzyme>

int main() {
  auto cube = [](double x) { return x * x * x; };
  return enzyme::gradient(cube, 2.0) == 12 ? 0 : 1;
}
