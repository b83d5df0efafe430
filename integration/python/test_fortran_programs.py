# RUN: %pytest %s
# REQUIRES: flang
"""Whole Fortran programs: their files, flags and state, and the ways in which they fail."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from Inputs.differences import Comparison, uniform
from numpy.testing import assert_allclose

import enzyme_mlir as em
from enzyme_mlir import _toolchain

ROOT = Path(__file__).parents[2]


def fortran(text):
    return em.Code(text, ".f90")


def write(folder, files):
    folder.mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text)
    return [folder / name for name in files]


def compile_module(folder, name, value):
    text = f"module {name}\nreal(8), parameter :: {name}_factor = {value}\nend\n"
    flang = _toolchain.find().program("flang")
    subprocess.run([flang, "-fc1", *write(folder, {"module.f90": text})], cwd=folder, check=True)


PROJECT = {
    "body.F90": """
#include "macro.h"
submodule (shape) body
contains
  module procedure f
    use compiled
    include "line.inc"
    f = x * MACRO * line * compiled_factor * own_factor
  end procedure
end submodule
""",
    "shape.f90": """
module shape
  use own
  interface
    real(8) module function f(x)
      real(8), intent(in) :: x
    end function
  end interface
end module
""",
    "own.f90": "module own\nreal(8), parameter :: own_factor = 7\nend\n",
}


def test_files_and_the_cache(tmp_path, monkeypatch):
    sources, headers = write(tmp_path / "src", PROJECT), tmp_path / "include"
    write(headers, {"macro.h": "#define MACRO 2\n", "line.inc": "parameter (line = 3)\n"})
    compile_module(headers, "compiled", 5)
    compile_module(headers, "own", -1)
    stale = (headers / "own.mod").read_bytes()
    for folder in (tmp_path, tmp_path / "src"):
        (folder / "own.mod").write_bytes(stale)
    monkeypatch.chdir(tmp_path)

    def value():
        before = {file: file.stat().st_mtime_ns for file in tmp_path.rglob("*")}
        f = em.load(sources, "f(in x)", flags="-J include")
        assert {file: file.stat().st_mtime_ns for file in tmp_path.rglob("*")} == before
        return f(1.0)

    assert value() == 2 * 3 * 5 * 7
    with monkeypatch.context() as patch:
        patch.setattr(subprocess, "run", None)
        assert value() == 2 * 3 * 5 * 7
    write(headers, {"macro.h": "#define MACRO 11\n"})
    assert value() == 11 * 3 * 5 * 7
    # This hides the one in `headers`.
    write(tmp_path / "src", {"line.inc": "parameter (line = 13)\n"})
    assert value() == 11 * 13 * 5 * 7
    compile_module(headers, "compiled", 17)
    assert value() == 11 * 13 * 17 * 7


def test_c_and_fortran_call_each_other():
    c = em.Code("""
      double corner(const double *a);
      double cube(double x) { return SIGN x * x * x; }
      double twice(const double *a) { return 2 * corner(a); }""")
    code = fortran("""
      real function lower_left(a) bind(c, name="corner")
        real, intent(in) :: a(2, 3)
        interface
          real function cube(x) bind(c)
            real, value :: x
          end function
        end interface
        lower_left = SIGN cube(a(2, 1))
      end
      subroutine unused() bind(c, name="other")
      end""")
    flags, a = "-cpp -DSIGN=- -fdefault-real-8 -std=c11", np.arange(6.0).reshape(2, 3)
    # The prototype in C must not decide the order of the elements.
    assert em.load([c, code], "corner(in a[2, 3])", flags=flags)(a) == 27
    twice = em.load([code, c], "twice(in a[6])", flags=flags)
    assert_allclose(twice.grad([0, 3, 0, 0, 0, 0]), [0, 54, 0, 0, 0, 0])


FAILURES = """
real(8) function fail(x, how)
  real(8) :: x, table(2, 2)
  integer :: how
  table = x
  print "(a, i0)", "case ", how
  select case (how)
  case (1)
    stop
  case (2)
    error stop "too cold"
  case (3)
    print *, "never ends", quit()
  case (4)
    print "(i3)", x
  case (5)
    open (11, file="/no/such/file", status="old")
  case (6)
    table(1, :) = sum(table, how)
  case (7)
    call exit(4)
  end select
  fail = table(1, 1)**2
