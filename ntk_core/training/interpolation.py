"""KISS-GP's fixed one-dimensional grid, and cubic interpolation on it.

The weights are those of GPyTorch's `GridInterpolationKernel` (Keys' cubic convolution).
They are computed here because one small grid for all trees needs a handful of tensor
operations, where the general routine needs dozens for each tree.

Shapes: T trees, N rows, G grid points.
"""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

GRID_SIZE = 12

# Row k holds the coefficient of offset**k in the weights of the four nearest grid points.
_CUBIC = torch.tensor(
    [[0.0, 1.0, 0.0, 0.0], [-0.5, 0.0, 0.5, 0.0], [1.0, -2.5, 2.0, -0.5], [-0.5, 1.5, -1.5, 0.5]]
)
_SLOPES = (torch.arange(4)[:, None] * _CUBIC).roll(-1, dims=0)


def grid_points(size: int) -> Tensor:
    """Return G even steps over [-1, 1], where leaf values lie, and one more at each end."""
    return (torch.arange(size, dtype=torch.float64) - 1) * (2 / (size - 3)) - 1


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
