# SPDX-License-Identifier: GPL-3.0-or-later
"""A model's handle: its file, its weights and its answers as arrays of numbers."""

import ctypes
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from sfit import _api, _native
from sfit._calls import (
    Handle,
    Listener,
    Path,
    Progress,
    call,
    call_for_json,
    encode_path,
    whole_number,
)
from sfit._experiment import Experiment
from sfit._weights import WeightArrays, copy_weights

_SPAN = np.dtype([("start", "p"), ("end", "p"), ("type", "P"), ("probability", "f8")], align=True)
_FIELD_TYPES: dict[str, Any] = {
    **dict.fromkeys(("output", "top", "samples"), "i4"),
    **dict.fromkeys(("variables", "values", "top_count", "span_count"), "p"),
    "spans": _SPAN,
}


class Answers(Handle):
    def gather(self, field: str) -> NDArray[Any]:
        """That field of sfit_answer for all examples, joined in one flat array."""
        return np.frombuffer(_native.gather(self.address, field), _FIELD_TYPES.get(field, "f8"))


def _with_plugins(plugins: Sequence[Path]) -> Experiment:
    experiment = Experiment({})
    for plugin in plugins:
        call(_api.experiment_load_plugin, experiment, encode_path(plugin))
    return experiment


class Fitted:
    """A model that never changes, so threads may share it. It pickles as its file's bytes."""

    def __init__(self, handle: Handle, plugins: Sequence[Path] = ()) -> None:
        self.handle = handle
        self.plugins = tuple(plugins)

    @classmethod
    def load(cls, path: Path, plugins: Sequence[Path] = ()) -> Self:
        experiment = _with_plugins(plugins)
        return cls(Handle(_api.model_free, _api.model_load, experiment, encode_path(path)), plugins)

    @classmethod
    def load_for(cls, experiment: Experiment, path: Path) -> Self:
        """With the structures that this experiment has loaded."""
        return cls(Handle(_api.model_free, _api.model_load, experiment, encode_path(path)))

    @classmethod
    def from_bytes(cls, contents: bytes, plugins: Sequence[Path] = ()) -> Self:
        arguments = _with_plugins(plugins), contents, len(contents)
        return cls(Handle(_api.model_free, _api.model_from_bytes, *arguments), plugins)

    def to_bytes(self) -> bytes:
        start, length = ctypes.c_void_p(), ctypes.c_size_t()
        try:
            call(_api.model_to_bytes, self.handle, ctypes.byref(start), ctypes.byref(length))
            return bytes((ctypes.c_char * length.value).from_address(start.value or 0))
        finally:
            _api.free(start)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_bytes, (self.to_bytes(), self.plugins)

    def save(self, path: Path) -> None:
        call(_api.model_save, self.handle, encode_path(path))

    @cached_property
    def description(self) -> dict[str, Any]:
        """See sfit_model_describe."""
        return dict(call_for_json(_api.model_describe, self.handle))

    @property
    def labels(self) -> list[str]:
        return list(self.description["labels"])

    def tables(self) -> list[_api.Table]:
        """These borrow from the model."""
        found: list[_api.Table] = []
        while table := _api.model_table(self.handle, len(found)):
            found.append(table.contents)
        return found

    def weights(self) -> WeightArrays:
        owner = Handle(_api.weights_free, _api.model_weights, self.handle)
        return copy_weights(owner.address)

    def predict(
        self,
        data: object,
        flags: int = 0,
        *,
        top: int = 0,
        samples: int = 0,
        seed: int | None = None,
        threads: int = 1,
        progress: Progress | None = None,
    ) -> Answers:
        """See sfit_predict_options. `data` is a handle or an address."""
        listener = Listener(progress)
        options = predict_options(listener, threads)
        options.flags = flags
        options.top = whole_number("k", top)
        options.samples = whole_number("the number of samples", samples)
        if seed is not None:
            options.seed = ctypes.pointer(ctypes.c_uint64(whole_number("seed", seed, 0, 2**64 - 1)))
        predict = _api.model_predict_with
        return Answers(_api.answers_free, predict, self.handle, data, options, listener=listener)

    def evaluate(self, data: object, threads: int = 1) -> dict[str, Any]:
        listener = Listener()
        arguments = self.handle, data, predict_options(listener, threads)
        return dict(call_for_json(_api.model_evaluate, *arguments, listener=listener))


def predict_options(listener: Listener, threads: int) -> _api.PredictOptions:
    return _api.PredictOptions(
        threads=whole_number("the number of threads", threads, -1),
        progress=_native.ON_EXAMPLES,
        warning=_native.ON_WARNING,
        context=ctypes.addressof(listener),
    )
