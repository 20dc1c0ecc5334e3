# SPDX-License-Identifier: GPL-3.0-or-later
"""The Python of docs/choices.md, against a conditional logit written here in NumPy."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import sfit

TOP = Path(__file__).parents[2]
MODES = ("air", "bus", "car", "train")


def design(trips, income):
    """[trip][mode][weight]: wait, fare and time, then constants and income for all but the car."""
    varying = [trips[[f"{name}.{mode}" for mode in MODES]] for name in ("wait", "fare", "time")]
    constants = np.broadcast_to(np.eye(4)[:, [0, 1, 3]], (len(trips), 4, 3))
    crossed = [constants * trips.income.to_numpy()[:, None, None]] if income else []
    return np.concatenate([np.stack(varying, -1), constants, *crossed], -1)


def probabilities(x, weights):
    odds = np.exp(x @ weights)
    return odds / odds.sum(1, keepdims=True)


def newton(x, chosen):
    """The weights, their covariance and the log-likelihood."""
    weights, rows = np.zeros(x.shape[-1]), np.arange(len(x))
    for _ in range(20):
        p = probabilities(x, weights)
        centred = x - np.einsum("nk,nkw->nw", p, x)[:, None]
        covariance = np.linalg.inv(np.einsum("nk,nkv,nkw->vw", p, centred, centred))
        weights = weights + covariance @ centred[rows, chosen].sum(0)
    return weights, covariance, np.log(p[rows, chosen]).sum()


def test_the_manuals_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (TOP / "docs/choices.md").read_text()
    shutil.copy(TOP / "configs/travel/wide.csv", "trips.csv")
    Path("simple.yaml").write_text(re.search(r"<<'END'\n(.*?)END\n", page, re.S)[1])
    names = {}
    exec(re.search(r"```python\n(.*?)```", page, re.S)[1], names)
    simple, income, trips, found = (names[name] for name in ("simple", "income", "trips", "found"))

    chosen = [MODES.index(mode) for mode in trips["mode"]]
    weights, covariance, smaller = newton(design(trips, False), chosen)
    fare = simple.coefficients["feature"].index("fare")
    high = weights[1] + 1.959964 * np.sqrt(covariance[1, 1])
    assert simple.coefficients["high"][fare] == pytest.approx(high, rel=1e-5)
    value = 60 * weights[2] / weights[1]
    gradient = np.array([-value / weights[1], 60 / weights[1]])
    error = np.sqrt(gradient @ covariance[1:3, 1:3] @ gradient)
    estimate = simple.results["estimates"]["value_of_time"]
    assert [estimate["value"], estimate["std_error"]] == pytest.approx([value, error], rel=1e-5)

    x = design(trips, True)
    weights, _, larger = newton(x, chosen)
    test = sfit.compare_nested(simple, "income")
    assert (test["statistic"], test["df"]) == (pytest.approx(2 * (larger - smaller)), 3)

    def shares(factor):
        changed = x.astype(type(factor))
        changed[:, 0, 1] *= factor
        return probabilities(changed, weights).mean(0)

    assert list(found["scenario"]) == list(MODES)
    assert list(found["scenario"].values()) == pytest.approx(shares(1.2), rel=1e-5)
    exact = shares(1 + 1e-20j).imag / 1e-20 / shares(1.0)  # the complex-step derivative
    assert list(found["elasticities"]["fare:air"].values()) == pytest.approx(exact, rel=1e-5)
    assert income.model.shares("trips.csv", without="air")["scenario"]["air"] == 0
    with pytest.raises(sfit.InputError, match="did you mean 'air'"):
        income.model.shares(trips, {"fare:aire": 0})
