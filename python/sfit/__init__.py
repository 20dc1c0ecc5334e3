# SPDX-License-Identifier: GPL-3.0-or-later
"""Structured prediction: conditional random fields, label sets, choices and trees."""

import importlib
from typing import TYPE_CHECKING, Any

from sfit import _api, metrics
from sfit.errors import Error, FailedError, ImpossibleError, InputError, SfitWarning
from sfit.experiment import Run, compare_nested, run
from sfit.model import Model, load

if TYPE_CHECKING:
    from sfit._estimator import Estimator
    from sfit.crf import CRF

__all__ = [
    "CRF",
    "Error",
    "Estimator",
    "FailedError",
    "ImpossibleError",
    "InputError",
    "Model",
    "Run",
    "SfitWarning",
    "compare_nested",
    "load",
    "metrics",
    "run",
]
__version__: str = _api.version().decode()

# These load an optional package, so their modules are imported on first use.
_LAZY = {
    "CRF": "sfit.crf",
    "Estimator": "sfit._estimator",
    "torch": "sfit.torch",
    "scorers": "sfit.scorers",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'sfit' has no attribute {name!r}")
    module = importlib.import_module(_LAZY[name])
    return module if module.__name__ == f"sfit.{name}" else getattr(module, name)
