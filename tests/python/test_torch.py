# SPDX-License-Identifier: GPL-3.0-or-later
"""The PyTorch layers, against sums over every output of scores that are written out here."""

import copy
import io
import itertools
import math
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch.autograd import gradcheck, gradgradcheck
from torch.testing import assert_close

import sfit
from sfit.torch import CRF, Distribution

LENGTHS = [3, 1, 2]
CHUNKS = ["O", "B-x", "I-x"]
CHOSEN = [2, 1, 1]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(1)


def randn(*shape):
    return torch.randn(shape, dtype=torch.float64, requires_grad=True)


def assignments(values, count):
    return itertools.product(range(values), repeat=count)


# Each of these yields example e's outputs, of n items, with their parts as (table, *index).


def sequences(e, n):
    for y in assignments(3, n):
        parts = [("label", e, i, y[i]) for i in range(n)] + [("first", y[0]), ("last", y[-1])]
        parts += [("transition", *y[i : i + 2]) for i in range(n - 1)]
        parts += [("step", e, i, *y[i : i + 2]) for i in range(n - 1)]
        yield y, parts + [("triple", *y[i : i + 3]) for i in range(n - 2)]


def is_iob2(y):
    return all(tag != 2 or before != 0 for before, tag in zip((0, *y), y, strict=False))


def segmentations(e, n):
    """The columns are those that the test of `parts` lists."""
    for y in filter(is_iob2, assignments(3, n)):
        starts = [i for i in range(n) if y[i] != 2]
        spans = list(itertools.pairwise([*starts, n]))
        parts = [
            ("transition", int(y[a] == 0), int(y[b] == 0)) for a, b in itertools.pairwise(starts)
        ]
        for start, end in spans:
            if y[start] == 0:
                parts.append(("segment", e, start, 1))
            else:
                parts += [("segment", e, i, 0) for i in range(start, end)]
                parts += [("segment", e, start, 2), ("segment", e, end - 1, 3)]
                parts.append(("length", 0, end - start - 1))
        if all(end - start <= 2 for start, end in spans):
            yield y, parts


def label_sets(e, _):
    for y in assignments(2, 3):
        edges = enumerate(itertools.combinations(range(3), 2))
        parts = [("label", e, j) for j in range(3) if y[j]]
        yield y, parts + [("pair", edge) for edge, (j, k) in edges if y[j] and y[k]]


def choices(e, n):
    return (((i,), [("candidate", e, i)]) for i in range(n))


def subsets(e, n):
    for y in assignments(2, n):
        if sum(y) == CHOSEN[e]:
            yield y, [("candidate", e, i) for i in range(n) if y[i]]


def trees(e, n):
    for y in assignments(n + 1, n):
        ancestors = y
        for _ in range(n):
            ancestors = [y[a - 1] if a else 0 for a in ancestors]
        if y.count(0) == 1 and not any(ancestors):
            yield y, [("arc", e, i, y[i]) for i in range(n)]


def projective_trees(e, n):
    for y, parts in trees(e, n):
        arcs = [sorted((head, i + 1)) for i, head in enumerate(y)]
        if not any(a < c < b < d for a, b in arcs for c, d in arcs):
            yield y, parts


def labelled_trees(e, n):
    """The roles: dependent, dependent after, before, root, head, head before, after."""
    for (heads, arcs), relations in itertools.product(trees(e, n), assignments(2, n)):
        parts = list(arcs)
        for i, (head, r) in enumerate(zip(heads, relations, strict=True)):
            side = 3 if head == 0 else 2 if i + 1 < head else 1
            parts += [("relation", e, i, 0, r), ("relation", e, i, side, r)]
            if head:
                parts += [("relation", e, head - 1, role, r) for role in (4, 4 + side)]
        yield tuple(itertools.chain(*zip(heads, relations, strict=True))), parts


