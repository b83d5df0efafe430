// Gravity between all pairs, with tiles of bodies in shared memory.
// REQUIRES: cuda
// RUN: %check-gpu %s

#include "kernels.h"

constexpr int Tile = 64;

/// A body is its position and its mass.
__device__ void nbody(const double *bodies, double *pull, int n) {
  __shared__ double tile[Tile][4];
  int t = threadIdx.x, i = blockIdx.x * Tile + t;
  double x = bodies[4 * i], y = bodies[4 * i + 1], z = bodies[4 * i + 2];
  double ax = 0, ay = 0, az = 0;
  for (int start = 0; start < n; start += Tile) {
    for (int k = 0; k < 4; ++k)
      tile[t][k] = bodies[4 * (start + t) + k];
    __syncthreads();
    for (int j = 0; j < Tile; ++j) {
      double dx = tile[j][0] - x, dy = tile[j][1] - y, dz = tile[j][2] - z;
      double inverse = rsqrt(dx * dx + dy * dy + dz * dz + 0.1);
      double strength = tile[j][3] * inverse * inverse * inverse;
      ax += strength * dx;
      ay += strength * dy;
      az += strength * dz;
    }
    __syncthreads();
  }
  pull[3 * i] = ax;
  pull[3 * i + 1] = ay;
  pull[3 * i + 2] = az;
}

KERNEL primal(const double *__restrict__ bodies, double *__restrict__ pull,
              int n) {
  nbody(bodies, pull, n);
}

KERNEL gradient(const double *__restrict__ bodies, double *__restrict__ dbodies,
                double *__restrict__ pull, double *__restrict__ dpull, int n) {
  __enzyme_autodiff<void>(nbody, bodies, dbodies, pull, dpull, n);
}

KERNEL tangent(const double *__restrict__ bodies, double *__restrict__ dbodies,
               double *__restrict__ pull, double *__restrict__ dpull, int n) {
  __enzyme_fwddiff<void>(nbody, bodies, dbodies, pull, dpull, n);
}

int main() {
  int n = isTimed() ? 1 << 15 : 2 * Tile;
  dim3 block(Tile), grid(n / Tile);
  Array bodies(4 * n), pull(3 * n);
  checkKernels(
      {bodies, pull},
      [&] { primal<<<grid, block>>>(bodies.value, pull.value, n); },
      [&](auto kernel) {
        kernel<<<grid, block>>>(bodies.value, bodies.shadow, pull.value,
                                pull.shadow, n);
      },
      gradient, tangent);
}
