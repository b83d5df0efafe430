// Each step of a simulation has a tape of its own, and changes the pointers in
// a shadow that older tapes refer to.
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned --skip unoptimized %s -- -lstdc++

#include "Inputs/split.h"

#include <malloc.h>
#include <thread>
#include <vector>

using Vector = std::vector<double>;

struct State {
  Vector u, spare;
};

static void advance(const Vector &from, Vector &to, double rate) {
  for (size_t i = 0; i < from.size(); ++i)
    to[i] = from[i] + rate * sin(from[(i + 1) % from.size()]);
}

static void swapping(State *s, double rate) {
  advance(s->u, s->spare, rate);
  s->u.swap(s->spare);
}

// It frees the shadow in which the step before finds its seeds.
static void replacing(State *s, double rate) {
  Vector next(s->u.size());
  advance(s->u, next, rate);
  s->u = std::move(next);
}

static void appending(State *s, double rate) {
  s->u.push_back(s->u.back() + rate * sin(s->u.front() * s->u.back()));
}

using Step = void(State *, double);

template <Step step>
static double simulate(double rate, int steps) {
  State s{{1, 2, 3}, Vector(3)};
  for (int i = 0; i < steps; ++i)
    step(&s, rate);
  return s.u.back();
}

template <Step step>
static void checkChain(int steps) {
  double rate = 1.0 / steps, slope = 0, h = 1e-6 * rate;
  State s{{1, 2, 3}, Vector(3)}, ds{Vector(3), Vector(3)};
  std::vector<void *> tapes(steps);
  for (void *&tape : tapes)
    tape = __enzyme_augmentfwd((void *)step, &s, &ds, rate);
  ds.u.back() = 1;
  for (int i = steps - 1; i >= 0; --i)
    slope += __enzyme_reverse((void *)step, &s, &ds, rate, tapes[i]);
  double rise =
      simulate<step>(rate + h, steps) - simulate<step>(rate - h, steps);
  EXPECT_NEAR(slope / steps, rise / (2 * h) / steps, 1e-5);
}

static double cost(const State *s) { return s->u.front() * s->u.back(); }

// A function that only reads the state runs between the steps.
template <Step step>
static void checkRunningCost() {
  constexpr int steps = 5;
  auto total = [](double rate) {
    State s{{1, 2, 3}, Vector(3)};
    double sum = 0;
    for (int i = 0; i < steps; ++i) {
      step(&s, rate);
      sum += cost(&s);
    }
    return sum;
  };
  State s{{1, 2, 3}, Vector(3)}, ds{Vector(3), Vector(3)};
  void *stepTapes[steps], *costTapes[steps];
  for (int i = 0; i < steps; ++i) {
    stepTapes[i] = __enzyme_augmentfwd((void *)step, &s, &ds, 0.1);
    costTapes[i] =
        __enzyme_augmentfwd((void *)cost, enzyme_runtime_activity, &s, &ds);
  }
  double slope = 0;
  for (int i = steps - 1; i >= 0; --i) {
    __enzyme_reverse((void *)cost, enzyme_runtime_activity, &s, &ds, 1.0,
                     costTapes[i]);
    slope += __enzyme_reverse((void *)step, &s, &ds, 0.1, stepTapes[i]);
  }
  EXPECT_NEAR(slope, (total(0.1 + 1e-6) - total(0.1 - 1e-6)) / 2e-6, 1e-6);
}

// The tapes that have waited for older ones are freed, in whatever order the
// releases come.
static void releaseInAnyOrder() {
  constexpr int count = 7, size = 10000;
  State s{Vector(size), {}}, ds = s;
  size_t before = mallinfo2().uordblks;
  for (int stride = 1; stride < count; ++stride) {
    void *tapes[count];
    for (void *&tape : tapes)
      tape = __enzyme_augmentfwd((void *)replacing, &s, &ds, 0.1);
    for (int i = 1; i <= count; ++i)
      __enzyme_free_tape(tapes[i * stride % count]);
  }
  EXPECT(mallinfo2().uordblks < before + size * sizeof(double), 1);
}

static void checkChains() {
  for (int steps : {1, 2, 7, 2000}) {
    checkChain<swapping>(steps);
    checkChain<replacing>(steps);
    checkChain<appending>(steps);
  }
}

int main() {
  mallopt(M_PERTURB, 0x40);
  releaseInAnyOrder();
  checkRunningCost<swapping>();
  checkRunningCost<replacing>();
  checkRunningCost<appending>();
  std::thread other(checkChains);
  checkChains();
  other.join();
}
