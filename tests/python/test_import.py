# SPDX-License-Identifier: GPL-3.0-or-later
"""Models that python-crfsuite trained predict in sfit as they do there."""

import json
import random
import subprocess
from pathlib import Path

import pycrfsuite
import pytest

import sfit

PROGRAM = Path(sfit.__file__).parents[2] / "sfit"
# Pairs that differ only in how an accent is stored or in a space, and names that need escapes.
NAMES = ["caf\u00e9", "cafe\u0301", "w=", "w= ", " x", "x", "a:b", "c\\d", "\u0958", "日本"]
LABELS = ["O", "B-x", "I-x", "ñ"]


def generated(seed, count):
    draw = random.Random(seed)
    for _ in range(count):
        items = [
            {name: draw.choice([1.0, 1.0, -0.5, 2.25]) for name in draw.sample(NAMES, 3)}
            for _ in range(draw.randint(1, 6))
        ]
        yield items, [LABELS[(NAMES.index(min(item)) + draw.randint(0, 1)) % 4] for item in items]


def as_text(sequences):
    def field(name, value):
        escaped = name.replace("\\", "\\\\").replace(":", "\\:")
        return escaped if value == 1 else f"{escaped}:{value}"

    return "".join(
        "".join("\t".join(["O", *(field(*pair) for pair in item.items())]) + "\n" for item in items)
        + "\n"
        for items in sequences
    )


def train(path, algorithm, settings):
    trainer = pycrfsuite.Trainer(algorithm, settings, verbose=False)
    for items, labels in generated(1, 40):
        trainer.append(items, labels)
    trainer.train(str(path))
    tagger = pycrfsuite.Tagger()
    tagger.open(str(path))
    return tagger


@pytest.mark.parametrize(
    ("algorithm", "settings"),
    [
        ("lbfgs", {}),
        ("lbfgs", {"c1": 3}),
        ("lbfgs", {"c1": 1e6}),  # no weight is left, so all outputs tie
        ("l2sgd", {"feature.possible_states": 1, "feature.possible_transitions": 1}),
        ("arow", {"feature.minfreq": 4}),
    ],
)
def test_the_program_predicts_as_crfsuite_does(tmp_path, algorithm, settings):
    tagger = train(tmp_path / "theirs", algorithm, settings)
    sequences = [items for items, _ in generated(2, 30)] + [[{"new": 1}] * 3]
    subprocess.run([PROGRAM, "import", "theirs", "ours"], cwd=tmp_path, check=True)
    lines = subprocess.check_output(
        [PROGRAM, "predict", "ours", "-", "--json", "--marginals"],
        input=as_text(sequences).encode(),
        cwd=tmp_path,
    )
    for items, line in zip(sequences, lines.splitlines(), strict=True):
        answer, best = json.loads(line), tagger.tag(items)
        assert answer["output"] == best
        assert answer["probability"] == pytest.approx(tagger.probability(best), rel=1e-9)
        for at, marginals in enumerate(answer["marginals"]):
            wanted = {label: tagger.marginal(label, at) for label in LABELS}
            assert marginals == pytest.approx(wanted, abs=1e-9)


def test_the_package_opens_the_file_as_it_is(tmp_path):
    tagger = train(tmp_path / "theirs", "lbfgs", {"c1": 0.5})
    sequences = [items for items, _ in generated(2, 30)]
    crf = sfit.CRF(model_filename=tmp_path / "theirs")
    assert [list(tags) for tags in crf.predict(sequences)] == list(map(tagger.tag, sequences))
    assert crf.classes_ == sfit.load(tmp_path / "theirs").labels == tagger.labels()
    assert crf.state_features_ == pytest.approx(tagger.info().state_features, abs=1e-6)
    assert crf.transition_features_ == pytest.approx(tagger.info().transitions, abs=1e-6)
    (tmp_path / "cut").write_bytes((tmp_path / "theirs").read_bytes()[:-1])
    with pytest.raises(sfit.InputError, match="cut: this CRFsuite model is damaged"):
        sfit.load(tmp_path / "cut")
