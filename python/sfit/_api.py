# SPDX-License-Identifier: GPL-3.0-or-later
"""<sfit/sfit.h> for ctypes: its constants, structs and functions, without their prefixes."""

import ctypes
import enum
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_uint, c_uint64, c_void_p
from typing import Any

from sfit import _native

UNKNOWN = -1
DOUBLE, FLOAT = range(2)
READ_NEED_LABELS = 1

Task = enum.IntEnum(
    "Task", "SEQUENCE LABEL_SET CHOICE TREE SUBSET LABELLED_TREE ORDINAL RANKING", start=0
)
Source = enum.IntEnum("Source", "CONSTANT EXAMPLE ITEM STEP ARC CANDIDATE SEGMENT", start=0)
Predict = enum.IntFlag("Predict", "MARGINALS KEEP_KNOWN PROBABILITY ENTROPY CONFIDENCE LOSS SPANS")


class Sized(ctypes.Structure):
    """A struct that starts with its own size. Pointers to arrays are plain addresses."""

    _fields_: Any = (("size", c_size_t),)

    def __init__(self, **fields: object) -> None:
        super().__init__(size=ctypes.sizeof(self), **fields)


class Table(Sized):
    _fields_ = (
        ("name", c_char_p),
        ("source", c_int),
        ("columns", c_size_t),
        ("names", c_void_p),
        ("second_names", c_void_p),
        ("second_count", c_size_t),
        ("separator", c_char_p),
        ("pairs", c_void_p),
    )


class Matrix(Sized):
    _fields_ = (
        ("source", c_int),
        ("rows", c_size_t),
        ("columns", c_size_t),
        ("names", POINTER(c_char_p)),
        ("precision", c_int),
        ("values", c_void_p),
        ("entries", c_size_t),
        ("starts", c_void_p),
        ("indices", c_void_p),
        ("bias", c_char_p),
    )


class Arrays(Sized):
    _fields_ = (
        ("count", c_size_t),
        ("items", c_void_p),
        ("matrices", POINTER(POINTER(Matrix))),
        ("outputs", c_void_p),
        ("output_count", c_size_t),
        ("weights", c_void_p),
        ("clusters", c_void_p),
    )


class ReadOptions(Sized):
    _fields_ = (
        ("path", c_char_p),
        ("text", c_char_p),
        ("length", c_size_t),
        ("encoding", c_char_p),
        ("unknown", c_char_p),
        ("flags", c_uint),
        ("warning", c_void_p),
        ("context", c_void_p),
        ("input", c_char_p),
        ("threads", c_int),
    )


class PredictOptions(Sized):
    _fields_ = (
        ("flags", c_uint),
        ("decode", c_int),
        ("top", c_size_t),
        ("samples", c_size_t),
        ("seed", POINTER(c_uint64)),
        ("threads", c_int),
        ("progress", c_void_p),
        ("warning", c_void_p),
        ("context", c_void_p),
    )


class ShareOptions(Sized):
    _fields_ = (
        ("changes", POINTER(c_char_p)),
        ("without", POINTER(c_char_p)),
        ("elasticities", POINTER(c_char_p)),
        ("progress", c_void_p),
        ("context", c_void_p),
    )


class Weights(Sized):
    _fields_ = (
        ("count", c_size_t),
        ("values", c_void_p),
        ("strengths", c_void_p),
        ("feature_of", c_void_p),
        ("part_of", c_void_p),
        ("feature_count", c_size_t),
        ("features", c_void_p),
        ("part_count", c_size_t),
        ("parts", c_void_p),
    )


class Coefficients(Sized):
    _fields_ = (
        ("count", c_size_t),
        ("table", c_void_p),
        ("covariance", c_void_p),
        ("weights", c_void_p),
    )


class ScoreBatch(Sized):
    _fields_ = (
        ("precision", c_int),
        ("count", c_size_t),
        ("items", c_size_t),
        ("lengths", c_void_p),
        ("scores", POINTER(c_void_p)),
        ("allowed", c_void_p),
        ("coefficients", c_void_p),
        ("chosen", c_void_p),
    )


