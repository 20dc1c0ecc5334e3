# SPDX-License-Identifier: GPL-3.0-or-later
"""Settings, and the runs and fits that use them."""

import ctypes
import json
import os
import re
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sfit import _api, _native
from sfit._calls import Handle, Listener, Path, Progress, call, copy_array, encode, encode_path
from sfit._data import Data
from sfit._weights import WeightArrays, copy_weights

# What JSON leaves as it is, but YAML refuses or takes for a line break.
_NOT_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


def _plain(value: object) -> object:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, range):
        return list(value)
    raise TypeError(f"a setting is a number, string, path, list or dict, not {value!r}")


def _yaml(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False, default=_plain)
    return _NOT_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def print_iteration(iteration: int, objective: float) -> None:
    print(f"iteration {iteration:4}  objective {objective:.6f}", file=sys.stderr)


class Experiment(Handle):
    """The keys of an experiment file, from that file and from `settings`. For one thread."""

    def __init__(
        self,
        settings: Mapping[str, object],
        path: Path | None = None,
        names: Mapping[str, str] = {},
    ) -> None:
        self._names = names  # see Listener
        file = None if path is None else encode_path(path)
        super().__init__(_api.experiment_free, _api.experiment_create, file)
        self.update(settings)

    def update(self, settings: Mapping[str, object]) -> None:
        """Keys may be dotted, and None unsets one."""
        for key, value in settings.items():
            text = None if value is None else encode(_yaml(value))
            call(_api.experiment_set, self, encode(key), text)

    def _listen(self, progress: Progress | None) -> Listener:
        self._listener = Listener(progress, self._names)
        context = ctypes.addressof(self._listener)
        _api.experiment_on_warning(self, _native.ON_WARNING, context)
        _api.experiment_on_progress(self, _native.ON_ITERATION, context)
        _api.experiment_on_poll(self, _native.ON_POLL, context)
        return self._listener

    def run(self, progress: Progress | None = None) -> str:
        """Gives the folder that it wrote."""
        call(_api.experiment_run_and_report, self, listener=self._listen(progress))
        return os.fsdecode(_api.experiment_folder(self))

    def fit(
        self, data: Data, start: Handle | None = None, progress: Progress | None = None
    ) -> Handle:
        """Gives a model's handle. `progress` takes each iteration's number and objective."""
        listener = self._listen(progress)
        fit = _api.experiment_fit_from
        return Handle(_api.model_free, fit, self, data, start, listener=listener)

    def results(self) -> dict[str, Any]:
        """Of the last run or fit."""
        return dict(json.loads(_api.experiment_results(self)))

    def coefficients(self) -> tuple[NDArray[np.float64], NDArray[np.float64]] | None:
        """The regression table and the covariance, as in sfit_coefficients."""
        found = _api.experiment_coefficients(self)
        if not found:
            return None
        count = found.contents.count
        table = copy_array(found.contents.table, np.float64, count, 6)
        return table, copy_array(found.contents.covariance, np.float64, count, count)

    def coefficient_weights(self) -> WeightArrays:
        """The rows of `coefficients`, if there are any. A saved model may have fewer."""
        return copy_weights(_api.experiment_coefficients(self).contents.weights)
