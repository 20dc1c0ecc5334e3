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


def write_choices(wide: Path, long: Path, choices: int, candidates: int) -> None:
    """Samples a conditional logit with two attributes, and writes it in both layouts."""
    random = np.random.default_rng(choices)
    attributes = random.integers(10, 1000, (choices, 2, candidates))
    utilities = -0.004 * attributes[:, 0] - 0.002 * attributes[:, 1]
    chosen = (utilities + random.gumbel(size=utilities.shape)).argmax(axis=1)
    names = [f"{stem}.{k}" for stem in ("cost", "time") for k in range(candidates)]
    rows = np.column_stack([attributes.reshape(choices, -1), chosen])
    np.savetxt(wide, rows, "%d", ",", header=",".join([*names, "chosen"]), comments="")
    choice, mode = np.divmod(np.arange(choices * candidates), candidates)
    columns = [choice, mode, attributes[:, 0].ravel(), attributes[:, 1].ravel()]
    rows = np.column_stack([*columns, chosen[choice] == mode])
    np.savetxt(long, rows, "%d", ",", header="choice,mode,cost,time,chosen", comments="")
