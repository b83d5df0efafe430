// The emulator runs what CUDA promises, and reports what it does not.
// REQUIRES: cuda
// RUN: %check-gpu %s
// RUN: not %t/sanitized blocks 2>&1 | FileCheck %s --check-prefix=RACE
// RUN: not %t/sanitized shared 2>&1 | FileCheck %s --check-prefix=RACE
// RUN: not %t/sanitized atomic 2>&1 | FileCheck %s --check-prefix=RACE
// RUN: not %t/sanitized shuffle 2>&1 | FileCheck %s --check-prefix=RACE
// RUN: not %t/plain barrier 2>&1 | FileCheck %s --check-prefix=BARRIER
// RUN: not %t/plain mask 2>&1 | FileCheck %s --check-prefix=MASK
// RUN: not %t/plain host 2>&1 | FileCheck %s --check-prefix=HOST

// RACE: ThreadSanitizer: data race
// BARRIER: wait at different barriers
// MASK: waits for lanes of the mask 0xffffffff that never come
// HOST: is not memory of the device

#include "check.h"

#include <math.h>
#include <string.h>

enum Fault { None, Blocks, Shared, Atomic, Shuffle, Barrier, Mask, Host };
enum { BlockCount = 3, Threads = 40, Outputs = 7 };

__device__ int visits;

__global__ void kernel(double *out, double *total, Fault fault) {
  __shared__ double ring[Threads];
  extern __shared__ int dynamic[];
  int t = threadIdx.x;
  out += (blockIdx.x * Threads + t) * Outputs;
  ring[t] = blockIdx.x * 100 + t;
  dynamic[t] = -t;
  if (fault == Shuffle)
    out[0] = __shfl_xor_sync(~0u, t, 1) + ring[t ^ 1];
  if (fault == Mask && t == 1)
    __syncwarp();
  if (fault == Barrier && t == 1)
    out[0] = __syncthreads_or(t);
  if (fault != Shared)
    __syncthreads();
  out[1] = ring[(t + 1) % Threads] + dynamic[t ^ 1];
  out[2] = __shfl_down_sync(~0u, ring[t], 3, 8);
  out[3] = __ballot_sync(~0u, t % 4 == 0);
  out[4] = __syncthreads_count(t < 7);
  out[5] = t % 2 ? __activemask() : 0;
  out[6] = exp(sin(0.1 * t));
  if (fault == Blocks ? t == 0 : fault == Atomic && t + blockIdx.x == 0)
    total[0] += 1;
  else if (fault != Blocks)
    atomicAdd(total, atomicAdd(&visits, 1));
}

int main(int argc, char **argv) {
  const char *names[] = {"",        "blocks",  "shared", "atomic",
                         "shuffle", "barrier", "mask",   "host"};
  int fault = None;
  while (argc > 1 && strcmp(names[fault], argv[1]))
    ++fault;
  double out[BlockCount][Threads][Outputs], total, *deviceOut, *deviceTotal;
  cudaMalloc(&deviceOut, sizeof(out));
  cudaMalloc(&deviceTotal, sizeof(total));
  cudaMemset(deviceTotal, 0, sizeof(total));
  kernel<<<BlockCount, Threads, Threads * sizeof(int)>>>(
      deviceOut, fault == Host ? &total : deviceTotal, Fault(fault));
  cudaMemcpy(out, deviceOut, sizeof(out), cudaMemcpyDeviceToHost);
  cudaMemcpy(&total, deviceTotal, sizeof(total), cudaMemcpyDeviceToHost);
  EXPECT(total, 119 * 120 / 2);
  for (int b = 0; b < BlockCount; ++b) {
    for (int t = 0; t < Threads; ++t) {
      unsigned warp = t < 32 ? ~0u : 0xff;
      EXPECT(isnan(out[b][t][0]), true);
      EXPECT(out[b][t][1], b * 100 + (t + 1) % Threads - (t ^ 1));
      EXPECT(out[b][t][2], b * 100 + (t % 8 < 5 ? t + 3 : t));
      EXPECT(out[b][t][3], 0x11111111 & warp);
      EXPECT(out[b][t][4], 7);
      EXPECT(out[b][t][5], t % 2 ? 0xaaaaaaaa & warp : 0);
      EXPECT(out[b][t][6], exp(sin(0.1 * t)));
    }
  }
}
