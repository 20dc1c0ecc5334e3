# SPDX-License-Identifier: GPL-3.0-or-later
"""A fitted model of any task."""

import contextlib
import ctypes
import json
import numbers
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from sfit import _api, _native
from sfit._calls import (
    Handle,
    Listener,
    Path,
    Progress,
    call,
    call_for_json,
    encode,
    encode_path,
    whole_number,
)
from sfit._inputs import Input, has_row_per_example, write_input
from sfit._model import Fitted
from sfit._sequences import Sequences
from sfit.errors import InputError

_ALL_ITEMS = 2**63 - 1


def _print_examples(done: int, total: int) -> None:
    print(f"\r{done} of {total} examples", end="\n" * (done == total), file=sys.stderr)


def _answer_for_no_tokens(samples: int) -> dict[str, Any]:
    top = [{"output": [], "probability": 1.0}]
    return {
        "output": [],
        "marginals": [],
        "spans": [],
        "top": top,
        "samples": [[] for _ in range(samples)],
    }


def _without_lists(answer: dict[str, Any]) -> dict[str, Any]:
    """The answer for a sequence of one item, as the answer for that item."""
    return {
        "output": answer["output"][0],
        "marginals": answer.get("marginals", [None])[0],
        "top": [{**entry, "output": entry["output"][0]} for entry in answer.get("top", ())],
        "samples": [output[0] for output in answer.get("samples", ())],
    }


def _read_options(source: Input | Path, listener: Listener, flags: int = 0) -> _api.ReadOptions:
    options = _api.ReadOptions(
        flags=flags, warning=_native.ON_WARNING, context=ctypes.addressof(listener)
    )
    if isinstance(source, Input):
        text = encode(source.text)
        options.path, options.text, options.length = b"data", text, len(text)
        options.input = source.form
    else:
        options.path = encode_path(source)
    return options


def _null_ended(texts: str | Iterable[str]) -> "ctypes.Array[ctypes.c_char_p]":
    encoded = [encode(text) for text in ([texts] if isinstance(texts, str) else texts)]
    return (ctypes.c_char_p * (len(encoded) + 1))(*encoded)


