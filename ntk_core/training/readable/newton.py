"""The linear algebra of Newton's steps.

Shapes: R coefficients.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack
from scipy.optimize import nnls

from ntk_core._typing import Floats

_JITTER = 2e-5
_CG_STEPS = 12
_CG_TOLERANCE = 0.01


def steadied(gram: Floats) -> Floats:
    """Raise the diagonal of (..., R, R) Gram matrices, which float32 may have left indefinite."""
    return gram * (1 + _JITTER * np.eye(gram.shape[-1]))


def inverse(precision: Floats) -> Floats:
    """Invert a positive definite matrix."""
    half, _ = lapack.dpotri(cho_factor(precision, check_finite=False)[0])
    return np.triu(half) + np.triu(half, 1).T


def freedom_of(gram: Floats) -> float:
    """Return the effective number of standard normal coefficients behind an (R, R) Gram matrix."""
    return float(len(gram) - inverse(steadied(gram) + np.eye(len(gram))).trace())


def constrained_step(hessian: Floats, gradient: Floats, rows: Floats, slack: Floats) -> Floats:
    """Return the Newton step that keeps ``rows @ step + slack`` at zero or above.

    The dual of this quadratic programme is a non-negative least-squares problem.
    """
    factor = cho_factor(hessian, check_finite=False)
    step = cho_solve(factor, gradient, check_finite=False)
    if (margin := rows @ step + slack).min(initial=0) >= 0:
        return step
    moves = cho_solve(factor, rows.T, check_finite=False)
    dual = rows @ moves
    root = np.linalg.cholesky(dual + 1e-9 * np.diag(dual.diagonal() + 1e-9))
    return step + moves @ nnls(root.T, -np.linalg.solve(root, margin), maxiter=50 * len(dual))[0]


def conjugate_gradients(
    times: Callable[[Floats], Floats], precondition: Callable[[Floats], Floats], gradient: Floats
) -> Floats:
    """Return a truncated Newton step, given the product of the Hessian with a vector."""
    step, residual = np.zeros_like(gradient), gradient
    direction = precondition(residual)
    size = first = np.vdot(residual, direction)
    for _ in range(_CG_STEPS):
        if size <= _CG_TOLERANCE * first:
            break
        bent = times(direction)
        length = size / np.vdot(direction, bent)
        step, residual = step + length * direction, residual - length * bent
        smoothed = precondition(residual)
        size, last = np.vdot(residual, smoothed), size
        direction = smoothed + size / last * direction
    return step
