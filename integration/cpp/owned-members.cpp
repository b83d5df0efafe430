// Duplicated objects whose members own memory of several types.
// RUN: %check-c --skip O1 --skip O3 --skip fast-math --skip unplanned --skip unoptimized --skip O2 %s -- -lstdc++

#include "check.h"

#include <algorithm>
#include <list>
#include <memory>
#include <optional>
#include <vector>

struct Particle {
  float position[3];
  float mass;
  int id;
  double charge;
};

struct World {
  std::vector<Particle> particles;
  std::vector<int> pivots;
  std::vector<double> log;
  std::list<double> queue;
  std::optional<double> best;
  std::shared_ptr<double> scale;
};

static World makeWorld(float unit) {
  World world;
  world.particles = {{{unit, unit, unit}, 2 * unit, 0, 5 * unit},
                     {{unit, unit, unit}, unit, 1, 7 * unit}};
  world.scale = std::make_shared<double>(2 * unit);
  return world;
}

static double step(World &world, double x) {
  for (Particle &particle : world.particles)
    for (float &coordinate : particle.position)
      coordinate += static_cast<float>(x * particle.charge);
  std::sort(world.particles.begin(), world.particles.end(),
            [](auto &a, auto &b) { return a.mass < b.mass; });
  world.pivots.resize(3);
  world.log.push_back(x);
  world.queue.push_front(x);
  world.best = x;
  const std::shared_ptr<double> scale = world.scale;
  return world.particles[0].position[1] * *scale;
}

int main() {
  World world = makeWorld(1);
  World shadow = makeWorld(0);
  EXPECT(__enzyme_fwddiff((void *)step, &world, &shadow, 3.0, 1.0), 14);
  EXPECT(shadow.best.value_or(0), 1);

  world = makeWorld(1);
  shadow = makeWorld(0);
  world.best = shadow.best = 0;
  const std::shared_ptr<double> gradient = shadow.scale;
  EXPECT(__enzyme_autodiff((void *)step, &world, &shadow, 3.0), 14);
  EXPECT(*gradient, 22);
  EXPECT(gradient.use_count(), 2);
  EXPECT(shadow.queue.size(), 1);
}
