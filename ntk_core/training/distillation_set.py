"""Rows for a small forest to learn from: the real ones and made-up ones, labelled by a teacher.

A teacher's probabilities carry less noise than the real labels, and made-up rows show where
its boundaries run between the real ones.

Shapes: N rows, F features.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

import torch
from torch import Tensor

from ntk_core.training.examples import Examples

_MADE_UP_ROWS = 8000
# Where the signal is clear, a small table's rows are repeated up to this many.
_REPEATED_ROWS = 4000
_MOST_NEIGHBOURS = 16
_SWAPPED_SHARE = 0.45
# With this many real rows, their own labels count as much as the teacher's.
_TRUSTED_ROWS = 8000


def distillation_set(
    rows: Examples, teacher: Callable[[Tensor], Tensor], clarity: float, generator: torch.Generator
) -> Examples:
    """Return equally weighted rows, in random order.

    A made-up row is a real one with some cells from the nearest of a few others.

    Args:
        clarity: From 0 to 1, how clear the signal is. A teacher partly memorises noisy rows, so
            where it is faint, real rows are repeated less and made-up ones stray further.
    """
    expected = rows.likelihood.expected
    trust = rows.count / (rows.count + _TRUSTED_ROWS)
    labelled = replace(rows, target=torch.lerp(expected(teacher(rows.x)), rows.target, trust))
    repeated = round(_REPEATED_ROWS * clarity**2)
    real = labelled.take(_draw(rows, max(len(rows), repeated), generator))
    count = _MADE_UP_ROWS + max(0, _REPEATED_ROWS - len(real))
    made_up = _swap_cells(rows, count, math.ceil(_MOST_NEIGHBOURS * clarity**2), generator)
    x = torch.cat([real.x, made_up])
    target = torch.cat([real.target, expected(teacher(made_up))], dim=1)
    taught = replace(rows, x=x, target=target, weight=torch.ones(len(x)))
    return taught.take(torch.randperm(len(x), generator=generator))


def _draw(rows: Examples, count: int, generator: torch.Generator) -> Tensor:
    """Pick rows in proportion to their weights, as evenly as possible."""
    edges = rows.weight.double().cumsum(0)
    points = (torch.arange(count).double() + torch.rand(1, generator=generator)) / count
    return torch.searchsorted(edges, points * edges[-1]).clamp(max=len(rows) - 1)


def _swap_cells(rows: Examples, count: int, neighbours: int, generator: torch.Generator) -> Tensor:
    picks = _draw(rows, count, generator)
    made = []
    for block in picks[torch.randperm(len(picks), generator=generator)].split(32):
        others = torch.randint(len(rows), (neighbours,), generator=generator)
        own = rows.x[block]
        partners = rows.x[others[torch.cdist(own, rows.x[others]).argmin(1)]]
        swapped = torch.rand(len(own), rows.columns, generator=generator) < _SWAPPED_SHARE
        made.append(torch.where(swapped[:, rows.owners], partners, own))
    return torch.cat(made)
