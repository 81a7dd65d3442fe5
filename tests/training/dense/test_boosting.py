import pytest
import torch

from ntk_core.gp.grid import GRID_SIZE
from ntk_core.training.dense.base_learners import fit_boosted, fit_linear
from ntk_core.training.dense.boosting import Growth, boost, soften
from ntk_core.training.dense.examples import Examples
from ntk_core.training.dense.likelihoods import Gaussian, Softmax
from ntk_core.training.progress import Stage


def examples(classes, label):
    x = torch.randn(300, 3, generator=torch.Generator().manual_seed(0))
    target = torch.eye(classes)[label(x)].T if classes else label(x)[None].float()
    likelihood = Softmax() if classes else Gaussian()
    return Examples(x, target, torch.ones(300), torch.arange(3), likelihood, 300)


def grow(rows, trees, leaves, rate):
    allowed = torch.ones(trees, 3, dtype=torch.bool)
    return boost(rows, Growth(trees, leaves, 4, rate, 300, 1.0), allowed, torch.Generator())


@pytest.mark.parametrize("classes", [0, 4])
def test_steep_gates_and_curves_restate_the_greedy_trees(classes):
    rows = examples(classes, lambda x: (x > 0.3).sum(1))
    trees = grow(rows, 3, 8, 0.5)
    expected = rows.baseline[:, None].repeat(1, 300)
    for tree in trees:
        numbers = [node.number for node in tree.shape.nodes]
        for i, row in enumerate(rows.x):
            at = tree.shape.root
            while not tree.shape.is_leaf(at):
                q = numbers.index(at)
                at = tree.shape.children[at][int(row[tree.features[q]] > tree.thresholds[q])]
            expected[:, i] += tree.effects[:, tree.shape.leaves.index(tree.shape.leaf_at(at))]
    torch.testing.assert_close(
        soften(trees, rows, 1e6, GRID_SIZE)(rows.x), expected, atol=0.03, rtol=0
    )


def test_a_one_node_tree_draws_the_ridge_line():
    rows = examples(0, lambda x: 2 * x[:, 0] - x[:, 2] + 1)
    error = (fit_linear(rows).model(rows.x) - rows.target).abs()
    assert error.quantile(0.95) < 0.1 * rows.target.std()


def test_boosting_that_stops_early_takes_more_and_shorter_steps():
    noise = torch.randn(300, generator=torch.Generator().manual_seed(1))
    rows = examples(0, lambda x: (x[:, 0] > 0) + noise)
    growth = Growth(trees=100, leaves=8, depth=4, rate=0.3, rows=150)
    model = fit_boosted(rows, torch.arange(len(rows)) % 4, growth, 1.0, 0, Stage()).model
    # Cross-validation finds its first checkpoint best, at ten trees.
    assert len(model.forest.shape.trees) == 40
    step = model(torch.tensor([[1.0, 0, 0], [-1.0, 0, 0]]))[0]
    assert step[0] - step[1] == pytest.approx(1, abs=0.4)
