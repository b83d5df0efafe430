// The ways to name a function of C++, for test_cpp.py. It includes nothing, so
// that each load is quick.

#pragma clang diagnostic ignored "-Wunused"

#define Rows 3
#define One 1

namespace {
double hidden(double x, double k = 2, int n = Rows) { return x * k * n; }
} // namespace

namespace space {
inline namespace version {
using Real = float;

double over(const double *x, int n) { return x[n - 1]; }
Real over(const Real *x, int n) { return 2 * x[n - 1]; }
static double over(double x) { return 3 * x; }

template <typename T>
T over(T x, T y) {
  return 4 * x * y;
}

template <typename T>
T over(T x, T y, T z) {
  return x * y * z;
}
} // namespace version
} // namespace space

template <typename T, int N>
struct Box {
  using Pair = T[2];

  static T size(Box box) { return box.at[0] * box.at[N - 1]; }
  static T size(const Pair &pair, int index) { return pair[index]; }
  double method(double x) const { return x; }

  T at[N];
};

extern "C" inline double linkage(double x) noexcept { return x * x; }
auto lambda = [](double x) { return x * x * x; };

struct alignas(64) Line {
  double at[8];
};

enum class Mode : unsigned char { Off, On };

double kinds(const Line *lines, Line &copy, double *const *rows,
             const void *raw, Mode mode, const long long &n, int *count,
             double &&k, const double (&grid)[2][3]) {
  copy = lines[1];
  *count =
      n + __builtin_is_aligned(lines, 64) + __builtin_is_aligned(&copy, 64);
  float factor = *static_cast<const float *>(raw);
  return (mode == Mode::On) * factor * k * rows[1][0] * grid[1][2];
}

double callback(double (*f)(double), double x) { return f(x); }
double *pointer(double *x) { return x; }
