# SPDX-License-Identifier: GPL-3.0-or-later
"""The package's exceptions and its warning. Running out of memory is a plain MemoryError."""


class Error(Exception):
    """The base of the exceptions below."""


class InputError(Error, ValueError):
    """Bad settings or data."""


class ImpossibleError(InputError):
    """No output is allowed, or the given one is not among the allowed."""


class FailedError(Error, RuntimeError):
    """The input was fine and the work failed: the disk, or a fit that did not converge."""


class SfitWarning(UserWarning):
    """What the `sfit` program would print as a warning."""