class Model:
    """Made by `sfit.load` and `sfit.run`. Threads may share it, and it can be pickled.

    `data` is the path of a file in the training format, or else what that format holds:

    - conll, conllu and jsonl: sequences of tokens, each a word or a tuple of its columns;
    - csv and arff: a data frame, or a dict of columns;
    - crfsuite, and a model of `sfit.CRF`: sequences of feature dicts.

    Each method gives a list with an entry per example, in the form of `sfit predict --json`.
    `progress` is True, or a function of the number of examples done and the number in all.
    """

    def __init__(self, fitted: Fitted, threads: int = -1) -> None:
        self._fitted = fitted
        self.threads = threads

    def __repr__(self) -> str:
        about = self._fitted.description
        return (
            f"<sfit.Model: {self.task}, {about['structure']['type']}, {about['weights']} weights>"
        )

    @property
    def description(self) -> dict[str, Any]:
        """The structure's settings, how the model reads and how it was trained."""
        return dict(json.loads(json.dumps(self._fitted.description)))

    @property
    def task(self) -> str:
        return str(self._fitted.description["task"])

    @property
    def labels(self) -> list[str]:
        return self._fitted.labels

    @cached_property
    def weights(self) -> dict[tuple[str, str], float]:
        """{(feature, part): weight}, as in weights.tsv. Changing it does not change the model."""
        weights = self._fitted.weights()
        return dict(zip(weights.names(), weights.values.tolist(), strict=True))

    def save(self, path: Path) -> None:
        self._fitted.save(path)

    def predict(self, data: Any, *, progress: Progress | bool = False) -> list[Any]:
        """The best outputs."""
        return self._answer("output", data, progress)

    def marginals(self, data: Any, *, progress: Progress | bool = False) -> list[Any]:
        """The probability of each value of each variable."""
        return self._answer("marginals", data, progress, flags=_api.Predict.MARGINALS)

    def spans(self, data: Any, *, progress: Progress | bool = False) -> list[Any]:
        """Those of the best output, each a dict of `start`, `end`, `type` and `probability`."""
        found = self._answer("spans", data, progress, flags=_api.Predict.SPANS)
        if None in found:
            raise InputError("this model's labels are no span tags such as B-PER; use predict")
        return found

    def top_k(self, data: Any, k: int, *, progress: Progress | bool = False) -> list[Any]:
        """Up to k pairs of an output and its probability, best first."""
        flags = _api.Predict.PROBABILITY
        found = self._answer("top", data, progress, flags=flags, top=whole_number("k", k, 1))
        return [[(entry["output"], entry["probability"]) for entry in top] for top in found]

    def sample(
        self, data: Any, n: int = 1, seed: int | None = None, *, progress: Progress | bool = False
    ) -> list[Any]:
        """n independent draws. They depend on the seed, which by default is the run's."""
        return self._answer("samples", data, progress, samples=whole_number("n", n, 1), seed=seed)

    def evaluate(self, data: Any, y: Any = None) -> dict[str, Any]:
        """What `sfit eval --json` gives. The data holds its labels; feature dicts need `y`."""
        if self._takes_dicts(data) != (y is not None):
            raise InputError("give y with feature dicts, and put the labels in any other data")
        if y is not None:
            return self._fitted.evaluate(Sequences(data, y), self.threads)
        with self._read(self._input(data), _api.READ_NEED_LABELS) as (_, examples):
            return self._fitted.evaluate(examples, self.threads)

    def shares(
        self,
        data: Any,
        changes: Mapping[str, str | float] | None = None,
        *,
        without: str | Iterable[str] = (),
        elasticities: str | Iterable[str] = (),
    ) -> dict[str, Any]:
        """What `sfit shares --json` gives, for a model of choices or classes.

        A scenario has `changes`, as in {"fare:air": "1.2 * fare"}, or goes `without` some
        alternatives. `elasticities` names columns.
        """
        for key, value in dict(changes or {}).items():
            if not isinstance(value, str | numbers.Real):
                raise TypeError(
                    f"the change of {key!r} is a {type(value).__name__}; give a number or an "
                    "expression, such as 1.2 * fare, or change the data itself"
                )
        if self._takes_dicts(data):
            raise InputError("shares need a model that reads a table or a file")
        listener = Listener()
        options = _api.ShareOptions(
            changes=_null_ended(f"{key}={value}" for key, value in dict(changes or {}).items()),
            without=_null_ended(without),
            elasticities=_null_ended(elasticities),
            progress=_native.ON_EXAMPLES,
            context=ctypes.addressof(listener),
        )
        arguments = self._fitted.handle, _read_options(self._input(data), listener), options
        return dict(call_for_json(_api.model_shares, *arguments, listener=listener))

    def _takes_dicts(self, data: object) -> bool:
        reading = self._fitted.description.get("reading")
        if reading is None and self.task != "sequence":
            raise InputError("this model was fitted on arrays; predict with its sfit.Estimator")
        is_path = isinstance(data, str | os.PathLike)
        return reading is None or (reading["data"]["format"] == "crfsuite" and not is_path)

    def _input(self, data: Any) -> Input | Path:
        return data if isinstance(data, str | os.PathLike) else write_input(data, self._fitted)

    @contextlib.contextmanager
    def _read(self, source: Input | Path, flags: int = 0) -> Iterator[tuple[Handle, object]]:
        """A stream, and all of its examples."""
        listener = Listener()
        options = _read_options(source, listener, flags)
        options.threads = self.threads if options.text is None else 1
        stream = Handle(_api.stream_free, _api.stream_open, self._fitted.handle, options)
        with contextlib.closing(stream):
            examples = ctypes.c_void_p()
            call(_api.stream_read, stream, _ALL_ITEMS, ctypes.byref(examples), listener=listener)
            count = _api.data_count(examples)
            if isinstance(source, Input) and source.examples not in (None, count):
                raise InputError(
                    f"the model reads {count} examples where the data has {source.examples}, so "
                    "the answers would not line up; remove what it skips, such as the rows that "
                    "data.where or features.missing leaves out"
                )
            yield stream, examples

    def _answer(self, field: str, data: Any, progress: Progress | bool, **asked: Any) -> list[Any]:
        asked["progress"] = _print_examples if progress is True else progress or None
        asked["threads"] = self.threads
        if self._takes_dicts(data):
            return self._answer_dicts(field, Sequences(data), asked)
        source = self._input(data)
        answers = self._answer_text(source, asked)
        if isinstance(source, Input) and source.lengths is not None:
            answers = _with_empty(answers, source.lengths, asked.get("samples", 0))
        settings = self._fitted.description["reading"]["data"]
        if "label" in settings and has_row_per_example(settings):
            answers = [_without_lists(answer) for answer in answers]
        return [answer.get(field) for answer in answers]

    def _answer_text(self, source: Input | Path, asked: dict[str, Any]) -> list[dict[str, Any]]:
        if isinstance(source, Input) and source.examples == 0:
            return []
        with self._read(source) as (stream, examples):
            answers = self._fitted.predict(examples, **asked)
            listener = Listener()
            sink = _native.ON_BYTES, ctypes.addressof(listener)
            call(_api.stream_write_json, stream, answers, *sink, listener=listener)
        return [json.loads(line) for line in b"".join(listener.written).splitlines()]

    def _answer_dicts(self, field: str, data: Sequences, asked: dict[str, Any]) -> list[Any]:
        answers, labels = self._fitted.predict(data, **asked), self.labels
        if field == "top":
            return [
                [{"output": output, "probability": probability} for output, probability in top]
                for top in data.top(answers, labels)
            ]
        if field == "samples":
            return data.samples(answers, labels, asked["samples"])
        if field == "spans":
            return data.spans(answers)
        if field == "marginals":
            return data.marginals(answers, labels)
        return data.outputs(answers, labels)


def _with_empty(answers: list[dict[str, Any]], lengths: list[int], samples: int) -> list[Any]:
    """Puts back the sequences that had no tokens, and checks that no token was skipped."""
    found = iter(answers)
    joined = [next(found) if length else _answer_for_no_tokens(samples) for length in lengths]
    for s, (answer, length) in enumerate(zip(joined, lengths, strict=True)):
        if len(answer["output"]) != length:
            raise InputError(
                f"the model reads {len(answer['output'])} of the {length} tokens of data[{s}]; "
                "remove what its format skips, such as -DOCSTART- or a comment"
            )
    return joined


def load(path: Path, plugins: Sequence[Path] = (), threads: int = -1) -> Model:
    """Opens a model file. `plugins` bring its structure, and `threads` of -1 is every core."""
    return Model(Fitted.load(path, plugins), threads)