ITEMS, ARCS = {"label": (3, 3, 3)}, {"arc": (3, 3, 4)}
CHAIN = ITEMS | {"transition": (3, 3)}
SEGMENTS = {"segment": (3, 3, 4), "length": (1, 2), "transition": (2, 2)}
SEMI_MARKOV = {"type": "semi_markov", "max_length": 2}
LABEL_SET = {"task": "label_set", "lengths": None}
CASES = {
    "independent": ("independent", ITEMS, sequences, {}),
    "chain": (
        {"type": "chain", "boundaries": True},
        CHAIN | {"first": (3,), "last": (3,), "step": (3, 2, 3, 3)},
        sequences,
        {},
    ),
    "order 2": ({"type": "chain", "order": 2}, CHAIN | {"triple": (3, 3, 3)}, sequences, {}),
    "listed chain": ("enumerate", CHAIN, sequences, {"task": "sequence"}),
    "semi_markov": (SEMI_MARKOV, SEGMENTS, segmentations, {"labels": CHUNKS}),
    "independent labels": ("independent", {"label": (3, 3)}, label_sets, LABEL_SET),
    "pairwise": ("pairwise", {"label": (3, 3), "pair": (3,)}, label_sets, {"lengths": None}),
    "choice": ("enumerate", {"candidate": (3, 3)}, choices, {}),
    "subset": ("subset", {"candidate": (3, 3)}, subsets, {"chosen": CHOSEN}),
    "spanning_tree": ("spanning_tree", ARCS, trees, {}),
    "projective_tree": ("projective_tree", ARCS, projective_trees, {}),
    "relations": (
        "spanning_tree",
        ARCS | {"relation": (3, 3, 7, 2)},
        labelled_trees,
        {"labels": 2},
    ),
}


def part_counts(listed, scores):
    """A row for each output, and a column for each score."""
    numbers = itertools.count()
    columns = {
        (name, *index): next(numbers)
        for name, table in scores.items()
        for index in itertools.product(*map(range, table.shape))
    }
    rows = [[0.0] * len(columns) for _ in listed]
    for row, (_, parts) in zip(rows, listed, strict=True):
        for part in parts:
            if part[0] in scores:
                row[columns[part]] += 1
    return torch.tensor(rows, dtype=torch.float64)


def flat(tables, names):
    return torch.cat([tables[name].flatten() for name in names])


def unpadded(output):
    return tuple(value for value in output.tolist() if value != -1)


@pytest.mark.parametrize("case", CASES)
def test_a_distribution_matches_brute_force_and_gradcheck(case):
    structure, shapes, outputs_of, options = CASES[case]
    scores = {name: randn(*shape) for name, shape in shapes.items()}

    def create(*tables):
        named = dict(zip(shapes, tables, strict=True))
        return Distribution(structure, named, **{"lengths": LENGTHS} | options)

    found = create(*scores.values())
    draws, (top, top_scores) = found.sample(2000), found.top_k(2)
    gold = draws[0].clone()
    gold[0, 0] = -1 if case != "subset" else gold[0, 0]
    expected_counts = 0
    for e, n in enumerate(LENGTHS):
        listed = list(outputs_of(e, n))
        outputs, counts = torch.tensor([y for y, _ in listed]), part_counts(listed, scores)
        totals = counts @ flat(scores, shapes)
        p, width = totals.softmax(0), outputs.shape[1]
        expected_counts += p @ counts
        agrees = ((outputs == gold[e, :width]) | (gold[e, :width] == -1)).all(1)
        assert_close(found.log_partition()[e], totals.logsumexp(0))
        assert_close(found.entropy()[e], -(p * p.log()).sum())
        assert_close(found.log_prob(gold)[e], p[agrees].sum().log())
        assert_close(found.probabilities()[e, 0, 0], p[outputs[:, 0] == 0].sum())
        assert unpadded(found.argmax()[e]) == listed[totals.argmax()][0]
        for rank, index in enumerate(totals.argsort(descending=True)[:2]):
            assert unpadded(top[rank, e]) == listed[index][0]
            assert_close(top_scores[rank, e], totals[index])
        shares = (draws[:, e, None, :width] == outputs).all(2).double().mean(0)
        assert_close(shares, p, atol=0.05, rtol=0)  # over 4 standard deviations
    assert_close(flat(found.marginals(), shapes), expected_counts)

    def twice_differentiable(*tables):
        return create(*tables).log_partition(), create(*tables).log_prob(gold)

    def differentiable(*tables):
        return (
            *twice_differentiable(*tables),
            create(*tables).entropy(),
            *create(*tables).marginals().values(),
        )

    tight = {"atol": 1e-7, "rtol": 1e-5, "fast_mode": True}
    assert gradcheck(differentiable, tuple(scores.values()), **tight)
    assert gradgradcheck(twice_differentiable, tuple(scores.values()), **tight)


