# SPDX-License-Identifier: GPL-3.0-or-later
"""A copy of the library's sfit_weights."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sfit import _api, _native
from sfit._calls import copy_array


class WeightArrays(NamedTuple):
    """Weight w joins features[feature_of[w]] to parts[part_of[w]]."""

    values: NDArray[np.float64]
    feature_of: NDArray[np.uint32]
    part_of: NDArray[np.uint32]
    features: list[str]
    parts: list[str]

    def names(self) -> list[tuple[str, str]]:
        pairs = zip(self.feature_of.tolist(), self.part_of.tolist(), strict=True)
        return [(self.features[feature], self.parts[part]) for feature, part in pairs]


def copy_weights(address: int) -> WeightArrays:
    weights = _api.Weights.from_address(address)
    return WeightArrays(
        copy_array(weights.values, np.float64, weights.count),
        copy_array(weights.feature_of, np.uint32, weights.count),
        copy_array(weights.part_of, np.uint32, weights.count),
        _native.texts(weights.features, weights.feature_count),
        _native.texts(weights.parts, weights.part_count),
    )
