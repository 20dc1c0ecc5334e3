# SPDX-License-Identifier: GPL-3.0-or-later
"""Tells autograd which of the library's calls is the derivative of which."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ParamSpec, Self, TypeVar

import numpy as np
import torch
from torch import Tensor

from sfit import _api
from sfit.torch._space import Array, Batch, Tables

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Quantity:
    """A number for each example: its log Z, its entropy, or the log-probability of `outputs`."""

    function: Any
    batch: Batch
    outputs: Array | None = None

    def compute(self, gradients: Tables | None, coefficients: Array | None = None) -> Array:
        numbers = np.empty(self.batch.count, self.batch.dtype)
        if self.outputs is None:
            self.batch.run(self.function, numbers, gradients, coefficients=coefficients)
            return numbers
        signed = np.full(len(numbers), -1, numbers.dtype) if coefficients is None else -coefficients
        self.batch.run(self.function, self.outputs, numbers, gradients, coefficients=signed)
        return -numbers  # the library gives the loss

    def gradients(self, coefficients: Array | None) -> Tables:
        gradients = self.batch.room()
        self.compute(gradients, coefficients)
        return gradients

    def hessian_product(self, coefficients: Array, directions: Tables) -> Tables:
        """log p is the log Z of the outputs that agree less log Z, and so is its Hessian."""
        if self.function is _api.batch_entropy:
            raise NotImplementedError("sfit has no second derivative of the entropy")
        products = _covariance_product(self.batch, coefficients, directions)
        if self.outputs is None:
            return products
        agreeing = self.batch.agreeing_with(self.outputs)
        own = _covariance_product(agreeing, coefficients, directions)
        return [None if a is None else a - b for a, b in zip(own, products, strict=True)]

    def only(self, example: int) -> Self:
        outputs = None if self.outputs is None else self.outputs[example : example + 1]
        return replace(self, batch=self.batch.only(example), outputs=outputs)

    def slopes(self, directions: Tables) -> Array:
        """Each example's derivative along the directions."""
        slopes = np.zeros(self.batch.count, self.batch.dtype)
        for example in range(self.batch.count):
            along = self.batch.example_of(directions, example)
            for a, b in zip(self.only(example).gradients(None), along, strict=True):
                slopes[example] += 0 if a is None or b is None else np.vdot(a, b)
        return slopes


def _covariance_product(batch: Batch, coefficients: Array, directions: Tables) -> Tables:
    products = batch.room()
    batch.run(_api.batch_covariance_product, directions, products, coefficients=coefficients)
    return products


def uncompiled(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Keeps torch.compile from tracing a call. Its compiler is slow to import, so this waits until
    it is in use."""

    @functools.wraps(function)
    def wrapper(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        chosen: Callable[Arguments, Result] = function
        if torch.compiler.is_compiling():
            chosen = torch.compiler.disable(function)
        return chosen(*arguments, **options)

    return wrapper


def to_array(tensor: Tensor) -> Array:
    """It shares the tensor's memory if that is contiguous."""
    return np.asarray(tensor.numpy(force=True), order="C")


def _to_tensors(tables: Tables) -> tuple[Tensor, ...]:
    return tuple(torch.from_numpy(table) for table in tables if table is not None)


def _not_a_number(scores: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    """For an incoming gradient that has overflowed. Loss scaling expects to see that go on."""
    return tuple(torch.full_like(table, torch.nan) for table in scores)


# In both functions `scores` are the tensors that the batch's arrays were taken from. They are
# saved so that autograd notices if one is changed before the backward pass.


class Numbers(torch.autograd.Function):  # type: ignore[misc]
    """A quantity, or its sum over the examples. With `eager`, the same pass finds the gradient of
    that sum, which serves any backward pass that weighs all examples alike."""

    @staticmethod
    def forward(context: Any, job: tuple[Quantity, bool, bool], *scores: Tensor) -> Tensor:
        quantity, summed, eager = job
        context.quantity = quantity
        context.gradients = quantity.batch.room() if eager else None
        context.save_for_backward(*scores)
        numbers = quantity.compute(context.gradients)
        return torch.from_numpy(np.asarray(numbers.sum()) if summed else numbers)

    @staticmethod
    def backward(context: Any, incoming: Tensor) -> tuple[Tensor | None, ...]:
        scores, quantity = context.saved_tensors, context.quantity
        distinct = set(incoming.tolist()) if incoming.dim() else {incoming.item()}
        gradients, context.gradients = context.gradients, None  # they are scaled in place
        if gradients is None or len(distinct) != 1 or torch.is_grad_enabled():
            return None, *Gradients.apply(quantity, incoming.expand(quantity.batch.count), *scores)
        coefficient = distinct.pop()
        with np.errstate(all="ignore"):
            for table in gradients:
                if table is not None:
                    table *= coefficient
        return None, *_to_tensors(gradients)


class Gradients(torch.autograd.Function):  # type: ignore[misc]
    """The gradient of a quantity's weighted sum over the examples."""

    @staticmethod
    def forward(
        context: Any, quantity: Quantity, coefficients: Tensor, *scores: Tensor
    ) -> tuple[Tensor, ...]:
        context.quantity = quantity
        context.save_for_backward(coefficients, *scores)
        if not coefficients.isfinite().all():
            return _not_a_number(scores)
        return _to_tensors(quantity.gradients(to_array(coefficients)))

    @staticmethod
    def backward(context: Any, *incoming: Tensor) -> tuple[Tensor | None, ...]:
        if torch.is_grad_enabled():
            raise NotImplementedError("sfit has no third derivative of log Z")
        quantity = context.quantity
        coefficients, *scores = context.saved_tensors
        if not all(tensor.isfinite().all() for tensor in (coefficients, *incoming)):
            return None, *_not_a_number((coefficients, *scores))
        given = map(to_array, incoming)
        directions = [None if table is None else next(given) for table in quantity.batch.scores]
        products = quantity.hessian_product(to_array(coefficients), directions)
        needs_slopes = context.needs_input_grad[1]
        slopes = torch.from_numpy(quantity.slopes(directions)) if needs_slopes else None
        return None, slopes, *_to_tensors(products)
