# SPDX-License-Identifier: GPL-3.0-or-later
"""scikit-learn's interface for classes, label sets and choices."""

from sfit._estimator.estimator import Estimator

__all__ = ["Estimator"]
