"""Fit the terms and trees of a model together, by damped Gauss-Newton steps.

Shapes: K latents, N rows, R linear coefficients of each latent, P parameters of a tree.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.linalg import block_diag

from ntk_core._typing import Floats
from ntk_core.training.readable.candidate import Candidate
from ntk_core.training.readable.glm import (
    Likelihood,
    conjugate_gradients,
    constrained_step,
    gram,
    inverse,
    single,
)
from ntk_core.training.readable.soft_tree import SoftTree

_FIRST_DAMPING = 0.3
# Damping follows the prior, and this much of the data's curvature.
_DAMPED_CURVATURE = 0.005


def refine(model: Candidate, likelihood: Likelihood, steps: int, tolerance: float) -> Candidate:
    """Step until the objective gains less than ``tolerance`` nats."""
    damping = _FIRST_DAMPING
    for _ in range(steps):
        system = _System(model, likelihood)
        before = model.cost(likelihood) if system.is_feasible else np.inf
        for _ in range(4):
            step = system.step(damping)
            for length in (1.0, 0.4):
                moved = system.moved(length * step)
                if (after := moved.cost(likelihood)) < before:
                    break
            damping *= 0.4 if length == 1 else 2.5
            if after < before:
                model = moved
                break
            damping *= 4
        if before - after < tolerance:
            break
    return model


@dataclass(frozen=True, eq=False)
class _TreeBlock:
    """One tree's part of the objective's quadratic model.

    Attributes:
        jacobian: (P, N), of its output.
        curvature: (N,), of the likelihood in its output.
        gradient: (P,), pointing downhill.
    """

    tree: SoftTree
    jacobian: Floats
    curvature: Floats
    gradient: Floats

    @classmethod
    def of(cls, tree: SoftTree, residual: Floats, curvature: Floats) -> _TreeBlock:
        jacobian = tree.jacobian()
        gradient = jacobian @ residual - (tree.parameters - tree.prior_mean)
        return cls(tree, jacobian, curvature, gradient)


def _damped_prior(damping: float, of_data: Floats) -> Floats:
    """Return a tree's prior precision with damping added, given its (P, P) Hessian in the data."""
    own = _DAMPED_CURVATURE * of_data.diagonal()
    return np.diag(1 + damping * (1 + own + own.mean()))


