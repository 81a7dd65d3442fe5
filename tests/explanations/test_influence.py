from dataclasses import replace

import numpy as np
import pytest

from ntk_core import InputError
from ntk_core.explanations.delta_method import weighted_sums
from ntk_core.explanations.effects import measure_effect, measure_influence
from ntk_core.explanations.scale import Scale
from ntk_core.figures.engine.plotly import to_plotly
from ntk_core.figures.influence import beeswarm_chart, effect_chart, importance_chart


@pytest.mark.parametrize(
    "name", ["binary_trees", "multiclass_trees", "regression_trees", "networks"]
)
def test_the_doubt_of_a_sum_is_its_spread_over_posterior_draws(name, request):
    fitted = request.getfixturevalue(name)
    gp = fitted.model.gp_
    # A narrow posterior, on which the delta method is as good as exact.
    doubt = gp.posterior
    doubt = doubt.scaled(1 / 20) if gp.dense else replace(doubt, spread=doubt.spread / 20)
    model = fitted.model.with_gp(replace(gp, posterior=doubt))
    cells, weights = model.read_cells(fitted.X_new[:12]), np.linspace(-1, 2, 12)
    x, rng, latent = model.inputs(cells), np.random.default_rng(0), model.latent_mean(cells)
    if gp.dense:
        directions = doubt.deviations(gp.outputs(x))
        slopes = rng.normal(size=(3000, *doubt.slope_variance.shape)) * doubt.slope_variance**0.5
        latent = latent + x.features @ slopes
    else:
        directions = np.einsum("sn,ksr->nkr", doubt.design(x), doubt.spread)
    draws = np.einsum("nkr,dkr->dnk", directions, rng.normal(size=(3000, *directions.shape[1:])))
    sums = model.response(latent + draws)[..., 0] @ weights
    value, deviation = weighted_sums(model, cells[None], weights, np.array([0]))
    assert value[0] == pytest.approx(model.response(model.latent_mean(cells))[:, 0] @ weights)
    assert deviation[0] == pytest.approx(sums.std(), rel=0.05)


def test_the_columns_that_made_the_target_rank_above_the_one_that_did_not(regression):
    influence = measure_influence(regression.model, regression.X, most=60)
    importance = dict(zip(regression.model.encoder_.names, influence.importance, strict=True))
    assert min(importance[name] for name in ("income", "amount", "purpose")) > 3 * importance["sex"]
    assert influence.basis == "a random 60 of 600 rows"


@pytest.mark.parametrize("column", ["income", "purpose", "opened"])
def test_an_effect_is_the_mean_prediction_with_the_column_set(multiclass, column):
    model, X = multiclass.model, multiclass.X[:40]
    effect = measure_effect(model, measure_influence(model, X), column, Scale.of(model, 2))
    values = effect.column.write(effect.cells)
    for at in (0, 2, -1):
        changed = X.assign(**{column: values.iloc[at]})
        assert effect.mean[at] == pytest.approx(model.predict_proba(changed)[:, 2].mean())
    assert ((effect.low > 0) & (effect.low < effect.mean) & (effect.mean < effect.high)).all()
    assert values.isna().iloc[-1] == multiclass.X[column].isna().any()


@pytest.mark.parametrize("name", ["binary", "multiclass", "regression", "networks", "treeless"])
def test_the_charts_draw_every_kind_of_column(name, request):
    model, X = request.getfixturevalue(name)[:2]
    influence, scale = measure_influence(model, X, most=20), Scale.of(model)
    effects = [measure_effect(model, influence, column, scale) for column in model.encoder_.names]
    bars, swarm = importance_chart(influence, scale), beeswarm_chart(influence, scale)
    assert bars.y.categories == swarm.y.categories
    assert len(bars.y.categories) == np.count_nonzero(influence.importance)
    for chart in (bars, swarm, *map(effect_chart, effects)):
        assert "nan" not in chart.finding + chart.caption
        to_plotly(chart)


def test_an_unknown_column_is_refused(binary):
    influence = measure_influence(binary.model, binary.X[:2])
    with pytest.raises(InputError, match='no column "salary"'):
        measure_effect(binary.model, influence, "salary", Scale.of(binary.model))
