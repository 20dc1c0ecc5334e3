# SPDX-License-Identifier: GPL-3.0-or-later
"""Structures as PyTorch layers. They compute on the processor; see docs/torch.md."""

from sfit._api import UNKNOWN
from sfit.torch._crf import CRF, SKIP
from sfit.torch._distribution import Distribution

__all__ = ["CRF", "SKIP", "UNKNOWN", "Distribution"]
