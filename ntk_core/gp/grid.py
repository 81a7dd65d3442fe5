"""KISS-GP's fixed one-dimensional grid, and curves that are known by their values on it.

Between grid points a curve follows Keys' cubic convolution, as in GPyTorch's
`GridInterpolationKernel`. So it is one cubic polynomial on each of the G - 3 cells of [-1, 1].

Shapes: T curves, G grid points, K values of a curve at each point, N rows.
"""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.sparse import csr_array

from ntk_core._typing import Floats

GRID_SIZE = 12

LENGTHSCALE = 0.45
"""Only `paper` moves on from it: learning the leaves already sets their distances."""

BASE_KERNELS: dict[str, Callable[[Floats], Floats]] = {
    "rbf": lambda r: np.exp(-(r**2) / 2),
    "matern": lambda r: (1 + 5**0.5 * r + 5 / 3 * r**2) * np.exp(-(5**0.5) * r),
    "rq": lambda r: (1 + r**2 / (2 * np.log(2))) ** -np.log(2),
}
"""GPyTorch's kernels of these names at its defaults, by distance in lengthscales."""

KEYS = np.array([[0, 2, 0, 0], [-1, 0, 1, 0], [2, -5, 4, -1], [-1, 3, -3, 1]]) / 2
"""Row p holds the coefficient of offset**p in the weights of the four nearest grid points."""


def grid_points(size: int = GRID_SIZE) -> Floats:
    """Return G even steps over [-1, 1], where leaf values lie, and one more at each end."""
    return (np.arange(size) - 1) * (2 / (size - 3)) - 1


def prior_root(base_kernel: str) -> Floats:
    """Return a (G, G) root of a base kernel's covariance on the grid, smoothest shape first."""
    distances = np.abs(np.subtract.outer(grid_points(), grid_points())) / LENGTHSCALE
    variances, shapes = np.linalg.eigh(BASE_KERNELS[base_kernel](distances))
    # An eigenvector's sign depends on the LAPACK build; fix it so that seeds travel.
    return (shapes * np.sign(shapes[0]) * np.sqrt(variances.clip(min=0)))[:, ::-1]


def cubic_table(curves: Floats) -> Floats:
    """Map (T, G, K) curves to the coefficient of each power in each cell, (4, T, G - 3, K)."""
    table = np.einsum("pw,tckw->ptck", KEYS, sliding_window_view(curves, 4, axis=1))
    return np.ascontiguousarray(table, dtype=curves.dtype)


def interpolate(table: Floats, outputs: Floats) -> Floats:
    """Read each curve of a `cubic_table` at its own (T, N) outputs, and add them up, (N, K)."""
    _, curves, cells, width = table.shape
    offset = outputs + 1
    offset *= cells / 2
    start = np.floor(offset).clip(0, cells - 1)
    offset -= start
    if curves > 1:
        start += cells * np.arange(curves)[:, None]
    if width == 1:
        cell = start.astype(np.intp)
        value, *lower = (power.take(cell, mode="wrap") for power in table.reshape(4, -1)[::-1])
        for coefficient in lower:
            value *= offset
            value += coefficient
        return (value[0] if curves == 1 else value.sum(0))[:, None]
    # With several values a point, a sparse product is quicker than a look-up for each.
    rows = outputs.shape[1]
    powers = np.ones((rows, 4, curves), dtype=table.dtype)
    places = np.empty(powers.shape, dtype=np.int32)
    places[:, 0] = start.T
    for power in range(1, 4):
        np.multiply(powers[:, power - 1], offset.T, out=powers[:, power])
        np.add(places[:, 0], power * curves * cells, out=places[:, power])
    ends = np.arange(rows + 1, dtype=np.int32) * (4 * curves)
    weights = csr_array((powers.ravel(), places.ravel(), ends), (rows, 4 * curves * cells))
    return weights @ table.reshape(-1, width)
