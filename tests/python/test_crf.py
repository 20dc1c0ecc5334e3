# SPDX-License-Identifier: GPL-3.0-or-later
"""sfit.CRF and sfit.metrics, against the real sklearn-crfsuite."""

import inspect
import itertools
import math
import os
import pickle
import random
import signal
import threading
import time
import warnings

import numpy as np
import pandas as pd
import pycrfsuite
import pytest
import sklearn_crfsuite
import sklearn_crfsuite.metrics
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import sfit

TAGS = ["O", "B-X", "I-X", "B-Y"]
TIGHT = {"epsilon": 1e-9, "delta": 1e-11}


def generate(seed, count=60):
    """Random sequences whose items use every kind of value that CRFsuite takes."""
    draw = random.Random(seed)
    X, y = [], []
    for _ in range(count):
        tags = [draw.choice(["O", "B-X"])]
        for _ in range(draw.randrange(6)):
            tags.append(draw.choice(["I-X", "O"] if tags[-1] == "B-X" else ["O", "B-X", "B-Y"]))
        X.append([generate_item(draw, TAGS.index(tag)) for tag in tags])
        y.append(tags)
    return X, y


def generate_item(draw, tag):
    word = f"wörd:{tag + draw.randrange(5)}"
    if draw.random() < 0.2:
        return ["bias", f"word:{word}", "twice", "twice"]
    return {
        "bias": 1.0,
        "word": word,
        "flag": tag == 1 and draw.random() < 0.7,
        "size": draw.random() + tag / 4,
        "count": np.int64(draw.randrange(3)),
        b"bytes": b"%d" % draw.randrange(2),
        "nested": {"a": str(draw.randrange(3)), "b": {"c": 0.5}, "d": ["p", f"q{tag % 2}"]},
        "set": {f"s{draw.randrange(4)}", "t"},
    }


X, Y = generate(0)
X_NEW, Y_NEW = generate(1, 20)


@pytest.fixture(scope="module")
def crf():
    return sfit.CRF(c2=0.1).fit(X, Y)


def flat(marginals):
    return [item[label] for items in marginals for item in items for label in sorted(item)]


def test_the_parameters_come_in_the_same_order():
    theirs = list(inspect.signature(sklearn_crfsuite.CRF).parameters.values())
    ours = list(inspect.signature(sfit.CRF).parameters.values())[: len(theirs)]
    assert [(p.name, p.default) for p in ours] == [(p.name, p.default) for p in theirs]


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"c1": 0.1, "c2": 0.1, "all_possible_transitions": True},
        {"c1": 0.5},
        {"all_possible_states": True, "c2": 0.3},
        {"min_freq": 4, "all_possible_transitions": True, "all_possible_states": True},
    ],
    ids=str,
)
def test_the_model_is_that_of_sklearn_crfsuite(parameters):
    theirs = sklearn_crfsuite.CRF(**parameters, **TIGHT).fit(X, Y)
    ours = sfit.CRF(**parameters, **TIGHT).fit(X, Y)
    assert ours.training_log_.featgen_num_features == theirs.training_log_.featgen_num_features
    loss = theirs.training_log_.last_iteration["loss"]  # which has six decimals
    assert loss - 1e-3 < ours.training_log_.last_iteration["loss"] < loss + 1e-6
    assert ours.classes_ == theirs.classes_ == ours.tagger_.labels()
    assert ours.state_features_ == pytest.approx(theirs.state_features_, abs=1e-3)
    assert ours.transition_features_ == pytest.approx(theirs.transition_features_, abs=1e-3)
    assert sorted(ours.attributes_) == sorted(theirs.attributes_)
    assert ours.num_attributes_ == theirs.num_attributes_
    expected = flat(theirs.predict_marginals(X_NEW))
    assert flat(ours.predict_marginals(X_NEW)) == pytest.approx(expected, abs=1e-3)
    assert ours.predict(X_NEW).tolist() == theirs.predict(X_NEW).tolist()
    assert ours.score(X_NEW, Y_NEW) == theirs.score(X_NEW, Y_NEW)
    for tagger in ours.tagger_, theirs.tagger_:
        tagger.set(X_NEW[1])
    assert ours.tagger_.tag() == theirs.tagger_.tag() == ours.predict_single(X_NEW[1])
    for question in (lambda t: t.probability(Y_NEW[1]), lambda t: t.marginal("O", 0)):
        assert question(ours.tagger_) == pytest.approx(question(theirs.tagger_), abs=1e-3)


