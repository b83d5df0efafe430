"""Runs the programs under test, under a cap on time and memory."""

import os
import resource
import signal
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

# Processor time, which a busy machine does not stretch.
CPU_SECONDS = 10
# Only there to end a program that waits.
WALL_SECONDS = 120
ADDRESS_SPACE_BYTES = 2 << 30


@dataclass(frozen=True)
class Tools:
    llvm: Path
    tool: Path
    plugin: Path

    def stock(self, name: str) -> str:
        return str(self.llvm / name)

    def mlir(self, *flags: str) -> list[str]:
        return [str(self.tool), "--mlir-disable-threading", *flags]

    def opt(self, *flags: str) -> list[str]:
        return [self.stock("opt"), f"-load-pass-plugin={self.plugin}", "-disable-output", *flags]


@dataclass(frozen=True)
class Exit:
    # Negative for a signal.
    status: int
    output: bytes
    messages: str

    @property
    def is_timeout(self) -> bool:
        return self.status in (-signal.SIGXCPU, -signal.SIGKILL)


def set_caps() -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE_BYTES, ADDRESS_SPACE_BYTES))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def execute(command: Sequence[str], data: bytes = b"") -> Exit:
    try:
        process = subprocess.run(
            command,
            input=data,
            capture_output=True,
            timeout=WALL_SECONDS,
            preexec_fn=set_caps,
            env=os.environ | {"LLVM_DISABLE_SYMBOLIZATION": "1"},
            check=False,
        )
    except subprocess.TimeoutExpired:
        return Exit(-signal.SIGKILL, b"", "")
    return Exit(process.returncode, process.stdout, process.stderr.decode(errors="replace"))
