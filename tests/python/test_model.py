# SPDX-License-Identifier: GPL-3.0-or-later
"""sfit.run and sfit.load. What comes from memory must equal what comes from the same file."""

import collections
import html
import json
import math
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sfit

CONFIGS = Path(__file__).parents[2] / "configs"


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fit(name, text, **settings):
    Path(name).write_text(text)
    return sfit.run({"data.train": name, "structure": "independent"}, settings).model


def test_a_run_gives_greenes_published_estimates():
    steps = []
    run = sfit.run(CONFIGS / "travel/choice.yaml", progress=lambda *step: steps.append(step))
    assert run.results["fit"]["loss"] == pytest.approx(199.128, abs=1e-3) == steps[-1][1]
    table = pd.DataFrame(run.coefficients).set_index("feature")
    assert table.loc["(bias):air", "weight"] == pytest.approx(5.2074, abs=1e-4)
    assert table.loc["(bias):air", "weight"] == run.model.weights["(bias):air", "chosen"]
    assert table.loc["wait", "z"] == pytest.approx(-9.207, abs=1e-3)
    assert json.loads((run.folder / "results.json").read_text()) == run.results
    assert html.escape((run.folder / "report.html").read_text()) in run._repr_html_()


def test_a_choice_among_the_rows_of_a_frame():
    model = sfit.run(CONFIGS / "travel/choice.yaml").model
    frame = pd.read_csv(CONFIGS / "travel/travel.csv")
    chosen = frame[frame.chosen == 1]["mode"]
    marginals = model.marginals(frame.drop(columns="chosen").iloc[:, ::-1])
    by_mode = [{entry["output"]: entry["probability"] for entry in each} for each in marginals]
    loss = -sum(math.log(each[mode]) for each, mode in zip(by_mode, chosen, strict=True))
    assert loss == pytest.approx(199.128, abs=1e-3)
    assert model.evaluate(frame)["log_loss"] == pytest.approx(199.128 / 210, abs=1e-5)
    assert model.predict(frame) == [max(each, key=each.get) for each in by_mode]
    assert model.predict(frame[:0]) == []


def test_label_sets_from_a_frame_with_gaps():
    model = sfit.run(CONFIGS / "votes/pairwise.yaml", {"structure": "independent"}).model
    path = CONFIGS / "votes/votes.csv"
    assert model.marginals(pd.read_csv(path, na_values="?")) == model.marginals(path)


