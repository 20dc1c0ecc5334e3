# SPDX-License-Identifier: GPL-3.0-or-later
"""How the shapes of a batch's tensors fit a structure's tables."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from sfit import _api, _native
from sfit._api import Source
from sfit._calls import copy_array
from sfit.errors import InputError
from sfit.torch._space import Labels, Space

_find_space = lru_cache(maxsize=32)(Space)


def _row_shape(source: int, count: int, items: int) -> tuple[int, ...]:
    """The dimensions of a table's scores that come before its columns."""
    if source == Source.CONSTANT:
        return ()
    if source == Source.EXAMPLE:
        return (count,)
    if source == Source.ARC:
        return count, items, items + 1
    return count, items - (source == Source.STEP)


def _check_shape(table: _api.Table, shape: Sequence[int], count: int, items: int) -> None:
    """Columns may be one dimension, none if there is one column, or split as their names are."""
    rows = _row_shape(table.source, count, items)
    columns = tuple(shape[len(rows) :])
    is_split_well = len(columns) <= 1 or (
        not table.pairs
        and any(math.prod(columns[cut:]) == table.second_count for cut in range(1, len(columns)))
    )
    if (
        tuple(shape[: len(rows)]) != rows
        or math.prod(columns) != table.columns
        or not is_split_well
    ):
        wanted = [*rows, table.columns] if table.columns > 1 else [*rows]
        if table.second_names and not table.pairs:
            wanted = [*rows, table.columns // table.second_count, table.second_count]
        raise InputError(
            f"the scores of '{table.name.decode()}' have the shape {list(shape)}; give {wanted}"
        )


def column_names(table: _api.Table) -> list[str]:
    """See sfit_table."""
    if not table.second_names:
        return _native.texts(table.names, table.columns)
    if table.pairs:
        pairs = copy_array(table.pairs, np.uint32, table.columns, 2).tolist()
    else:
        pairs = [divmod(column, table.second_count) for column in range(table.columns)]
    first = _native.texts(table.names, max(i for i, _ in pairs) + 1)
    second = _native.texts(table.second_names, table.second_count)
    return [first[i] + table.separator.decode() + second[j] for i, j in pairs]


class Layout(NamedTuple):
    space: Space
    names: list[Any]  # of each table, as the caller names it
    leading: Any  # the name of the first table that has rows for each example
    examples: int
    items: int
    variables: int
    values: int


def _batch_size(
    tables: Mapping[Any, _api.Table], shapes: Mapping[Any, Sequence[int]]
) -> tuple[Any, int, int]:
    """The leading table, and the examples and the items that it shows."""
    for name, table in tables.items():
        shape = shapes.get(name, ())
        if table.source == Source.EXAMPLE and len(shape) >= 1:
            return name, shape[0], 1
        if table.source != Source.CONSTANT and len(shape) >= 2:
            return name, shape[0], shape[1] + (table.source == Source.STEP)
    raise InputError("the scores show no batch; give a tensor of [examples, items, ...]")


@lru_cache(maxsize=256)
def find_layout(
    settings: str, task: int, labels: Labels, named_shapes: tuple[tuple[Any, Sequence[int]], ...]
) -> Layout:
    """Checks every shape. The name None stands for the structure's first table."""
    shapes = dict(named_shapes)
    space = _find_space(settings, task, labels, ("step" in shapes) << Source.STEP)
    names: list[Any] = [table.name.decode() for table in space.tables]
    if None in shapes:
        names[0] = None
    tables = {name: table for name, table in zip(names, space.tables, strict=True) if table.columns}
    for name in shapes.keys() - tables.keys():
        known = ", ".join(space.numbers)
        raise InputError(f"the structure has no table {name!r}; with these options it has {known}")
    leading, count, items = _batch_size(tables, shapes)
    for name, shape in shapes.items():
        _check_shape(tables[name], shape, count, items)
    return Layout(space, names, leading, count, items, *space.shape(items))
