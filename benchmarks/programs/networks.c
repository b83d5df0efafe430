// Trains a network of networks.mlir to tell ten noisy patterns apart. Prints
// the loss, a slope by the gradient and by a central difference, the shortest
// times of the loss and its gradient, and the loss on new images in the end.

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { Batch = 64, Side = 28, Pixels = Side * Side, Classes = 10 };

// The descriptor of a memref of rank 1.
typedef struct {
  void *allocated, *data;
  int64_t offset, size, stride;
} Array;

typedef float Loss(Array *weights, Array *images, Array *labels);
typedef void Gradient(Array *result, Array *weights, Array *images,
                      Array *labels);
Loss _mlir_ciface_dense, _mlir_ciface_convolutional;
Gradient _mlir_ciface_dense_gradient, _mlir_ciface_convolutional_gradient;

typedef struct {
  Loss *loss;
  Gradient *gradient;
  Array weights, images, labels;
} Network;

static Array allocate(int64_t size) {
  void *data = calloc(size, sizeof(float));
  return (Array){data, data, 0, size, 1};
}

static float noise(void) { return (float)(2 * drand48() - 1); }

// Each class has stripes of its own direction.
static void drawBatch(Network *network) {
  float *pixel = network->images.data;
  int32_t *labels = network->labels.data;
  for (int image = 0; image < Batch; ++image) {
    labels[image] = (int32_t)(lrand48() % Classes);
    float angle = (float)(M_PI * labels[image] / Classes);
    for (int y = 0; y < Side; ++y)
      for (int x = 0; x < Side; ++x)
        *pixel++ =
            sinf(cosf(angle) * (float)x + sinf(angle) * (float)y) + noise();
  }
}

static float lossOf(Network *n) {
  return n->loss(&n->weights, &n->images, &n->labels);
}

static Array gradientOf(Network *n) {
  Array gradient;
  n->gradient(&gradient, &n->weights, &n->images, &n->labels);
  return gradient;
}

static void move(Network *network, Array direction, float distance) {
  float *weights = network->weights.data, *along = direction.data;
  for (int64_t i = 0; i < direction.size; ++i)
    weights[i] += distance * along[i];
}

// Along the gradient itself, the slope is its length.
static void printSlopes(Network *network) {
  Array gradient = gradientOf(network);
  const float *entries = gradient.data;
  double square = 0;
  for (int64_t i = 0; i < gradient.size; ++i)
    square += entries[i] * entries[i];
  double length = sqrt(square), step = 0.004;
  float distance = (float)(step / length);
  move(network, gradient, distance);
  double above = lossOf(network);
  move(network, gradient, -2 * distance);
  double below = lossOf(network);
  move(network, gradient, distance);
  printf("%g %g\n", length, (above - below) / (2 * step));
  free(gradient.allocated);
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void train(Network *network, long steps) {
  double lossTime = INFINITY, gradientTime = INFINITY;
  for (long step = 0; step < steps; ++step) {
    drawBatch(network);
    double start = now();
    lossOf(network);
    double middle = now();
    Array gradient = gradientOf(network);
    gradientTime = fmin(gradientTime, now() - middle);
    lossTime = fmin(lossTime, middle - start);
    move(network, gradient, -0.1F);
    free(gradient.allocated);
  }
  printf("%g %g\n", lossTime, gradientTime);
}

static void printLossOnNewImages(Network *network) {
  drawBatch(network);
  printf("%g\n", lossOf(network));
}

int main(int count, char **arguments) {
  if (count != 3) {
    fputs("usage: networks dense|convolutional STEPS\n", stderr);
    return 1;
  }
  int isDense = strcmp(arguments[1], "dense") == 0;
  Network network = {isDense ? _mlir_ciface_dense : _mlir_ciface_convolutional,
                     isDense ? _mlir_ciface_dense_gradient
                             : _mlir_ciface_convolutional_gradient,
                     allocate(isDense ? 101770 : 5386),
                     allocate((int64_t)Batch * Pixels), allocate(Batch)};
  float *weights = network.weights.data;
  for (int64_t i = 0; i < network.weights.size; ++i)
    weights[i] = (isDense ? 0.05F : 0.12F) * noise();

  printLossOnNewImages(&network);
  printSlopes(&network);
  train(&network, strtol(arguments[2], NULL, 10));
  printLossOnNewImages(&network);
  free(network.weights.data);
  free(network.images.data);
  free(network.labels.data);
  return 0;
}
