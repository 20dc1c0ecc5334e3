# SPDX-License-Identifier: GPL-3.0-or-later
"""Generated tagging problems, for label counts and lengths that the real data sets lack."""

from pathlib import Path

import numpy as np

WORDS = 5000
TEMPLATES = """U0:%x[-1,0]
U1:%x[0,0]
U2:%x[1,0]
U3:%x[-1,1]
U4:%x[0,1]
U5:%x[1,1]
U6:%x[0,0]/%x[1,1]
B
"""


def write_tagged(path: Path, labels: int, sequences: int, length: int) -> None:
    """Samples a hidden Markov model: a word by Zipf's law and a noisy class for each label."""
    random = np.random.default_rng(labels)
    steps = random.dirichlet(np.full(labels, 0.3), labels) + 0.05 / labels
    steps = (steps / steps.sum(axis=1, keepdims=True)).cumsum(axis=1)
    words = random.gamma(0.2, size=(labels, WORDS)) / np.arange(1, WORDS + 1)
    words = (words / words.sum(axis=1, keepdims=True)).cumsum(axis=1)
    with path.open("w") as file:
        for _ in range(sequences):
            label = int(random.integers(labels))
            for step, word, noise in random.random((length, 3)):
                label = min(int(np.searchsorted(steps[label], step)), labels - 1)
                kind = label % 20 if noise > 0.5 else int(noise * 40)
                file.write(f"w{np.searchsorted(words[label], word)} c{kind} L{label}\n")
            file.write("\n")
