# SPDX-License-Identifier: GPL-3.0-or-later
"""What `CRF.tagger_` holds: a fitted model, with the methods of pycrfsuite.Tagger."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from sfit import _api, _native
from sfit._calls import copy_array
from sfit._model import Fitted
from sfit._sequences import Items, Labels, Sequences, as_list
from sfit.errors import InputError


@dataclass(frozen=True)
class Info:
    """The weights that are not 0, and the names that they use, each with its number as text."""

    header: dict[str, str]
    labels: dict[str, str]
    attributes: dict[str, str]
    transitions: dict[tuple[str, str], float]
    state_features: dict[tuple[str, str], float]


def _label_pairs(table: _api.Table) -> list[tuple[str, str]]:
    """What each column of a table of pairs joins."""
    if table.pairs:
        pairs = copy_array(table.pairs, "u4", table.columns, 2).tolist()
    else:
        pairs = [divmod(column, table.second_count) for column in range(table.columns)]
    first = _native.texts(table.names, max((i + 1 for i, _ in pairs), default=0))
    second = _native.texts(table.second_names, table.second_count)
    return [(first[i], second[j]) for i, j in pairs]


def _numbered(names: list[str]) -> dict[str, str]:
    return {name: str(number) for number, name in enumerate(dict.fromkeys(names))}


def _read_info(model: Fitted) -> Info:
    weights = model.weights()
    reads_attributes: list[bool] = []
    steps: dict[int, tuple[str, str]] = {}
    for table in model.tables():
        if table.name == b"transition" and table.second_names:
            steps.update(enumerate(_label_pairs(table), len(reads_attributes)))
        reads_attributes += [table.source != _api.Source.CONSTANT] * table.columns
    kept = weights.values != 0
    transitions, state_features = {}, {}
    columns: tuple[Any, ...] = (weights.feature_of, weights.part_of, weights.values)
    for feature, part, value in zip(*(column[kept].tolist() for column in columns), strict=True):
        if reads_attributes[part]:
            state_features[weights.features[feature], weights.parts[part]] = value
        elif part in steps:
            transitions[steps[part]] = value
    labels = _numbered(model.labels)
    attributes = _numbered([attribute for attribute, _ in state_features])
    sizes = {"size": len(model.to_bytes()), "num_labels": len(labels), "num_attrs": len(attributes)}
    header = {key: str(size) for key, size in sizes.items()}
    return Info(header, labels, attributes, transitions, state_features)


class Tagger:
    """`tag`, `marginal` and `probability` answer for the sequence last given to `set` or `tag`."""

    def __init__(self, model: Fitted, vector_lengths: Mapping[bytes, int] | None = None) -> None:
        self._vector_lengths = vector_lengths
        if model.description["task"] != "sequence":
            raise InputError(f"this model predicts a {model.description['task']}; use sfit.load")
        self.model = model
        self._labels = model.labels
        self._info: Info | None = None
        self._items: list[Items] = []
        self._marginals: list[dict[str, float]] | None = None

    def __reduce__(self) -> tuple[type["Tagger"], tuple[Any, ...]]:
        return Tagger, (self.model, self._vector_lengths)

    def labels(self) -> list[str]:
        return list(self._labels)

    def read(self, X: Iterable[Items], y: Iterable[Labels] | None = None) -> Sequences:
        return Sequences(X, y, vector_lengths=self._vector_lengths)

    def info(self) -> Info:
        self._info = self._info or _read_info(self.model)
        return self._info

    def set(self, xseq: Items) -> None:
        self._items, self._marginals = as_list(xseq, "xseq"), None

    def tag(self, xseq: Items | None = None) -> list[str]:
        items = self._items if xseq is None else as_list(xseq, "xseq")
        self._items, self._marginals = items, None
        data = self.read([items])
        return data.outputs(self.model.predict(data), self._labels)[0]

    def marginal(self, y: str, pos: int) -> float:
        if self._marginals is None:
            data = self.read([self._items])
            answers = self.model.predict(data, _api.Predict.MARGINALS)
            self._marginals = data.marginals(answers, self._labels)[0]
        return self._marginals[pos][y]

    def probability(self, yseq: Labels) -> float:
        """A structure that knows of spans takes tags as the spans that they mark."""
        answers = self.model.predict(self.read([self._items], [yseq]), _api.Predict.LOSS)
        return math.exp(-answers.gather("loss").sum())

    def close(self) -> None:
        """There is no file to close."""
