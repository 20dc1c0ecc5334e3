# SPDX-License-Identifier: GPL-3.0-or-later
"""Writes lists of tokens and data frames in a model's own format, so that its reader reads them."""

import csv
import io
import json
import numbers
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from sfit._model import Fitted
from sfit._sequences import as_list
from sfit.errors import InputError

_CONLLU_FIELDS = ("form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
_MISSING_SPELLINGS = ("NA", "", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "?")


class Input(NamedTuple):
    text: str
    examples: int | None = None  # how many the reader must find, if that is known
    lengths: list[int] | None = None  # of lists of tokens. The text lacks the empty ones
    form: bytes | None = None  # as `input` in sfit_read_options


def _is_missing(value: object) -> bool:
    if isinstance(value, numbers.Real):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def _cell(value: object, place: Callable[[], str]) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral):
        return repr(float(value)).removesuffix(".0")  # since pandas widens integers beside a gap
    if isinstance(value, list | tuple | set | dict | bytes) or getattr(value, "ndim", 0) > 0:
        raise TypeError(f"{place()} is {value!r:.80}; give a string or a number")
    return str(value)


def _delimiter(settings: Mapping[str, Any], fallback: str) -> str:
    given = str(settings.get("delimiter", fallback))
    return {"tab": "\t", "space": " "}.get(given, given)


# ---- Lists of tokens ----


def _token_cells(token: object, place: str, delimiter: str | None) -> list[str]:
    """`delimiter` is None where a cell may hold anything."""
    if _is_missing(token):
        raise TypeError(f"{place} is {token!r}; a token is a string, or a tuple of its columns")
    columns = [token] if isinstance(token, str) else as_list(token, place)
    if not columns or any(map(_is_missing, columns)):
        raise InputError(f"{place} is {token!r:.80}; give a string or a number for each column")
    cells = [_cell(column, lambda: f"a column of {place}") for column in columns]
    if delimiter is not None:
        separators = {"\n", "\r", "\0", delimiter, "\t" if delimiter == " " else delimiter}
        for cell in cells:
            if not separators.isdisjoint(cell) or not cell:
                raise InputError(
                    f"{place} has the column {cell!r:.80}, which this model's format cannot hold; "
                    "split it or leave it out"
                )
    return cells


def _sentences(data: object, delimiter: str | None) -> list[list[list[str]]]:
    sentences = [
        [
            _token_cells(token, f"data[{s}][{t}]", delimiter)
            for t, token in enumerate(as_list(sentence, f"data[{s}], a sequence of tokens,"))
        ]
        for s, sentence in enumerate(as_list(data, "the data for this model"))
    ]
    width = next((len(sentence[0]) for sentence in sentences if sentence), 0)
    for s, sentence in enumerate(sentences):
        for t, cells in enumerate(sentence):
            if len(cells) != width:
                raise InputError(f"data[{s}][{t}] has {len(cells)} columns, and the first {width}")
    return sentences


def _joined(sentences: list[list[list[str]]], write: Callable[[list[list[str]]], str]) -> Input:
    texts = [write(sentence) + "\n" for sentence in sentences if sentence]
    return Input("".join(texts), len(texts), [len(sentence) for sentence in sentences])


def _conll(data: object, model: Fitted) -> Input:
    reading = model.description["reading"]
    data = [
        as_list(tokens, f"data[{s}], a sequence of tokens,")
        for s, tokens in enumerate(as_list(data, "the data for this model"))
    ]
    are_words = all(isinstance(token, str) for tokens in data for token in tokens)
    if are_words and int(reading["found"]["width"]) > 2:  # the file had more than words and labels
        words = _joined(
            _sentences(data, None), lambda rows: json.dumps({"tokens": [row[0] for row in rows]})
        )
        return words._replace(form=b"jsonl")
    delimiter = _delimiter(reading["data"], "space")
    sentences = _sentences(data, delimiter)
    return _joined(sentences, lambda rows: "".join(delimiter.join(row) + "\n" for row in rows))


def _conllu(data: object, model: Fitted) -> Input:
    def write(rows: list[list[str]]) -> str:
        blanks = ["_"] * (len(_CONLLU_FIELDS) - len(rows[0]))
        return "".join("\t".join([str(n), *row, *blanks]) + "\n" for n, row in enumerate(rows, 1))

    return _joined(_sentences(data, "\t"), write)


