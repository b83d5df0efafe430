// The gradient of PROGRAM by ADOL-C: each call records a tape and sweeps it in
// reverse.

#include <adolc/adouble.h>
#include <adolc/interfaces.h>
#include <adolc/taping.h>
#include <vector>

#define REAL adouble
#define NO_REQUEST
#ifndef PROGRAM
#define PROGRAM "../programs/stencil.c"
#endif
#include PROGRAM // NOLINT(bugprone-suspicious-include)

constexpr short tape = 1;
/// Large enough that no tape of the suite goes to a file. Only the part in use
/// becomes resident.
constexpr unsigned bufferSize = 1u << 28;

void objective(const Problem *p, const double *x, double *y) {
  std::vector<adouble> inputs(p->inputs), outputs(p->outputs);
  for (size_t i = 0; i < p->inputs; ++i)
    inputs[i] <<= x[i];
  objective(p, inputs.data(), outputs.data());
  for (size_t i = 0; i < p->outputs; ++i)
    outputs[i] >>= y[i];
}

void gradient(Problem *p) {
  trace_on(tape, /*keepTaylors=*/1, bufferSize, 3 * bufferSize, bufferSize,
           bufferSize);
  objective(p, p->x, p->y);
  trace_off();
  fos_reverse(tape, p->outputs, p->inputs, p->seed, p->dx);
}