def test_l2sgd_has_the_optimum_of_lbfgs_and_other_learners_are_refused(crf):
    sgd = sfit.CRF("l2sgd", c2=0.1, max_iterations=2).fit(X, Y)
    assert sgd.state_features_ == pytest.approx(crf.state_features_)
    for name in "ap", "pa", "arow", "sgd":
        unfitted = sfit.CRF(name)
        with pytest.raises(ValueError, match=f"'{name}'"):
            unfitted.fit(X, Y)


def test_messages_name_the_parameters():
    with pytest.raises(sfit.InputError, match=r"^c1 is -1"):
        sfit.CRF(c1=-1).fit(X, Y)
    with pytest.raises(sfit.FailedError, match=r"no finite optimum.* set c2 above 0"):
        sfit.CRF(c2=0).fit([[["a"]], [["b"]]], [["A"], ["B"]])


def test_an_unfitted_crf_has_no_attributes():
    crf = sfit.CRF()
    names = "classes attributes num_attributes size state_features transition_features tagger"
    assert {getattr(crf, f"{name}_") for name in [*names.split(), "training_log"]} == {None}
    with pytest.raises(NotFittedError):
        crf.predict(X)


def test_stopping_early_warns_and_the_dev_set_is_scored(capsys):
    with pytest.warns(sfit.SfitWarning, match="raise max_iterations"):
        crf = sfit.CRF(max_iterations=3, verbose=True).fit(X, Y, X_NEW, Y_NEW)
    log = crf.training_log_
    assert [iteration["num"] for iteration in log.iterations] == [1, 2, 3]
    assert log.last_iteration["item_accuracy_float"] == pytest.approx(crf.score(X_NEW, Y_NEW))
    assert "iteration    3" in capsys.readouterr().err


def test_a_weight_of_two_is_a_duplicate():
    weighted = sfit.CRF().fit(X, Y, sample_weight=[2] * 10 + [0] * 5 + [1] * 45)
    repeated = sfit.CRF().fit(X[:10] * 2 + X[15:], Y[:10] * 2 + Y[15:])
    assert weighted.state_features_ == pytest.approx(repeated.state_features_, abs=1e-4)


def test_unknown_labels_are_summed_out():
    partial = [[None, *tags[1:]] if s % 2 else tags for s, tags in enumerate(Y)]
    crf = sfit.CRF(c2=0.5).fit(X, partial)
    weights = [*crf.state_features_.values(), *crf.transition_features_.values()]
    objective = 0.5 * sum(weight**2 for weight in weights)
    for items, tags in zip(X, partial, strict=True):
        crf.tagger_.set(items)
        firsts = TAGS if tags[0] is None else tags[:1]
        objective -= math.log(sum(crf.tagger_.probability([t, *tags[1:]]) for t in firsts))
    assert crf.training_log_.last_iteration["loss"] == pytest.approx(objective)


@pytest.mark.parametrize(
    "wrap",
    [
        np.array,
        list,
        lambda v: np.array(v, np.float32),
        lambda v: np.array(v, ">f8"),
        lambda v: np.repeat(v[::-1], 2)[::-2],
        lambda v: pd.Series(v, index=["0", "1", "2"]),
    ],
)
def test_an_array_is_a_value_for_each_position(wrap):
    vectors = [[[TAGS.index(tag) - 1.5, -t / 4, 0.0] for t, tag in enumerate(tags)] for tags in Y]
    named = [[{f"v:{d}": x for d, x in enumerate(v)} for v in each] for each in vectors]
    expected = sfit.CRF().fit(named, Y).state_features_
    assert min(value for (name, _), value in expected.items() if name == "v:0") < -1
    found = sfit.CRF().fit([[{"v": wrap(v)} for v in each] for each in vectors], Y)
    assert found.state_features_ == pytest.approx(expected)
    matrices = sfit.CRF().fit([np.asfortranarray(each) for each in vectors], Y)
    assert list(matrices.state_features_.values()) == pytest.approx(list(expected.values()))


def is_iob2(tags):
    return all(b != "I-X" or a.endswith("X") for a, b in itertools.pairwise(["O", *tags]))


