# SPDX-License-Identifier: GPL-3.0-or-later
"""The same problems in python-crfsuite and NumPy. Only the peer's own work is timed."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pycrfsuite
from numpy.typing import NDArray

Array = NDArray[np.float64]
Item = list[str] | dict[str, float]
Sequence = tuple[list[Item], list[str]]
CELL = re.compile(r"%x\[(-?\d+),(\d+)\]")


@dataclass(frozen=True)
class Fit:
    seconds: float
    objective: float
    weights: int


def expand(template: str, rows: list[list[str]], at: int) -> str:
    """One CRF++ template at one item, with CRF++'s names for the places beyond both ends."""

    def cell(match: re.Match[str]) -> str:
        row = at + int(match[1])
        if row < 0:
            return f"_B{row}"
        if row >= len(rows):
            return f"_B+{row - len(rows) + 1}"
        return rows[row][int(match[2])]

    return CELL.sub(cell, template)


def read_conll(path: Path, template_file: Path) -> Iterator[Sequence]:
    templates = [line for line in template_file.read_text().splitlines() if line.startswith("U")]
    for block in path.read_text().strip().split("\n\n"):
        rows = [line.split() for line in block.splitlines()]
        items: list[Item] = [[expand(t, rows, at) for t in templates] for at in range(len(rows))]
        yield items, [row[-1] for row in rows]


def read_libsvm(path: Path) -> Iterator[Sequence]:
    sequences: dict[str, Sequence] = {}
    for line in path.read_text().splitlines():
        label, group, *pairs = line.split()
        items, labels = sequences.setdefault(group, ([], []))
        items.append({"bias": 1.0} | {k: float(v) for k, v in (p.split(":") for p in pairs)})
        labels.append(label)
    yield from sequences.values()


def train(sequences: Iterator[Sequence], settings: dict[str, float], model: Path) -> Fit:
    trainer = pycrfsuite.Trainer(verbose=False)
    for items, labels in sequences:
        trainer.append(items, labels)
    trainer.set_params(settings)
    start = time.perf_counter()
    trainer.train(str(model))
    seconds = time.perf_counter() - start
    log = trainer.logparser
    return Fit(seconds, log.last_iteration["loss"], log.featgen_num_features)


def tag(model: Path, sequences: Iterator[Sequence], repeats: int) -> float:
    """Seconds to tag the sequences that many times, from attributes already in C++ objects."""
    ready = [pycrfsuite.ItemSequence(items) for items, _ in sequences]
    tagger = pycrfsuite.Tagger()
    tagger.open(str(model))
    start = time.perf_counter()
    for _ in range(repeats):
        for items in ready:
            tagger.tag(items)
    return time.perf_counter() - start


def pairwise_evaluation(arff: Path, label_count: int) -> tuple[float, float]:
    """Seconds for the loss and gradient of a full pairwise model, and the loss at zero weights."""
    table = np.loadtxt(arff, delimiter=",", comments=["@", "%"])
    inputs = np.c_[table[:, :-label_count], np.ones(len(table))]
    gold = table[:, -label_count:]
    first, second = np.triu_indices(label_count, 1)
    outputs = (np.arange(2**label_count)[:, None] >> np.arange(label_count) & 1).astype(float)
    pairs = outputs[:, first] * outputs[:, second]
    observed, observed_pairs = inputs.T @ gold, (gold[:, first] * gold[:, second]).sum(axis=0)
    weights, pair_weights = np.zeros_like(observed), np.zeros_like(observed_pairs)

    def evaluate() -> tuple[float, Array, Array]:
        scores = (inputs @ weights) @ outputs.T
        scores += pairs @ pair_weights
        top = scores.max(axis=1, keepdims=True)
        scores -= top
        np.exp(scores, out=scores)
        z = scores.sum(axis=1, keepdims=True)
        loss = (np.log(z) + top).sum() - np.vdot(weights, observed) - pair_weights @ observed_pairs
        gradient = inputs.T @ (scores @ outputs / z) - observed
        return float(loss), gradient, (1 / z.ravel() @ scores) @ pairs - observed_pairs

    times = []
    for _ in range(7):
        start = time.perf_counter()
        loss, _, _ = evaluate()
        times.append(time.perf_counter() - start)
    return float(np.median(times)), loss
