# SPDX-License-Identifier: GPL-3.0-or-later
"""The three meanings of y: how each becomes outputs, and how answers come back in its terms."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sfit._api import Source, Task
from sfit._model import Answers
from sfit.errors import InputError

Array: TypeAlias = NDArray[Any]


class Groups:
    """The rows of X in the order of their choices. A choice's rows may stand anywhere."""

    def __init__(self, keys: Array) -> None:
        self.keys, self.of_row, self.sizes = np.unique(
            keys, return_inverse=True, return_counts=True
        )
        self.order = np.argsort(self.of_row, kind="stable")
        self.starts = np.cumsum(self.sizes) - self.sizes

    def shared(self, name: str, values: Array) -> Array:
        """The value that all rows of each group have."""
        first: Array = values[self.order[self.starts]]
        if (differs := values != first[self.of_row]).any():
            key = self.keys[self.of_row[differs.argmax()]]
            raise InputError(f"{name} differs within the group {key}; give its rows one value")
        return first

    def restored(self, values: Array) -> Array:
        """Back in the order of X."""
        restored = np.empty_like(values)
        restored[self.order] = values
        return restored


def _check_marks(y: Array, meaning: str) -> Array:
    if not (is_mark := (y == 0) | (y == 1)).all():
        row = np.argwhere(~is_mark)[0, 0]
        raise InputError(f"y holds {y[~is_mark][0]} in row {row}; give 0 or 1 for {meaning}")
    return y.astype(np.int32)


class Classes(NamedTuple):
    """A class for each row, which to the library is a sequence of one item."""

    classes: Array
    labels: list[str]
    task: Task = Task.SEQUENCE
    source: Source = Source.ITEM

    def outputs(self, y: Array, _: Groups | None) -> Array:
        return np.searchsorted(self.classes, y)

    def _places(self, model_labels: list[str]) -> Array:
        """A model keeps only the classes that have weight, in an order of its own."""
        places = {label: place for place, label in enumerate(self.labels)}
        return np.array([places[label] for label in model_labels])

    def predictions(self, answers: Answers, model_labels: list[str], _: Groups | None) -> Array:
        return np.asarray(self.classes[self._places(model_labels)[answers.gather("output")]])

    def probabilities(self, answers: Answers, model_labels: list[str], _: Groups | None) -> Array:
        found = answers.gather("marginals").reshape(-1, len(model_labels))
        probabilities = np.zeros((len(found), len(self.labels)))
        probabilities[:, self._places(model_labels)] = found
        return probabilities


class LabelSets(NamedTuple):
    """A 0 or 1 for each row and label."""

    classes: Array
    labels: list[str]
    dtype: Any
    task: Task = Task.LABEL_SET
    source: Source = Source.EXAMPLE

    def outputs(self, y: Array, _: Groups | None) -> Array:
        return _check_marks(y, "each label")

    def predictions(self, answers: Answers, model_labels: list[str], _: Groups | None) -> Array:
        return answers.gather("output").reshape(-1, len(model_labels)).astype(self.dtype)

    def probabilities(self, answers: Answers, model_labels: list[str], _: Groups | None) -> Array:
        return answers.gather("marginals").reshape(-1, len(model_labels), 2)[..., 1].copy()


class Choices(NamedTuple):
    """A row for each candidate, and a 1 for each that was chosen."""

    classes: Array  # 0 and 1, in the type of y
    task: Task  # a choice or a subset
    labels: tuple[str, ...] = ()
    source: Source = Source.CANDIDATE

    def outputs(self, y: Array, groups: Groups | None) -> Array:
        assert groups is not None
        marks = _check_marks(y, "whether the candidate was chosen")[groups.order]
        if self.task == Task.SUBSET:
            return marks
        counts = np.add.reduceat(marks, groups.starts)
        if (wrong := counts != 1).any():
            raise InputError(
                f"the group {groups.keys[wrong][0]} has {counts[wrong][0]} chosen rows; give it "
                "one, split data by whole groups, or set structure='subset'"
            )
        return np.asarray(np.flatnonzero(marks) - groups.starts)

    def predictions(self, answers: Answers, _: list[str], groups: Groups | None) -> Array:
        assert groups is not None
        marks = answers.gather("output")
        if self.task != Task.SUBSET:
            marks = np.bincount(groups.starts + marks, minlength=len(groups.order))
        return self.classes.take(groups.restored(marks))

    def probabilities(self, answers: Answers, _: list[str], groups: Groups | None) -> Array:
        assert groups is not None
        found = answers.gather("marginals")
        chosen = groups.restored(found[1::2] if self.task == Task.SUBSET else found)
        return np.column_stack([1 - chosen, chosen])


Target: TypeAlias = Classes | LabelSets | Choices
