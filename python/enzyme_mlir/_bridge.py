"""Compiles the C++ through which a framework calls kernels, against the installed framework."""

from collections.abc import Sequence
from pathlib import Path

from . import _cache, _toolchain
from ._build import Build, Options, is_system_file, read_rule
from ._cache import Product
from ._toolchain import RUNTIME


def library(source: str, framework: str, flags: Sequence[str]) -> Path:
    """The shared library that is made of `source`, a file in runtime/.

    `framework` is a name with its version. `flags` follow the source, so they may name libraries.
    """
    toolchain = _toolchain.find()

    def make(folder: Path) -> Product:
        build = Build(toolchain, Options((), {}, (), (), folder), folder)
        rule, output = folder / "rule.d", folder / "bridge.so"
        command: list[str | Path] = [
            toolchain.program("clang"),
            *("--driver-mode=g++", "-std=c++17", "-O1", "-shared", "-fPIC", "-fuse-ld=lld"),
            f"--ld-path={toolchain.program('ld.lld')}",
            *("-MD", f"-MF{rule}", f"{RUNTIME / source}", *flags, f"-o{output}"),
        ]
        build.run(command, f"compile the bridge to {framework}")
        return Product([output], {}, {f for f in read_rule(rule) if not is_system_file(f)})

    key = [source, framework, flags, _toolchain.fingerprint(toolchain)]
    return _cache.fetch(key, make).files[0]
