"""Fit the terms and trees of a model together, by damped Gauss-Newton steps.

The objective is the likelihood, the priors, and a penalty on the gap between each tree and its
printed rules. That penalty steepens just the gates whose softness changes answers.

Shapes: K latents, N rows, R linear coefficients of each latent, P parameters of a tree.
"""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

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

_FIRST_DAMPING = 0.3
# Damping follows the prior, and this much of the data's curvature.
_DAMPED_CURVATURE = 0.005


def refine(
    model: Candidate, likelihood: Likelihood, rule_weight: float, steps: int, tolerance: float
) -> Candidate:
    """Step until the objective gains less than ``tolerance`` nats."""
    damping = _FIRST_DAMPING
    for _ in range(steps):
        system = _System(model, likelihood, rule_weight)
        before = system.objective(model) if system.is_feasible else np.inf
        for _ in range(4):
            step = system.step(damping)
            for length in (1.0, 0.4):
                if (after := system.objective(moved := system.moved(length * step))) < before:
                    break
            damping *= 0.4 if length == 1 else 2.5
            if after < before:
                model = moved
                break
            damping *= 4
        if before - after < tolerance:
            break
    return model


class _System:
    """The objective's quadratic model at one point.

    A step lists the (K, R) linear coefficients, then each tree's parameters. The linear ones are
    the intercept, the terms' and, with several latents, each tree's loading.
    """

    def __init__(self, model: Candidate, likelihood: Likelihood, rule_weight: float) -> None:
        self.model, self.likelihood, trees = model, likelihood, model.trees
        self.mean = likelihood.mean(model.latent)
        self.is_single = len(self.mean) == 1
        loaded = () if self.is_single else trees
        ones = np.ones((1, model.rows), np.float32)
        self.design = np.vstack(
            [ones, *(t.design for t in model.terms), *(t.output for t in loaded)]
        )
        self.loadings = np.array([tree.loading for tree in trees]).reshape(-1, len(self.mean)).T
        terms = [term.coefficients for term in model.terms]
        self.linear = np.hstack([model.intercept[:, None], *terms, self.loadings[:, : len(loaded)]])
        self.ends = np.cumsum([self.linear.size, *(len(tree.parameters) for tree in trees)])
        self.ridge = np.ones(len(self.design))
        self.ridge[0] = 1e-3
        penalised = np.zeros(len(self.design))
        penalised[1 : len(penalised) - len(loaded)] = 1

        residual = likelihood.residual(self.mean)
        gradients = [(residual @ self.design.T - penalised * self.linear).ravel()]
        self.jacobians, self.curvatures, self.penalties = [], [], []
        for tree in trees:
            loading = single(tree.loading)
            curvature = likelihood.curvature_along(self.mean, loading)
            jacobian, _ = tree.jacobian()
            of_gap = jacobian.copy()
            of_gap[-len(tree.leaves) :] -= tree.reach(tree.logits >= 0)[len(tree.cuts) :]
            pull = rule_weight * (of_gap @ (curvature * (tree.output - tree.rule_output)))
            pull = pull + (tree.parameters - tree.prior_mean) / tree.prior_scale**2
            gradients.append(jacobian @ (loading @ residual) - pull)
            self.jacobians.append(jacobian)
            self.curvatures.append(curvature)
            self.penalties.append(
                rule_weight * gram(of_gap, curvature) + np.diag(tree.prior_scale**-2)
            )
        self.rule_weight, self.gradient = rule_weight, np.concatenate(gradients)

        self.constraints = np.zeros((0, len(self.gradient)))
        tables = [*model.terms, *(table for tree in trees for table in tree.tables)]
        if any(table.direction for table in tables):
            blocks = (part.constraints() for part in (*model.terms, *trees))
            self.constraints = block_diag(np.zeros((0, 1)), *blocks)
        self.slack = self.constraints @ np.concatenate(
            [self.linear.ravel(), *(t.parameters for t in trees)]
        )
        self.is_feasible = self.slack.min(initial=0) > -1e-6

    def objective(self, model: Candidate) -> float:
        pairs = zip(model.trees, self.curvatures, strict=True)
        gap = sum(float(np.square(tree.output - tree.rule_output) @ c) for tree, c in pairs)
        return self.likelihood.nats(model.latent) + model.prior_nats + self.rule_weight * gap / 2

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
        return Candidate(self.model.rows, intercept[:, 0], terms, tuple(trees))

    def step(self, damping: float) -> Floats:
        """``damping`` holds back the trees' parameters, in proportion to their curvature."""
        return self._exact_step(damping) if self.is_single else self._truncated_step(damping)

    def _damped(self, damping: float, blocks: list[Floats]) -> list[Floats]:
        damped = []
        for tree, penalty, block in zip(self.model.trees, self.penalties, blocks, strict=True):
            own = _DAMPED_CURVATURE * block.diagonal() * tree.prior_scale**2
            damped.append(penalty + np.diag(damping * (1 + own + own.mean()) / tree.prior_scale**2))
        return damped

    @cached_property
    def _joint_gram(self) -> Floats:
        design = np.vstack([self.design, *self.jacobians])
        return gram(design, self.likelihood.curvature(self.mean)[0])

    def _exact_step(self, damping: float) -> Floats:
        joint = self._joint_gram
        blocks = [joint[a:b, a:b] for a, b in zip(self.ends[:-1], self.ends[1:], strict=True)]
        hessian = joint + block_diag(np.diag(self.ridge), *self._damped(damping, blocks))
        return constrained_step(hessian, self.gradient, self.constraints, self.slack)

    @cached_property
    def _blocks(self) -> tuple[Floats, list[Floats]]:
        """The inverse Hessian of each latent's linear coefficients, and each tree's Gram matrix."""
        rows = self.likelihood.curvature(self.mean)
        linear = np.stack([inverse(gram(self.design, row) + np.diag(self.ridge)) for row in rows])
        return linear, list(map(gram, self.jacobians, self.curvatures))

    def _truncated_step(self, damping: float) -> Floats:
        covariances, blocks = self._blocks
        penalties = self._damped(damping, blocks)
        inverses = [
            inverse(block + penalty) for block, penalty in zip(blocks, penalties, strict=True)
        ]
        loadings, first = single(self.loadings), len(self.design) - len(blocks)

        def split(vector: Floats) -> tuple[Floats, list[Floats]]:
            linear, *trees = np.split(vector, self.ends[:-1])
            return linear.reshape(self.linear.shape), trees

        def turning(linear: Floats) -> Floats:
            """A loading may only turn: its length would repeat the scale of the leaves."""
            linear = linear.copy()
            linear[:, first:] -= self.loadings * (self.loadings * linear[:, first:]).sum(0)
            return linear

        def precondition(vector: Floats) -> Floats:
            linear, trees = split(vector)
            linear = turning(np.matvec(covariances, turning(linear)))
            return np.concatenate([linear.ravel(), *map(np.matmul, inverses, trees)])

        def times(vector: Floats) -> Floats:
            linear, trees = split(vector)
            change = single(linear) @ self.design
            if trees:
                change += loadings @ np.stack(
                    list(map(np.matmul, map(single, trees), self.jacobians))
                )
            bent = self.likelihood.hessian_times(self.mean, change)
            parts = zip(self.jacobians, loadings.T @ bent, penalties, trees, strict=True)
            own = (jacobian @ row + penalty @ part for jacobian, row, penalty, part in parts)
            return np.concatenate([(bent @ self.design.T + self.ridge * linear).ravel(), *own])

        return conjugate_gradients(times, precondition, self.gradient)
