# RUN: %pytest %s
"""Functions whose tapes could not all be kept or freed, so that a gradient runs them again."""

import contextlib
import ctypes
import resource
import signal

import numpy as np
import pytest
from numpy.testing import assert_allclose

import enzyme_mlir as em

OWNING = """
#include <enzyme/enzyme.h>
#include <stdlib.h>

// `counts` has the live blocks, and the runs.
static double cube(double x, long counts) { return x * x * x; }
static double *cube_forward(double x, long counts) {
  double *tape = malloc(sizeof x);
  *tape = x;
  ++((long *)counts)[0], ++((long *)counts)[1];
  return tape;
}
static double cube_reverse(double x, long counts, double seed, double *tape) {
  double slope = 3 * *tape * *tape;
  free(tape);
  --((long *)counts)[0];
  return slope * seed;
}
ENZYME_REGISTER_GRADIENT(cube, cube_forward, cube_reverse);

double f(double x, long counts) { return cube(2 * x, counts); }
"""
PLAIN = """
#include <enzyme/enzyme.h>

static double square(double x, long counts) { return x * x; }
static double square_forward(double x, long counts) { return ++((long *)counts)[1], x * x; }
static double square_reverse(double x, long counts, double seed) { return 2 * x * seed; }
ENZYME_REGISTER_GRADIENT(square, square_forward, square_reverse);

double f(double x, long counts) { return square(2 * x, counts); }
"""
SCRATCH = """
#include <stdlib.h>

static double *scratch;
void start(void) { scratch = malloc(100 * sizeof(double)); }

double mirror(const double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; ++i)
    scratch[i] = x[i] * x[i];
  for (int i = 0; i < n; ++i)
    sum += scratch[n - 1 - i] * x[i];
  return sum;
}
"""
X = np.array([1.0, 2.0, 4.0])


def mirror_gradient(x):
    return x[::-1] ** 2 + 2 * x * x[::-1]


@pytest.fixture(scope="module")
def mirror():
    return em.load(em.Code(SCRATCH, ".c"), "mirror(in x[n], size n)", setup="start")


def test_rule_that_allocates_leaves_nothing_without_a_sweep():
    f, counts = em.load(em.Code(OWNING, ".c"), "f(in x, const c)"), (ctypes.c_long * 2)()
    value, pull = f.pullback(1.0, ctypes.addressof(counts))
    assert (value, counts[0]) == (8, 0)
    assert (pull(1.0), *counts) == (24, 0, 1)


def test_other_rules_keep_their_tape():
    f, counts = em.load(em.Code(PLAIN, ".c"), "f(in x, const c)"), (ctypes.c_long * 2)()
    value, pull = f.pullback(1.0, ctypes.addressof(counts))
    assert (value, counts[1]) == (4, 1)
    assert (pull(1.0), counts[1]) == (8, 1)


def test_many_calls_with_a_global_scratch_wait_for_their_sweeps(mirror):
    pulls = [mirror.pullback(X + step)[1] for step in range(300)]
    for step, pull in enumerate(pulls):
        assert_allclose(pull(1.0), mirror_gradient(X + step))


@contextlib.contextmanager
def few_addresses():
    """As under `ulimit -v`. The alarm ends the process if a call hangs."""
    limits = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (2**39, limits[1]))
    signal.alarm(60)
    try:
        yield
    finally:
        signal.alarm(0)
        resource.setrlimit(resource.RLIMIT_AS, limits)


def test_gradient_can_be_called_again_after_it_got_no_addresses(mirror):
    mirror.grad(X)
    with few_addresses():
        for _ in range(2):
            with pytest.raises(em.ExecutionError, match="cannot reserve addresses"):
                mirror.grad(X)
    assert_allclose(mirror.grad(X), mirror_gradient(X))