class _System:
    """The objective's quadratic model at one point.

    A step lists the (K, R) linear coefficients, then each tree's parameters. The linear ones are
    the intercept, the terms' and, with several latents, each tree's loading.
    """

    def __init__(self, model: Candidate, likelihood: Likelihood) -> None:
        self.model, self.likelihood = model, likelihood
        self.mean = likelihood.link.mean(model.latent)
        self.is_single = len(self.mean) == 1
        terms, trees = model.terms, model.trees
        loaded = () if self.is_single else trees
        ones = np.ones(model.rows, np.float32)
        self.design = np.vstack([ones, *(t.design for t in terms), *(t.output for t in loaded)])
        coefficients = [*(term.coefficients for term in terms), *(tree.loading for tree in loaded)]
        self.linear = np.column_stack([model.intercept, *coefficients])
        self.ends = np.cumsum([self.linear.size, *(len(tree.parameters) for tree in trees)])

        # Only the terms have a prior. The ridge on the others just steadies the step.
        self.ridge, prior = np.ones(len(self.design)), np.zeros(len(self.design))
        self.ridge[0], prior[1 : len(prior) - len(loaded)] = 1e-3, 1
        residual = likelihood.residual(self.mean)
        self.blocks = [
            _TreeBlock.of(
                tree,
                single(tree.loading) @ residual,
                likelihood.curvature_along(self.mean, tree.loading),
            )
            for tree in trees
        ]
        of_linear = residual @ self.design.T - prior * self.linear
        self.gradient = np.concatenate([of_linear.ravel(), *(b.gradient for b in self.blocks)])

        self.constraints = np.zeros((0, len(self.gradient)))
        if any(table.direction for table in model.tables):
            parts = (*(term.constraints() for term in terms), *(t.constraints() for t in trees))
            self.constraints = block_diag(np.zeros((0, 1)), *parts)
        point = np.concatenate([self.linear.ravel(), *(tree.parameters for tree in trees)])
        self.slack = self.constraints @ point
        self.is_feasible = self.slack.min(initial=0) > -1e-6

    def moved(self, step: Floats) -> Candidate:
        linear, *steps = np.split(step, self.ends[:-1])
        linear = self.linear + linear.reshape(self.linear.shape)
        ends = np.cumsum([1, *(term.root.shape[1] for term in self.model.terms)])
        intercept, *coefficients, loadings = np.split(linear, ends, axis=1)
        pairs = zip(self.model.terms, coefficients, strict=True)
        terms = tuple(replace(term, coefficients=own) for term, own in pairs)
        trees = []
        for t, (tree, own) in enumerate(zip(self.model.trees, steps, strict=True)):
            tree = tree.with_parameters(tree.parameters + own)
            if not self.is_single:
                tree = replace(tree, loading=loadings[:, t] / np.linalg.norm(loadings[:, t]))
            trees.append(tree)
        return replace(self.model, intercept=intercept[:, 0], terms=terms, trees=tuple(trees))

    def step(self, damping: float) -> Floats:
        """``damping`` holds back the trees' parameters, in proportion to their curvature."""
        return self._exact_step(damping) if self.is_single else self._truncated_step(damping)

    @cached_property
    def _joint_gram(self) -> Floats:
        design = np.vstack([self.design, *(block.jacobian for block in self.blocks)])
        return gram(design, self.likelihood.curvature(self.mean)[0])

    def _exact_step(self, damping: float) -> Floats:
        joint = self._joint_gram
        penalties = (_damped_prior(damping, joint[a:b, a:b]) for a, b in pairwise(self.ends))
        hessian = joint + block_diag(np.diag(self.ridge), *penalties)
        return constrained_step(hessian, self.gradient, self.constraints, self.slack)

    @cached_property
    def _diagonal_blocks(self) -> tuple[Floats, list[Floats]]:
        """The inverse Hessian of each latent's linear coefficients, and each tree's Gram matrix."""
        rows = self.likelihood.curvature(self.mean)
        linear = np.stack([inverse(gram(self.design, row) + np.diag(self.ridge)) for row in rows])
        return linear, [gram(block.jacobian, block.curvature) for block in self.blocks]

    def _truncated_step(self, damping: float) -> Floats:
        """With several latents the Hessian is too large to form, so its blocks precondition."""
        covariances, grams = self._diagonal_blocks
        penalties = [_damped_prior(damping, own) for own in grams]
        inverses = list(map(inverse, map(np.add, grams, penalties)))
        jacobians, first = [block.jacobian for block in self.blocks], len(self.design) - len(grams)
        loadings = self.linear[:, first:]

        def split(vector: Floats) -> tuple[Floats, list[Floats]]:
            linear, *trees = np.split(vector, self.ends[:-1])
            return linear.reshape(self.linear.shape), trees

        def turning(linear: Floats) -> Floats:
            """A loading may only turn: its length would repeat the scale of the leaves."""
            linear = linear.copy()
            linear[:, first:] -= loadings * (loadings * linear[:, first:]).sum(0)
            return linear

        def precondition(vector: Floats) -> Floats:
            linear, trees = split(vector)
            linear = turning(np.matvec(covariances, turning(linear)))
            return np.concatenate([linear.ravel(), *map(np.matmul, inverses, trees)])

        def times(vector: Floats) -> Floats:
            linear, trees = split(vector)
            change = single(linear) @ self.design
            if outputs := list(map(np.matmul, map(single, trees), jacobians)):
                change += single(loadings) @ np.stack(outputs)
            bent = self.likelihood.hessian_times(self.mean, change)
            parts = zip(jacobians, single(loadings.T) @ bent, penalties, trees, strict=True)
            own = (jacobian @ row + penalty @ part for jacobian, row, penalty, part in parts)
            return np.concatenate([(bent @ self.design.T + self.ridge * linear).ravel(), *own])

        return conjugate_gradients(times, precondition, self.gradient)
