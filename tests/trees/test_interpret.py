from dataclasses import FrozenInstanceError

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from ntk_core import InputError, interpret
from ntk_core.features.learning import learn_encoder, with_ramps
from tests.handmade import applicants, build, gate, random_model

X = applicants()
YOUNG = np.where(X["age"] < 30, "yes", "no")
COLUMNS = {
    "nodes": "tree node left right rule share",
    "leaves": "tree leaf value share rule",
    "effects": "tree leaf label effect",
    "paths": "row tree leaf label probability",
    "weights": "tree node column feature weight",
    "merges": "tree node reason max_change changed_share",
}


@pytest.fixture(scope="module")
def two_trees():
    """Tree 2 splits sharply on age and matters. Tree 1 leans softly on job, and hardly does."""
    soft = [gate(X, -0.5, job={"chef": 1}), gate(X), gate(X)]
    sharp = [gate(X, 2950, age=-100), gate(X, -50, job={"chef": 100}), gate(X, 0, rate=1e-4)]
    values = [0.1, 0.1, -0.1, -0.1, 1, 0.5, -0.5, -0.5]
    return interpret(build(X, soft + sharp, values, depth=2, classes=["no", "yes"]), X, YOUNG)


@pytest.mark.parametrize(
    "fitted",
    [
        "binary",
        "multiclass",
        "regression",
        "binary_trees",
        "multiclass_trees",
        "regression_trees",
        "ensemble",
        "networks",
        "treeless",
    ],
)
def test_the_frames_keep_their_contract(fitted, request):
    model, _, _, rows, y = request.getfixturevalue(fitted)
    result, shape = interpret(model, rows[:60], y[:60]), model.gp_.drawn.shape
    for name, columns in COLUMNS.items():
        assert set(columns.split()) <= set(getattr(result, name)), name
    assert len(result.nodes) == len(result.merges) == len(shape.node_index)
    assert len(result.paths) == 60 * len(result.leaves)
    assert len(result.effects) == len(result.leaves) * len(getattr(model, "classes_", "y"))
    np.testing.assert_allclose(result.paths.groupby(["row", "tree"])["probability"].sum(), 1)
    mean_paths = result.paths.groupby(["tree", "leaf"], sort=False)["probability"].mean()
    np.testing.assert_allclose(mean_paths, result.leaves["share"], atol=1e-12)
    assert set(result.weights["column"]) <= set(rows) - {"loan_id"}
    assert result.merges["max_change"].is_monotonic_increasing
    assert sorted(result.ranking) == sorted(shape.tree_index)
    assert result.rule_agreement <= 1
    assert all(all(result.reading(tree).sentences) for tree in result.ranking[:3])


def test_shares_values_and_effects_by_hand(two_trees):
    chef, young = X["job"] == "chef", X["age"] < 30
    nodes = two_trees.nodes.set_index(["tree", "node"])
    assert nodes.loc[(2, 3), ["left", "right"]].tolist() == [6, 7]
    assert nodes.loc[(1, 2), "share"] == pytest.approx(expit(chef - 0.5).mean())
    assert nodes.loc[(2, 2), "share"] == pytest.approx(0.25)
    leaves = two_trees.leaves.set_index(["tree", "leaf"])
    assert leaves.loc[(2, 1), "share"] == pytest.approx((chef & young).mean())
    assert leaves.loc[(2, 1), "rule"] == 'age < 30; then job is "chef"'
    assert leaves.loc[(2, 2), "value"] == 0.5
    effects = two_trees.effects.set_index(["tree", "leaf", "label"])["effect"]
    assert effects[2, 2].to_dict() == pytest.approx({"no": -1, "yes": 1})


def test_trees_are_ranked_by_how_far_they_move_the_prediction(two_trees):
    added = np.where(X["age"] < 30, np.where(X["job"] == "chef", 2, 1), -1)
    assert two_trees.ranking == [2, 1]
    assert two_trees.leading_trees == [2]
    assert two_trees.trees["mean_effect"][0] == pytest.approx(np.abs(added - added.mean()).mean())


def test_the_reading_names_what_matters_and_what_does_not(two_trees):
    reading = two_trees.reading(2)
    assert reading.tree.endswith("It has 3 nodes, on age, job and rate.")
    assert reading.nodes == "The tree rests most on node 1 (age), then on node 2 (job)."
    assert reading.minor.startswith("Node 3 matters little")
    assert reading.leaves.startswith("The leaves that matter most are leaf 2 (")
    assert 'age < 30; then job is "clerk"' in reading.routes[0]
    assert "separate the classes" in reading.paths
    assert two_trees.reading(1).paths == "No single leaf clearly separates the classes."


