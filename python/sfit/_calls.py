# SPDX-License-Identifier: GPL-3.0-or-later
"""Calling the library: statuses as exceptions, handles that free themselves, text and arrays."""

import ctypes
import json
import operator
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from sfit import _api, _native
from sfit.errors import FailedError, ImpossibleError, InputError, SfitWarning

Path: TypeAlias = str | os.PathLike[str]
Progress: TypeAlias = Callable[[Any, Any], object]

_ErrorMessage = ctypes.c_char * 1024
_EXCEPTIONS = {1: InputError, 2: FailedError, 3: MemoryError, 4: ImpossibleError}


class Listener(ctypes.Structure):
    """The context of the callbacks in native/callbacks.c, for one long call."""

    _fields_ = (
        ("progress", ctypes.py_object),
        ("warnings", ctypes.py_object),
        ("raised", ctypes.py_object),
        ("written", ctypes.py_object),
        ("next_check", ctypes.c_double),
    )

    def __init__(self, progress: Progress | None = None, names: Mapping[str, str] = {}) -> None:
        """`names` says what the caller knows some keys as, for the messages."""
        super().__init__(progress, [], [], [])
        self.names = names

    def reword(self, message: str) -> str:
        for key, name in self.names.items():
            message = message.replace(key, name)
        return message


def call(function: Any, *arguments: object, listener: Listener | None = None) -> None:
    """Raises what a callback raised, such as KeyboardInterrupt, or else the call's own failure."""
    error = _ErrorMessage()
    status = function(*arguments, error)
    if listener is not None:
        if listener.raised:
            raise listener.raised.pop(0)
        while listener.warnings:
            warn(listener.reword(listener.warnings.pop(0)))
    if status != 0:
        message = error.value.decode(errors="replace")
        raise _EXCEPTIONS.get(status, FailedError)(
            listener.reword(message) if listener else message
        )


def warn(message: str) -> None:
    """Warns at the first line outside this package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("sfit."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, SfitWarning, stacklevel=level)


class Handle:
    """Owns what `create(*arguments, &handle, error)` makes. ctypes takes it as a pointer."""

    def __init__(
        self, free: Any, create: Any, *arguments: object, listener: Listener | None = None
    ) -> None:
        self._free = free
        self._as_parameter_ = ctypes.c_void_p()
        call(create, *arguments, ctypes.byref(self._as_parameter_), listener=listener)

    @property
    def address(self) -> int:
        return self._as_parameter_.value or 0

    def close(self) -> None:
        handle, self._as_parameter_ = self._as_parameter_, ctypes.c_void_p()
        self._free(handle)

    def __del__(self) -> None:
        if hasattr(self, "_as_parameter_"):
            self._free(self._as_parameter_)

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"a {type(self).__name__} cannot be copied or pickled")


def call_for_json(function: Any, *arguments: object, listener: Listener | None = None) -> Any:
    text = Handle(_api.free, function, *arguments, listener=listener)
    return json.loads(ctypes.string_at(text.address))


def encode(text: str) -> bytes:
    if not isinstance(text, str):
        raise TypeError(f"expected a string, not {text!r}")
    if "\0" in text:
        raise InputError(f"{text!r} holds a NUL character; remove it")
    return text.encode()


def encode_path(path: Path) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise InputError(f"the path {path!r} holds a NUL character; remove it")
    return encoded


def encode_all(texts: Iterable[str]) -> "ctypes.Array[ctypes.c_char_p]":
    encoded = [encode(text) for text in texts]
    return (ctypes.c_char_p * len(encoded))(*encoded)


def whole_number(name: str, value: int, least: int = 0, most: int = 2**31 - 1) -> int:
    """Checks an argument, since ctypes would wrap it around silently."""
    if not least <= operator.index(value) <= most:
        raise InputError(f"{name} is {value}; give {least} to {most}")
    return operator.index(value)


def address(array: NDArray[Any] | None) -> int | None:
    """Of a contiguous array, which the caller keeps alive."""
    return None if array is None else _native.address(array)


def copy_array(start: int, dtype: DTypeLike, *shape: int) -> NDArray[Any]:
    array = np.empty(shape, dtype)
    ctypes.memmove(array.ctypes.data, start, array.nbytes)
    return array
