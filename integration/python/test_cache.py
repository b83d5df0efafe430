# RUN: %pytest %s
"""What the disk cache notices, and what it survives."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import enzyme_mlir as em
from enzyme_mlir import _cache, _toolchain
from enzyme_mlir._build import Build


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("source", "first", "second"):
        Path(folder).mkdir()
    Path("second/k.h").write_text("#define K 2\n")
    Path("source/f.c").write_text('#include "k.h"\ndouble f(double x) { return K * x; }\n')


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ENZYME_MLIR_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def commands(monkeypatch):
    seen, attempt = [], Build.attempt
    monkeypatch.setattr(Build, "attempt", lambda *args: seen.append(args[1]) or attempt(*args))
    return seen


def load(**options):
    return em.load("source/f.c", "f(in x)", include_dirs=["first", "second"], **options)


def test_only_a_change_recompiles(project, commands):
    assert load().grad(1) == 2
    commands.clear()
    os.utime("source/f.c")
    assert load().grad(1) == 2
    assert not commands

    header = Path("second/k.h")
    before = header.stat()
    header.write_text("#define K 3\n")
    os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert load().grad(1) == 3
    # Each of these hides the header before it.
    for value, name in ((4, "first/k.h"), (5, "source/k.h")):
        Path(name).write_text(f"#define K {value}\n")
        assert load()(1) == value
    Path("source/f.c").write_text("double f(double x) { return K * x; }\n")
    assert [load(flags=f"-DK={k}")(1) for k in (6, 7)] == [6, 7]


ONLY_REVERSE = """
static double square(double x) { __asm__("" : "+m"(x)); return x * x; }
static double augmented(double x) { return x * x; }
static double reverse(double x, double seed) { return 2 * x * seed; }
void *__enzyme_register_gradient_square[] = {square, augmented, reverse};
double f(double x) { return square(x); }
"""


def test_a_refused_mode_is_tried_once(commands):
    f = em.load(em.Code(ONLY_REVERSE), "f(in x)")
    assert f.jacobian(3) == 6
    commands.clear()
    assert f.jacobian(4) == 8
    assert not commands


def test_a_rebuilt_function_keeps_its_name(project, cache):
    """Exported graphs and the frameworks' caches refer to it."""
    first = load()._kernel.program.key
    assert load()._kernel.program.key == first
    _cache.shrink(cache, 0)
    assert load()._kernel.program.key == first
    Path("second/k.h").write_text("#define K 3\n")
    assert load()._kernel.program.key != first


def test_processor_and_plugin_count(monkeypatch, tmp_path):
    def fingerprint():
        return _toolchain.fingerprint.__wrapped__(_toolchain.find())

    seen = [fingerprint()]
    assert fingerprint() == seen[0]
    assert any("flags" in line or "Features" in line for line in _toolchain.processor())
    monkeypatch.setattr(_toolchain, "processor", lambda: ["another"])
    seen.append(fingerprint())
    (tmp_path / "plugin.so").write_bytes(b"another")
    monkeypatch.setattr(_toolchain, "PLUGIN", tmp_path / "plugin.so")
    assert seen[0] != seen[1] != fingerprint()


SCRIPT = """import enzyme_mlir
print(enzyme_mlir.load("source/f.c", "f(in x)", include_dirs="second").grad(1))"""


def run_processes(count):
    command = [sys.executable, "-W", "error", "-c", SCRIPT]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(count)]
    return [process.communicate()[0] for process in processes]


def test_processes_share_it_and_mend_it(project, cache):
    assert run_processes(4) == ["2.0\n"] * 4
    assert {file.suffix for file in cache.iterdir()} == {".entry", ".o", ".so"}
    for file in cache.glob("*.*o"):
        file.write_bytes(file.read_bytes()[:-100])
    assert run_processes(2) == ["2.0\n"] * 2


def fetch(key, made, text="text", dependencies=(), meanwhile=lambda: None):
    def make(folder):
        made.append(key)
        meanwhile()
        (folder / "file.txt").write_text(text)
        return _cache.Product([folder / "file.txt"], {"fact": 1}, set(dependencies))

    return _cache.fetch(key, make)


@pytest.mark.parametrize("pattern", ["*.entry", "*.txt"])
@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-2] + b"\xff" + data[-1:], None]
)
def test_damage(cache, pattern, damage):
    made = []
    fetch("key", made)
    (file,) = cache.glob(pattern)
    file.write_bytes(damage(file.read_bytes())) if damage else file.unlink()
    for _ in range(2):
        product = fetch("key", made)
        assert (product.files[0].read_text(), product.facts) == ("text", {"fact": 1})
    assert len(made) == 2


def test_file_that_changes_during_the_build(cache, tmp_path):
    made, header = [], tmp_path / "header"

    def edit():
        subprocess.run(["sh", "-c", 'sleep 0.05; echo new > "$0"', header], check=True)

    fetch("key", made, dependencies=[header], meanwhile=edit)
    fetch("key", made, dependencies=[header])
    assert len(made) == 2


def test_least_recently_used_go_first(cache):
    made = []
    for key in "abc":
        fetch(key, made, key * 10_000)
    (cache / "notes.txt").write_text("not ours")
    for file in cache.iterdir():
        os.utime(file, (0, 0))
    fetch("a", made)
    _cache.shrink(cache, 15_000)
    assert [fetch(key, made, key).files[0].stat().st_size for key in "abc"] == [10_000, 1, 1]
    assert (cache / "notes.txt").exists()


def test_folder_that_cannot_be_made(project, monkeypatch):
    monkeypatch.setenv("ENZYME_MLIR_CACHE", "source/f.c/cache")
    with pytest.warns(UserWarning, match="cannot write to .*; set ENZYME_MLIR_CACHE"):
        assert load()(1) == 2
