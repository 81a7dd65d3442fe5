"""Features are crossed at random, and a model, its file, its report and its exports must agree."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import ntk_core
from ntk_core import Cutoff, ReadOptions
from ntk_core.cli.main import main
from ntk_core.decisions.verdicts import give_verdicts
from ntk_core.estimators.model_file import model_hash
from ntk_core.estimators.policy import Adverse
from ntk_core.evaluation.model_report import ModelReport
from ntk_core.report.brief import Brief
from ntk_core.report.writing import report_pdf
from ntk_core.runs import exchange, jobs, worker
from ntk_core.runs.store import RunStore
from tests.browser.driver import pdf_text
from tests.export.engines import PythonFile, SQLite, assert_is_the_model

RARE = "Quillfeather"
ROWS = 500


def made_up(rng):
    table = pd.DataFrame(
        {
            "name": [f"{RARE} {n}" for n in range(ROWS)],
            "income": rng.lognormal(10, 0.5, ROWS).round(),
            "months": rng.integers(1, 60, ROWS).astype(float),
            "employer": rng.choice(["Acme", "Globex", "Initech"], ROWS).astype(object),
            "sex": rng.choice(["f", "m"], ROWS),
            "branch": [f"B{n}" for n in rng.integers(25, size=ROWS)],
            "opened": pd.Timestamp("2022-01-01") + pd.to_timedelta(rng.integers(0, 700, ROWS), "D"),
            "w": rng.integers(1, 5, ROWS),
        }
    )
    risk = table["months"] / 15 - 2 * np.log(table["income"] / 22_000) - 2
    risk += 1.5 * (table["employer"] == "Acme") + rng.logistic(size=ROWS) * 0.7
    risk += rng.integers(2) * (table["employer"] == "Globex") * (table["months"] - 30) / -5
    table.loc[rng.random(ROWS) < 0.06, "months"] = -9
    table.loc[rng.random(ROWS) < 0.05, "income"] = np.nan
    table.loc[:7, "employer"] = [f"Dr {RARE}{n // 2}" for n in range(8)]
    return table, risk


def choose(rng, draft, classifies):
    def maybe(value):
        return value if rng.random() < 0.5 else None

    split = rng.choice(["split_by_time", "split_by_group", "none"])
    weights = rng.choice(["weight_column", "count_column", "none"])
    roles = {split: "opened" if split == "split_by_time" else "branch", weights: "w"}
    roles.pop("none", None)
    codes = {"months": maybe(["-9"]) or []} | ({} if classifies else {"y": ["9999"]})
    draft.update(target="y", options=ReadOptions(special_values=codes))
    preset = rng.choice(["readable", "scorecard"]).item()
    scale = {"base_score": 500, "label": rng.choice(["bad", "good"]).item()}
    draft.update_settings(
        preset=preset,
        scaling=scale if classifies and preset == "scorecard" else None,
        bands=maybe({"income": [15_000, 25_000]}),
        min_rows=maybe(15),
        protected=maybe(["sex"]),
        monotonic_cst=maybe({"income": 1 if classifies else -1}),
        **{str(role): column for role, column in roles.items()},
    )


def edit(rng, run):
    if rng.random() < 0.6:
        run.apply_correction(ntk_core.correct(run.model, "Why").drop_column("months").history_[-1])
    merges = ntk_core.interpret(run.model, run.training.X, run.training.y).merges
    if len(merges) and rng.random() < 0.6:
        run.apply_merges(merges.head(1))
    if run.model.history_ and rng.random() < 0.6:
        run.apply_correction(
            ModelReport.of_split(run.model, run.split).refitted("Why").history_[-1]
        )
    policy = {
        "cutoff": Cutoff(0, 0.3, (7.0, 3.0)),
        "referral_share": 0.1,
        "adverse": Adverse(0, {"income": ("INC", "Low income")}),
    }
    for part, value in policy.items():
        if run.task == "classification" and rng.random() < 0.6:
            run.set_policy(**{part: value})


@pytest.mark.parametrize("seed", range(12))
def test_a_model_its_file_its_report_and_its_exports_agree(seed, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(jobs, "keep_moving", lambda home: None)
    monkeypatch.chdir(tmp_path)
    rng, classifies = np.random.default_rng(seed), seed % 3 > 0
    table, risk = made_up(rng)
    table["y"] = np.where(risk > 0, "bad", "good") if classifies else (10 * risk).round(1)
    if not classifies:
        table.loc[rng.choice(ROWS, 12), "y"] = 9999
    store = RunStore(tmp_path / "home")
    draft = store.new_draft("t.csv", table.to_csv(index=False).encode())
    choose(rng, draft, classifies)
    run = store.train(draft)
    worker.work(store.home)
    edit(rng, run)
    model, held = run.model, run.held_out

    # The file is the model.
    (tmp_path / "m.ntk").write_bytes(exchange.model_bytes(run))
    loaded = ntk_core.load("m.ntk")
    assert model_hash(loaded) == model_hash(model)
    ours, theirs = (give_verdicts(m, m.read_cells(run.frame)) for m in (model, loaded))
    np.testing.assert_allclose(ours.bounds, theirs.bounds)
    assert ours.labels.tolist() == theirs.labels.tolist()
    assert not set(model.encoder_.names) & set(run.recipe.unread)

    # The scores are those of the held-out rows, with their weights, in any order of the table.
    real = (held.y != 9999).to_numpy()
    X, y, weight = held.X[real], held.y[real], {"sample_weight": held.weights.values[real]}
    if classifies:
        key, score = "auc", metrics.roc_auc_score(y, model.predict_proba(X)[:, 1], **weight)
    else:
        key, score = "r2", metrics.r2_score(y, model.predict(X), **weight)
    table.sample(frac=1, random_state=seed).to_csv("sorted.csv", index=False)
    capsys.readouterr()
    assert main(["evaluate", "m.ntk", "sorted.csv", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)["scores"]["This model"][key]["value"]
    assert printed == pytest.approx(score)

    # The report states them, and the model's choices.
    report = ModelReport.of_split(model, run.split, run.table)
    brief = Brief(sections=["summary", "card", "data", "groups", "record"])
    text = pdf_text(report_pdf(report, brief).content)
    assert f"{score:.3f}" in text and model_hash(model) in text.replace(" ", "")
    assert ('from "w"' in text) == (model.weighted_by is not None)
    assert ("never reads what is protected" in text) == bool(model.protected_columns)

    # The exports and the scored file give its answers, and nothing holds a rare text.
    for engine in (SQLite(), PythonFile()):
        assert_is_the_model(engine.predict(loaded, run.frame), model, run.frame)
    assert main(["predict", "m.ntk", "sorted.csv", "--out", "scored.csv"]) == 0
    scored = pd.read_csv("scored.csv").set_index("name").loc[table["name"]]
    if classifies:
        assert scored["verdict"].tolist() == ours.labels.tolist()
    exports = ntk_core.export_sql(loaded, "t") + ntk_core.export_python(loaded)
    assert RARE.lower() not in (exports + text).lower()
    assert RARE.encode() not in (tmp_path / "m.ntk").read_bytes()
