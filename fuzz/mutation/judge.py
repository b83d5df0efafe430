"""Says whether a run ended as it may."""

import re
from enum import Enum

from .tools import Exit, Tools, execute


class Outcome(Enum):
    COMPILED = "compiled"
    REFUSED = "refused"
    # The parser or the verifier has rejected it, so no pass has seen it.
    MALFORMED = "malformed"
    # Stock mlir-opt or opt cannot read it either, without a crash or a hang.
    UPSTREAM = "upstream"
    CRASH = "crashed"
    TIMEOUT = "timed out"
    INVALID = "invalid output"
    SILENT = "failed silently"


FINDINGS = (Outcome.CRASH, Outcome.TIMEOUT, Outcome.INVALID, Outcome.SILENT)
# MLIR prints this after any run of passes.
STATISTICS = "Pass statistics report"
UNREADABLE_LLVM = re.compile(r"^\S*opt: |cannot be read as LLVM|invalid LLVM IR", re.MULTILINE)
# MLIR does not verify TBAA tags, so a mutated one gets as far as LLVM.
INTERNAL = re.compile(r"internal error|not valid as LLVM IR(?!.*\n.*!tbaa)")
# In LLVM input, an op that fails verification can only be one that the plugin has made.
FAILED_OP = re.compile(r"error: .*'\w+\.[\w.]+' op (?!is on an active path)|does not dominate")
MISREAD_TAPE = re.compile(r"error: '(autodiff\.(?:unpack|tape_\w+))' op")


def first_error(result: Exit) -> str:
    found = re.search(r"(?:error: |ERROR: |Assertion ).*", result.messages)
    return found[0][:200] if found else ""


def has_died(result: Exit) -> bool:
    return result.status not in (0, 1) or "LLVM ERROR" in result.messages


def is_upstream(tools: Tools, is_mlir: bool, data: bytes) -> bool:
    mlir = [tools.stock("mlir-opt"), "--mlir-disable-threading", "--allow-unregistered-dialect"]
    return has_died(execute(mlir if is_mlir else [tools.stock("opt"), "-disable-output"], data))


def judge_mlir_error(command: list[str], data: bytes, result: Exit) -> Outcome:
    if STATISTICS not in result.messages:
        return Outcome.MALFORMED
    # Inlining shows the verifier both ends of a tape that the input has got wrong.
    if (misread := MISREAD_TAPE.search(result.messages)) and misread[1].encode() in data:
        return Outcome.REFUSED
    # An error that goes away without verification is about what a pass has made.
    unverified = execute([*command, "--verify-each=false"], data)
    return Outcome.REFUSED if first_error(result) in unverified.messages else Outcome.INVALID


def judge_llvm_error(tools: Tools, data: bytes, result: Exit) -> Outcome:
    is_binary = data.startswith(b"BC")
    if UNREADABLE_LLVM.search(result.messages) or (
        is_binary and execute([tools.stock("opt"), "-disable-output"], data).status
    ):
        return Outcome.MALFORMED
    return Outcome.INVALID if FAILED_OP.search(result.messages) else Outcome.REFUSED


def judge(tools: Tools, is_mlir: bool, command: list[str], data: bytes) -> tuple[Outcome, str]:
    """Also returns the first message."""
    result = execute([*command, *["--mlir-pass-statistics"] * is_mlir], data)
    error = first_error(result)
    if has_died(result):
        outcome = Outcome.TIMEOUT if result.is_timeout else Outcome.CRASH
        outcome = Outcome.UPSTREAM if is_upstream(tools, is_mlir, data) else outcome
        return outcome, error or f"status {result.status}"
    if INTERNAL.search(result.messages):
        return Outcome.INVALID, error
    if result.status == 0:
        return Outcome.COMPILED, error
    if not error:
        return Outcome.SILENT, result.messages[:200]
    if is_mlir:
        return judge_mlir_error(command, data, result), error
    return judge_llvm_error(tools, data, result), error
