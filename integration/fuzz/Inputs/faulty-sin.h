// Replaces `sin` by a function whose derivative has the fault that a macro
// names. A plain call stays right.

#include <math.h>

static double plantedSin(double x) { return sin(x); }

#if defined(WRONG_PRIMAL)
static double forward(double x) { return sin(x) + 0.01; }

static double reverse(double x, double seed) { return cos(x) * seed; }
void *__enzyme_register_gradient_sin[] = {plantedSin, forward, reverse};

#elif defined(NO_BODY)
double unknown(double x);
#define plantedSin unknown

#elif defined(CRASH)
static double tangent(double x, double dx) { __builtin_trap(); }
void *__enzyme_register_derivative_sin[] = {plantedSin, tangent};

#elif defined(NO_CURVATURE)
static double slope(double x) { return cos(x); }
void *__enzyme_inactivefn_slope = slope;

static double forward(double x) { return sin(x); }
static double reverse(double x, double seed) { return slope(x) * seed; }
static double tangent(double x, double dx) { return slope(x) * dx; }
void *__enzyme_register_gradient_sin[] = {plantedSin, forward, reverse};
void *__enzyme_register_derivative_sin[] = {plantedSin, tangent};

#elif defined(SHARED_TAPE)
// Right only if each sweep runs once, and the latest tape comes first.
static double stack[1 << 16];
static int top = 1 << 15;

static double forward(double x) { return sin(stack[top++] = x); }
static double reverse(double x, double seed) {
  return cos(stack[--top]) * seed;
}
void *__enzyme_register_gradient_sin[] = {plantedSin, forward, reverse};
#endif

#define sin plantedSin
