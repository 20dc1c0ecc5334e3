# SPDX-License-Identifier: GPL-3.0-or-later
"""Generated word vectors, which cost what real ones do but know nothing about the words."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

DIMENSIONS = 100
WORDS_AT_ONCE = 10000


def read_words(*files: Path) -> list[str]:
    lines = (line for file in files for line in file.read_text("latin1").split("\n"))
    return sorted({line.split(" ")[0].lower() for line in lines if line.strip()})


def write_vectors(path: Path, words: Sequence[str]) -> None:
    """They have a length of about 4.5, a mean far from 0 and a few strong directions."""
    random = np.random.default_rng(0)
    mean = random.normal(0, 0.25, DIMENSIONS)
    spreads = np.arange(1, DIMENSIONS + 1) ** -0.3
    rotation = np.linalg.qr(random.normal(size=(DIMENSIONS, DIMENSIONS)))[0]
    numbers = " %.5f" * DIMENSIONS + "\n"
    with path.open("w", encoding="utf-8") as file:
        for first in range(0, len(words), WORDS_AT_ONCE):
            some = words[first : first + WORDS_AT_ONCE]
            vectors = mean + (random.normal(size=(len(some), DIMENSIONS)) * spreads) @ rotation
            for word, vector in zip(some, vectors.tolist(), strict=True):
                file.write(word + numbers % tuple(vector))
