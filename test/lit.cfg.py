"""Configures lit for the `test` and `integration` suites."""

import os

import lit.formats

config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".ll", ".c", ".cpp", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = os.path.join(config.project_source_dir, config.name)
config.test_exec_root = os.path.join(config.project_binary_dir, config.name)

tools = [os.path.join(config.project_binary_dir, "bin"), config.llvm_tools_dir]
config.environment["PATH"] = os.pathsep.join([*tools, os.environ["PATH"]])

plugin = os.path.join(config.project_binary_dir, "lib", "EnzymeMLIRPlugin.so")
config.substitutions.append(("%plugin", plugin))
