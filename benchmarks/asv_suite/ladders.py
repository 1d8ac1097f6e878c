"""Hands the ladders of `[tool.vecladder]` to asv."""

from vecladder.history.benchmarks import benchmark_classes

globals().update(benchmark_classes())
