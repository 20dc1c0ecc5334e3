#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-3.0-or-later
"""Rewrites the data files under configs/: some from Debian packages, the others generated."""

import csv
import math
import random
import re
import subprocess
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

CONFIGS = Path(__file__).resolve().parent.parent / "configs"


def write(name: str, lines: Iterable[str]) -> None:
    (CONFIGS / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def packaged_lines(package: str, path: str) -> list[str]:
    """Reads one file of a Debian package without installing it."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["apt-get", "-qq", "download", package], cwd=folder, check=True)
        (archive,) = Path(folder).glob("*.deb")
        subprocess.run(["dpkg", "-x", archive, folder], check=True)
        return (Path(folder) / path).read_text(encoding="utf-8").splitlines()


def row_per_trip(lines: list[str]) -> list[str]:
    rows = list(csv.DictReader(lines))
    varying = ("wait", "fare", "time")
    names = [f"{name}.{row['mode']}" for name in varying for row in rows[:4]]
    facts = ["traveller", "mode", "income", "party_size"]
    wide = [",".join(facts + names)]
    for first in range(0, len(rows), 4):
        trip = rows[first : first + 4]
        (taken,) = (row for row in trip if row["chosen"] == "1")
        cells = [row[name] for name in varying for row in trip]
        wide.append(",".join([taken[fact] for fact in facts] + cells))
    return wide


def travel() -> None:
    header, *rows = packaged_lines(
        "python3-statsmodels",
        "usr/lib/python3/dist-packages/statsmodels/datasets/modechoice/modechoice.csv",
    )
    if header != "individual;mode;choice;ttme;invc;invt;gc;hinc;psize":
        raise SystemExit(f"modechoice.csv has other columns than expected: {header}")
    modes = {"1": "air", "2": "train", "3": "bus", "4": "car"}
    lines = ["traveller,mode,chosen,wait,fare,time,cost,income,party_size"]
    for row in rows:
        traveller, mode, *rest = row.split(";")
        lines.append(",".join([traveller, modes[mode], *rest]))
    write("travel/travel.csv", lines)
    write("travel/wide.csv", row_per_trip(lines))


def votes() -> None:
    arff = packaged_lines("weka", "usr/share/doc/weka/examples/vote.arff")
    *bills, _ = [line.split("'")[1] for line in arff if line.startswith("@attribute")]
    cells = {"y": "1", "n": "0", "?": "?"}
    lines = [",".join(["party", *bills])]
    for row in arff[arff.index("@data") + 1 :]:
        if row and not row.startswith("%"):
            *cast, party = row.replace("'", "").split(",")
            lines.append(",".join([party, *(cells[vote] for vote in cast)]))
    write("votes/votes.csv", lines)


def syllable_lines(entry: str) -> list[str]:
    """Turns (((t r ih) 1) ((p ax l) 0)) into a line per phone, then an empty line."""
    lines = []
    for phones, stress in re.findall(r"\(\(([a-z ]+)\) (\d)\)", entry):
        kind = "weak" if stress == "0" else "strong"
        for place, phone in enumerate(phones.split()):
            sound = "V" if phone[0] in "aeiou" else "C"
            lines.append(f"{phone} {sound} {'I' if place else 'B'}-{kind}")
    return [*lines, ""]


def syllables() -> None:
    _, *entries = packaged_lines("festlex-cmu", "usr/share/festival/dicts/cmu/cmudict-0.4.out")
    # The lexicon is in alphabetical order, so entries far apart seldom share a stem.
    train = entries[::50]
    test = entries[25::200]
    for name, sample in (("train", train), ("test", test)):
        write(f"syllables/{name}.txt", (line for e in sample for line in syllable_lines(e)))


# Each noun and verb prefers its own prepositions, so that attachment depends on the words.
NOUNS = {
    **dict.fromkeys(["cook", "child", "sailor"], "from"),
    **dict.fromkeys(["letter", "story"], "about"),
    **dict.fromkeys(["map", "basket", "picture"], "of"),
    **dict.fromkeys(["boat", "garden"], "near"),
}
VERBS = {"finds": "near", "carries": "to", "paints": "with", "takes": "from", "shows": "to"}
ADJECTIVES = ["old", "small", "red", "quiet", "heavy"]
ADVERBS = ["often", "slowly", "gladly"]


@dataclass(eq=False)
class Word:
    form: str
    tag: str
    relation: str
    before: list["Word"] = field(default_factory=list)
    after: list["Word"] = field(default_factory=list)


def in_order(word: Word, head: Word | None) -> list[tuple[Word, Word | None]]:
    before = [pair for child in word.before for pair in in_order(child, word)]
    after = [pair for child in word.after for pair in in_order(child, word)]
    return [*before, (word, head), *after]


def noun_phrase(rng: random.Random, relation: str, preposition: str = "", depth: int = 0) -> Word:
    noun = Word(rng.choice(list(NOUNS)), "NOUN", relation)
    if preposition:
        noun.before.append(Word(preposition, "ADP", "case"))
    noun.before.append(Word(rng.choice(["the", "one", "this"]), "DET", "det"))
    while rng.random() < 0.25:
        noun.before.append(Word(rng.choice(ADJECTIVES), "ADJ", "amod"))
    if depth < 2 and rng.random() < 0.3:
        noun.after.append(noun_phrase(rng, "nmod", NOUNS[noun.form], depth + 1))
    return noun


def sentence_lines(rng: random.Random) -> list[str]:
    verb = Word(rng.choice(list(VERBS)), "VERB", "root")
    subject = noun_phrase(rng, "nsubj")
    verb.before.append(subject)
    if rng.random() < 0.3:
        verb.before.append(Word(rng.choice(ADVERBS), "ADV", "advmod"))
    verb.after.append(noun_phrase(rng, "obj"))
    if rng.random() < 0.5:
        verb.after.append(noun_phrase(rng, "obl", VERBS[verb.form], 1))
    words = in_order(verb, None)
    if not subject.after and rng.random() < 0.15:
        # A modifier of the subject at the sentence's end crosses the root's arc.
        words += in_order(noun_phrase(rng, "nmod", NOUNS[subject.form], 2), subject)
    number = {word: place for place, (word, _) in enumerate(words, 1)}
    rows = [
        f"{number[word]}\t{word.form}\t{word.form}\t{word.tag}\t_\t_\t"
        f"{number[head] if head else 0}\t{word.relation}\t_\t_"
        for word, head in words
    ]
    return [*rows, ""]


def trees() -> None:
    rng = random.Random(1)
    for name, count in (("train", 200), ("test", 50)):
        lines = ["# Generated from a toy grammar by scripts/config_data.py; not real text."]
        for _ in range(count):
            lines += sentence_lines(rng)
        write(f"trees/{name}.conllu", lines)


def matched() -> None:
    """A logit with a constant for each set, and slopes of 1 for exposure and 0.5 for dose."""
    rng = random.Random(1)
    lines = ["set,exposed,dose,case"]
    for number in range(1, 81):
        constant = rng.gauss(-1, 0.7)
        for _ in range(rng.randint(4, 8)):
            exposed, dose = int(rng.random() < 0.4), round(rng.gauss(0, 1), 2)
            case = rng.random() < 1 / (1 + math.exp(-(constant + exposed + 0.5 * dose)))
            lines.append(f"{number},{exposed},{dose},{int(case)}")
    write("matched/matched.csv", lines)


def ratings() -> None:
    """An adjacent-category logit with slopes of -0.5 for the wait and 0.8 for a window seat."""
    rng = random.Random(1)
    lines = ["wait,seat,rating"]
    for _ in range(400):
        wait, seat = round(rng.uniform(0, 4), 1), rng.choice(["aisle", "window"])
        score = -0.5 * wait + 0.8 * (seat == "window")
        odds = [math.exp(sum([1.2, 0.8, 0.0][:level]) + level * score) for level in range(4)]
        lines.append(f"{wait},{seat},{rng.choices(['poor', 'fair', 'good', 'great'], odds)[0]}")
    write("ratings/ratings.csv", lines)


def races() -> None:
    """The first three of each race, with slopes of 1 for form and -0.5 for load."""
    rng = random.Random(1)
    lines = ["race,form,load,rank"]
    for number in range(1, 81):
        field = [(rng.gauss(0, 1), rng.gauss(0, 1)) for _ in range(rng.randint(5, 8))]
        times = [rng.expovariate(math.exp(form - 0.5 * load)) for form, load in field]
        for (form, load), time in zip(field, times, strict=True):
            rank = sorted(times).index(time) + 1
            lines.append(f"{number},{form:.2f},{load:.2f},{rank if rank <= 3 else ''}")
    write("races/races.csv", lines)


if __name__ == "__main__":
    travel()
    votes()
    syllables()
    trees()
    matched()
    ratings()
    races()
