# SPDX-License-Identifier: GPL-3.0-or-later
"""Running an experiment, as `sfit run` does."""

import html
import pathlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from sfit import _api
from sfit._calls import Path, Progress, call_for_json, encode_path
from sfit._experiment import Experiment, print_iteration
from sfit._model import Fitted
from sfit.model import Model

_COLUMNS = ("weight", "std_error", "z", "p", "low", "high")


@dataclass(frozen=True)
class Run:
    """A finished run. A notebook shows it as its report."""

    folder: pathlib.Path
    model: Model
    results: dict[str, Any] = field(repr=False)  # results.json
    # The columns `feature`, `part` and `weight`, and with standard errors `std_error`, `z`, `p`,
    # `low` and `high`. pandas.DataFrame takes it.
    coefficients: dict[str, Any] = field(repr=False)
    report: str = field(repr=False)  # report.html

    def _repr_html_(self) -> str:
        return (
            f'<iframe sandbox="allow-scripts" srcdoc="{html.escape(self.report)}" '
            'style="width: 100%; height: 80vh; border: 0"></iframe>'
        )


def _coefficients(model: Fitted, experiment: Experiment) -> dict[str, Any]:
    found = experiment.coefficients()
    weights = experiment.coefficient_weights() if found else model.weights()
    names = weights.names()
    table = {"feature": [name[0] for name in names], "part": [name[1] for name in names]}
    if found:
        return {**table, **dict(zip(_COLUMNS, found[0].T, strict=True))}
    return {**table, "weight": weights.values}


def run(
    config: Path | Mapping[str, object],
    set: Mapping[str, object] | None = None,
    *,
    progress: Progress | bool = False,
) -> Run:
    """Fits and evaluates an experiment, and writes the run's folder.

    `config` is the path of an experiment file, or a dict of its keys. `set` changes keys, which may
    be dotted; None unsets one. Paths in either dict are relative to the current folder. `progress`
    is True, or a function of each iteration's number and objective.
    """
    experiment = Experiment(config) if isinstance(config, Mapping) else Experiment({}, config)
    experiment.update(set or {})
    written = experiment.run(print_iteration if progress is True else progress or None)
    folder = pathlib.Path(written).absolute()
    model = Fitted.load_for(experiment, folder / "model.sfit")
    report = (folder / "report.html").read_text(encoding="utf-8")
    return Run(folder, Model(model), experiment.results(), _coefficients(model, experiment), report)


def compare_nested(a: Run | Path, b: Run | Path) -> dict[str, Any]:
    """The likelihood-ratio or Wald test of two runs, or their folders, as `sfit compare` gives it.

    Give each run its own `output`, or the second replaces the first.
    """
    folders = [encode_path(each.folder if isinstance(each, Run) else each) for each in (a, b)]
    return dict(call_for_json(_api.runs_test_nested, *folders))
