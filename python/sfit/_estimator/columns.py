# SPDX-License-Identifier: GPL-3.0-or-later
"""How the columns of X become named attributes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import check_array

from sfit._calls import warn
from sfit.errors import InputError

_MOST_NUMERIC_LEVELS = 10


def is_frame(table: object) -> bool:
    """Whether it is pandas's. Other frames count as arrays of numbers."""
    return hasattr(table, "iloc") and hasattr(table, "columns")


def check_numbers(table: Any, **options: Any) -> Any:
    """A finite 2-D array, or a CSR matrix with no repeated entries."""
    table = check_array(table, accept_sparse="csr", dtype=[np.float64, np.float32], **options)
    if sparse.issparse(table) and not table.has_canonical_format:
        table = table.copy()
        table.sum_duplicates()
    return table


def _check_complete(column: Any) -> Any:
    if column.isna().any():
        row = column.index[column.isna()][0]
        raise InputError(
            f"the column {column.name!r} has no value in row {row}; fill in or drop it"
        )
    return column


def _is_category(column: Any) -> bool:
    return bool(column.infer_objects().dtype.kind in "OSU")


def _number_in(text: object) -> float | None:
    try:
        return float(str(text))
    except ValueError:
        return None


def _check_is_no_measurement(column: Any, levels: Any) -> None:
    """One cell such as "?" makes pandas read a column as text. Whole numbers alone may be codes."""
    if column.dtype.name == "category" or len(levels) <= _MOST_NUMERIC_LEVELS:
        return
    numbers = [_number_in(level) for level in levels]
    texts = [level for level, number in zip(levels, numbers, strict=True) if number is None]
    if 2 * len(texts) < len(levels) and (texts or any(n is not None and n % 1 for n in numbers)):
        beside = f", beside {texts[0]!r}" if texts else ""
        raise InputError(
            f"the column {column.name!r} holds numbers as text{beside}; convert it with "
            "pandas.to_numeric, or with astype('category') if each is a level"
        )


def _levels(column: Any) -> Any:
    """Those that occur, in the order of a categorical type and else sorted."""
    levels = (
        _check_complete(column).astype("category").cat.remove_unused_categories().cat.categories
    )
    _check_is_no_measurement(column, levels)
    return levels


def _indicators(column: Any, levels: Any, first: int) -> Any:
    """A column for each level from `first` on."""
    found = levels.get_indexer(_check_complete(column))
    if (found < 0).any():
        warn(
            f"the column {column.name!r} has levels that training never met, such as "
            f"'{column.iloc[found.argmin()]}'; they get no weight"
        )
    rows = np.flatnonzero(found >= first)
    shape = len(column), len(levels) - first
    return sparse.csr_array((np.ones(len(rows)), (rows, found[rows] - first)), shape)


class Columns:
    """Drawn from the training table. A frame's text or categories get an attribute per level.

    `group` is the place of a column that is no attribute. `bases` says which categories have none
    for their first level: "none", "all" or "later", which is all but the first category.
    """

    def __init__(self, table: Any, names: Sequence[str], group: int | None, bases: str) -> None:
        self.group = group
        self.levels: dict[int, tuple[Any, int]] = {}  # by a column's place; with 1 for a base
        self.numeric = []
        for place in range(len(names)):
            if place == group:
                continue
            if is_frame(table) and _is_category(table.iloc[:, place]):
                has_base = bases == "all" or (bases == "later" and bool(self.levels))
                self.levels[place] = _levels(table.iloc[:, place]), int(has_base)
            else:
                self.numeric.append(place)
        self.names = [names[place] for place in self.numeric]
        for place, (levels, first) in self.levels.items():
            self.names += [f"{names[place]}={level}" for level in levels[first:]]

    def encode(self, table: Any) -> Any:
        """A column for each of `names`. The table is a frame, or has passed `check_numbers`."""
        if not is_frame(table):
            if self.levels:
                raise InputError("the model has columns of categories; give a data frame")
            return table if self.group is None else table[:, self.numeric]
        numbers = table.iloc[:, self.numeric] if self.numeric else np.empty((len(table), 0))
        blocks = [check_numbers(numbers, input_name="X", ensure_min_features=0)]
        blocks += [_indicators(table.iloc[:, place], *self.levels[place]) for place in self.levels]
        if not self.levels:
            return blocks[0]
        return sparse.hstack([sparse.csr_array(block) for block in blocks], format="csr")

    def groups(self, table: Any) -> NDArray[Any]:
        """What the column `group` holds."""
        if is_frame(table):
            return np.asarray(_check_complete(table.iloc[:, self.group]))
        column = table[:, [self.group]]
        return np.ravel(column.toarray() if sparse.issparse(column) else column)
