# SPDX-License-Identifier: GPL-3.0-or-later
"""Any structure over a padded batch of scores."""

import json
import math
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sfit import _api
from sfit._api import Task
from sfit._calls import Path, whole_number
from sfit.errors import InputError
from sfit.torch._autograd import Gradients, Numbers, Quantity, to_array, uncompiled
from sfit.torch._layout import column_names, find_layout
from sfit.torch._space import Array, Batch, Labels

MOST_OUTPUTS = 1_000_000

# A structure that is not here is taken to be for sequences.
_USUAL_TASKS = {
    "pairwise": Task.LABEL_SET,
    "enumerate": Task.CHOICE,
    "subset": Task.SUBSET,
    "plackett_luce": Task.RANKING,
    "ordinal": Task.ORDINAL,
    "spanning_tree": Task.TREE,
    "projective_tree": Task.TREE,
}


def to_integers(name: str, values: Any, dtype: Any) -> Array:
    """A copy. What `dtype` cannot hold stays out of range, and does not wrap around."""
    array = values.numpy(force=True) if isinstance(values, Tensor) else np.asarray(values)
    if array.dtype.kind not in "biu" and array.size:
        raise TypeError(f"{name} must be integers, not {array.dtype}")
    copy: Array = array.astype(dtype, "C")
    if copy.itemsize <= array.itemsize and copy.dtype != array.dtype:
        copy[copy != array] = 2**31 - 1
    return copy


def _on_processor(tensor: Tensor, dtype: torch.dtype) -> Tensor:
    return tensor if tensor.is_cpu and tensor.dtype == dtype else tensor.to("cpu", dtype)


def _find_task(task: str | None, structure: str | Mapping[str, Any], has_labels: bool) -> Task:
    if task is None:
        name = structure.get("type") if isinstance(structure, Mapping) else structure
        usual = _USUAL_TASKS.get(str(name), Task.SEQUENCE)
        return Task.LABELLED_TREE if usual == Task.TREE and has_labels else usual
    names = {member.name.lower(): member for member in Task}
    if task not in names:
        raise InputError(f"there is no task {task!r}; choose from {', '.join(names)}")
    return names[task]


def _find_labels(labels: int | Sequence[str] | None, scores: Any, task: Task) -> Labels:
    if labels is None and task in (Task.SEQUENCE, Task.LABEL_SET, Task.ORDINAL):
        table = scores.get("label") if isinstance(scores, Mapping) else scores
        if task == Task.ORDINAL or not isinstance(table, Tensor) or table.dim() == 0:
            raise InputError("the labels are not known; give their names or number as `labels`")
        labels = table.shape[-1]
    if isinstance(labels, int | np.integer):
        return whole_number("labels", int(labels), 1, 2**24)
    return () if labels is None else tuple(labels)


def _for_each_example(name: str, values: Any, count: int) -> Array | None:
    array = None if values is None else to_integers(name, values, np.int64)
    if array is not None and array.shape != (count,):
        raise InputError(f"{name} has the shape {list(array.shape)}; give [{count}]")
    return array


