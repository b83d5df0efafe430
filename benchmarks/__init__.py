"""Benchmarks: the C programs in programs/, their inputs and their reference values."""
