"""Fit the terms and trees of a model together, by damped Gauss-Newton steps.

Shapes: K latents, R linear coefficients of each latent, P parameters of a tree.
"""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.linalg import block_diag

from ntk_core._typing import Floats
from ntk_core.training.readable.candidate import Candidate
from ntk_core.training.readable.design import Design
from ntk_core.training.readable.fit import Fit
from ntk_core.training.readable.likelihood import Likelihood
from ntk_core.training.readable.located import single
from ntk_core.training.readable.newton import (
    conjugate_gradients,
    constrained_step,
    inverse,
    steadied,
)

_FIRST_DAMPING = 0.3
# Damping follows the prior, and this much of the data's curvature.
_DAMPED_CURVATURE = 0.005


def refine(model: Candidate, likelihood: Likelihood, steps: int, tolerance: float) -> Candidate:
    """Step until the objective gains less than ``tolerance`` nats."""
    damping = _FIRST_DAMPING
    for _ in range(steps):
        system = _System(model, likelihood)
        before = likelihood.cost(model) if system.is_feasible else np.inf
        for _ in range(4):
            step = system.step(damping)
            for length in (1.0, 0.4):
                moved = system.moved(length * step)
                if (after := likelihood.cost(moved)) < before:
                    break
            damping *= 0.4 if length == 1 else 2.5
            if after < before:
                model = moved
                break
            damping *= 4
        if before - after < tolerance:
            break
    return model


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
        self.is_single = likelihood.latents == 1
        terms, trees = model.terms, model.trees
        loaded = () if self.is_single else trees
        self.linear = np.column_stack([model.coefficients, *(tree.loading for tree in loaded)])
        self.ends = np.cumsum([self.linear.size, *(len(tree.parameters) for tree in trees)])

        # Only the terms have a prior. The ridge on the others just steadies the step.
        self.ridge, prior = np.ones(self.linear.shape[1]), np.zeros(self.linear.shape[1])
        self.ridge[0], prior[1 : len(prior) - len(loaded)] = 1e-3, 1
        gradient, grams = likelihood.total(_joint if self.is_single else _in_blocks, model)
        of_trees = (tree.parameters - tree.prior_mean for tree in trees)
        self.gradient = gradient - np.concatenate([(prior * self.linear).ravel(), *of_trees])
        self.grams = list(map(steadied, grams))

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

    def _exact_step(self, damping: float) -> Floats:
        (joint,) = self.grams
        penalties = (_damped_prior(damping, joint[a:b, a:b]) for a, b in pairwise(self.ends))
        hessian = joint + block_diag(np.diag(self.ridge), *penalties)
        return constrained_step(hessian, self.gradient, self.constraints, self.slack)

    def _truncated_step(self, damping: float) -> Floats:
        """With several latents the Hessian is too large to form, so its blocks precondition."""
        of_latents, grams = self.grams[: len(self.linear)], self.grams[len(self.linear) :]
        covariances = np.stack([inverse(own + np.diag(self.ridge)) for own in of_latents])
        penalties = [_damped_prior(damping, own) for own in grams]
        inverses = list(map(inverse, map(np.add, grams, penalties)))
        first = len(self.ridge) - len(grams)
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
            of_data = self.likelihood.total(_hessian_times, self.model, linear, trees)
            of_trees = map(np.matmul, penalties, trees)
            return of_data + np.concatenate([(self.ridge * linear).ravel(), *of_trees])

        return conjugate_gradients(times, precondition, self.gradient)


def _joint(fit: Fit) -> tuple[Floats, list[Floats]]:
    """Of one latent, return the gradient and the Gram matrix of all the parameters."""
    model, rows = fit.model, fit.rows
    of_trees = [block for route in model.routes(rows) for block in route.jacobian()]
    design = Design([*model.blocks(rows), *of_trees], len(rows)) if of_trees else model.design(rows)
    grams = fit.grams(design)
    return design.totals(fit.residual)[0], grams


def _in_blocks(fit: Fit) -> tuple[Floats, list[Floats]]:
    """Of several, return the gradient, and the Gram matrix of each latent and each tree."""
    linear, jacobians = _designs(fit)
    grams = fit.grams(linear)
    for tree, jacobian in zip(fit.model.trees, jacobians, strict=True):
        along = fit.curvature_along(tree.loading)
        grams.append(jacobian.gram(along, fit.unsure(along)))
    return _totals(fit, fit.residual), grams


def _hessian_times(fit: Fit, of_linear: Floats, of_trees: list[Floats]) -> Floats:
    linear, jacobians = _designs(fit)
    change = linear.times(of_linear)
    for tree, jacobian, own in zip(fit.model.trees, jacobians, of_trees, strict=True):
        change += single(tree.loading)[:, None] * jacobian.times(own[None])
    return _totals(fit, fit.hessian_times(change))


def _totals(fit: Fit, values: Floats) -> Floats:
    """Take (K, N) values in the latents back to the parameters."""
    linear, jacobians = _designs(fit)
    pairs = zip(fit.model.trees, jacobians, strict=True)
    of_trees = (own.totals(single(tree.loading)[None] @ values)[0] for tree, own in pairs)
    return np.concatenate([linear.totals(values).ravel(), *of_trees])


def _designs(fit: Fit) -> tuple[Design, list[Design]]:
    """Return the design of the linear coefficients and loadings, and each tree's Jacobian."""
    model, rows = fit.model, fit.rows

    def make() -> tuple[Design, list[Design]]:
        routes = model.routes(rows)
        linear = Design([*model.blocks(rows), *(own.output[None] for own in routes)], len(rows))
        return linear, [Design(route.jacobian(), len(rows)) for route in routes]

    return rows.remembered(_designs, [model], make, 1)