@pytest.mark.parametrize(
    "structure",
    [
        "independent",
        "semi_markov",
        {"type": "chain", "order": 2, "scheme": "iob2"},
        {"type": "chain", "scheme": "iobes"},
    ],
    ids=str,
)
def test_marginals_of_any_structure_sum_its_probabilities(structure):
    crf = sfit.CRF(structure=structure).fit(X, Y)
    items = next(items for items in X_NEW if len(items) == 3)
    crf.tagger_.set(items)
    each = {tags: crf.tagger_.probability(tags) for tags in itertools.product(TAGS, repeat=3)}
    if structure != "independent":  # the others read an I that opens a span as a B
        each = {t: p for t, p in each.items() if is_iob2(t)}
    middle = {tag: sum(p for tags, p in each.items() if tags[1] == tag) for tag in TAGS}
    assert crf.predict_marginals_single(items)[1] == pytest.approx(middle)
    assert tuple(crf.predict_single(items)) == max(each, key=each.get)
    assert crf.state_features_


def test_a_warm_start_begins_at_the_last_optimum():
    crf = sfit.CRF(warm_start=True).fit(X, Y)
    cold = crf.training_log_
    warm = crf.fit(X, Y).training_log_
    assert warm.iterations[0]["loss"] == pytest.approx(cold.last_iteration["loss"])
    assert cold.iterations[0]["loss"] > 1.1 * cold.last_iteration["loss"]


def test_empty_sequences_and_items_keep_their_places(crf):
    padded = sfit.CRF(c2=0.1).fit([[], *X], [[], *Y])
    assert padded.state_features_ == crf.state_features_
    found = crf.predict([[], [{}], X[0], []])
    assert [len(tags) for tags in found] == [0, 1, len(X[0]), 0]
    assert crf.predict_single([]) == crf.predict_marginals_single([]) == []
    assert len(crf.predict([])) == 0


def test_only_model_filename_is_written(tmp_path, monkeypatch, crf):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    fitted = sfit.CRF(c2=0.1, model_filename="m").fit(X, Y)
    assert os.listdir() == ["m"]
    assert fitted.size_ == os.path.getsize("m")
    stored = pickle.dumps(sfit.CRF(model_filename="m"))
    assert sfit.load("m").predict(X_NEW) == crf.predict(X_NEW).tolist()
    os.remove("m")
    assert pickle.loads(stored).state_features_ == crf.state_features_
    with pytest.raises(sfit.Error, match="m: "):
        sfit.CRF(model_filename="m").predict(X)


def test_scikit_learn_can_clone_and_search_it(crf):
    assert clone(crf).get_params() == crf.get_params()
    assert clone(crf).classes_ is None
    pipeline = make_pipeline(FunctionTransformer(), sfit.CRF())
    grid = {"crf__c2": [0.1, 1e4]}
    search = GridSearchCV(pipeline, grid, scoring=sfit.scorers.span_f1, cv=2, n_jobs=2).fit(X, Y)
    assert search.best_params_ == {"crf__c2": 0.1}
    assert search.predict(X_NEW).tolist() == crf.predict(X_NEW).tolist()


def circular():
    features = {}
    features["again"] = features
    return features


