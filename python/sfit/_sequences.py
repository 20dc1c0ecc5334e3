# SPDX-License-Identifier: GPL-3.0-or-later
"""Sequences of feature dicts as examples, and the answers for them as lists of labels."""

import ctypes
from array import array
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from sfit import _api, _native
from sfit._data import Data
from sfit._model import Answers
from sfit.errors import InputError

Items: TypeAlias = Iterable[Any]
Labels: TypeAlias = Iterable[str | None]


def as_list(things: Any, name: str) -> list[Any]:
    """Refuses what would be taken apart in a way that was not meant."""
    if isinstance(things, str | bytes | Mapping) or hasattr(things, "columns"):
        raise TypeError(f"{name} must be a list, not a {type(things).__name__}")
    try:
        iterator = iter(things)
    except TypeError:
        raise TypeError(f"{name} must be a list, not {things!r:.80}") from None
    return list(iterator)


class LabelNumbers:
    """Numbers labels in the order in which they come. None is an unknown label."""

    def __init__(self) -> None:
        self._numbers: dict[str | None, int] = {None: _api.UNKNOWN}

    @property
    def labels(self) -> list[str]:
        return [label for label in self._numbers if label is not None]

    def _add(self, label: object, place: str) -> None:
        if label is not None and not isinstance(label, str):
            raise TypeError(f"{place} is {label!r:.80}; a label is a string, or None if unknown")
        if label == "":
            raise InputError(f"{place} is empty; give a label, or None if it is unknown")
        self._numbers.setdefault(label, len(self._numbers) - 1)

    def encode(self, y: Iterable[Labels], name: str) -> list[bytes]:
        """For each sequence, an int32 per label."""
        encoded = []
        for s, sequence in enumerate(as_list(y, name)):
            labels = sequence if type(sequence) is list else as_list(sequence, f"{name}[{s}]")
            try:
                numbers = [self._numbers[label] for label in labels]
            except (KeyError, TypeError):
                for i, label in enumerate(labels):
                    self._add(label, f"{name}[{s}][{i}]")
                numbers = [self._numbers[label] for label in labels]
            encoded.append(array("i", numbers).tobytes())
        return encoded


def _weights(sample_weight: ArrayLike, count: int) -> list[float]:
    weights = np.asarray(sample_weight, float)
    if weights.shape != (count,):
        raise InputError(f"sample_weight has the shape {weights.shape}; give {count} numbers")
    return list(weights.tolist())


def _with_place(error: Exception, sequence: str) -> Exception:
    item, path = getattr(error, "sfit_place", (None, b""))
    place = sequence if item is None else f"{sequence}[{item}]"
    if path:
        place += f", feature {path.decode(errors='replace')!r:.80}"
    return (TypeError if isinstance(error, TypeError) else InputError)(f"{place}: {error}")


class Sequences(Data):
    """Examples, with or without labels. Empty ones count in `lengths` and nowhere else."""

    def __init__(
        self,
        X: Iterable[Items],
        y: Iterable[Labels] | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        suffix: str = "",
        numbers: LabelNumbers | None = None,
        vector_lengths: Mapping[bytes, int] | None = None,
    ) -> None:
        """`vector_lengths` are those of the training examples."""
        self.vector_lengths: dict[bytes, int] = dict(vector_lengths or ())
        sequences = as_list(X, f"X{suffix}")
        count = len(sequences)
        numbers = numbers or LabelNumbers()
        outputs: Sequence[bytes | None] = [None] * count
        if y is not None:
            outputs = numbers.encode(y, f"y{suffix}")
        if len(outputs) != count:
            raise InputError(f"X{suffix} has {count} sequences, but y{suffix} has {len(outputs)}")
        weights = [1.0] * count if sample_weight is None else _weights(sample_weight, count)
        self.labels = numbers.labels
        super().__init__(_api.Task.SEQUENCE, self.labels or ["(unknown)"])
        self.lengths: list[int] = []
        data = self.address
        try:
            for items, output, weight in zip(sequences, outputs, weights, strict=True):
                if type(items).__name__ == "ItemSequence":  # pycrfsuite's, which is not iterable
                    items = items.items()
                self.lengths.append(
                    _native.add_sequence(data, items, output, weight, self.vector_lengths)
                )
        except (TypeError, ValueError, OverflowError) as error:
            raise _with_place(error, f"X{suffix}[{len(self.lengths)}]") from None

    def outputs(self, answers: Answers, labels: list[str]) -> list[list[str]]:
        return _split(_named(answers, "output", labels), self.lengths)

    def marginals(self, answers: Answers, labels: list[str]) -> list[list[dict[str, float]]]:
        rows = answers.gather("marginals").reshape(-1, len(labels)).tolist()
        return _split([dict(zip(labels, row, strict=True)) for row in rows], self.lengths)

    def samples(self, answers: Answers, labels: list[str], count: int) -> list[list[list[str]]]:
        return self._groups(_named(answers, "samples", labels), [count] * len(self.lengths))

    def top(self, answers: Answers, labels: list[str]) -> list[list[tuple[list[str], float]]]:
        found = iter(answers.gather("top_count").tolist())
        counts = [next(found) if length else 1 for length in self.lengths]
        probabilities = iter(answers.gather("top_probabilities").tolist())
        return [
            [(output, next(probabilities) if output else 1.0) for output in outputs]
            for outputs in self._groups(_named(answers, "top", labels), counts)
        ]

    def spans(self, answers: Answers) -> list[list[dict[str, Any]] | None]:
        """None where the labels are no span tags."""
        counts = iter(answers.gather("span_count").tolist())
        sizes = [next(counts, None) if length else 0 for length in self.lengths]
        spans = [
            {"start": start, "end": end, "type": ctypes.string_at(name).decode(), "probability": p}
            for start, end, name, p in answers.gather("spans").tolist()
        ]
        found = _split(spans, [size or 0 for size in sizes])
        return [None if size is None else own for size, own in zip(sizes, found, strict=True)]

    def _groups(self, flat: list[str], counts: list[int]) -> list[list[list[str]]]:
        """counts[s] outputs for each sequence s."""
        lengths = np.repeat(np.array(self.lengths, int), np.array(counts, int)).tolist()
        return _split(_split(flat, lengths), counts)


def _named(answers: Answers, field: str, labels: list[str]) -> list[str]:
    return [labels[number] for number in answers.gather(field).tolist()]


def _split(flat: list[Any], lengths: list[int]) -> list[list[Any]]:
    return [flat[start:end] for start, end in pairwise(accumulate(lengths, initial=0))]
