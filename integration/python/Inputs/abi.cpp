// Functions whose parameters the ABI changes, for test_llvm.py.

extern "C" double sin(double);

struct Small {
  float x, y, z;
};

struct Large {
  double at[3];
};

struct Owner {
  double *data;
};

struct Mixed {
  double value;
  int count;
};

namespace abi {

static void scale(const double *x, int n, double by, double *y) {
  for (int i = 0; i < n; ++i)
    y[i] = by * sin(x[i]);
}

[[gnu::used]] static Large all(const double *x, int n, Large large, bool flip,
                               const short *steps, double *y) {
  if (*steps < 0)
    throw "backwards";
  scale(x, n, *steps * (flip ? -large.at[0] : large.at[0]), y);
  return {{large.at[1] * x[0], large.at[2], 1}};
}

Small small(Small s, float k) { return {s.y * k, s.z * s.x, k}; }
Mixed mixed(double x) { return {x * x, 7}; }
double twice(const double *x) { return 2 * *x; }
float twice(const float *x) { return 2 * *x; }
double owned(const Owner &owner) { return *owner.data; }
double unused(const double *) { return 0; }
double equal(double x, double y) { return x == 1 ? x * y : y / 3; }

template <typename T>
T cube(T x) {
  return x * x * x;
}
template float cube(float);

} // namespace abi
