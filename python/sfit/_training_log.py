# SPDX-License-Identifier: GPL-3.0-or-later
"""What `CRF.training_log_` holds."""

import time
from typing import Any

from sfit._experiment import print_iteration


class TrainingLog:
    """`iterations` has a dict for each, with `num`, `loss` (the objective) and `time` (seconds).

    `results` is the fit's part of results.json, with "metrics" if there was a dev set.
    """

    def __init__(self, verbose: bool) -> None:
        self.iterations: list[dict[str, Any]] = []
        self.results: dict[str, Any] = {}
        self._verbose = verbose
        self._clock = time.monotonic()

    @property
    def last_iteration(self) -> dict[str, Any]:
        return self.iterations[-1]

    @property
    def featgen_num_features(self) -> int:
        return int(self.results["model"]["parameters"])

    def add_iteration(self, number: int, objective: float) -> None:
        before, self._clock = self._clock, time.monotonic()
        if self.iterations and self.last_iteration["num"] in (0, number):
            self.iterations.pop()
        self.iterations.append({"num": number, "loss": objective, "time": self._clock - before})
        if self._verbose:
            print_iteration(number, objective)

    def finish(self, results: dict[str, Any], dev: dict[str, Any] | None) -> None:
        self.results = results
        fit = results["fit"]
        if not self.iterations:
            self.add_iteration(fit["iterations"], fit["objective"])
        last = self.last_iteration
        last.update(loss=fit["objective"], active_features=results["model"]["nonzero"])
        if dev is not None:
            results["metrics"] = {"dev": dev}
            last["item_accuracy_float"] = dev["accuracy"]
            last["instance_accuracy_float"] = dev["exact_match"]
            if self._verbose:
                scores = {name: dev[name] for name in ("accuracy", "span_f1") if name in dev}
                print("dev", *(f"{name} {score}" for name, score in scores.items()), sep="  ")
