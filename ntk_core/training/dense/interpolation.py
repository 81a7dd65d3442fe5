"""`ntk_core.gp.grid`'s interpolation as differentiable weights, for training.

One small grid for all trees needs a handful of tensor operations, where GPyTorch's general
routine needs dozens for each tree.

Shapes: T trees, N rows, G grid points.
"""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from ntk_core.gp.grid import KEYS

_CUBIC = torch.from_numpy(KEYS)
_SLOPES = (torch.arange(4)[:, None] * _CUBIC).roll(-1, dims=0)


def interpolation_weights(outputs: Tensor, size: int) -> Tensor:
    """Map (T, N) tree outputs in [-1, 1] to (T, G, N) weights on the grid points."""
    return _Interpolation.apply(outputs, size)


class _Interpolation(torch.autograd.Function):
    """The derivative is written out, since autograd's takes a quarter of a training step."""

    @staticmethod
    def forward(ctx: Any, outputs: Tensor, size: int) -> Tensor:
        trees, rows = outputs.shape
        ctx.cells_per_unit = (size - 3) / 2
        position = outputs.add(1).mul_(ctx.cells_per_unit)[:, None]
        # A NaN must still give a valid index, so that it reaches the loss and is noticed there.
        cell = position.long().clamp_(0, size - 4)
        offset = position.sub_(cell)
        square = offset * offset
        powers = torch.cat([torch.ones_like(offset), offset, square, square * offset], dim=1)
        nearest = cell + torch.arange(4, device=outputs.device)[:, None]
        ctx.save_for_backward(nearest, powers)
        local = _CUBIC.T.to(outputs).expand(trees, 4, 4).bmm(powers)
        return outputs.new_zeros(trees, size, rows).scatter_(1, nearest, local)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        nearest, powers = ctx.saved_tensors
        slopes = _SLOPES.T.to(powers).expand(len(powers), 4, 4).bmm(powers)
        return slopes.mul_(gradient.gather(1, nearest)).sum(1).mul_(ctx.cells_per_unit), None
