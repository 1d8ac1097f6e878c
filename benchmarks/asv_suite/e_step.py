"""The E-step at N=1000: each rung, and the highest rung that a commit has."""

import importlib

import numpy as np

RUNGS = ["python_loops", "partial_numpy", "rowwise_numpy", "full_numpy", "numba_jit"]


class EStep:
    params = (*RUNGS, "highest")
    param_names = ("rung",)
    timeout = 300

    def setup(self, rung: str) -> None:
        try:
            ladder = importlib.import_module("impls.mixture.e_step")
            self.rung = getattr(ladder, ladder.__all__[-1] if rung == "highest" else rung)
        except (ModuleNotFoundError, AttributeError) as missing:
            raise NotImplementedError from missing  # asv shows n/a
        self.arguments = ladder.setup(1000, np.random.default_rng(0))
        self.rung(*ladder.setup(5, np.random.default_rng(0)))

    def time_rung(self, rung: str) -> None:
        self.rung(*self.arguments)
