from itertools import permutations

import numpy as np
import pytest

from ntk_core.explanations.shapley.coalitions import choose_design


def by_every_order(worth, columns):
    values = np.zeros(columns)
    orders = list(permutations(range(columns)))
    for order in orders:
        members = np.zeros(columns, dtype=bool)
        for column in order:
            before = worth(members)
            members[column] = True
            values[column] += worth(members) - before
    return values / len(orders)


@pytest.mark.parametrize("columns", range(1, 7))
def test_a_full_design_gives_the_shapley_values_of_any_game(columns):
    table = np.random.default_rng(columns).normal(size=2**columns)

    def worth(members):
        return table[members @ 2 ** np.arange(columns)]

    design = choose_design(columns, 64)
    assert len(np.unique(design.members, axis=0)) == len(design.members) == 2**columns
    assert design.weights @ worth(design.members) == pytest.approx(by_every_order(worth, columns))


@pytest.mark.parametrize("size", [32, 128, 256, 1024])
@pytest.mark.parametrize("columns", [5, 6, 9, 11, 20, 21, 42, 43, 170, 200])
def test_a_sampled_design_splits_pairwise_interactions_exactly(columns, size):
    pairs = np.random.default_rng(0).normal(size=(columns, columns))
    design = choose_design(columns, size)
    members = design.members.astype(float)
    worths = 3 + np.einsum("mi,ij,mj->m", members, pairs, members)
    assert design.weights @ worths == pytest.approx((pairs.sum(0) + pairs.sum(1)) / 2, abs=1e-7)
    assert len(members) <= max(size, 2 * columns)
    assert not members[0].any()
