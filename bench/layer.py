# SPDX-License-Identifier: GPL-3.0-or-later
"""Times the loss and backward pass of sfit.torch.CRF beside a plain forward algorithm in PyTorch.

It prints JSON: the seconds of each, and the largest difference between their gradients.
"""

import json
import statistics
import time
from collections.abc import Callable

import torch
from torch import Tensor

from sfit.torch import CRF

SEQUENCES, ITEMS, TAGS = 32, 50, 23
ROUNDS = 15


def plain_log_likelihood(crf: CRF, emissions: Tensor, tags: Tensor, mask: Tensor) -> Tensor:
    """Only log Z takes a loop over the items. The tags' score is found at once."""
    alpha = crf.start_transitions + emissions[0]
    for item in range(1, len(emissions)):
        reached = torch.logsumexp(alpha[:, :, None] + crf.transitions, 1) + emissions[item]
        alpha = torch.where(mask[item, :, None], reached, alpha)
    log_z = torch.logsumexp(alpha + crf.end_transitions, 1)
    last = tags.gather(0, mask.sum(0, keepdim=True) - 1)
    return (
        emissions.gather(2, tags[..., None])[mask].sum()
        + crf.transitions[tags[:-1], tags[1:]][mask[1:]].sum()
        + crf.start_transitions[tags[0]].sum()
        + crf.end_transitions[last].sum()
        - log_z.sum()
    )


def seconds_each(step: Callable[[], object], repeats: int) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        step()
    return (time.perf_counter() - start) / repeats


def main() -> None:
    torch.set_num_threads(1)
    torch.manual_seed(1)
    crf = CRF(TAGS)
    emissions = torch.randn(ITEMS, SEQUENCES, TAGS, requires_grad=True)
    tags = torch.randint(TAGS, (ITEMS, SEQUENCES))
    mask = torch.ones(ITEMS, SEQUENCES, dtype=torch.bool)
    inputs = [emissions, *crf.parameters()]

    def ours() -> tuple[Tensor, ...]:
        return tuple(torch.autograd.grad(-crf(emissions, tags, mask), inputs))

    def plain() -> tuple[Tensor, ...]:
        return tuple(torch.autograd.grad(-plain_log_likelihood(crf, emissions, tags, mask), inputs))

    difference = max(float((a - b).abs().max()) for a, b in zip(ours(), plain(), strict=True))
    rounds = [(seconds_each(ours, 50), seconds_each(plain, 5)) for _ in range(ROUNDS)]
    fast, slow = map(statistics.median, zip(*rounds, strict=True))
    print(json.dumps({"sfit": fast, "plain": slow, "difference": difference}))


if __name__ == "__main__":
    main()