@pytest.mark.parametrize(
    ("item", "message"),
    [
        ({"x": math.nan}, "'x' is not finite"),
        ({"x": np.array([1, np.inf])}, "'x:1' is not finite"),
        ({"a": {"x": None}}, "feature 'a:x': .* not None"),
        ({"x": object()}, "feature 'x'"),
        ({"x": 10**400}, "feature 'x'"),
        ({"x": 1j}, "feature 'x'"),
        ({"x": {1.5}}, "must be a string"),
        ({"x": "a\0b"}, "NUL"),
        ({"x": "\ud800"}, "surrogates"),
        ({"x": b"\xff"}, "not UTF-8"),
        ({3: 1.0}, "must be a string"),
        ([3, 17], "must be a string"),
        ([""], "empty"),
        ("word", "an item is a dict"),
        (None, "an item is a dict"),
        (circular(), "nested too deeply"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_item_is_named(crf, item, message):
    sequences = [[{"a": 1}], [{"a": 1}, {"a": 1}, item]]
    with pytest.raises((TypeError, ValueError), match=rf"^X\[1\]\[2\].*{message}"):
        sfit.CRF().fit(sequences, [["O"], ["O", "O", "B"]])
    with pytest.raises((TypeError, ValueError), match=r"^X\[1\]\[2\]"):
        crf.predict(sequences)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((None, Y), "X must be a list"),
        ((X, None), "y has no label"),
        (([], []), "y has no label"),
        ((X, Y[1:]), "60 sequences, but y has 59"),
        (([None], [["O"]]), r"X\[0\]: "),
        (([[{}, {}]], [["O"]]), r"X\[0\]: it has 2 items and 1 labels"),
        (([[{}]], ["O"]), r"y\[0\] must be a list"),
        (([[{}]], [[3]]), r"y\[0\]\[0\] is 3"),
        (([[{}]], [[["O"]]]), r"y\[0\]\[0\] is \['O'\]"),
        ((X, Y, X), "both X_dev and y_dev"),
        ((X, Y, None, None, [1]), "sample_weight"),
        ((X, Y, None, None, [1] + [-1] * 59), r"X\[1\]: .*weight"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        sfit.CRF().fit(*arguments)


def test_a_value_may_empty_its_own_dict(crf):
    class Clearing:
        def __float__(self):
            item.clear()
            return 1.0

    item = {"bias": Clearing(), **{f"k{i}": str(i) for i in range(99)}}
    assert crf.predict_single([item]) == crf.predict_single([{"bias": 1}])


def test_it_works_after_fork():
    many = X * 30, Y * 30
    expected = sfit.CRF(n_jobs=2).fit(*many).state_features_
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if child == 0:
        try:
            signal.alarm(120)
            os._exit(sfit.CRF(n_jobs=2).fit(*many).state_features_ != expected)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


def test_another_thread_runs_during_a_fit_and_can_press_ctrl_c():
    from sfit._experiment import Experiment
    from sfit._sequences import Sequences

    draw = np.random.default_rng(0)
    words, tags = draw.integers(3000, size=(300, 20, 5)), draw.integers(60, size=(300, 20))
    data = Sequences(words.astype(str).tolist(), tags.astype(str).tolist())
    slow = Experiment({"structure": "chain", "optimizer": "steepest_descent", "objective.l2": 1e-9})
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        slow.fit(data)
        time.sleep(1)
    signal.signal(signal.SIGINT, handler)
    assert sfit._api.experiment_results(slow) is None  # so it did not run to its end


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("flat_accuracy_score", {}),
        ("sequence_accuracy_score", {}),
        ("flat_precision_score", {"average": "micro", "labels": TAGS[1:]}),
        ("flat_recall_score", {"average": "macro"}),
        ("flat_f1_score", {"average": "weighted"}),
        ("flat_fbeta_score", {"beta": 2, "average": "macro"}),
        ("flat_classification_report", {"labels": TAGS[1:], "digits": 3}),
    ],
)
def test_metrics_are_those_of_sklearn_crfsuite(crf, name, keywords):
    found = crf.predict(X_NEW)
    expected = getattr(sklearn_crfsuite.metrics, name)(Y_NEW, found, **keywords)
    assert getattr(sfit.metrics, name)(Y_NEW, found, **keywords) == expected


def test_span_scores_count_whole_spans():
    gold = [["B-X", "I-X", "O", "B-Y"], [], ["B-X"]]
    found = [["B-X", "O", "B-Z", "B-Y"], [], ["B-X"]]
    assert sfit.metrics.span_precision_score(gold, found) == pytest.approx(2 / 4)
    assert sfit.metrics.span_recall_score(gold, found) == pytest.approx(2 / 3)
    assert sfit.metrics.span_f1_score(gold, found) == pytest.approx(4 / 7)
    assert sfit.metrics.span_f1_score([["O"]], [["O"]]) == 0
    with pytest.raises(ValueError, match="no spans"):
        sfit.metrics.span_f1_score([["NOUN"]], [["VERB"]])
    with pytest.raises(ValueError, match="no span tag"):
        sfit.metrics.span_f1_score([["B-X", "X", "I-X", "O"]], [["B-X", "I-X", "I-X", "O"]])
    with pytest.raises(ValueError, match=r"y_true\[0\] has 4"):
        sfit.metrics.flat_accuracy_score(gold, found[::-1])


def test_pycrfsuites_item_sequences_are_sequences(crf):
    ready = [pycrfsuite.ItemSequence([{"bias": 1, "word": f"wörd:{n}"}]) for n in range(8)]
    assert crf.predict(ready).tolist() == crf.predict([each.items() for each in ready]).tolist()