def test_tokens_go_through_the_templates():
    config = CONFIGS / "syllables/chain.yaml"
    run = sfit.run(config, {"objective.l2": 10, "data.test": None})
    model = pickle.loads(pickle.dumps(sfit.load(run.folder / "model.sfit")))
    path = CONFIGS / "syllables/test.txt"
    blocks = path.read_text().strip().split("\n\n")
    words = [[line.split()[:2] for line in block.splitlines()] for block in blocks]
    assert model.predict([[], *words]) == [[], *model.predict(path)]
    word = [words[0][:3]]
    top = model.top_k(word, 100)[0]
    assert sum(probability for _, probability in top) == pytest.approx(1)
    first = sum(probability for tags, probability in top if tags[0] == "B-weak")
    assert model.marginals(word)[0][0]["B-weak"] == pytest.approx(first)
    draws = collections.Counter(map(tuple, model.sample(word, 4000, seed=1)[0]))
    assert draws[tuple(top[0][0])] / 4000 == pytest.approx(top[0][1], abs=0.03)
    for bad, message in [
        ([[("a b", "V")]], r"data\[0\]\[0\] has the column 'a b'"),
        ([[("a", "V"), None]], r"data\[0\]\[1\] is None"),
        ([[("a", "V"), ("a",)]], r"data\[0\]\[1\] has 1 columns"),
        ([[("-DOCSTART-", "V"), ("a", "V")]], r"1 of the 2 tokens of data\[0\]"),
        (["a", "b"], "a sequence of tokens"),
        ([["a"]], "column"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            model.predict(bad)


def test_trees_from_tokens():
    settings = {"objective.l2": 100, "data.test": None, "data.train": CONFIGS / "trees/test.conllu"}
    model = sfit.run(CONFIGS / "trees/spanning_tree.yaml", settings).model
    block = (CONFIGS / "trees/test.conllu").read_text().split("\n\n")[0]
    Path("one.conllu").write_text(block + "\n\n")
    rows = [line.split("\t") for line in block.splitlines()]
    assert model.marginals([[r[1:6] for r in rows if r[0].isdigit()]]) == model.marginals(
        "one.conllu"
    )


def test_jsonl_tokens_may_hold_anything():
    words = ["New York", "a\nb", "\u2028"]
    model = fit(
        "a.jsonl", json.dumps({"tags": [*"ABC"], "tokens": words}), **{"data.label": "tags"}
    )
    assert model.predict([words]) == [[*"ABC"]]


def test_a_class_per_row_with_the_files_spellings():
    text = 'x;n;c;y\n0,5;1;NULL;p\n1,5;2;a"b;q\n2;NULL;u;p\n3;1;NULL;q\n-1;2;u;q\n'
    settings = {"data.decimal": ",", "data.quote": "none", "features.categorical": ["n", "c"]}
    model = fit("a.csv", text, **settings)
    frame = pd.read_csv("a.csv", sep=";", decimal=",", quoting=3)
    assert model.marginals(frame) == model.marginals("a.csv")
    assert model.predict(frame) == [max(each, key=each.get) for each in model.marginals(frame)]
    with pytest.raises(ValueError, match="data:2"):
        model.predict({"x": [np.nan], "n": [1], "c": ["u"]})


def test_rows_that_are_left_out_never_shift_the_answers():
    model = fit("a.csv", "x,y\n1,p\n2,q\n-3,p\n4,p\n", **{"data.where": "x > 0"})
    with pytest.warns(sfit.SfitWarning), pytest.raises(ValueError, match="would not line up"):
        model.predict({"x": [-1, 1]})


def test_a_frame_for_an_arff_model():
    header = "@relation r\n@attribute x numeric\n@attribute c {u,'v\\'s'}\n@attribute y {p,q}\n"
    model = fit("a.arff", header + "@data\n1,u,p\n2,'v\\'s',q\n3,?,p\n")
    assert model.marginals({"x": [1, 2, 3], "c": ["u", "v's", None]}) == model.marginals("a.arff")


def test_feature_dicts_for_a_crfsuite_model():
    text = "A\tw=a\tx:2\nB\tw=b\n\nB\tw=b\tx:-1\n"
    model = fit("a.crfsuite", text, structure="chain")
    dicts = [[], [{"w=a": 1, "x": 2}, ["w=b"]], [{"w=b": 1, "x": -1}]]
    for ask in model.predict, model.marginals, lambda data: model.top_k(data, 3):
        assert ask(dicts)[1:] == ask("a.crfsuite")
    assert model.sample(dicts, 5, seed=2) == [[[]] * 5, *model.sample("a.crfsuite", 5, seed=2)]
    assert model.evaluate(dicts, [[], ["A", "B"], ["B"]]) == model.evaluate("a.crfsuite")


def test_failures_are_exceptions():
    with pytest.raises(sfit.InputError, match="did you mean 'l2'"):
        sfit.run(CONFIGS / "travel/choice.yaml", {"objective.l22": 1})
    Path("damaged").write_bytes(b"no model")
    with pytest.raises(sfit.InputError, match="damaged"):
        sfit.load("damaged")
    with pytest.raises(TypeError):
        sfit.load(None)


def test_an_ordinal_label_per_row():
    run = sfit.run(CONFIGS / "ratings/ordinal.yaml")
    frame = pd.read_csv(run.results["data"]["train"]["path"])
    marginals = run.model.marginals(frame)
    assert run.model.predict(frame) == [max(each, key=each.get) for each in marginals]


def test_coefficients_keep_their_names_beside_weights_of_zero():
    Path("a.csv").write_text("c,y\nu,p\nu,q\nv,p\nv,p\nv,q\nw,p\nw,q\n")
    features = {"categorical": ["c"], "bias": False}
    settings = {"data.train": "a.csv", "structure": "independent", "features": features}
    table = pd.DataFrame(sfit.run(settings, {"standard_errors": "classical"}).coefficients)
    assert table.feature.tolist() == ["c=u", "c=v", "c=w"]
    assert table.weight.tolist() == pytest.approx([0, -math.log(2), 0], abs=1e-6)
    assert table.std_error.tolist() == pytest.approx([2**0.5, 1.5**0.5, 2**0.5])


def test_words_alone_do_for_a_model_that_reads_no_other_column():
    text = "Ana N P\nde S O\nLima N L\n\nLima N L\nAna N P\n"
    model = fit("t.conll", text, **{"features.tokens": [0]})
    words = [["Lima", "de", "Ana"], [], ["de"]]
    assert model.predict(words) == [["L", "O", "P"], [], ["O"]]
    assert model.marginals(words) == model.marginals([[(w, "N") for w in s] for s in words])
    with pytest.raises(sfit.InputError, match="read column 1 as well as the words"):
        fit("t.conll", text).predict(words)


@pytest.mark.parametrize("form", [np.array, list, lambda v: np.array(v, float)])
def test_vectors_of_another_length_are_refused(form):
    two, three = {"v": form([1, 0])}, {"v": form([0, 1, 2])}
    with pytest.raises(sfit.InputError, match=r"X\[1\]\[0\], feature 'v': this vector has 3"):
        sfit.CRF().fit([[two], [three]], [["a"], ["b"]])
    crf = sfit.CRF().fit([[two, {"v": form([0, 1])}, {"v": form([])}]], [["a", "b", "b"]])
    crf = pickle.loads(pickle.dumps(crf))
    assert crf.predict_single([two]) == ["a"]
    for call in crf.predict_single, crf.predict_marginals_single, lambda s: crf.predict([s]):
        with pytest.raises(sfit.InputError, match="the first such one had 2"):
            call([three])


def test_sequences_of_feature_dicts_are_not_levels():
    with pytest.raises(sfit.InputError, match="'ordinal' is for the task ordinal"):
        sfit.CRF(structure="ordinal").fit([[["x"], ["y"]]], [["1", "2"]])


def test_spans_have_the_probability_of_the_outputs_that_hold_them():
    X, y = [[["Ana"], ["Ruiz"], ["de"]], [["de"]]], [["B-P", "I-P", "O"], ["O"]]
    sfit.CRF(c2=0.1, model_filename="dicts.sfit").fit(X, y)
    text = "Ana B-P\nRuiz I-P\nde O\n\nde O\n"
    for model, data in [
        (sfit.load("dicts.sfit"), [X[1], [], X[0]]),
        (fit("t.conll", text, structure="chain"), [["de"], [], ["Ana", "Ruiz", "de"]]),
    ]:
        held = sum(
            p for (a, b, c), p in model.top_k(data, 27)[2] if a != "O" and b == "I-P" and c != "I-P"
        )
        span = {"start": 0, "end": 2, "type": "P", "probability": pytest.approx(held)}
        assert model.spans(data) == [[], [], [span]]
    sfit.CRF(model_filename="plain.sfit").fit(X, [["N", "N", "P"], ["P"]])
    with pytest.raises(sfit.InputError, match="no span tags"):
        sfit.load("plain.sfit").spans(X)
    with pytest.raises(sfit.InputError, match="no span tags"):
        fit("u.conll", "a N\nb V\n").spans([["a"]])
