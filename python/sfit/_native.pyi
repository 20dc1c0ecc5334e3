# SPDX-License-Identifier: GPL-3.0-or-later
# The extension module; python/native/native.h describes it.

ON_BYTES: int
ON_POLL: int
ON_ITERATION: int
ON_EXAMPLES: int
ON_WARNING: int

def address(array: object, /) -> int: ...
def add_sequence(
    data: int,
    items: object,
    outputs: bytes | None,
    weight: float,
    vector_lengths: dict[bytes, int],
    /,
) -> int: ...
def gather(answers: int, field: str, /) -> bytearray: ...
def texts(address: int, count: int, /) -> list[str]: ...
