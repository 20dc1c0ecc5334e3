# SPDX-License-Identifier: GPL-3.0-or-later
"""A conditional random field on feature dicts, in place of sklearn_crfsuite.CRF."""

import contextlib
import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sfit import _api
from sfit._calls import Path, whole_number
from sfit._experiment import Experiment
from sfit._model import Fitted
from sfit._sequences import Items, Labels, Sequences, as_list
from sfit._training_log import TrainingLog
from sfit.errors import InputError
from sfit.metrics import flat_accuracy_score
from sfit.tagger import Tagger

_Base = object
_NotFittedError = InputError
if not TYPE_CHECKING:
    with contextlib.suppress(ImportError):  # scikit-learn is optional
        from sklearn.base import BaseEstimator as _Base
        from sklearn.exceptions import NotFittedError as _NotFittedError

_OTHER_LEARNERS = {
    "ap": "the averaged perceptron",
    "pa": "passive-aggressive learning",
    "arow": "adaptive regularization of weights",
}
_PARAMETER_OF_KEY = {
    "objective.l1": "c1",
    "objective.l2": "c2",
    "optimizer.max_iterations": "max_iterations",
    "optimizer.memory": "num_memories",
    "features.min_frequency": "min_freq",
}


class CRF(_Base):
    """Takes sklearn-crfsuite's parameters, with their meanings, and four of its own.

    Parameters
    ----------
    algorithm : "lbfgs" or "l2sgd". Both go to the optimum of their common objective.
    min_freq : drop the weights that are switched on fewer times in training.
    all_possible_states, all_possible_transitions : also have the weights that never are.
    c1, c2 : the penalty is c1 * sum(abs(w)) + c2 * sum(w ** 2). The defaults are 0 and 1.
    max_iterations : stop lbfgs here, with a warning if it has not converged.
    num_memories : the steps that L-BFGS remembers.
    epsilon, delta : stop once 10 iterations lower the objective by less than the smaller of these,
        as a share of it.
    verbose : print each iteration.
    model_filename : a model to predict with, and where `fit` saves its own.
    structure : any structure for sequences, as in an experiment file. The default is "chain".
    n_jobs : the number of threads. The default, -1, is every core.
    warm_start : start from the weights of the last fit, or of `model_filename`.
    settings : further keys of an experiment file, such as {"objective.cost": 1}.

    The other parameters tune CRFsuite's search or its other learners, and have no effect.
    """

    def __init__(
        self,
        algorithm: str | None = None,
        min_freq: float | None = None,
        all_possible_states: bool | None = None,
        all_possible_transitions: bool | None = None,
        c1: float | None = None,
        c2: float | None = None,
        max_iterations: int | None = None,
        num_memories: int | None = None,
        epsilon: float | None = None,
        period: int | None = None,
        delta: float | None = None,
        linesearch: str | None = None,
        max_linesearch: int | None = None,
        calibration_eta: float | None = None,
        calibration_rate: float | None = None,
        calibration_samples: int | None = None,
        calibration_candidates: int | None = None,
        calibration_max_trials: int | None = None,
        pa_type: int | None = None,
        c: float | None = None,
        error_sensitive: bool | None = None,
        averaging: bool | None = None,
        variance: float | None = None,
        gamma: float | None = None,
        verbose: bool = False,
        model_filename: Path | None = None,
        keep_tempfiles: bool = False,
        trainer_cls: type | None = None,
        *,
        structure: str | Mapping[str, object] = "chain",
        n_jobs: int | None = -1,
        warm_start: bool = False,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self.algorithm = algorithm
        self.min_freq = min_freq
        self.all_possible_states = all_possible_states
        self.all_possible_transitions = all_possible_transitions
        self.c1 = c1
        self.c2 = c2
        self.max_iterations = max_iterations
        self.num_memories = num_memories
        self.epsilon = epsilon
        self.period = period
        self.delta = delta
        self.linesearch = linesearch
        self.max_linesearch = max_linesearch
        self.calibration_eta = calibration_eta
        self.calibration_rate = calibration_rate
        self.calibration_samples = calibration_samples
        self.calibration_candidates = calibration_candidates
        self.calibration_max_trials = calibration_max_trials
        self.pa_type = pa_type
        self.c = c
        self.error_sensitive = error_sensitive
        self.averaging = averaging
        self.variance = variance
        self.gamma = gamma
        self.verbose = verbose
        self.model_filename = model_filename
        self.keep_tempfiles = keep_tempfiles
        self.trainer_cls = trainer_cls
        self.structure = structure
        self.n_jobs = n_jobs
        self.warm_start = warm_start
        self.settings = settings
        self.training_log_: TrainingLog | None = None
        self._tagger: Tagger | None = None

    # ---- Fitting ----

    def _check_algorithm(self) -> None:
        if self.algorithm in _OTHER_LEARNERS:
            raise InputError(
                f"the algorithm {self.algorithm!r} is {_OTHER_LEARNERS[self.algorithm]}, which "
                "sfit does not have; use 'lbfgs'"
            )
        if self.algorithm not in (None, "lbfgs", "l2sgd"):
            raise InputError(f"there is no algorithm {self.algorithm!r}; use 'lbfgs' or 'l2sgd'")
        if self.algorithm == "l2sgd" and self.c1:
            raise InputError("'l2sgd' has no c1; use 'lbfgs'")
        if self.trainer_cls is not None:
            raise InputError("trainer_cls is for CRFsuite's trainer; see verbose and training_log_")

    def _threads(self) -> int:
        jobs = self.n_jobs or 1
        if jobs < -1:  # as in joblib, -2 is every core but one
            jobs = max(len(os.sched_getaffinity(0)) + 1 + jobs, 1)
        return whole_number("n_jobs", jobs, -1)

    def _experiment(self) -> Experiment:
        settings: dict[str, object] = {
            "structure": self.structure,
            "threads": max(self._threads(), 0),
            "features.combinations": "all" if self.all_possible_states else "seen",
            "features.transitions": "all" if self.all_possible_transitions else "seen",
            "features.min_frequency": max(self.min_freq or 0, 0),
            "objective.l1": self.c1 or 0,
            "objective.l2": 1 if self.c2 is None else self.c2,
        }
        if self.algorithm != "l2sgd":  # whose iterations are passes of another method
            settings["optimizer.max_iterations"] = min(self.max_iterations or 0, 10**9) or None
            settings["optimizer.memory"] = self.num_memories
        given = [limit for limit in (self.epsilon, self.delta) if limit is not None]
        if given:  # 10 iterations may lower the objective by 5 times sfit's tolerance
            settings["optimizer.tolerance"] = min(*given, 1e-5) / 5
        settings = {key: value for key, value in settings.items() if value is not None}
        experiment = Experiment(settings, names=_PARAMETER_OF_KEY)
        experiment.update(self.settings or {})
        return experiment

    def _plugins(self) -> list[str]:
        return [os.path.abspath(path) for path in (self.settings or {}).get("plugins", ())]

    def fit(
        self,
        X: Iterable[Items],
        y: Iterable[Labels],
        X_dev: Iterable[Items] | None = None,
        y_dev: Iterable[Labels] | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """A label of None is unknown. The dev set is scored at the end, in `training_log_`."""
        self._check_algorithm()
        if (X_dev is None) != (y_dev is None):
            raise InputError("Pass both X_dev and y_dev, or neither")
        data = Sequences(X, y, sample_weight)
        if not data.labels:
            raise InputError("y has no label; give a list of labels for each sequence")
        dev = (
            None
            if X_dev is None
            else Sequences(X_dev, y_dev, suffix="_dev", vector_lengths=data.vector_lengths)
        )
        start = self._fitted().model.handle if self.warm_start and self._is_fitted() else None
        experiment = self._experiment()
        log = TrainingLog(self.verbose)
        model = Fitted(experiment.fit(data, start, log.add_iteration), self._plugins())
        scores = None if dev is None else model.evaluate(dev, self._threads())
        log.finish(experiment.results(), scores)
        self._tagger, self.training_log_ = Tagger(model, data.vector_lengths), log
        if self.model_filename is not None:
            model.save(self.model_filename)
        return self

    # ---- Predicting ----

    def _is_fitted(self) -> bool:
        file = self.model_filename
        return self._tagger is not None or (file is not None and os.path.exists(file))

    __sklearn_is_fitted__ = _is_fitted

    def _fitted(self) -> Tagger:
        if self._tagger is None:
            if self.model_filename is None:
                raise _NotFittedError("this CRF is not fitted; call fit, or give model_filename")
            self._tagger = Tagger(Fitted.load(self.model_filename, self._plugins()))
        return self._tagger

    def predict(self, X: Iterable[Items]) -> NDArray[Any]:
        """The best labels for each sequence."""
        model, data = self._fitted().model, self._fitted().read(X)
        answers = model.predict(data, threads=self._threads())
        return np.array(data.outputs(answers, model.labels), dtype=object)

    def predict_single(self, xseq: Items) -> list[str]:
        return self._fitted().tag(as_list(xseq, "xseq"))

    def _marginals(self, X: Iterable[Items], threads: int) -> list[list[dict[str, float]]]:
        model, data = self._fitted().model, self._fitted().read(X)
        answers = model.predict(data, _api.Predict.MARGINALS, threads=threads)
        return data.marginals(answers, model.labels)

    def predict_marginals(self, X: Iterable[Items]) -> NDArray[Any]:
        """For each item of each sequence, a dict from label to probability."""
        return np.array(self._marginals(X, self._threads()), dtype=object)

    def predict_marginals_single(self, xseq: Items) -> list[dict[str, float]]:
        return self._marginals([xseq], 1)[0]

    def score(self, X: Iterable[Items], y: Iterable[Labels]) -> float:
        """The share of items whose label is right."""
        return flat_accuracy_score(y, self.predict(X))

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_tagger": self.tagger_}

    # ---- The fitted attributes, which are None before a fit ----

    @property
    def tagger_(self) -> Tagger | None:
        return self._fitted() if self._is_fitted() else None

    @property
    def classes_(self) -> list[str] | None:
        return self.tagger_.labels() if self.tagger_ else None

    @property
    def size_(self) -> int | None:
        """Of the model's file, in bytes."""
        return int(self.tagger_.info().header["size"]) if self.tagger_ else None

    @property
    def attributes_(self) -> list[str] | None:
        """Those that have a weight other than 0."""
        return list(self.tagger_.info().attributes) if self.tagger_ else None

    @property
    def num_attributes_(self) -> int | None:
        return len(self.tagger_.info().attributes) if self.tagger_ else None

    @property
    def state_features_(self) -> dict[tuple[str, str], float] | None:
        """{(attribute, label): weight}"""
        return self.tagger_.info().state_features if self.tagger_ else None

    @property
    def transition_features_(self) -> dict[tuple[str, str], float] | None:
        """{(label, next label): weight}"""
        return self.tagger_.info().transitions if self.tagger_ else None
