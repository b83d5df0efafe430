"""Skips the Fortran tests where LLVM has no Flang."""

config.unsupported = "flang" not in config.available_features
