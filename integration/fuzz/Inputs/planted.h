// Replaces `sin` by a function whose derivative has the fault that a macro
// names. The primal stays right.

#include <math.h>

static double plantedSin(double x) { return sin(x); }

#if defined(WRONG_RULE)
static double tangent(double x, double dx) { return 1.01 * cos(x) * dx; }
void *__enzyme_register_derivative_sin[] = {plantedSin, tangent};

#elif defined(WRONG_ACTIVITY)
void *__enzyme_inactivefn_sin[] = {plantedSin};

#elif defined(MISSED_OVERWRITE)
// The reverse sweep reads memory that a later call has overwritten.
static double argument;

static double forward(double x) { return sin(argument = x); }

static double reverse(double x, double seed) { return cos(argument) * seed; }
void *__enzyme_register_gradient_sin[] = {plantedSin, forward, reverse};

#elif defined(WRONG_PRIMAL)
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
