# SPDX-License-Identifier: GPL-3.0-or-later
"""The estimator itself."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from sfit._api import Predict, Task
from sfit._calls import warn, whole_number
from sfit._data import Data
from sfit._estimator.columns import Columns, check_numbers, is_frame
from sfit._estimator.targets import Array, Choices, Classes, Groups, LabelSets, Target
from sfit._experiment import Experiment
from sfit._matrices import add_matrix
from sfit._model import Answers, Fitted
from sfit.errors import InputError

_BIAS = "(bias)"
# Up to this many, the last digits come cheap. scikit-learn has equal fits agree to 1e-7.
_FEW_WEIGHTS = 500
_STATISTICS = "weight", "std_error", "z", "p", "low", "high"


def _names(values: Any) -> list[str]:
    return [str(value) or "''" for value in values]


class Estimator(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Logistic models of classes, label sets and choices, as a scikit-learn classifier.

    A 1-D y holds classes, and a 2-D y of 0 and 1 label sets. With `group`, each row is a candidate,
    and y marks the chosen ones.

    structure: as in an experiment file. None is "independent", or "enumerate" for choices.
    l1, l2: the penalty is l1 Σ|w| + l2 Σw², intercepts included. l2 defaults to 1, but to 0 for
        choices, with standard errors, and if l1 is set.
    fit_intercept: adds a constant attribute. Choices never have one, since it would cancel.
    group: the name or the place of the column of X that says which choice a row belongs to.
    standard_errors: True, "classical", "robust" or "clustered".
    reference: the class that has no weights.
    threads: None is every core that the process may use.
    settings: any other keys of an experiment file, such as {"features.standardize": True}.
    """

    def __init__(
        self,
        structure: str | Mapping[str, Any] | None = None,
        *,
        l1: float | None = None,
        l2: float | None = None,
        fit_intercept: bool = True,
        group: str | int | None = None,
        standard_errors: bool | str = False,
        reference: object = None,
        threads: int | None = None,
        settings: Mapping[str, object] | None = None,
    ) -> None:
        self.structure = structure
        self.l1 = l1
        self.l2 = l2
        self.fit_intercept = fit_intercept
        self.group = group
        self.standard_errors = standard_errors
        self.reference = reference
        self.threads = threads
        self.settings = settings

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_label = self.group is None
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    # ---- Fitting ----

    def fit(self, X: Any, y: Any, sample_weight: Any = None, clusters: Any = None) -> Self:
        """`clusters` names each row's cluster, for clustered standard errors."""
        for name in [name for name in vars(self) if name.endswith("_") or name == "_model"]:
            delattr(self, name)
        if y is None:
            raise InputError("Estimator requires y to be passed, but the target y is None")
        table = self._check_table(X, reset=True)
        target, y = self._read_target(y)
        check_consistent_length(table, y, sample_weight, clusters)
        self._target, self._columns = target, self._find_columns(table)
        self._bias = _BIAS if self.fit_intercept and self.group is None else None

        by_row = {}
        if sample_weight is not None:
            by_row["weights"] = _check_weights(sample_weight)
        if clusters is not None:
            by_row["clusters"] = np.unique(
                _check_vector(clusters, "clusters"), return_inverse=True
            )[1]
        experiment = Experiment(self._settings())
        model = Fitted(experiment.fit(self._examples(table, y, **by_row)[0]))
        self.classes_ = target.classes
        self.results_ = experiment.results()
        self._set_coefficients(model, experiment)
        self._model = model
        return self

    def _settings(self) -> dict[str, object]:
        usual = "independent" if self.group is None else "enumerate"
        own = {
            "structure": usual if self.structure is None else self.structure,
            "objective.l1": self.l1,
            "objective.l2": self.l2,
            "standard_errors": self.standard_errors or None,
            "features.reference": None if self.reference is None else str(self.reference),
            "threads": None if self.threads == -1 else self.threads,
        }
        size = (len(self._columns.names) + 1) * max(len(self._target.labels), 1)
        has_optimizer = any(key.startswith("optimizer") for key in self.settings or {})
        if size <= _FEW_WEIGHTS and not has_optimizer:
            own["optimizer.tolerance"] = 0
        return {**(self.settings or {}), **{k: v for k, v in own.items() if v is not None}}

    def _check_table(self, table: Any, reset: bool) -> Any:
        """Gives a pandas frame as it is, and all else as numbers."""
        checked = table if is_frame(table) else check_numbers(table, input_name="X", estimator=self)
        named = table if hasattr(table, "columns") else checked
        validate_data(self, named, reset=reset, skip_check_array=True)
        return checked

    def _read_target(self, given: Any) -> tuple[Target, Array]:
        dense = given.toarray() if sparse.issparse(given) else given
        y = check_array(dense, ensure_2d=False, dtype=None, input_name="y")
        if y.ndim == 2 and y.shape[1] > 1 and self.group is None:
            classes = np.asarray(given.columns) if is_frame(given) else np.arange(y.shape[1])
            return LabelSets(classes, _names(classes), y.dtype), y
        y = column_or_1d(y, warn=True)
        structure = self.structure
        name = (
            structure.get("of", structure.get("type"))
            if isinstance(structure, Mapping)
            else structure
        )
        if name in ("ordinal", "plackett_luce"):
            raise InputError(
                f"Estimator fits classes, label sets and choices; fit {name} with sfit.run, whose "
                "model also predicts data frames"
            )
        if self.group is not None:
            return Choices(
                np.array([0, 1], y.dtype), Task.SUBSET if name == "subset" else Task.CHOICE
            ), y
        check_classification_targets(y)
        classes = np.unique(y)
        if len(classes) == 1:
            raise InputError(f"y holds only one class, {classes[0]}; give at least two")
        return Classes(classes, _names(classes)), y

    def _find_columns(self, table: Any) -> Columns:
        count = self.n_features_in_
        names = _names(getattr(self, "feature_names_in_", (f"x{place}" for place in range(count))))
        group = None
        if isinstance(self.group, str):
            if self.group not in names:
                raise InputError(f"X has no column {self.group!r}; give `group` a name or a place")
            group = names.index(self.group)
        elif self.group is not None:
            group = whole_number("group", self.group, -count, count - 1) % count
        # As in a run, levels have a base where nothing else would pin their weights down.
        l2_is_zero = self.l2 == 0 or (self.l2 is None and group is not None)
        if not self.standard_errors and (self.l1 or not l2_is_zero):
            return Columns(table, names, group, "none")
        return Columns(
            table, names, group, "all" if self.fit_intercept or group is not None else "later"
        )

    def _examples(
        self, table: Any, y: Array | None = None, **by_row: Array
    ) -> tuple[Data, Groups | None]:
        target, rows, groups = self._target, self._columns.encode(table), None
        if self._columns.group is not None:
            groups = Groups(self._columns.groups(table))
            rows = rows[groups.order]
            by_row = {name: groups.shared(name, values) for name, values in by_row.items()}
            by_row["items"] = groups.sizes
        if y is not None:
            by_row["outputs"] = target.outputs(y, groups)
        data = Data(target.task, target.labels)
        add_matrix(data, target.source, rows, self._columns.names, self._bias, **by_row)
        return data, groups

    def _set_coefficients(self, model: Fitted, experiment: Experiment) -> None:
        weights, estimates = model.weights(), experiment.coefficients()
        self.coefficients_ = {
            "feature": np.array(weights.features, object)[weights.feature_of],
            "part": np.array(weights.parts, object)[weights.part_of],
            "weight": weights.values,
        }
        if estimates is not None:
            self.coefficients_.update(zip(_STATISTICS, estimates[0].T, strict=True))
            self.covariance_ = estimates[1]

        # The weights of the first table, which reads X, as [parts][attributes and then the bias].
        self.attributes_ = np.array(self._columns.names, object)
        parts = weights.parts[: model.tables()[0].columns]
        self.parts_ = np.array(
            self._target.labels if isinstance(self._target, Classes) else parts, object
        )
        row_of = {part: row for row, part in enumerate(self.parts_)}
        column_of = {name: column for column, name in enumerate([*self._columns.names, _BIAS])}
        reads_x = weights.part_of < len(parts)
        rows = np.array([row_of[part] for part in parts])[weights.part_of[reads_x]]
        columns = np.array([column_of.get(name, 0) for name in weights.features])[
            weights.feature_of[reads_x]
        ]
        values = np.zeros((len(row_of), len(column_of)))
        errors = np.full_like(values, np.nan)
        values[rows, columns] = weights.values[reads_x]
        if estimates is not None:
            errors[rows, columns] = self.coefficients_["std_error"][reads_x]
        if isinstance(self._target, Classes) and len(values) == 2:  # one row, as scikit-learn has
            self.parts_, values = self.parts_[1:], values[1:] - values[:1]
            errors = np.fmax(errors[1:], errors[:1])  # the reference class has none
        self.coef_, self.intercept_ = values[:, :-1], values[:, -1]
        if estimates is not None:
            self.coef_std_error_, self.intercept_std_error_ = errors[:, :-1], errors[:, -1]

    # ---- Predicting ----

    def _answers(
        self, table: Any, flags: int, y: Array | None = None
    ) -> tuple[Answers, list[str], Groups | None]:
        """`y` tells a subset how many of each group to choose."""
        data, groups = self._examples(self._check_table(table, reset=False), y)
        if self._target.task == Task.SUBSET and y is None:
            warn("the number chosen is not known, so one of each group is predicted")
        answers = self._model.predict(data, flags, threads=self.threads or -1)
        return answers, self._model.labels, groups

    def predict(self, X: Any) -> Array:
        """The best class, the best whole label set, or a 1 for each group's best candidate."""
        check_is_fitted(self)
        return self._target.predictions(*self._answers(X, 0))

    def predict_proba(self, X: Any) -> Array:
        """For each row, the probability of each class; of each label being on; or of its not being
        chosen and its being chosen."""
        check_is_fitted(self)
        return self._target.probabilities(*self._answers(X, Predict.MARGINALS))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of classes, of whole label sets or of choices that are right."""
        check_is_fitted(self)
        if self._columns.group is None:
            return float(super().score(X, y, sample_weight))
        check_consistent_length(X, y, sample_weight)
        groups = Groups(self._columns.groups(self._check_table(X, reset=False)))
        y = _check_vector(y, "y")
        mistakes = np.bincount(
            groups.of_row, self._target.predictions(*self._answers(X, 0, y)) != y
        )
        if sample_weight is not None:
            sample_weight = groups.shared("weights", _check_weights(sample_weight))
        return float(np.average(mistakes == 0, weights=sample_weight))


def _check_vector(values: Any, name: str, dtype: Any = None) -> Array:
    vector: Array = check_array(values, ensure_2d=False, dtype=dtype, input_name=name)
    if vector.ndim != 1:
        raise InputError(f"{name} has the shape {vector.shape}; give one value for each row")
    return vector


def _check_weights(values: Any) -> Array:
    weights = _check_vector(values, "sample_weight", np.float64)
    if not weights.any():
        raise InputError("every sample weight is zero; give some row a weight")
    return weights
