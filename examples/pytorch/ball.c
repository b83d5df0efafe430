// A ball under gravity and quadratic drag, in a wind that grows with height.

#include <math.h>

static const float gravity = 9.81f, drag = 0.05f, duration = 2;

// Throws it from the origin, and writes where it is after each time step.
void fly(const float launch[2], float wind, int steps, float path[][2]) {
  float x = 0, y = 0, vx = launch[0], vy = launch[1], dt = duration / steps;
  for (int i = 0; i < steps; ++i) {
    float air = wind * (1 + 0.1f * y);
    float speed = hypotf(vx - air, vy);
    vx -= dt * drag * speed * (vx - air);
    vy -= dt * (drag * speed * vy + gravity);
    path[i][0] = x += dt * vx;
    path[i][1] = y += dt * vy;
  }
}