class Distribution:
    """p(y) = exp S(y) / Z for each example of a batch, where S sums the scores of y's parts.

    structure: as in an experiment file: "chain", or {"type": "chain", "order": 2}.
    scores: a tensor for each of the structure's tables, by name, or one for its first table.
        A table that is left out is all zeros, and a score of -inf forbids its part.
    lengths: each example's own number of items. Scores beyond it are never read.
    labels: their names or their number. The default is the width of the table "label".
    task: "sequence", "label_set", "choice", "subset", "ranking", "ordinal", "tree" or
        "labelled_tree", where that is not the structure's usual one.
    chosen: for a subset, how many items each example chooses.
    """

    @uncompiled
    def __init__(
        self,
        structure: str | Mapping[str, Any],
        scores: Tensor | Mapping[str, Tensor],
        lengths: Tensor | Sequence[int] | Array | None = None,
        *,
        labels: int | Sequence[str] | None = None,
        task: str | None = None,
        chosen: Tensor | Sequence[int] | Array | None = None,
        plugins: Sequence[Path] = (),
    ) -> None:
        if not isinstance(scores, Tensor | Mapping):
            raise TypeError(f"scores must be a tensor or a dict of tensors, not {type(scores)}")
        kind = _find_task(task, structure, labels is not None)
        paths = [os.path.abspath(plugin) for plugin in plugins]
        settings = json.dumps({"structure": structure, "plugins": paths or None})
        self._start(settings, kind, _find_labels(labels, scores, kind), scores, lengths, chosen)

    def _start(
        self,
        settings: str,
        task: Task,
        labels: Labels,
        scores: Tensor | Mapping[str, Tensor],
        lengths: Any,
        chosen: Any = None,
    ) -> None:
        self._task = task
        self._is_one_tensor = isinstance(scores, Tensor)
        named: Mapping[Any, Tensor] = {None: scores} if isinstance(scores, Tensor) else scores
        for name, tensor in named.items():
            if not isinstance(tensor, Tensor) or not tensor.is_floating_point():
                which = "scores" if name is None else f"scores of {name!r}"
                raise TypeError(f"the {which} must be a tensor of floating-point numbers")
        shapes = tuple((name, tensor.shape) for name, tensor in named.items())
        self._layout = layout = find_layout(settings, task, labels, shapes)

        is_double = any(tensor.dtype == torch.float64 for tensor in named.values())
        self._dtype = torch.float64 if is_double else torch.float32
        self._device = named[layout.leading].device
        self._scores = {
            name: _on_processor(named[name], self._dtype) for name in layout.names if name in named
        }
        self._batch = Batch(
            layout.space,
            np.float64 if is_double else np.float32,
            layout.examples,
            layout.items,
            [to_array(self._scores[name]) if name in named else None for name in layout.names],
            _for_each_example("lengths", lengths, layout.examples),
            _for_each_example("chosen", chosen, layout.examples),
        )

    @uncompiled
    def parts(self) -> dict[str, list[str]]:
        """The names of the columns of each of the structure's tables."""
        space = self._batch.space
        return {name: column_names(space.tables[number]) for name, number in space.numbers.items()}

    def _numbers(self, function: Any, outputs: Array | None = None, summed: bool = False) -> Tensor:
        scores = self._scores.values()
        eager = torch.is_grad_enabled() and any(tensor.requires_grad for tensor in scores)
        quantity = Quantity(function, self._batch, outputs)
        return Numbers.apply((quantity, summed, eager), *scores).to(self._device)

    @uncompiled
    def log_partition(self) -> Tensor:
        """log Z: [examples]."""
        return self._numbers(_api.batch_log_partition)

    @uncompiled
    def entropy(self) -> Tensor:
        """In nats: [examples]."""
        return self._numbers(_api.batch_entropy)

    @uncompiled
    def log_prob(self, outputs: Tensor | Array) -> Tensor:
        """For outputs of [..., examples, variables]. Values of -1 are unknown, and summed out."""
        array = to_integers("outputs", outputs, np.int32)
        shape = self._batch.count, self._layout.variables
        if array.shape[-2:] != shape:
            raise InputError(f"the outputs have the shape {list(array.shape)}; give {list(shape)}")
        if array.ndim == 2:
            return self._numbers(_api.batch_loss, array)
        if len(array) == 0:
            return torch.zeros(array.shape[:-1], dtype=self._dtype, device=self._device)
        return torch.stack([self.log_prob(part) for part in array])

    @uncompiled
    def marginals(self) -> Any:
        """Each part's expected count, shaped as the scores were: a tensor or a dict of tensors.

        Those of a table that all examples share are summed over the batch.
        """
        if self._task == Task.RANKING:
            raise InputError("a ranking's score is no sum of parts; use probabilities()")
        quantity = Quantity(_api.batch_log_partition, self._batch)
        ones = torch.ones(self._batch.count, dtype=self._dtype, device="cpu")
        counts = [
            t.to(self._device) for t in Gradients.apply(quantity, ones, *self._scores.values())
        ]
        return counts[0] if self._is_one_tensor else dict(zip(self._scores, counts, strict=True))

    @uncompiled
    def probabilities(self) -> Tensor:
        """Of each value of each variable: [examples, variables, values]. It has no gradient."""
        found = np.empty(
            (self._batch.count, self._layout.variables, self._layout.values), self._batch.dtype
        )
        self._batch.run(_api.batch_marginals, found)
        return torch.from_numpy(found).to(self._device)

    def _room_for_outputs(self, each: int) -> Array:
        return np.empty((self._batch.count, each, self._layout.variables), np.int32)

    def _outputs_first(self, outputs: Array) -> Tensor:
        return torch.from_numpy(outputs.swapaxes(0, 1).astype(np.int64, "C")).to(self._device)

    @uncompiled
    def argmax(self) -> Tensor:
        """The best outputs: [examples, variables], padded with -1."""
        outputs = self._room_for_outputs(1)
        self._batch.run(_api.batch_argmax, outputs)
        return self._outputs_first(outputs)[0]

    @uncompiled
    def top_k(self, k: int) -> tuple[Tensor, Tensor]:
        """The k best outputs, best first, and their scores: [k, examples, variables] and
        [k, examples]. Where an example has fewer, the rest are -1 with the score -inf."""
        k = whole_number("k", k, 1, MOST_OUTPUTS)
        outputs = self._room_for_outputs(k)
        scores = np.empty((self._batch.count, k), self._batch.dtype)
        self._batch.run(_api.batch_top_k, k, outputs, scores)
        return self._outputs_first(outputs), torch.from_numpy(scores).T.to(self._device)

    @uncompiled
    def sample(
        self, sample_shape: int | Sequence[int] = (), generator: torch.Generator | None = None
    ) -> Tensor:
        """Independent draws: [*sample_shape, examples, variables]. PyTorch's seed repeats them."""
        shape = tuple(sample_shape) if isinstance(sample_shape, Sequence) else (sample_shape,)
        sizes = [whole_number("the number of samples", size) for size in shape]
        draws = whole_number("the number of samples", math.prod(sizes), 1, MOST_OUTPUTS)
        device = "cpu" if generator is None else generator.device
        seed = int(torch.randint(2**63 - 1, (), generator=generator, device=device))
        outputs = self._room_for_outputs(draws)
        self._batch.run(_api.batch_sample, draws, seed, outputs)
        return self._outputs_first(outputs).reshape(
            *sizes, self._batch.count, self._layout.variables
        )


class Chain(Distribution):
    """What CRF needs, without the work that it has no need of: in a small batch, Python's share of
    the time is as large as the library's."""

    def __init__(
        self, settings: str, labels: Labels, scores: Mapping[str, Tensor], lengths: Array | None
    ) -> None:
        self._start(settings, Task.SEQUENCE, labels, scores, lengths)

    def log_likelihood(self, tags: Array, summed: bool) -> Tensor:
        """The tags are contiguous int32, with the shape of the batch."""
        return self._numbers(_api.batch_loss, tags, summed)