contains
  integer function quit()
    stop 3
  end function
end
"""


def test_failures_leave_the_process_sound(capfd):
    f = em.load(fortran(FAILURES), "fail(in x, const how)", flags="-w")
    messages = ["reached 'stop'$", "'error stop': too cold$", "reached 'stop 3'"]
    messages += [r"\.f90:15: .* edit descriptor 'I'", r"\.f90:17: .*No such file"]
    messages += [r"\.f90:19: .*DIM", r"exit\(4\)"]
    # Another thread would wait for ever for a unit that was left locked.
    with ThreadPoolExecutor(1) as other:
        for run, value in [(f, 9), (f.grad, 6)]:
            for how, message in enumerate(messages, 1):
                with pytest.raises(em.ExecutionError, match=message):
                    run(3.0, how)
                assert run(3.0, 0) == value
                assert other.submit(run, 3.0, 0).result() == value
                output = capfd.readouterr().out
                assert output.startswith(f"case {how}\n") and output.endswith("case 0\ncase 0\n")
    assert f._kernel.program.is_serial


STATE = """
module state
  real(8), parameter :: table(3) = [1, 2, 3]
  real(8) :: total
contains
  real(8) function none(x)
    real(8) :: x, large(4000000), automatic(int(x) * 1000000)
    large(int(x)) = x
    automatic = table(int(x) / 2)
    large(int(x) + 1:) = automatic(1)
    none = sum(large(4:)) + sum(automatic)
  end function
  real(8) function kept(x)
    real(8) :: x
#if KIND == 1
    real(8), save :: total
#elif KIND == 2
    real(8) :: total
    common /block/ total
#endif
    total = total + x
    kept = total
  end function
end module
"""


@pytest.mark.parametrize("kind", range(3))
def test_variables_are_state(kind):
    with pytest.warns(em.CompileWarning, match="seems to carry a number from one call"):
        f = em.load(em.Code(STATE, ".F90"), "kept(in x)", flags=f"-DKIND={kind}")
    assert f._kernel.program.is_serial and [f(2.0), f(3.0)] == [2, 5]


def test_constants_and_large_arrays_are_no_state():
    """Either array would overflow the stack."""
    f = em.load(em.Code(STATE, ".F90"), "none(in x)")
    assert not f._kernel.program.is_serial and f(4.0) == 4 + 2 * (8_000_000 - 4)


SIMULATOR = """
module simulator
  use enzyme
  type :: field
    real(8), allocatable :: u(:), v(:), unused(:, :, :, :, :)
  end type
  real(8), allocatable :: rates(:)
contains
  subroutine init
    allocate(rates(3))
    rates = [0.9d0, 1d0, 1.1d0]
    print "(a)", "ready"
  end subroutine
  real(8) function run(x, steps)
    real(8) :: x(3)
    integer :: steps
    do k = 1, steps
      call enzyme_checkpoint(3)
      !$omp parallel do
      do i = 1, 3
        x(i) = x(i) * rates(i)
      end do
    end do
    run = sum(x**2)
  end function
  real(8) function copies(x)
    real(8) :: x(3)
    type(field) :: a, b
    a%u = x
    do i = 1, int(x(2))
      b = a
      a%u = b%u**2 * rates
      b = a
      a%v = b%u
      b = a
    end do
    copies = sum(b%v)
  end function