def test_a_small_leaf_value_can_matter_most():
    bump = 3 * np.exp(-((np.linspace(-11 / 9, 11 / 9, 12) / 0.3) ** 2))[None, :, None]
    gates = [gate(X, 2950, age=-100), gate(X, 100), gate(X, -50, job={"chef": 100})]
    result = interpret(build(X, gates, [0, 0.5, 1, -1], depth=2, curves=bump), X, X["age"])
    view = result.tree(1)
    assert max(view.leaf_positions, key=view.influence.get) == view.shape.position_of(1)
    assert view.influence[view.shape.position_of(2)] == pytest.approx(0)


def test_rows_and_routes_through_a_node(two_trees):
    assert set(two_trees.rows_through(2, 2).index) == set(X.index[X["age"] < 30])
    route = two_trees.route(2, two_trees.model.read_cells(X[:1].assign(job="chef")))
    assert route == pytest.approx({1: 1, 2: 1, 3: 0, 4: 1, 5: 0, 6: 0, 7: 0})
    np.testing.assert_allclose(two_trees.tree(2).mix(2), [0, 1], atol=1e-12)


def test_weights_compare_across_columns_whatever_their_units():
    model = build(X, [gate(X, age=0.5, rate=-3, job={"chef": 2})], [1, -1], depth=1)
    weights = interpret(model, X, X["age"]).weights.set_index("feature")["weight"]
    assert set(weights.index) == {"age", "rate", "job: chef", "job: clerk"}
    assert weights["age"] == pytest.approx(0.5 * X["age"].std(ddof=0))
    assert weights["rate"] == pytest.approx(-3 * X["rate"].std(ddof=0))
    swing = weights["job: chef"] - weights["job: clerk"]
    assert swing == pytest.approx(2 * (X["job"] == "chef").std(ddof=0))


def test_a_bending_column_shows_its_true_direction_in_each_part():
    table = X[["rate"]]
    plain = learn_encoder(table)
    encoder = with_ramps(plain, plain.read(table), 2)
    model = build(table, [[1, 0, -5, 0]], [1, -1], depth=1, encoder=encoder)
    weights = interpret(model, table, X["age"]).weights
    assert np.sign(weights["weight"]).tolist() == [1, -1]
    assert weights["feature"].str.fullmatch(r"rate: [\d.]+ to [\d.]+").all()


def test_a_network_shows_its_mean_input_gradient(networks):
    model = networks.model
    weights = interpret(model, networks.X, networks.y).weights
    assert set(weights["kind"]) == {"mean input gradient"}
    x = model.encoder_.expand(model.read_cells(networks.X))
    step = np.zeros(x.shape[1])
    step[model.encoder_.slices[model.encoder_.names.index("age")].start] = 1e-5

    def gates(features):
        return logit(model.gp_.dense.gates(features))

    slopes = (gates(x + step) - gates(x - step)).mean(1) / 2e-5
    found = weights.loc[weights["feature"] == "age", "weight"]
    np.testing.assert_allclose(found, slopes[slopes != 0], atol=1e-6)


def test_regression_rows_fall_in_bands():
    result = interpret(random_model(X, 0), X, X["age"])
    labels = result.paths.drop_duplicates("row")["label"]
    bands = X["age"].groupby(labels.to_numpy()).agg(["min", "max"])
    assert bands.T.to_dict("list") == {
        "under 33": [20, 32],
        "33 to 46": [33, 45],
        "46 or more": [46, 59],
    }


def test_labels_match_by_text_and_new_ones_are_kept():
    model = random_model(X, 0, classes=[0, 1])
    paths = interpret(model, X[:5], ["1", "0", "maybe", "maybe", "ask Ann"]).paths
    labels = paths.drop_duplicates("row")["label"].tolist()
    assert labels == [1, 0, "maybe", "maybe", "(rare values)"]


def test_a_sample_says_so_and_keeps_positions(two_trees):
    sampled = interpret(two_trees.model, X.set_axis(X.index + 900), YOUNG, most_rows=50)
    assert sampled.sample_note == "Measured on a random 50 of the 400 rows."
    assert two_trees.sample_note == ""
    both = sampled.paths.merge(two_trees.paths, on=["row", "tree", "leaf", "label"])
    assert len(both) == 50 * 8
    np.testing.assert_allclose(both["probability_x"], both["probability_y"], atol=1e-12)


def test_it_is_frozen_and_builds_paths_only_when_asked(two_trees):
    result = interpret(two_trees.model, X, YOUNG)
    assert len(result.nodes) and "paths" not in vars(result)
    with pytest.raises(FrozenInstanceError):
        result.nodes = pd.DataFrame()


def test_bad_input(two_trees):
    with pytest.raises(InputError, match="400 rows but y has 3"):
        interpret(two_trees.model, X, YOUNG[:3])
    with pytest.raises(InputError, match="no rows"):
        interpret(two_trees.model, X[:0], YOUNG[:0])
    with pytest.raises(InputError, match='"age" is missing'):
        interpret(two_trees.model, X.drop(columns="age"), YOUNG)
    with pytest.raises(InputError, match="and got a str"):
        interpret("model.ntk", X, YOUNG)
    with pytest.raises(InputError, match="no tree 9"):
        two_trees.tree(9)
