"""The posterior over a card's numbers, against a dense GPyTorch GP with the same kernel."""

import gpytorch
import numpy as np
import pandas as pd
import pytest
import torch
from scipy.optimize import approx_fprime
from scipy.special import expit

from ntk_core import NeuralTreeClassifier, NeuralTreeRegressor
from ntk_core.features.points import PointsTable
from ntk_core.gp.card_posterior import gate_prior
from tests.handmade import posterior_on, slot_rows

ROWS = 500
rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(ROWS + 40, 3))).add_prefix("x")
X["kind"] = rng.choice(list("abcd"), len(X))
SIGNAL = 2 * X["x0"] * (X["x1"] > 0) + np.abs(X["x2"]) + (X["kind"] == "a")


class DenseGP(gpytorch.models.ExactGP):
    def __init__(self, features, noise):
        likelihood = gpytorch.likelihoods.FixedNoiseGaussianLikelihood(noise)
        super().__init__(features, torch.zeros(len(features)).double(), likelihood)
        self.kernel = gpytorch.kernels.LinearKernel()
        self.double().kernel.variance = 1.0

    def forward(self, features):
        zeros = torch.zeros(len(features)).double()
        return gpytorch.distributions.MultivariateNormal(zeros, self.kernel(features))


def kernel_features(model, cells):
    """Return rows whose inner products are the prior covariance. Gates go by finite differences."""
    gp, inputs = model.gp_, model.inputs(cells)
    priors = iter(gp.posterior.priors)
    features = [np.ones((len(cells), 1)) @ next(priors)]
    features += [PointsTable(t.at, t.slots, next(priors)).read(cells).T for t in gp.terms]
    for tree in gp.trees:
        features.append(tree.route(inputs).paths.T @ next(priors))
        for table in tree.tables:

            def output(points, tree=tree, table=table):
                # Squeezed a little, no row sits on a corner of its ramp.
                inside = 0.5 + 0.9999 * (points[:, None] - 0.5)
                moved = tree.with_tables({table: PointsTable(table.at, table.slots, inside)})
                return moved.route(inputs).contribution[:, 0]

            root = gate_prior(tree, table, slot_rows(table, model.inputs(cells[:ROWS])))
            features.append(approx_fprime(table.points[:, 0], output, 1e-6) @ root)
    return torch.from_numpy(np.hstack(features))


def dense_variance(model, cells, noise):
    features = kernel_features(model, cells)
    dense = DenseGP(features[:ROWS], torch.from_numpy(noise)).eval()
    with gpytorch.settings.fast_computations(False, False, False), torch.no_grad():
        return dense(features[ROWS:]).variance.numpy()


@pytest.mark.parametrize("preset", ["readable", "scorecard"])
def test_a_classifiers_variance_is_laplaces(preset):
    y = np.random.default_rng(1).random(len(X)) < expit(2 * SIGNAL - 2)
    model = NeuralTreeClassifier(preset).fit(X[:ROWS], y[:ROWS])
    assert bool(model.gp_.trees) == (preset == "readable")
    cells, noise = model.read_cells(X), 1 / model.predict_proba(X[:ROWS]).prod(1)
    expected = dense_variance(model, cells, noise) + model.gp_.posterior.unprinted_variance
    np.testing.assert_allclose(model.latent_variance(cells[ROWS:])[:, 0], expected, rtol=0.03)


def test_a_regressions_variance_is_the_exact_gps():
    y = 100 * (SIGNAL + 0.3 * np.random.default_rng(1).normal(size=len(X)))
    model = NeuralTreeRegressor().fit(X[:ROWS], y[:ROWS])
    gp, cells, noise = model.gp_, model.read_cells(X), np.full(ROWS, model.noise_variance_)
    inputs = model.inputs(cells[:ROWS])
    posterior = posterior_on(gp.terms, gp.trees, gp.posterior.priors, inputs, 1 / noise)
    found = posterior.variance(model.inputs(cells[ROWS:]), gp.outputs)[:, 0]
    np.testing.assert_allclose(found, dense_variance(model, cells, noise), rtol=1e-3)
    np.testing.assert_allclose(model.latent_variance(cells[ROWS:])[:, 0], found, rtol=0.35)
