# SPDX-License-Identifier: GPL-3.0-or-later
"""A structure without weights, and the calls on a padded batch of its scores, in NumPy."""

import ctypes
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sfit import _api
from sfit._api import Source
from sfit._calls import Handle, address, call, encode_all
from sfit._experiment import Experiment

Array: TypeAlias = NDArray[Any]
Labels: TypeAlias = int | tuple[str, ...]  # their number or their names
Tables: TypeAlias = Sequence[Array | None]  # one for each table of the space; None is all zeros


class Space(Handle):
    """See sfit_space_create. It never changes, so threads may share it."""

    def __init__(self, settings: str, task: int, labels: Labels, more_sources: int) -> None:
        """`settings` are an experiment's, in JSON."""
        experiment = Experiment(json.loads(settings))
        names = encode_all(map(str, range(labels)) if isinstance(labels, int) else labels)
        arguments = experiment, task, names, len(names), more_sources
        super().__init__(_api.space_free, _api.space_create, *arguments)
        self.tables: list[_api.Table] = []
        while table := _api.space_table(self, len(self.tables)):
            self.tables.append(table.contents)
        self.numbers = {t.name.decode(): n for n, t in enumerate(self.tables) if t.columns}

    def shape(self, items: int) -> tuple[int, int]:
        """The variables of an example, and the values of each."""
        variables, values = ctypes.c_size_t(), ctypes.c_size_t()
        call(_api.space_shape, self, items, ctypes.byref(variables), ctypes.byref(values), None)
        return variables.value, values.value


def _pointers(tables: Tables) -> "ctypes.Array[ctypes.c_void_p]":
    return (ctypes.c_void_p * len(tables))(*map(address, tables))


@dataclass(frozen=True)
class Batch:
    """As sfit_score_batch. Its arrays are contiguous, and their shapes have been checked."""

    space: Space
    dtype: Any
    count: int
    items: int
    scores: Tables
    lengths: Array | None = None
    chosen: Array | None = None
    allowed: Array | None = None

    def run(self, function: Any, *arguments: object, coefficients: Array | None = None) -> None:
        """Calls a sfit_batch_ function. Arrays and lists of tables stand for their addresses."""
        batch = _api.ScoreBatch(
            precision=_api.FLOAT if self.dtype == np.float32 else _api.DOUBLE,
            count=self.count,
            items=self.items,
            lengths=address(self.lengths),
            scores=_pointers(self.scores),
            allowed=address(self.allowed),
            coefficients=address(coefficients),
            chosen=address(self.chosen),
        )
        call(function, self.space, batch, *map(_argument, arguments))

    def room(self) -> Tables:
        """For derivatives in the scores."""
        return [
            None if table is None else np.empty(table.shape, self.dtype) for table in self.scores
        ]

    def example_of(self, tables: Tables, example: int) -> Tables:
        return [
            table if shape.source == Source.CONSTANT else _row(table, example)
            for table, shape in zip(tables, self.space.tables, strict=True)
        ]

    def only(self, example: int) -> Self:
        """A batch of that example alone."""
        return replace(
            self,
            count=1,
            scores=self.example_of(self.scores, example),
            lengths=_row(self.lengths, example),
            chosen=_row(self.chosen, example),
        )

    def agreeing_with(self, outputs: Array) -> Self:
        """Allows only the outputs that have these known values."""
        known, values = outputs[..., None], np.arange(self.space.shape(self.items)[1])
        return replace(self, allowed=(known == values) | (known == _api.UNKNOWN))


def _row(array: Array | None, example: int) -> Array | None:
    return None if array is None else array[example : example + 1]


def _argument(argument: object) -> object:
    if isinstance(argument, list):
        return _pointers(argument)
    return address(argument) if isinstance(argument, np.ndarray) else argument