def test_parts_name_the_columns():
    parts = Distribution(SEMI_MARKOV, randn(1, 2, 4), labels=CHUNKS).parts()
    assert parts["segment"] == ["in x", "in O", "first x", "last x"]
    assert parts["transition"] == ["x -> x", "x -> O", "O -> x", "O -> O"]
    assert Distribution("pairwise", randn(1, 3)).parts()["pair"] == ["0 & 1", "0 & 2", "1 & 2"]


def test_samples_follow_the_seed_and_log_prob_takes_them_all():
    chain = Distribution("chain", randn(3, 3, 3), LENGTHS)
    first, again = (chain.sample((2, 4), torch.Generator().manual_seed(5)) for _ in range(2))
    assert torch.equal(first, again)
    assert not torch.equal(chain.sample(8), chain.sample(8))
    assert_close(chain.log_prob(first)[1, 2], chain.log_prob(first[1, 2]))
    assert chain.sample().shape == (3, 3)


@pytest.mark.parametrize(
    ("words", "attempt"),
    [
        (
            r"examples\[1\].*NaN",
            lambda x: Distribution("chain", x.index_fill(0, torch.tensor(1), math.nan)).entropy(),
        ),
        ("no output is allowed", lambda x: Distribution("chain", x - math.inf).log_partition()),
        (
            r"give \[4, 4\]",
            lambda x: Distribution("chain", {"label": x, "transition": randn(2, 8)}),
        ),
        (
            r"give \[2, 2, 4, 4\]",
            lambda x: Distribution("chain", {"label": x, "step": randn(2, 3, 16)}),
        ),
        (r"give \[2, 2, 3\]", lambda x: Distribution("spanning_tree", x[:, :2])),
        ("no table 'first'", lambda x: Distribution("chain", {"label": x, "first": x[0, 0]})),
        ("show no batch", lambda x: Distribution("chain", {"transition": x}, labels=2)),
        ("at least 1", lambda x: Distribution("chain", x[:, :0])),
        (r"give \[2\]", lambda x: Distribution("chain", x, [3])),
        ("give 1 to 3", lambda x: Distribution("chain", x, [3, 4]).argmax()),
        ("give 0 to 3", lambda x: Distribution("chain", x).log_prob(torch.full((2, 3), 2**32))),
        (r"give \[2, 3\]", lambda x: Distribution("chain", x).log_prob(torch.ones(3, 2).long())),
        ("k is -1", lambda x: Distribution("chain", x).top_k(-1)),
        ("number chosen", lambda x: Distribution("subset", x[0]).argmax()),
    ],
)
def test_bad_input_is_an_exception(words, attempt):
    with pytest.raises(sfit.InputError, match=words):
        attempt(randn(2, 3, 4))


# ---- The CRF layer ----


def listed_tags(crf, emissions):
    """The log-likelihood of every list of tags, for one sequence."""
    outputs = [y for y in assignments(3, len(emissions)) if not crf.scheme or is_iob2(y)]
    if not len(emissions):
        return {(): emissions.sum()}
    y = torch.tensor(outputs)
    totals = emissions.gather(1, y.T).sum(0) + crf.transitions[y[:, :-1], y[:, 1:]].sum(1)
    totals = totals + crf.start_transitions[y[:, 0]] + crf.end_transitions[y[:, -1]]
    return dict(zip(outputs, totals.log_softmax(0), strict=True))