end module
"""
RATES = np.array([0.9, 1, 1.1])


def test_setup_checkpoints_and_threads(capfd, monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    from scripts import libomp

    if not (omp := libomp.find()):
        pytest.skip("libomp is missing")
    options = {"flags": {"fortran": "-fopenmp"}, "library_dirs": omp.libraries, "setup": "INIT"}
    f, x = em.load(fortran(SIMULATOR), "run(in x[3], size steps)", **options), np.arange(1.0, 4)
    for _ in range(2):
        assert_allclose(f(x, 10), x**2 @ RATES**20)
        assert_allclose(f.grad(x, 10), 2 * x * RATES**20)
    assert capfd.readouterr().out == "ready\n" * 2


def test_higher_derivatives_with_allocatables():
    """The constant that initializes a `field` must not make it seem to point into a module."""
    f = em.load(fortran(SIMULATOR), "copies(in x[3])", setup="simulator::init")
    x = np.arange(1.0, 4)
    assert_allclose(f.hvp(x, np.ones(3)), 12 * x**2 * RATES**3)


def test_setup_in_c_and_cpp():
    code = em.Code("""
      #include <stdlib.h>
      static int runs;
      void init(void) { if (++runs == 1) exit(2); }
      void sized(int n) { runs = n; }
      double f(double x) { return runs * x; }""")
    f = em.load(code, "f(in x)", setup="init")
    with pytest.raises(em.ExecutionError, match=r"in the setup, the function called exit\(2\)"):
        f(3.0)
    assert [f(3.0), f(3.0)] == [6, 6]
    with pytest.raises(em.DeclarationError, match="'sized' must take no arguments"):
        em.load(code, "f(in x)", setup="sized")
    with pytest.raises(em.DeclarationError, match="define no procedure 'start' for setup"):
        em.load(code, "f(in x)", setup="start")
    text = (
        "namespace a { double k; void init() { k = 4; } } double f(double x) { return a::k * x; }"
    )
    assert em.load(em.Code(text, ".cpp"), "f(in x)", setup="a::init")(3.0) == 12


def test_compile_errors():
    first, second = (fortran(f"module {a}\nuse {b}\nend\n") for a, b in ("ab", "ba"))
    cases = [
        (fortran("subroutine f(x)\nx = 'text'\nend\n"), "", r"\.f90:2:1: error: "),
        (fortran("subroutine f(x\nend\n"), "", r"\.f90:1:\d+: error: "),
        (first, "", "b.mod"),
        ([first, second], "", "use each other's modules"),
        ([first, fortran("module a\nend\n")], "", "define the module 'a'"),
        (first, "-fno-strict-aliasing", "(?s)unknown argument: '-fno-strict-al.*by language"),
    ]
    for sources, flags, message in cases:
        with pytest.raises(em.CompileError, match=message):
            em.load(sources, "f(inout x)", flags=flags)


def test_missing_flang(tmp_path, monkeypatch):
    prefix = _toolchain.find().prefix
    (tmp_path / "bin").mkdir()
    for name in ("bin/clang", "bin/ld.lld", "lib"):
        (tmp_path / name).symlink_to(prefix / name)
    monkeypatch.setenv("LLVM_PREFIX", str(tmp_path))
    with pytest.raises(em.ToolchainError, match="apt-get install flang-22"):
        em.load(fortran("end\n"), "f(inout x)")


COMPONENTS = """
module simulator
  type base
    integer :: n
    logical :: twice
  end type
  type, extends(base) :: params
    real(8) :: k(2), dt = 0.5, unset
    real(8), allocatable :: w(:, :)
    character(8) :: label
  end type
  type state
    real(8), pointer :: u(:), next(:)
    type(base) :: inner
  end type
contains
  subroutine step(p, s, x)
    class(params), intent(in) :: p
    type(state) :: s
    real(8), intent(in) :: x(p%n)
    real(8), pointer :: old(:)
    s%next = p%dt * p%k(2) * matmul(p%w, x) * s%u + p%unset + s%inner%n
    if (p%twice) s%next = 0
    old => s%u
    s%u => s%next
    s%next => old
  end subroutine
end module
"""


def test_derived_types_by_their_components():
    f = em.load(
        fortran(COMPONENTS),
        """step(P = {size N, in k[2], in w[m, N], ...},
                s = {inout u[m], work next[m], inner = {size n as m, ...}}, in x[N])""",
    )

    def twin(k, w, u, x):
        return 0.5 * k[1] * (w @ x) * u + len(u)

    Comparison(f, twin, uniform(2), uniform(3, 2), uniform(3), uniform(2)).reverse()
