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
#endif

#define sin plantedSin
