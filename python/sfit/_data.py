# SPDX-License-Identifier: GPL-3.0-or-later
"""Examples built in memory."""

from collections.abc import Sequence

from sfit import _api
from sfit._calls import Handle, encode_all


class Data(Handle):
    """An empty data set; see sfit_data_create."""

    def __init__(self, task: int, labels: Sequence[str] = (), more_sources: int = 0) -> None:
        names = encode_all(labels)
        super().__init__(_api.data_free, _api.data_create, task, names, len(names), more_sources)
