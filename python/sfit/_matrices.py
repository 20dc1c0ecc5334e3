# SPDX-License-Identifier: GPL-3.0-or-later
"""Examples from a dense array or a SciPy sparse matrix."""

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from sfit import _api
from sfit._calls import address, call, encode, encode_all
from sfit._data import Data


def add_matrix(
    data: Data,
    source: int,
    rows: Any,
    names: Sequence[str],
    bias: str | None,
    *,
    items: NDArray[Any] | None = None,
    outputs: NDArray[Any] | None = None,
    weights: NDArray[Any] | None = None,
    clusters: NDArray[Any] | None = None,
) -> None:
    """See sfit_arrays. `rows` is a 2-D array or a CSR matrix, with a column for each name."""
    count = rows.shape[0] if items is None else len(items)
    assert rows.shape[1] == len(names)
    assert all(array is None or len(array) == count for array in (weights, clusters))
    alive = []

    def held(array: NDArray[Any] | None, dtype: DTypeLike) -> int | None:
        alive.append(None if array is None else np.ascontiguousarray(array, dtype))
        return address(alive[-1])

    is_dense, is_float = isinstance(rows, np.ndarray), rows.dtype == np.float32
    matrix = _api.Matrix(
        source=source,
        rows=rows.shape[0],
        columns=len(names),
        names=encode_all(names),
        precision=_api.FLOAT if is_float else _api.DOUBLE,
        values=held(rows if is_dense else rows.data, np.float32 if is_float else np.float64),
        bias=None if bias is None else encode(bias),
    )
    if not is_dense:
        matrix.entries = min(len(rows.data), len(rows.indices))
        matrix.starts = held(rows.indptr, np.int64)
        matrix.indices = held(rows.indices, np.int32)
    arrays = _api.Arrays(
        count=count,
        items=held(items, np.int64),
        matrices=(ctypes.POINTER(_api.Matrix) * 2)(ctypes.pointer(matrix)),
        outputs=held(outputs, np.int32),
        output_count=0 if outputs is None else outputs.size,
        weights=held(weights, np.float64),
        clusters=held(clusters, np.int64),
    )
    call(_api.data_add_arrays, data, arrays)