@pytest.mark.parametrize("batch_first", [False, True])
@pytest.mark.parametrize("scheme", [None, "iob2"])
@pytest.mark.parametrize("holes", [False, True])
def test_the_layer_matches_brute_force(batch_first, scheme, holes):
    crf = CRF(3, batch_first, labels=CHUNKS, scheme=scheme).double()
    crf.load_state_dict({name: randn(*value.shape) for name, value in crf.state_dict().items()})
    tags = torch.tensor([[1, 2, 0, 1], [1, -1, 2, 99], [0, 1, 1, 1], [1, 0, 0, 0]])
    mask = torch.tensor([[1, 1, 1, 1], [1, 1, 1, 0], [1, 1, 0, 0], [1, 0, 0, 0]], dtype=torch.uint8)
    if holes:
        mask[0, 2], mask[2, 3], tags[2, 0], tags[3, 0] = 0, 1, -100, -100
    kept, scores = mask.bool() & (tags != -100), randn(4, 4, 3)

    def laid_out(tensor):
        return tensor if batch_first else tensor.transpose(0, 1)

    emissions = laid_out(scores.masked_fill(~kept[..., None], math.nan))
    where = {"mask": laid_out(mask), "skip": laid_out(tags == -100)}
    marginals, top = laid_out(crf.marginals(emissions, **where)), crf.top_k(emissions, 4, **where)
    wanted = []
    for s in range(4):
        listed, gold = listed_tags(crf, scores[s, kept[s]]), tags[s, kept[s]].tolist()
        agreeing = [y for y in listed if all(g in (v, -1) for g, v in zip(gold, y, strict=True))]
        wanted.append(torch.stack([listed[y] for y in agreeing]).logsumexp(0))
        ranked = sorted(listed, key=listed.get, reverse=True)[:4]
        assert crf.decode(emissions, **where)[s] == list(ranked[0])
        assert top[s] == [(list(y), pytest.approx(listed[y].item())) for y in ranked]
        shares = torch.zeros(4, 3).double()
        for y, log_p in listed.items():
            shares[kept[s].nonzero()[:, 0], list(y)] += log_p.exp()
        assert_close(marginals[s], shares)
    each, inputs = torch.stack(wanted), [scores, *crf.parameters()]
    reduced = {
        "none": each,
        "sum": each.sum(),
        "mean": each.mean(),
        "token_mean": each.sum() / kept.sum(),
    }
    for reduction, value in reduced.items():
        found = crf(emissions, laid_out(tags), laid_out(mask), reduction)
        incoming = torch.randn_like(value)
        assert_close(found, value)
        assert_close(
            *(torch.autograd.grad(v, inputs, incoming, retain_graph=True) for v in (found, value))
        )


@pytest.mark.parametrize(
    ("words", "change"),
    [
        ("emissions must have dimension of 3, got 2", {"emissions": torch.zeros(2, 3)}),
        ("last dimension of emissions is 3, got 4", {"emissions": torch.zeros(2, 1, 4)}),
        (r"and tags must match, got \(2, 1\) and \(1, 2\)", {"tags": torch.zeros(1, 2).long()}),
        (r"and mask must match, got \(2, 1\) and \(2,\)", {"mask": torch.ones(2)}),
        ("mask of the first timestep must all be on", {"mask": torch.tensor([[0], [1]])}),
        ("invalid reduction: all", {"reduction": "all"}),
        ("sequence 0, item 1: the tag is 4294967296", {"tags": torch.tensor([[0], [2**32]])}),
        ("forbids the step from O to I-x", {"tags": torch.tensor([[0], [2]])}),
        ("NaN", {"emissions": torch.full((2, 1, 3), math.nan)}),
        ("tags must be a tensor", {"tags": None}),
        ("tags must be integers", {"tags": torch.zeros(2, 1)}),
    ],
)
def test_the_layer_refuses_bad_arguments(words, change):
    arguments = {"emissions": torch.zeros(2, 1, 3), "tags": torch.zeros(2, 1).long()} | change
    with pytest.raises((ValueError, TypeError), match=words):
        CRF(3, labels=CHUNKS, scheme="iob2")(**arguments)


