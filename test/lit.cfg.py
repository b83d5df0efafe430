"""Configures lit for the `test` and `integration` suites."""

import ctypes.util
import os
import platform
import shlex
import shutil
import sys

import lit.formats

sys.path.insert(0, config.project_source_dir)
from integration.Inputs import object_cache

config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".ll", ".c", ".cpp", ".cu", ".f", ".f90", ".F", ".F90", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = os.path.join(config.project_source_dir, config.name)
config.test_exec_root = os.path.join(config.project_binary_dir, config.name)

tools = [os.path.join(config.project_binary_dir, "bin"), config.llvm_tools_dir]
config.environment["PATH"] = os.pathsep.join([*tools, os.environ["PATH"]])
config.environment["PYTHONPATH"] = config.project_source_dir

plugin = os.path.join(config.project_binary_dir, "lib", "EnzymeMLIRPlugin.so")
hidden_flow = os.path.join(config.project_binary_dir, "lib", "libHiddenFlow.so")
cache_plugin = os.path.join(config.project_binary_dir, "lib", "libObjectCache.so")
probe = os.path.join(config.project_source_dir, "integration", "gpu", "Inputs", "probe")
python = shlex.quote(sys.executable)
harness = "%python -m integration.Inputs"
cached = object_cache.launcher(cache_plugin)
config.substitutions += [
    ("%check-c", f"{harness}.run_c --plugin %plugin --output %t"),
    ("%check-fortran", f"{harness}.run_fortran --plugin %plugin --output %t"),
    ("%probe-gpu", f"%with-probe %s > %t.mlir && %check-gpu %t.mlir '{probe}.c'"),
    ("%with-probe", f"sed '/INCLUDE probe.mlir/r {probe}.mlir'"),
    ("%check-gpu", "%python -m integration.gpu.Inputs.run --plugin %plugin --output %t"),
    ("%check-link", "%python -m integration.link.build --plugin %plugin --output %t"),
    ("%check-mlir", f"{harness}.run_mlir --output %t"),
    ("%check-rules", "%python -m integration.rules.driver --plugin %plugin --output %t"),
    ("%hidden-flow", f'"{hidden_flow}"'),
    ("%object-cache", f'"{cache_plugin}"'),
    ("%cached", cached),
    (f"%python(?= -m (?:{object_cache.DRIVERS}))", f"{cached} {python}"),
    ("%python", python),
    ("%plugin", f'"{plugin}"'),
    # The checkout's path may have spaces. Double quotes also work inside sh -c '...'.
    *[(path, f'"{path}"') for path in ("%s", "%S", "%t")],
]

if lit_config.params.get("all"):
    config.available_features.add("all")

if minpack := lit_config.params.get("minpack"):
    config.available_features.add("minpack")
    config.substitutions.append(("%minpack", shlex.quote(minpack)))

if adbench := os.environ.get("ADBENCH_DIR"):
    config.available_features.add("adbench")
    config.substitutions.append(("%adbench", shlex.quote(os.path.abspath(adbench))))

cuda = os.environ.get("CUDA_HOME", "/usr/local/cuda")
if shutil.which("ptxas", path=os.path.join(cuda, "bin")):
    config.available_features.add("cuda")
    config.environment["CUDA_HOME"] = cuda
    flags = f"--cuda-gpu-arch=sm_90 --cuda-path={shlex.quote(cuda)} -Wno-unknown-cuda-version"
    include = shlex.quote(os.path.join(config.project_source_dir, "include"))
    config.substitutions.append(("%cuda", f'clang++ {flags} -I {include} -fpass-plugin="{plugin}"'))
    config.environment["PATH"] += os.pathsep + os.path.join(cuda, "bin")

if os.path.exists(os.path.join(config.llvm_tools_dir, "flang")):
    config.available_features.add("flang")

if platform.machine() == "x86_64":
    config.available_features.add("x86")
    with open("/proc/cpuinfo") as processors:
        config.available_features.update({"avx2", "avx512f"} & set(processors.read().split()))
for library in ("boost", "ceres", "glm"):
    if os.path.isdir(f"/usr/include/{library}"):
        config.available_features.add(library)
if os.path.isdir("/usr/include/eigen3"):
    config.available_features.add("eigen")
if os.path.isfile("/usr/include/lapacke.h") and ctypes.util.find_library("openblas"):
    config.available_features.add("blas")
    config.environment["OPENBLAS_NUM_THREADS"] = "1"
