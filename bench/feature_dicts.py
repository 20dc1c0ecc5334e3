# SPDX-License-Identifier: GPL-3.0-or-later
"""sfit.CRF beside sklearn-crfsuite, on Spanish names with its tutorial's features."""

import statistics
import sys
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Item = dict[str, str | float]
Corpus = tuple[list[list[Item]], list[list[str]]]
PARAMETERS: dict[str, Any] = {
    "c1": 0.1,
    "c2": 0.1,
    "max_iterations": 100,
    "all_possible_transitions": True,
}


@dataclass(frozen=True)
class Timing:
    fit: float
    predict: float
    predict_single: float
    objective: float
    weights: int


def describe(rows: list[list[str]], at: int) -> Item:
    """The word's endings, and the form, case and tag of it and its two neighbours."""
    word = rows[at][0]
    item: Item = {"bias": 1.0, "end3": word[-3:], "end2": word[-2:], "digit": word.isdigit()}
    for offset in -1, 0, 1:
        if not 0 <= at + offset < len(rows):
            item[f"{offset:+}:edge"] = True
            continue
        word, tag, _ = rows[at + offset]
        values: list[str | float] = [word.lower(), word.istitle(), word.isupper(), tag, tag[:2]]
        for name, value in zip(("lower", "title", "upper", "tag", "tag2"), values, strict=True):
            item[sys.intern(f"{offset:+}:{name}")] = value  # one object, as a literal is
    return item


def read(path: Path) -> Corpus:
    blocks = path.read_text(encoding="latin-1").strip().split("\n\n")
    sentences = [[line.split(" ") for line in block.split("\n")] for block in blocks]
    items = [[describe(rows, at) for at in range(len(rows))] for rows in sentences]
    return items, [[row[-1] for row in rows] for rows in sentences]


def median_seconds(work: Callable[[], object], repeats: int) -> float:
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def measure(crf: Any, train: Corpus, test: Corpus, fits: int) -> Timing:  # noqa: ANN401
    with warnings.catch_warnings(action="ignore"):  # that it stops at max_iterations
        fit = median_seconds(lambda: crf.fit(*train), fits)
    return Timing(
        fit,
        median_seconds(lambda: crf.predict(test[0]), 5),
        median_seconds(lambda: [crf.predict_single(items) for items in test[0]], 5),
        crf.training_log_.last_iteration["loss"],
        crf.training_log_.featgen_num_features,
    )


def compare(folder: Path) -> tuple[Timing, Timing]:
    """sfit's timing and the peer's."""
    import sklearn_crfsuite

    import sfit

    train, test = read(folder / "esp.train"), read(folder / "esp.testb")
    own = measure(sfit.CRF(**PARAMETERS), train, test, fits=3)
    return own, measure(sklearn_crfsuite.CRF(**PARAMETERS), train, test, fits=1)
