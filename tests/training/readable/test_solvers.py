"""The trainer's numerical parts, each against an independent computation."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import LinearConstraint, approx_fprime, minimize
from sklearn.linear_model import LogisticRegression

from ntk_core.chunks.local import InMemory
from ntk_core.features.learning import learn_encoder
from ntk_core.gp.links import Identity, link_of_classes
from ntk_core.training.progress import Creep, Stage
from ntk_core.training.readable.coarsening import Coarsenings
from ntk_core.training.readable.design import Design
from ntk_core.training.readable.located import Located
from ntk_core.training.readable.newton import constrained_step
from ntk_core.training.readable.problem import Census, Problem
from ntk_core.training.readable.refinement import refine
from ntk_core.training.readable.route import Route
from ntk_core.training.readable.soft_tree import Level, SoftTree
from ntk_core.training.readable.terms import fit_terms
from ntk_core.training.task import Batch, Shaping, TrainingRows

ROWS = 400
rng = np.random.default_rng(0)
X = pd.DataFrame({"a": rng.normal(size=ROWS), "b": rng.normal(size=ROWS)})
X["c"] = rng.choice(list("pqrst"), ROWS)
SIGNAL = (np.abs(X["a"]) + 0.5 * X["b"] + X["c"].isin(["p", "q"]) - 1.2).to_numpy()
NOISY = SIGNAL + 0.5 * rng.normal(size=ROWS)


ENCODER = learn_encoder(X)
CELLS = ENCODER.read(X)
LOCATED = Located(Batch(CELLS, CELLS[:, :1], np.ones(ROWS)))


def fitted(link, target):
    """The rows come in three batches."""
    amounts = target[0] if isinstance(link, Identity) else None
    whole = Batch(CELLS, target.T, np.ones(ROWS), amounts)
    parts = (whole.take(slice(start, start + 150)) for start in range(0, ROWS, 150))
    rows = TrainingRows(ENCODER, InMemory(parts), 0, 1, None, {}, amounts is None)
    return fit_terms(Problem.of(Census.of(rows, Shaping()), link), Creep(Stage()))


def design_of(model):
    return np.vstack([term.slots.read(term.root, CELLS[:, term.at]) for term in model.terms])


def test_the_additive_fit_is_a_dense_gps_posterior_mean():
    fit, model = fitted(Identity(), NOISY[None])
    model = refine(model, fit.likelihood, 3, 0)
    design = design_of(model)
    kernel = design.T @ design + 1e4
    dense = kernel @ np.linalg.solve(kernel + fit.likelihood.noise * np.eye(ROWS), NOISY)
    np.testing.assert_allclose(model.latent(LOCATED)[0], dense, atol=2e-3)
    assert fit.likelihood.noise == pytest.approx(0.25, rel=0.2)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_terms_of_classes_are_a_penalised_logistic_regression(classes):
    labels = pd.qcut(NOISY, classes, labels=False)
    target = np.eye(classes)[labels].T[classes == 2 :]
    fit, model = fitted(link_of_classes(len(target)), target)
    model = refine(model, fit.likelihood, 10, 0)
    design = design_of(model).T
    expected = LogisticRegression(tol=1e-9, max_iter=2000).fit(design, labels).predict_proba(design)
    np.testing.assert_allclose(
        fit.likelihood.link.mean(model.latent(LOCATED))[-1], expected[:, -1], atol=3e-3
    )


def test_a_trees_jacobian_matches_finite_differences():
    _, model = fitted(Identity(), NOISY[None])
    levels = tuple(Level.of(term, 0.1, -0.3) for term in model.terms)
    root, coefficients = np.random.default_rng(1).normal(size=(8, 8)), np.linspace(-0.3, 0.3, 8)
    tree = SoftTree(levels, root, coefficients, np.ones(1))
    numeric = approx_fprime(
        tree.parameters, lambda p: Route(tree.with_parameters(p), LOCATED).output, 2e-4
    )
    route = Route(tree, LOCATED)
    jacobian = Design(route.jacobian(), ROWS).times(np.eye(len(tree.parameters)))
    # A row on a ramp's corner has no gradient to match.
    is_smooth = np.all([np.abs(np.abs(lead) - 0.5) > 0.002 for lead in route.leads], axis=0)
    assert 0 < np.mean(np.abs(route.leads[0]) > 0.5) < 1
    np.testing.assert_allclose(jacobian.T[is_smooth], numeric[is_smooth], atol=0.02)


@pytest.mark.parametrize("seed", range(3))
def test_the_constrained_step_solves_its_quadratic_programme(seed):
    rng = np.random.default_rng(seed)
    root, gradient, rows = rng.normal(size=(9, 6)), rng.normal(size=6) * 5, rng.normal(size=(4, 6))
    hessian, slack = root.T @ root, rng.normal(size=4)
    expected = minimize(
        lambda x: x @ hessian @ x / 2 - gradient @ x,
        np.zeros(6),
        constraints=LinearConstraint(rows, -slack),
        tol=1e-12,
    )
    step = constrained_step(hessian, gradient, rows, slack)
    np.testing.assert_allclose(step, expected.x, atol=1e-4)


@pytest.mark.parametrize("column", [0, 2])
def test_a_coarser_table_costs_what_it_promises_and_the_first_step_is_the_cheapest(column):
    term, weights = fitted(Identity(), NOISY[None])[1].terms[column], np.ones(ROWS)
    options = Coarsenings.of(term, LOCATED.metric(term, weights))

    def cost(slots):
        tables = term, term.projected(slots, options.metric)
        before, after = (own.slots.read(own.values, CELLS[:, column]) for own in tables)
        return np.square(after - before).sum() / 2

    np.testing.assert_allclose(list(map(cost, options.slots)), options.nats[:-1], 1e-3, 1e-4)
    knots, groups = term.slots.knots, term.slots.groups
    others = [replace(term.slots, knots=own) for own in combinations(knots, max(len(knots) - 1, 1))]
    for one, other in combinations(groups, 2):
        rest = (group for group in groups if group not in (one, other))
        others.append(replace(term.slots, groups=(one + other, *rest)))
    assert options.nats[1] == pytest.approx(min(map(cost, others)), rel=1e-2, abs=1e-5)
