// Checks the derivatives of a CUDA kernel against its finite differences. The
// same programs run on the emulator and on a GPU.

#ifndef ENZYMEMLIR_INTEGRATION_GPU_KERNELS_H
#define ENZYMEMLIR_INTEGRATION_GPU_KERNELS_H

#include <enzyme/enzyme.h>

#include <initializer_list>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define KERNEL extern "C" __global__ void

#define EXPECT_SMALL(error, tolerance)                                         \
  expectSmall(__LINE__, #error, error, tolerance)

inline void expectSmall(int line, const char *what, double error,
                        double tolerance) {
  if (fabs(error) <= tolerance)
    return;
  fprintf(stderr, "line %d: %s is %g, more than %g\n", line, what, error,
          tolerance);
  exit(1);
}

/// With TIMED in the environment, a program takes a size that fills a GPU, and
/// prints its times.
inline bool isTimed() { return getenv("TIMED"); }

inline unsigned blocksFor(int n, int threads) {
  return (n + threads - 1) / threads;
}

inline void require(cudaError_t status) {
  if (status == cudaSuccess)
    return;
  fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
  exit(1);
}

inline void finish() {
  require(cudaGetLastError());
  require(cudaDeviceSynchronize());
}

template <typename T>
T *allocate(size_t count) {
  T *memory = nullptr;
  require(cudaMalloc(&memory, count * sizeof(T)));
  return memory;
}

template <typename T>
void copy(T *to, const T *from, size_t count) {
  require(cudaMemcpy(to, from, count * sizeof(T), cudaMemcpyDefault));
}

/// Memory on the device that a kernel may read and write, and its shadow.
struct Array {
  explicit Array(size_t size)
      : size(size), value(allocate<double>(size)),
        shadow(allocate<double>(size)) {}

  size_t size;
  double *value, *shadow;
};

using Arrays = std::initializer_list<Array>;

/// The numbers of all the arrays of a kernel, on the host.
class State {
public:
  /// Random numbers between `low` and `high`.
  explicit State(Arrays arrays, double low = 0, double high = 0)
      : arrays(arrays) {
    for (const Array &array : arrays)
      size += array.size;
    numbers = new double[size];
    for (size_t i = 0; i < size; ++i)
      numbers[i] = low + (high - low) * drand48();
  }
  State(const State &) = delete;
  ~State() { delete[] numbers; }

  double &operator[](size_t i) const { return numbers[i]; }

  void upload(double *Array::*part) const {
    const double *next = numbers;
    for (const Array &array : arrays) {
      copy(array.*part, next, array.size);
      next += array.size;
    }
  }

  void download(double *Array::*part) {
    finish();
    double *next = numbers;
    for (const Array &array : arrays) {
      copy(next, array.*part, array.size);
      next += array.size;
    }
  }

  size_t size = 0;

private:
  Arrays arrays;
  double *numbers;
};

/// The largest difference, relative to the largest number or to 1.
inline double distance(const State &actual, const State &expected) {
  double error = 0, scale = 1;
  for (size_t i = 0; i < actual.size; ++i) {
    double difference = fabs(actual[i] - expected[i]);
    error = difference > error || isnan(difference) ? difference : error;
    scale = fmax(scale, fabs(expected[i]));
  }
  return error / scale;
}

/// Central differences of what `launch` leaves in the arrays.
template <typename Launch>
void difference(Arrays arrays, Launch launch, const State &point,
                const State &direction, double step, State &slopes) {
  for (double sign : {-1, 1}) {
    State shifted(arrays);
    for (size_t i = 0; i < point.size; ++i)
      shifted[i] = point[i] + sign * step * direction[i];
    shifted.upload(&Array::value);
    launch();
    shifted.download(&Array::value);
    for (size_t i = 0; i < point.size; ++i)
      slopes[i] += sign * shifted[i] / (2 * step);
  }
}

/// Whether `gradient` predicts the `slopes` along `direction`; 0 if it does.
inline double mismatch(const State &gradient, const State &direction,
                       const State &seeds, const State &slopes) {
  double error = 0, squares = 1;
  for (size_t i = 0; i < seeds.size; ++i) {
    error += gradient[i] * direction[i] - seeds[i] * slopes[i];
    squares += slopes[i] * slopes[i];
  }
  return error / sqrt(squares);
}

/// The shortest of some launches. Each gets the `seeds` anew, since a gradient
/// clears them.
template <typename Launch>
float milliseconds(Launch launch, const State &point, const State &seeds) {
  cudaEvent_t begin, end;
  require(cudaEventCreate(&begin));
  require(cudaEventCreate(&end));
  float shortest = INFINITY, elapsed = 0;
  for (int i = 0; i < 10; ++i) {
    point.upload(&Array::value);
    seeds.upload(&Array::shadow);
    require(cudaEventRecord(begin));
    launch();
    require(cudaEventRecord(end));
    finish();
    require(cudaEventElapsedTime(&elapsed, begin, end));
    shortest = fminf(shortest, elapsed);
  }
  return shortest;
}

/// Checks both modes in a random direction for each array. All arrays count as
/// inputs and as outputs, so a seed that is not cleared shows, and so does a
/// gradient that is stored rather than added. `derive` launches a derivative.
template <typename Primal, typename Derive, typename Kernel>
void checkKernels(Arrays arrays, Primal primal, Derive derive, Kernel gradient,
                  Kernel tangent, double step = 1e-5, double tolerance = 1e-6) {
  State point(arrays, 0.25, 1.25), seeds(arrays, -1, 1);
  State outputs(arrays), values(arrays), adjoints(arrays), tangents(arrays);
  point.upload(&Array::value);
  primal();
  outputs.download(&Array::value);
  auto run = [&](Kernel kernel, const State &before, State &after) {
    point.upload(&Array::value);
    before.upload(&Array::shadow);
    derive(kernel);
    values.download(&Array::value);
    after.download(&Array::shadow);
    EXPECT_SMALL(distance(values, outputs), tolerance * step);
  };
  run(gradient, seeds, adjoints);

  size_t begin = 0;
  for (const Array &array : arrays) {
    State direction(arrays), slopes(arrays);
    for (size_t end = begin + array.size; begin < end; ++begin)
      direction[begin] = 2 * drand48() - 1;
    difference(arrays, primal, point, direction, step, slopes);
    run(tangent, direction, tangents);
    EXPECT_SMALL(distance(tangents, slopes), tolerance);
    // The tangents are now known to be right, and have less rounding error.
    EXPECT_SMALL(mismatch(adjoints, direction, seeds, tangents), tolerance);
  }
  if (!isTimed())
    return;
  double base = milliseconds(primal, point, seeds);
  printf("primal %.3f ms, gradient/primal %.2f, tangent/primal %.2f\n", base,
         milliseconds([&] { derive(gradient); }, point, seeds) / base,
         milliseconds([&] { derive(tangent); }, point, seeds) / base);
}

#endif // ENZYMEMLIR_INTEGRATION_GPU_KERNELS_H
