# SPDX-License-Identifier: GPL-3.0-or-later
"""sfit.Estimator, against scikit-learn and closed forms, on generated data."""

import math
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import softmax
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import sfit
from sfit import Estimator


def generated_classes():
    draws = np.random.default_rng(1)
    X = draws.normal(size=(90, 4)) * (draws.random((90, 4)) < 0.7)
    return X, np.array(["c", "a", "b"])[(X[:, :3] + draws.gumbel(size=(90, 3))).argmax(1)]


def generated_choices():
    """Groups of 2 to 4 candidates, with their rows shuffled."""
    draws = np.random.default_rng(2)
    sizes = draws.integers(2, 5, 60)
    frame = pd.DataFrame({"trip": np.repeat([f"t{i}" for i in range(60)], sizes)})
    frame["cost"] = draws.normal(size=len(frame))
    frame["mode"] = draws.choice(["bus", "air", "car"], len(frame))
    utility = draws.gumbel(size=len(frame)) - frame["cost"]
    chosen = utility == utility.groupby(frame["trip"]).transform("max")
    order = draws.permutation(len(frame))
    return frame.iloc[order], chosen.iloc[order]


@pytest.mark.filterwarnings("ignore")
def test_it_passes_the_estimator_checks():
    check_estimator(Estimator(threads=1))


def test_importing_sfit_loads_no_optional_package():
    code = "import sys, sfit; print({'sklearn', 'scipy', 'pandas', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize("form", [np.asfortranarray, sparse.coo_array, pd.DataFrame])
def test_classes_match_logistic_regression(form):
    X, y = generated_classes()
    with_ones = np.column_stack([X, np.ones(len(X))])
    peer = LogisticRegression(C=1 / (2 * 0.3), fit_intercept=False, solver="newton-cg", tol=1e-10)
    peer.fit(with_ones, y)
    ours = Estimator(l2=0.3).fit(form(X), y)
    assert_allclose(np.column_stack([ours.coef_, ours.intercept_]), peer.coef_, atol=1e-6)
    assert_allclose(ours.predict_proba(form(X)), peer.predict_proba(with_ones), atol=1e-6)
    assert_array_equal(ours.predict(form(X)), peer.predict(with_ones))


@pytest.mark.parametrize("reference", [None, "well"])
def test_a_two_by_two_table_has_woolfs_standard_error(reference):
    frame = pd.DataFrame({"smoker": ["no", "no", "yes", "yes"]})
    y, counts = ["well", "ill", "well", "ill"], [40, 10, 15, 30]
    model = Estimator(standard_errors=True, reference=reference).fit(frame, y, counts)
    assert (list(model.attributes_), list(model.parts_)) == (["smoker=yes"], ["well"])
    assert_allclose(model.coef_, [[math.log(15 / 30 / (40 / 10))]])
    assert_allclose(model.coef_std_error_, [[math.sqrt(sum(1 / n for n in counts))]])
    assert_allclose(model.intercept_std_error_, [math.sqrt(1 / 40 + 1 / 10)])
    with pytest.warns(sfit.SfitWarning, match="'smoker' has levels .* such as 'new'"):
        found = model.predict_proba(pd.DataFrame({"smoker": ["yes", "new"]}))
    assert_allclose(found[:, 0], [2 / 3, 0.2])


def test_label_sets_give_the_log_odds_ratio_and_the_best_whole_set():
    sets, counts = pd.DataFrame({"sea": [0, 0, 1, 1], "boat": [0, 1, 0, 1]}), [8, 1, 6, 5]
    X = np.ones((4, 1))
    model = Estimator("pairwise", l2=0, fit_intercept=False).fit(X, sets, counts)
    table = pd.DataFrame(model.coefficients_).set_index("part")
    assert table.loc["sea & boat", "weight"] == pytest.approx(math.log(8 * 5 / 6))
    assert_allclose(model.predict_proba(X[:1]), [[11 / 20, 6 / 20]], rtol=1e-6)
    for structure in "pairwise", "chain", "powerset":
        model = Estimator(structure, l2=0.01).fit(X, sparse.csr_array(sets), counts)
        assert_array_equal(model.predict(X[:1]), [[0, 0]])  # though the sea is likelier than not


