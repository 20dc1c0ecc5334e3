# SPDX-License-Identifier: GPL-3.0-or-later
"""Scores for lists of label sequences, in place of sklearn_crfsuite.metrics, and span scores.

A true label of None is unknown, and is left out. The functions that take keywords pass them to
scikit-learn's function of the same name, and need that package.
"""

import importlib
from collections.abc import Iterable
from typing import Any

from sfit import _api
from sfit._calls import call_for_json
from sfit._sequences import LabelNumbers, Labels, Sequences, as_list
from sfit.errors import InputError

_Many = Iterable[Labels]


def _aligned(y_true: _Many, y_pred: _Many) -> tuple[list[list[Any]], list[list[Any]]]:
    gold = [as_list(each, f"y_true[{s}]") for s, each in enumerate(as_list(y_true, "y_true"))]
    found = [as_list(each, f"y_pred[{s}]") for s, each in enumerate(as_list(y_pred, "y_pred"))]
    if len(gold) != len(found):
        raise InputError(f"y_true has {len(gold)} sequences, but y_pred has {len(found)}")
    for s, (first, second) in enumerate(zip(gold, found, strict=True)):
        if len(first) != len(second):
            raise InputError(f"y_true[{s}] has {len(first)} labels, but y_pred[{s}] {len(second)}")
    return gold, found


def _known_pairs(y_true: _Many, y_pred: _Many) -> list[list[tuple[Any, Any]]]:
    return [
        [pair for pair in zip(gold, found, strict=True) if pair[0] is not None]
        for gold, found in zip(*_aligned(y_true, y_pred), strict=True)
    ]


def _share(right: list[bool]) -> float:
    return float(sum(right) / len(right)) if right else 0.0


def flat_accuracy_score(y_true: _Many, y_pred: _Many) -> float:
    """The share of items that are right."""
    return _share([a == b for pairs in _known_pairs(y_true, y_pred) for a, b in pairs])


def sequence_accuracy_score(y_true: _Many, y_pred: _Many) -> float:
    """The share of sequences that are wholly right."""
    return _share([all(a == b for a, b in pairs) for pairs in _known_pairs(y_true, y_pred)])


def _flat(name: str, y_true: _Many, y_pred: _Many, **kwargs: Any) -> Any:
    flat = [pair for pairs in _known_pairs(y_true, y_pred) for pair in pairs]
    score = getattr(importlib.import_module("sklearn.metrics"), name)
    return score([gold for gold, _ in flat], [found for _, found in flat], **kwargs)


def flat_precision_score(y_true: _Many, y_pred: _Many, **kwargs: Any) -> Any:
    return _flat("precision_score", y_true, y_pred, **kwargs)


def flat_recall_score(y_true: _Many, y_pred: _Many, **kwargs: Any) -> Any:
    return _flat("recall_score", y_true, y_pred, **kwargs)


def flat_f1_score(y_true: _Many, y_pred: _Many, **kwargs: Any) -> Any:
    return _flat("f1_score", y_true, y_pred, **kwargs)


def flat_fbeta_score(y_true: _Many, y_pred: _Many, beta: float, **kwargs: Any) -> Any:
    return _flat("fbeta_score", y_true, y_pred, beta=beta, **kwargs)


def flat_classification_report(
    y_true: _Many, y_pred: _Many, labels: Iterable[str] | None = None, **kwargs: Any
) -> Any:
    return _flat("classification_report", y_true, y_pred, labels=labels, **kwargs)


def evaluate(y_true: _Many, y_pred: _Many) -> dict[str, Any]:
    """All that `sfit eval --json` gives, with the scores of each label or type of span."""
    gold, found = _aligned(y_true, y_pred)
    numbers = LabelNumbers()
    numbers.encode(gold, "y_true")
    outputs = b"".join(numbers.encode(found, "y_pred"))
    data = Sequences([[()] * len(labels) for labels in gold], gold, numbers=numbers)
    return dict(call_for_json(_api.data_evaluate, data, outputs, sum(data.lengths)))


def _span_score(name: str, y_true: _Many, y_pred: _Many) -> float:
    scores = evaluate(y_true, y_pred)
    if name not in scores and {row["label"] for row in scores["labels"]} - {"O"}:
        raise InputError(
            "these labels mark no spans, or one of them is no span tag; "
            "give only tags such as B-PER, I-PER and O"
        )
    return float(scores.get(name) or 0)


def span_precision_score(y_true: _Many, y_pred: _Many) -> float:
    return _span_score("span_precision", y_true, y_pred)


def span_recall_score(y_true: _Many, y_pred: _Many) -> float:
    return _span_score("span_recall", y_true, y_pred)


def span_f1_score(y_true: _Many, y_pred: _Many) -> float:
    """As conlleval: a span is right if its start, end and type are."""
    return _span_score("span_f1", y_true, y_pred)