def test_the_layer_has_the_state_of_pytorch_crf_and_can_be_copied():
    crf = CRF(4)
    shapes = [(name, tuple(value.shape)) for name, value in crf.state_dict().items()]
    assert shapes == [
        ("start_transitions", (4,)),
        ("end_transitions", (4,)),
        ("transitions", (4, 4)),
    ]
    assert repr(crf) == "CRF(num_tags=4)"
    emissions, file = torch.randn(5, 2, 4), io.BytesIO()
    best = crf.decode(emissions)
    torch.save(copy.deepcopy(crf), file)
    assert torch.load(io.BytesIO(file.getvalue()), weights_only=False).decode(emissions) == best
    assert crf.decode(emissions[:, :0]) == []
    with pytest.raises(ValueError, match="invalid number of tags: 0"):
        CRF(0)
    with pytest.raises(ValueError, match="'a' is no iob2 tag"):
        CRF(1, labels=["a"], scheme="iob2")


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_is_widened(dtype):
    crf, tags = CRF(3).to(dtype), torch.randint(3, (300, 2))
    emissions = (500 * torch.randn(300, 2, 6)).to(dtype).requires_grad_()
    found = crf(emissions[..., ::2], tags)  # strided too, and beyond the range of a half
    found.backward()
    assert (found.dtype, emissions.grad.dtype) == (torch.float32, dtype)
    assert_close(found, crf.double()(emissions[..., ::2].double().contiguous(), tags).float())


def test_an_overflowed_gradient_is_passed_on_and_a_changed_score_is_noticed():
    scores = randn(2, 3, 3)
    Distribution("chain", scores).log_partition().backward(torch.tensor([1, math.inf]))
    assert scores.grad.isnan().all()
    changed = scores * 1
    log_z = Distribution("chain", changed).log_partition()
    changed += 1
    with pytest.raises(RuntimeError, match="inplace"):
        log_z.backward(torch.tensor([1.0, 2.0]))


@pytest.mark.filterwarnings("ignore")
def test_a_compiled_model_may_hold_them():
    crf, emissions, tags = CRF(3, True), randn(2, 4, 3), torch.randint(3, (2, 4))

    def loss(scores):
        return Distribution("chain", 2 * scores, [4, 2]).entropy().sum() - crf(3 * scores, tags)

    values = torch.compile(loss, backend="eager")(emissions), loss(emissions)
    assert_close(*((value, torch.autograd.grad(value, emissions)) for value in values))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_it_works_beside_threads_and_after_fork():
    crf, emissions, tags = CRF(5), torch.randn(20, 8, 5), torch.randint(5, (20, 8))

    def gradient(_):
        torch.ones(200, 200) @ torch.ones(200, 200)  # wakes PyTorch's own threads
        return torch.autograd.grad(crf(emissions, tags), crf.transitions)[0]

    wanted = gradient(0)
    with ThreadPoolExecutor(3) as pool:
        assert all(torch.equal(found, wanted) for found in pool.map(gradient, range(12)))
        # The pool's threads stay, since one that is ending can hold a lock of PyTorch's BLAS.
        if (child := os.fork()) == 0:
            try:
                signal.alarm(60)
                torch.set_num_threads(1)  # as DataLoader's workers must, for PyTorch's own sake
                os._exit(0 if torch.equal(gradient(0), wanted) else 1)
            finally:
                os._exit(2)
        assert os.waitpid(child, 0)[1] == 0


def test_rankings_and_levels_need_no_task():
    scores = torch.tensor([[0.0, 1, 2]], dtype=torch.float64)
    ranking = Distribution("plackett_luce", scores)
    by_hand = scores.log_softmax(1)[0, 2] + scores[:, :2].log_softmax(1)[0, 1]
    assert ranking.log_prob(torch.tensor([[2, 1, 0]])).item() == pytest.approx(by_hand.item())
    with pytest.raises(sfit.InputError, match="use probabilities"):
        ranking.marginals()
    levels = Distribution("ordinal", scores, labels=4).probabilities()
    assert torch.allclose(levels, (scores[..., None] * torch.arange(4)).softmax(2))
    with pytest.raises(sfit.InputError, match=r"give \[3, 3\]"):
        Distribution("chain", {"label": scores[None], "transition": torch.zeros(2, 2)})