# The module is linked to libsfit, so its handle finds the library's functions. ctypes releases the
# interpreter's lock during each call.
_library = ctypes.CDLL(_native.__file__)
_P, _TEXT, _SIZE = c_void_p, c_char_p, c_size_t


def _plain(name: str, result: Any, *arguments: Any) -> Any:
    function = _library["sfit_" + name]
    function.restype = result
    function.argtypes = arguments
    return function


def _checked(name: str, *arguments: Any) -> Any:
    """A function that returns a status and ends with a sfit_error, for `_calls.call`."""
    return _plain(name, c_int, *arguments, _P)


version = _plain("version", _TEXT)
free = _plain("free", None, _P)

experiment_create = _checked("experiment_create", _TEXT, _P)
experiment_free = _plain("experiment_free", None, _P)
experiment_set = _checked("experiment_set", _P, _TEXT, _TEXT)
experiment_load_plugin = _checked("experiment_load_plugin", _P, _TEXT)
experiment_on_warning = _plain("experiment_on_warning", None, _P, _P, _P)
experiment_on_progress = _plain("experiment_on_progress", None, _P, _P, _P)
experiment_on_poll = _plain("experiment_on_poll", None, _P, _P, _P)
experiment_run_and_report = _checked("experiment_run_and_report", _P)
experiment_folder = _plain("experiment_folder", _TEXT, _P)
experiment_fit_from = _checked("experiment_fit_from", _P, _P, _P, _P)
experiment_coefficients = _plain("experiment_coefficients", POINTER(Coefficients), _P)
experiment_results = _plain("experiment_results", _TEXT, _P)

data_create = _checked("data_create", c_int, _P, _SIZE, c_uint, _P)
data_add_arrays = _checked("data_add_arrays", _P, POINTER(Arrays))
data_count = _plain("data_count", _SIZE, _P)
data_evaluate = _checked("data_evaluate", _P, _P, _SIZE, _P)
data_free = _plain("data_free", None, _P)
stream_open = _checked("stream_open", _P, POINTER(ReadOptions), _P)
stream_read = _checked("stream_read", _P, _SIZE, _P)
stream_write_json = _checked("stream_write_json", _P, _P, _P, _P)
stream_free = _plain("stream_free", None, _P)

model_load = _checked("model_load", _P, _TEXT, _P)
model_save = _checked("model_save", _P, _TEXT)
model_from_bytes = _checked("model_from_bytes", _P, _TEXT, _SIZE, _P)
model_to_bytes = _checked("model_to_bytes", _P, _P, _P)
model_free = _plain("model_free", None, _P)
model_table = _plain("model_table", POINTER(Table), _P, _SIZE)
model_describe = _checked("model_describe", _P, _P)
model_weights = _checked("model_weights", _P, _P)
weights_free = _plain("weights_free", None, _P)

model_predict_with = _checked("model_predict_with", _P, _P, POINTER(PredictOptions), _P)
model_evaluate = _checked("model_evaluate", _P, _P, POINTER(PredictOptions), _P)
answers_free = _plain("answers_free", None, _P)

model_shares = _checked("model_shares", _P, POINTER(ReadOptions), POINTER(ShareOptions), _P)
runs_test_nested = _checked("runs_test_nested", _TEXT, _TEXT, _P)

_BATCH = (_P, POINTER(ScoreBatch))
space_create = _checked("space_create", _P, c_int, _P, _SIZE, c_uint, _P)
space_free = _plain("space_free", None, _P)
space_table = _plain("space_table", POINTER(Table), _P, _SIZE)
space_shape = _checked("space_shape", _P, _SIZE, _P, _P, _P)
batch_log_partition = _checked("batch_log_partition", *_BATCH, _P, _P)
batch_loss = _checked("batch_loss", *_BATCH, _P, _P, _P)
batch_entropy = _checked("batch_entropy", *_BATCH, _P, _P)
batch_covariance_product = _checked("batch_covariance_product", *_BATCH, _P, _P)
batch_marginals = _checked("batch_marginals", *_BATCH, _P)
batch_argmax = _checked("batch_argmax", *_BATCH, _P)
batch_top_k = _checked("batch_top_k", *_BATCH, _SIZE, _P, _P)
batch_sample = _checked("batch_sample", *_BATCH, _SIZE, c_uint64, _P)