@pytest.mark.parametrize("clustered", [False, True])
def test_choices_solve_the_conditional_logit(clustered):
    frame, chosen = generated_choices()
    person = frame["trip"].str[-1]
    model = Estimator(group="trip", standard_errors=True)
    model.fit(frame, chosen, clusters=person if clustered else None)
    assert list(model.attributes_) == ["cost", "mode=bus", "mode=car"]
    x = np.column_stack([frame["cost"], frame["mode"] == "bus", frame["mode"] == "car"])
    p = pd.Series(x @ model.coef_[0], frame.index).groupby(frame["trip"]).transform(softmax)
    centred = pd.DataFrame(x, frame.index)
    centred -= centred.mul(p, axis=0).groupby(frame["trip"]).transform("sum")
    assert_allclose(centred[chosen].sum(), 0, atol=1e-5)
    covariance = np.linalg.inv(centred.T @ centred.mul(p, axis=0))
    if clustered:
        sums = centred[chosen].groupby(person).sum().to_numpy()
        covariance = covariance @ sums.T @ sums @ covariance * 10 / 9
    assert_allclose(model.coef_std_error_[0], np.sqrt(covariance.diagonal()), rtol=1e-6)
    assert_allclose(model.predict_proba(frame)[:, 1], p)
    best = p == p.groupby(frame["trip"]).transform("max")
    assert_array_equal(model.predict(frame), best)
    assert model.score(frame, chosen) == pytest.approx(best[chosen].mean())


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_subsets_take_several_chosen_rows(form):
    """The marked candidate is among the two chosen of three with the odds 2 exp(w) to 1."""
    X = form([[row == 0, group] for group in range(5) for row in range(3)], dtype=float)
    model = Estimator("subset", group=-1).fit(X, [1, 1, 0] * 4 + [0, 1, 1])
    assert_allclose(model.coef_, [[math.log(2)]], rtol=1e-6)
    with pytest.warns(sfit.SfitWarning, match="one of each group"):
        assert_allclose(model.predict_proba(X)[:3, 1], [0.5, 0.25, 0.25], rtol=1e-6)
        assert_array_equal(model.predict(X), [1, 0, 0] * 5)
    assert model.score(X, [1, 1, 1] * 4 + [0, 1, 1]) == pytest.approx(4 / 5)


def test_numbers_that_were_read_as_text_are_not_taken_for_levels():
    y, numbers = [0, 1] * 6, [str(n) for n in range(12)]
    for cells in ["?", *numbers[1:]], [f"{n}.5" for n in numbers]:
        frame = pd.DataFrame({"mass": cells})
        with pytest.raises(sfit.InputError, match="'mass' holds numbers as text"):
            Estimator().fit(frame, y)
        assert len(Estimator().fit(frame.astype("category"), y).attributes_) == 12
    assert len(Estimator().fit(pd.DataFrame({"shop": numbers}), y).attributes_) == 12


@pytest.mark.parametrize("structure", ["ordinal", "plackett_luce"])
def test_other_kinds_of_output_are_pointed_to_a_run(structure):
    with pytest.raises(sfit.InputError, match=r"sfit\.run"):
        Estimator(structure).fit([[0], [1], [2]], [1, 2, 3])


def test_it_works_in_a_parallel_search_and_pickles():
    X, y = generated_classes()
    pipeline = make_pipeline(StandardScaler(), Estimator())
    search = GridSearchCV(
        pipeline, {"estimator__l2": [1e6, 1]}, cv=2, n_jobs=2, scoring="neg_log_loss"
    )
    search.fit(X, y)
    assert search.cv_results_["mean_test_score"][0] == pytest.approx(-math.log(3), abs=1e-4)
    assert search.best_params_ == {"estimator__l2": 1}
    again = pickle.loads(pickle.dumps(search))
    assert_array_equal(
        again.predict_proba(X), clone(search.best_estimator_).fit(X, y).predict_proba(X)
    )
    frame, chosen = generated_choices()
    scores = cross_val_score(
        Estimator(group="trip"), frame, chosen, groups=frame["trip"], cv=GroupKFold(2)
    )
    assert scores.min() > 1 / 3


def test_bad_input_names_its_cause():
    frame, chosen = generated_choices()
    model = Estimator(group="trip")
    for words, arguments in [
        ("the group t0 has 0 chosen rows", (frame, chosen & (frame["trip"] != "t0"))),
        ("y holds 2 in row", (frame, chosen * 2)),
        ("weights differs within the group", (frame, chosen, 1 + chosen)),
        ("'mode' has no value in row", (frame.replace("bus", None), chosen)),
        ("X has no column 'trip'", (frame[["cost"]], chosen)),
        ("NaN", (frame.assign(cost=math.nan), chosen)),
    ]:
        with pytest.raises(ValueError, match=words):
            model.fit(*arguments)
    with pytest.raises(ValueError, match="feature names"):
        model.fit(frame, chosen).predict(frame[["cost", "trip", "mode"]])
    with pytest.raises(sfit.FailedError, match="x0"):
        Estimator(l2=0).fit([[-1], [1], [2]], [0, 1, 1])
