"""Start a training, from the upload or from the selected run."""

from pathlib import PurePath
from typing import Any

import streamlit as st

from app import state
from app.navigation import page_link
from app.retraining import retrain, show_inheritance, start_once
from app.sections.train.card import CARD_SETTINGS, choose_card
from app.sections.train.directions import choose_directions, require_chosen
from app.sections.train.settings import CHOICES, choose_advanced, choose_preset
from app.widgets import literal
from ntk_core.errors import InputError
from ntk_core.estimators.recipe import Recipe
from ntk_core.evaluation.directions import Subject
from ntk_core.gp.families import FAMILIES
from ntk_core.runs.draft import Draft
from ntk_core.runs.run import LONGEST_NAME, Run
from ntk_core.runs.store import recipe_of
from ntk_core.tables.target import split_target
from ntk_core.wording import counted, listed

_PLANNED = "next-training"


def train_form(run: Run | None) -> None:
    """Offer to train on the table that the Data page holds, or on the selected run's."""
    run = run if run is not None and run.finished else None
    if not (sources := _sources(state.draft(), run)):
        page_link("Data", "Upload a table to train on")
        return
    with st.container(border=True):
        st.subheader("New model", anchor=False)
        first = next(iter(sources))
        source = sources[st.radio("Table", sources, horizontal=True) if len(sources) > 1 else first]
        before = source if isinstance(source, Run) else state.store().run_before(source, run)
        recipe, key = _recipe(source, before), source.id
        _describe(source, recipe)
        recipe = _with_choices(source, recipe, key)
        show_inheritance(recipe, before)
        usual = _usual_name(source, recipe.settings["preset"])
        with st.container(horizontal=True, vertical_alignment="bottom"):
            name = st.text_input("Name", placeholder=usual, max_chars=LONGEST_NAME, width=420)
            pressed = st.button(
                "Start training",
                # The second click of a double click must not reach the form of another table.
                key=f"start-{key}",
                type="primary",
                icon=":material/play_arrow:",
            )
        if pressed:
            require_chosen(recipe.settings)
            _start(source, recipe, name.strip() or usual)


def _sources(draft: Draft | None, run: Run | None) -> dict[str, Draft | Run]:
    sources: dict[str, Draft | Run] = {}
    if draft is not None:
        sources[f"{literal(draft.name)}, from the Data page"] = draft
    if run is not None and (draft is None or run.record.upload != draft.id):
        sources[f"{literal(run.source)}, from the selected run"] = run
    return sources


def _recipe(source: Draft | Run, before: Run | None) -> Recipe:
    if isinstance(source, Run):
        planned = source.recipe.with_settings(**source.kept(_PLANNED, {}))
        return planned.for_columns(source.table.frame.columns)
    try:
        return recipe_of(source, before)
    except InputError:
        page_link("Data", "Mend this on the Data page")
        raise


def _describe(source: Draft | Run, recipe: Recipe) -> None:
    chosen, rows = recipe.parameters, counted(len(source.table.frame), "row")
    if isinstance(source, Draft):
        file, test = source.name, source.choices.test.name if source.choices.test else None
    else:
        file, test = source.source, source.record.test
    parts = [f"Predict **{literal(recipe.target)}** from the {rows} of **{literal(file)}**"]
    if without := [name for name in recipe.without if name in recipe.left_out]:
        parts.append(f"leaving out {literal(listed(without))}")
    if chosen.protected_columns:
        parts.append(f"never reading {literal(listed(chosen.protected_columns))}")
    if chosen.weighted_by is not None:
        role = "weights" if chosen.count_column is None else "counts"
        parts.append(f"with {role} from {literal(listed([chosen.weighted_by]))}")
    if chosen.exposure_column is not None:
        parts.append(f"in proportion to {literal(listed([chosen.exposure_column]))}")
    if family := FAMILIES.get(recipe.settings.get("loss", "")):
        parts.append(f"under the {family.title} loss")
    if test:
        testing = f"Every row trains, and the model is tested on **{literal(test)}**."
    elif isinstance(source, Run):
        testing = "The held-out rows stay the same, so that the two models compare."
    elif chosen.divides_cases:
        testing = "A fifth of the cases is held out at random, to test the model on."
    else:
        phrase = literal(chosen.validation.phrase)
        testing = f"A fifth of the rows is held out, so that the model is tested {phrase}."
    st.markdown(f"{', '.join(parts)}. {testing}")
    page_link("Data", "Use another table or target")


def _with_choices(source: Draft | Run, recipe: Recipe, key: str) -> Recipe:
    """Show the settings, and save each change with the source, so that it outlasts a reload."""
    # The widgets start from the saved settings, and from then on hold their own values.
    if f"preset-{key}" not in st.session_state:
        st.session_state[f"opened-{key}"] = recipe.settings
    before = st.session_state[f"opened-{key}"]
    multiplies = bool(recipe.settings.get("exposure")) or recipe.settings.get("loss") in FAMILIES
    chosen: dict[str, Any] = {"preset": choose_preset(before, key, multiplies)}
    labelled = split_target(source.table.frame, str(recipe.target), recipe.task)
    X, subject = (
        labelled.X.drop(columns=list(recipe.unread)),
        Subject.of_target(labelled.y, labelled.task),
    )
    with st.expander("Directions", "monotonic_cst" in before, icon=":material/trending_up:"):
        chosen |= choose_directions(X, subject, before, key)
    is_shaped = any(name in before for name in CARD_SETTINGS)
    with st.expander("Shape the card", is_shaped, icon=":material/table_rows:"):
        classes = labelled.y if subject and labelled.task == "classification" else None
        chosen |= choose_card(chosen["preset"], X, classes, before, key)
    with st.expander("Advanced settings", icon=":material/settings:"):
        chosen |= choose_advanced(chosen["preset"], before, key)
    wanted = recipe.with_settings(**chosen)
    if wanted.parameters.get_params() != recipe.parameters.get_params():
        _save(source, chosen, X.columns.tolist() if subject else [])
    return wanted


def _save(source: Draft | Run, chosen: dict[str, Any], offered: list[str]) -> None:
    if isinstance(source, Run):
        source.keep(_PLANNED, chosen)
        return
    # The direction of a column that is now the target, or left out, waits for its return.
    for setting in ("monotonic_cst", "level_order"):
        saved = source.choices.recipe.settings.get(setting, {})
        waiting = {name: own for name, own in saved.items() if name not in offered}
        chosen = chosen | {setting: waiting | chosen[setting]}
    source.update_settings(**chosen)


def _usual_name(source: Draft | Run, preset: str) -> str:
    file = source.name if isinstance(source, Draft) else source.source
    return f"{PurePath(file.removesuffix('.gz')).stem or file}, {CHOICES[preset][0].lower()}"


def _start(source: Draft | Run, recipe: Recipe, name: str) -> None:
    if isinstance(source, Draft):
        store = state.store()
        started = start_once(
            (source.id, recipe, name), lambda new: store.train(source, recipe, name, new)
        )
    else:
        started = retrain(source, recipe, name)
    state.select(run=started.id)
    st.rerun()
