# SPDX-License-Identifier: GPL-3.0-or-later
"""A linear-chain CRF layer with the interface of pytorch-crf's."""

import json
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sfit._api import UNKNOWN
from sfit._calls import whole_number
from sfit.errors import InputError
from sfit.torch._autograd import uncompiled
from sfit.torch._distribution import Chain, to_integers
from sfit.torch._space import Array

SKIP = -100  # the tag of an item to leave out, as in PyTorch's losses


@cache
def _settings(scheme: str | None) -> str:
    return json.dumps(
        {"structure": {"type": "chain", "boundaries": True, "scheme": scheme or "none"}}
    )


class _Packed(NamedTuple):
    """A batch whose kept items have been moved to the front of each sequence."""

    distribution: Chain
    lengths: list[int]  # a sequence of none has one blank item in `distribution`
    places: Array | None  # [sequences][items]: where each item came from, if any has moved


class CRF(torch.nn.Module):  # type: ignore[misc]
    """A linear-chain CRF over emissions of [items, sequences, tags], or with `batch_first`
    [sequences, items, tags].

    An item is left out if its `mask` is off, its `skip` is on or its tag is -100, and its
    neighbours are then adjacent. A tag of -1 is unknown, and summed out. With the tags' names in
    `labels`, the `scheme` "iob2" or "iobes" forbids the steps that it has no place for.
    """

    def __init__(
        self,
        num_tags: int,
        batch_first: bool = False,
        *,
        labels: Sequence[str] | None = None,
        scheme: str | None = None,
    ) -> None:
        if num_tags <= 0:
            raise InputError(f"invalid number of tags: {num_tags}")
        if labels is not None and len(labels) != num_tags:
            raise InputError(f"there are {len(labels)} labels for {num_tags} tags; give one each")
        if scheme is not None and labels is None:
            raise InputError("a scheme needs the tags' names; give them as `labels`")
        super().__init__()
        self.num_tags = whole_number("num_tags", num_tags)
        self.batch_first = batch_first
        self.labels = None if labels is None else tuple(labels)
        self.scheme = scheme
        self.start_transitions = torch.nn.Parameter(torch.empty(num_tags))
        self.end_transitions = torch.nn.Parameter(torch.empty(num_tags))
        self.transitions = torch.nn.Parameter(torch.empty(num_tags, num_tags))  # [from, to]
        self.reset_parameters()
        if labels is not None:  # to refuse a bad scheme or label now
            blank = torch.zeros(1, 1, num_tags, device="cpu")
            Chain(_settings(scheme), tuple(labels), {"label": blank}, None)

    def reset_parameters(self) -> None:
        for parameter in self.start_transitions, self.end_transitions, self.transitions:
            torch.nn.init.uniform_(parameter, -0.1, 0.1)

    def extra_repr(self) -> str:
        return f"num_tags={self.num_tags}" + (f", scheme={self.scheme!r}" if self.scheme else "")

    @uncompiled
    def forward(
        self,
        emissions: Tensor,
        tags: Tensor,
        mask: Tensor | None = None,
        reduction: str = "sum",
        *,
        skip: Tensor | None = None,
    ) -> Tensor:
        """The log-likelihood of the tags: for each sequence ("none"), or its "sum", its "mean" over
        sequences or its "token_mean" over the items that are kept."""
        self._check(emissions, tags=tags, mask=mask, skip=skip)
        if reduction not in ("none", "sum", "mean", "token_mean"):
            raise InputError(f"invalid reduction: {reduction}; give none, sum, mean or token_mean")
        gold = to_integers("tags", self._rows(tags), np.int32)
        kept = self._kept(mask, skip)
        if gold.view(np.uint32).max(initial=0) >= self.num_tags:  # negative tags too
            kept = np.logical_and(gold != SKIP, True if kept is None else kept)
            self._check_tags(
                tags, np.where(kept, (gold < UNKNOWN) | (gold >= self.num_tags), False)
            )
        packed = self._pack(emissions, kept)
        if kept is not None and packed.places is not None:
            gold = np.take_along_axis(np.where(kept, gold, UNKNOWN), packed.places, 1).copy()
        found = packed.distribution.log_likelihood(gold, summed=reduction != "none")
        if reduction in ("none", "sum"):
            return found
        return found / (len(gold) if reduction == "mean" else sum(packed.lengths))

    @uncompiled
    def decode(
        self, emissions: Tensor, mask: Tensor | None = None, *, skip: Tensor | None = None
    ) -> list[list[int]]:
        """For each sequence, the best tags of the items that are kept."""
        packed = self._checked_pack(emissions, mask, skip)
        best = packed.distribution.argmax().tolist()
        return [tags[:length] for tags, length in zip(best, packed.lengths, strict=True)]

    @uncompiled
    def top_k(
        self, emissions: Tensor, k: int, mask: Tensor | None = None, *, skip: Tensor | None = None
    ) -> list[list[tuple[list[int], float]]]:
        """For each sequence, up to k lists of tags with their log-likelihoods, best first."""
        with torch.no_grad():
            packed = self._checked_pack(emissions, mask, skip)
            outputs, scores = packed.distribution.top_k(k)
            scores = scores - packed.distribution.log_partition()
        found = zip(
            outputs.transpose(0, 1).tolist(), scores.T.tolist(), packed.lengths, strict=True
        )
        return [
            [(tags[:length], log_p) for tags, log_p in zip(*top, strict=True) if tags[0] != UNKNOWN]
            if length
            else [([], 0.0)]
            for *top, length in found
        ]

    @uncompiled
    def marginals(
        self, emissions: Tensor, mask: Tensor | None = None, *, skip: Tensor | None = None
    ) -> Tensor:
        """The probability of each tag, shaped as the emissions; 0 for an item that is left out."""
        packed = self._checked_pack(emissions, mask, skip)
        found = packed.distribution.marginals()["label"]
        if packed.places is not None:
            found = _rearranged(found, packed.places.argsort(1), packed.lengths)
        return self._by_sequence(found)

    def _by_sequence(self, tensor: Tensor) -> Tensor:
        """Puts the sequences first, or back where they were."""
        return tensor if self.batch_first else tensor.transpose(0, 1)

    def _rows(self, by_item: Tensor) -> Array:
        """As an array with a row for each sequence."""
        array: Array = by_item.numpy(force=True)
        return array if self.batch_first else array.T

    # Programs match on pytorch-crf's messages, so each of these starts as its own does.
    def _check(self, emissions: Tensor, **others: Tensor | None) -> None:
        for name, tensor in {"emissions": emissions, **others}.items():
            if not isinstance(tensor, Tensor) and (
                tensor is not None or name in ("emissions", "tags")
            ):
                raise TypeError(f"{name} must be a tensor, not {type(tensor).__name__}")
        if emissions.dim() != 3:
            raise InputError(f"emissions must have dimension of 3, got {emissions.dim()}")
        if emissions.shape[2] != self.num_tags:
            raise InputError(
                f"expected last dimension of emissions is {self.num_tags}, got {emissions.shape[2]}"
            )
        for name, tensor in others.items():
            if tensor is not None and tensor.shape != emissions.shape[:2]:
                raise InputError(
                    f"the first two dimensions of emissions and {name} must match, "
                    f"got {tuple(emissions.shape[:2])} and {tuple(tensor.shape)}"
                )
        if emissions.shape[1 if self.batch_first else 0] == 0:
            raise InputError("the emissions have no items; give at least one")

    def _check_tags(self, tags: Tensor, wrong: Array) -> None:
        if wrong.any():
            sequence, item = map(int, np.argwhere(wrong)[0])
            raise InputError(
                f"sequence {sequence}, item {item}: the tag is "
                f"{int(self._rows(tags)[sequence, item])}; give 0 to {self.num_tags - 1}, "
                f"{UNKNOWN} if it is unknown, or {SKIP} to leave the item out"
            )

    def _kept(self, mask: Tensor | None, skip: Tensor | None) -> Array | None:
        """[sequences][items], or None if all are kept."""
        kept = None if mask is None else self._rows(mask.bool())
        if kept is not None and np.count_nonzero(kept) == kept.size:
            kept = None
        if kept is not None and np.count_nonzero(kept[:, 0]) < len(kept):
            raise InputError(
                "mask of the first timestep must all be on; to leave out a first item, "
                f"use `skip` or the tag {SKIP}"
            )
        if skip is None:
            return kept
        return ~self._rows(skip.bool()) & (True if kept is None else kept)

    def _checked_pack(self, emissions: Tensor, mask: Tensor | None, skip: Tensor | None) -> _Packed:
        self._check(emissions, mask=mask, skip=skip)
        return self._pack(emissions, self._kept(mask, skip))

    def _pack(self, emissions: Tensor, kept: Array | None) -> _Packed:
        emissions, places, at_least_one = self._by_sequence(emissions), None, None
        lengths = [emissions.shape[1]] * emissions.shape[0]
        if kept is not None:
            counts = kept.sum(1)
            lengths, at_least_one = counts.tolist(), np.maximum(counts, 1)
            if 0 in lengths or np.count_nonzero(kept[:, 1:] > kept[:, :-1]):
                places = np.argsort(~kept, 1, kind="stable")
                emissions = _rearranged(emissions, places, lengths)
        scores = {
            "label": emissions,
            "transition": self.transitions,
            "first": self.start_transitions,
            "last": self.end_transitions,
        }
        chain = Chain(_settings(self.scheme), self.labels or self.num_tags, scores, at_least_one)
        return _Packed(chain, lengths, places)


def _rearranged(by_item: Tensor, places: Array, lengths: list[int]) -> Tensor:
    """Takes each sequence's items from those places. A sequence of length 0 gets zeros."""
    index = torch.from_numpy(places).to(by_item.device)[..., None].expand_as(by_item)
    is_empty = torch.tensor(lengths, device=by_item.device)[:, None, None] == 0
    return by_item.gather(1, index).masked_fill(is_empty, 0)
