# RUN: %pytest %s
"""What would corrupt memory or give wrong derivatives, and state that calls share."""

import os
import signal
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
from Inputs.differences import assert_refused

import enzyme_mlir as em

SHAPES = """
void fill(double x, int n, double *y) { for (int i = 0; i < n; ++i) y[i] = x; }
double cross(const double *a) { return a[0] * a[3] - a[1] * a[2]; }
double height(const double (*points)[3]) { return points[0][2]; }
"""


def test_shapes_that_are_too_small():
    code = em.Code(SHAPES)
    assert_refused(
        code, "fill(in x, size n, out y)", "indexes it; give it a shape, as in 'out y[n]'"
    )
    assert_refused(code, "height(in points[3, n])", "end its shape in 3")
    with pytest.warns(em.CompileWarning, match=r"as \[3\], but the function may use its element 3"):
        em.load(code, "cross(in a[3])")


LEFTOVERS = """
#include <math.h>
#include <string.h>
static double lastT = -1, rate, lastX[8], guess = 1, work[8], table[8], sum;
double busy;
double f(double t, const double *x, int n) {
  if (t != lastT) lastT = t, rate = exp(-1 / t);
  if (memcmp(x, lastX, 8 * n)) memcpy(lastX, x, 8 * n);
  while (fabs(guess * guess - t) > 1e-9) guess = (guess + t / guess) / 2;
  // These do no harm.
  if (table[1] == 0) for (int i = 0; i < 8; ++i) table[i] = sin(i + n);
  busy += n;
  sum = 0;
  for (int i = 0; i < n; ++i) work[i] = x[i] * table[i];
  for (int i = 0; i < n; ++i) sum += work[i] * work[n - 1 - i];
  return rate + guess + sum;
}
"""


def test_numbers_left_for_the_next_call():
    with pytest.warns(em.CompileWarning, match="from one call to the next") as caught:
        em.load(em.Code(LEFTOVERS), "f(in t, in x[n], size n)")
    assert [str(warning.message).split("'")[1] for warning in caught] == ["guess", "lastT", "lastX"]


RANDOM = """
#include <stdlib.h>
#include <unistd.h>
/// Tells that it is inside, and waits for a byte, if it is given pipes.
double draw(double x, int tell, int wait) {
  char byte = 0;
  srand(1);
  if (tell && write(tell, &byte, 1) + read(wait, &byte, 1) != 2) abort();
  usleep(2000);
  return x * rand();
}
"""


def test_generator_of_libc_is_shared_with_derivatives_and_survives_a_fork():
    f = em.load(em.Code(RANDOM), "draw(in x, const tell = 0, const wait = 0)")
    first = f(1)
    assert f.grad(1) == first
    with ThreadPoolExecutor(2) as pool:
        assert set(pool.map(lambda call: call(1), [f, f.grad] * 10)) == {first}

    (told, tell), (wait, resume) = os.pipe(), os.pipe()
    inside = threading.Thread(target=f, args=(1, tell, wait))
    inside.start()
    os.read(told, 1)
    with warnings.catch_warnings(action="ignore"):
        child = os.fork()
    if not child:
        signal.alarm(60)
        os._exit(int(f(1) != first))
    os.write(resume, b"x")
    inside.join()
    assert os.waitpid(child, 0)[1] == 0
