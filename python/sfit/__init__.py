# SPDX-License-Identifier: GPL-3.0-or-later
"""Structured prediction: conditional random fields, label sets, choices and trees."""

from sfit import _api
from sfit.errors import Error, FailedError, ImpossibleError, InputError, SfitWarning

__all__ = ["Error", "FailedError", "ImpossibleError", "InputError", "SfitWarning"]
__version__: str = _api.version().decode()