def _jsonl(data: object, model: Fitted) -> Input:
    reading = model.description["reading"]
    names = [name for name in reading["found"]["names"] if name != reading["data"].get("label")]

    def write(rows: list[list[str]]) -> str:
        if len(rows[0]) > len(names):
            raise InputError(f"each token has {len(rows[0])} columns; give {', '.join(names)}")
        columns = zip(names, zip(*rows, strict=True), strict=False)
        return json.dumps(dict(columns), ensure_ascii=False)

    return _joined(_sentences(data, None), write)


# ---- Data frames ----


def _missing_spelling(name: str, model: Fitted) -> str:
    """A missing category is a value of its own, and a frame has lost how the file spelt it."""
    listed = model.description["reading"]["data"].get("missing", _MISSING_SPELLINGS)
    spellings = [listed] if isinstance(listed, str) else list(listed) or [""]
    known = set(model.weights().features)
    return next((text for text in spellings if f"{name}={text}" in known), spellings[0])


def _columns(
    data: Any, model: Fitted, gap: str | None = None, decimal: str = "."
) -> dict[str, list[str]]:
    if not hasattr(data, "items"):
        raise TypeError("this model reads a table; give a data frame, a dict of columns or a path")
    columns = {}
    for name, column in data.items():
        values = as_list(column, f"the column {name!r}")
        if str(name) in columns:
            raise InputError(f"two columns are named {name!r}; rename one")
        missing = gap or (any(map(_is_missing, values)) and _missing_spelling(name, model)) or ""
        cells = []
        for row, value in enumerate(values):
            cell = _cell(value, lambda: f"row {row} of {name!r}")  # noqa: B023
            cell = cell.replace(".", decimal) if isinstance(value, numbers.Real) else cell
            cells.append(missing if _is_missing(value) else cell)
        columns[str(name)] = cells
    if len({len(cells) for cells in columns.values()}) != 1:
        raise InputError("the table needs columns, all of one length")
    return columns


def has_row_per_example(settings: Mapping[str, Any]) -> bool:
    grouped = "group" in settings or settings.get("grouping", "none") != "none"
    return settings["format"] in ("csv", "arff") and not grouped


def _count_examples(columns: dict[str, list[str]], settings: Mapping[str, Any]) -> int | None:
    if has_row_per_example(settings):
        return len(next(iter(columns.values())))
    group = settings.get("group")
    names = [group] if isinstance(group, str) else group or []
    if settings.get("grouping", "value") == "value" and names and set(names) <= set(columns):
        return len(set(zip(*(columns[name] for name in names), strict=True)))
    return None


def _csv(data: object, model: Fitted) -> Input:
    settings = model.description["reading"]["data"]
    decimal = settings.get("decimal", ".")
    columns = _columns(data, model, decimal=decimal)
    quote = settings.get("quote", '"')
    text = io.StringIO()
    writer = csv.writer(
        text,
        delimiter=_delimiter(settings, "," if decimal == "." and quote != "none" else "tab"),
        quotechar=None if quote == "none" else quote,
        quoting=csv.QUOTE_NONE if quote == "none" else csv.QUOTE_MINIMAL,
    )
    try:
        if settings.get("header", "true").lower() in ("true", "yes", "on"):
            writer.writerow(columns)
        writer.writerows(zip(*columns.values(), strict=True))
    except csv.Error:
        raise InputError("a cell holds the separator, and this model reads no quotes") from None
    return Input(text.getvalue(), _count_examples(columns, settings))


def _arff(data: object, model: Fitted) -> Input:
    def quoted(text: str) -> str:
        escaped = text.translate({92: "\\\\", 39: "\\'", 10: "\\n", 13: "\\r"})
        return text if text == "?" else f"'{escaped}'"

    columns = _columns(data, model, gap="?")
    lines = ["@relation data", *(f"@attribute {quoted(name)} string" for name in columns), "@data"]
    lines += [",".join(map(quoted, row)) for row in zip(*columns.values(), strict=True)]
    settings = model.description["reading"]["data"]
    return Input("\n".join(lines) + "\n", _count_examples(columns, settings))


_WRITERS = {"conll": _conll, "conllu": _conllu, "jsonl": _jsonl, "csv": _csv, "arff": _arff}


def write_input(data: object, model: Fitted) -> Input:
    name = model.description["reading"]["data"]["format"]
    if name not in _WRITERS:
        raise TypeError(f"this model reads {name} files; give the path of one")
    return _WRITERS[name](data, model)
