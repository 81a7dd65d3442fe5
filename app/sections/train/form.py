"""Choose a preset and start a training."""

from pathlib import PurePath
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from app import state
from app.navigation import page_link
from app.sections.train.directions import choose_directions, require_chosen
from app.widgets import literal
from ntk_core.errors import InputError
from ntk_core.evaluation.directions import Subject
from ntk_core.metrics.splits import Validation
from ntk_core.runs.disk import new_id
from ntk_core.runs.draft import Draft
from ntk_core.runs.folder import RunFolder
from ntk_core.runs.jobs import Job
from ntk_core.runs.run import LONGEST_NAME, Run
from ntk_core.runs.training import LARGEST_SEED, make_estimator
from ntk_core.tables.target import likely_target, split_target
from ntk_core.training.settings import PRESETS
from ntk_core.wording import counted, listed

_PRESETS = {
    "readable": (
        "Readable",
        "A few small trees on three columns each, and points for the other columns. Choose this "
        "to explain or defend decisions.",
    ),
    "scorecard": (
        "Scorecard",
        "Points for one column at a time, and no tree. Its card is exactly the model, but it "
        "misses columns that act together.",
    ),
    "accurate": (
        "Most accurate",
        "Many trees whose rules weigh every column. It usually scores better, takes longer and "
        "is harder to read.",
    ),
    "paper": (
        "The paper's method",
        "One Gaussian process over dense trees, for comparison. Unlike the paper's, it adds the "
        "trees up. It tends to be too sure of itself on small tables.",
    ),
}
_NETWORKS = {(): "None: a linear rule", (8,): "One layer of 8", (16, 16): "Two layers of 16"}
_ENDED = ("finished", "cancelled", "failed")
_KERNELS = {"rbf": "RBF", "matern": "Matérn 5/2", "rq": "Rational quadratic"}


def train_form(run: Run | None) -> None:
    """Offer to train on the table that the Data page holds, or on the selected run's."""
    sources: dict[str, Draft | Run] = {}
    if (draft := state.draft()) is not None:
        sources[f"{literal(draft.name)}, from the Data page"] = draft
    if run is not None and run.finished and (draft is None or draft.name != run.source):
        sources[f"{literal(run.source)}, from the selected run"] = run
    if not sources:
        page_link("Data", "Upload a table to train on")
        return
    with st.container(border=True):
        st.subheader("New model", anchor=False)
        first = next(iter(sources))
        source = sources[st.radio("Table", sources, horizontal=True) if len(sources) > 1 else first]
        _describe(source)
        preset = st.radio(
            "What matters most?",
            list(_PRESETS),
            format_func=lambda key: f"**{_PRESETS[key][0]}**",
            captions=[caption for _, caption in _PRESETS.values()],
        )
        directions = _directions(source)
        with st.expander("Advanced settings", icon=":material/settings:"):
            settings = {"preset": preset, **directions, **_advanced(preset)}
        usual = _usual_name(source, preset)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            name = st.text_input("Name", placeholder=usual, max_chars=LONGEST_NAME, width=420)
            pressed = st.button(
                "Start training",
                # The second click of a double click must not reach the form of another table.
                key=f"start-{_identity(source)}",
                type="primary",
                icon=":material/play_arrow:",
            )
        if pressed:
            require_chosen(directions)
            _start(source, settings, name.strip() or usual)


def _describe(source: Draft | Run) -> None:
    try:
        frame = source.table.frame
    except InputError:
        page_link("Data", "Mend this on the Data page")
        raise
    file, without = (
        (source.name, source.without)
        if isinstance(source, Draft)
        else (source.source, source.record.without)
    )
    target = source.target or likely_target(frame)
    leaving = f", leaving out {literal(listed(without))}" if without else ""
    roles = source.roles if isinstance(source, Draft) else source.settings
    validation = Validation(roles.get("split_by_time"), roles.get("split_by_group"))
    if protected := roles.get("protected"):
        leaving += f", never reading {literal(listed(protected))}"
    st.markdown(
        f"Predict **{literal(target)}** from the {counted(len(frame), 'row')} of "
        f"**{literal(file)}**{leaving}. A fifth of the rows is held out, so that the model is "
        f"tested {literal(validation.phrase)}."
    )
    page_link("Data", "Use another table or target")


def _directions(source: Draft | Run) -> dict[str, Any]:
    frame = source.table.frame
    if isinstance(source, Draft):
        labelled = split_target(frame, source.target or likely_target(frame), source.task)
        roles = make_estimator(labelled.task, source.roles).unread_columns
        X, y, task, unread = labelled.X, labelled.y, labelled.task, [*source.without, *roles]
    else:
        X, y, task, unread = source.split.X, source.split.y, source.task, list(source.unread)
    before = {} if isinstance(source, Draft) else source.settings
    is_open = bool(before.get("monotonic_cst"))
    with st.expander("Directions", expanded=is_open, icon=":material/trending_up:"):
        X = X.drop(columns=unread, errors="ignore")
        return choose_directions(X, Subject.of_target(y, task), before, _identity(source))


def _advanced(preset: str) -> dict[str, Any]:
    usual = PRESETS[preset]
    if preset == "scorecard":
        st.caption("A scorecard has no trees to size. The seed only picks the held-out rows.")
        return {"random_state": _seed(st.columns(3)[0])}
    st.caption("The model picks its own size and when to stop, so none of these is needed.")
    first, second, third = st.columns(3)
    chosen = {
        "n_trees": first.number_input(
            "Trees",
            min_value=1,
            value=None,
            placeholder="Automatic" + f" (up to {usual.trees})" * (preset != "readable"),
            help="The most trees in a forest. The most accurate model joins many forests.",
        ),
        "depth": second.number_input(
            "Depth",
            min_value=1,
            value=None,
            placeholder=f"Automatic (up to {usual.depth})",
            help="The most questions on the way to a leaf. Each level doubles a tree's size.",
        ),
        "feature_rate": third.number_input(
            "Feature rate",
            min_value=0.01,
            max_value=1.0,
            value=None,
            step=0.1,
            placeholder=f"{usual.feature_rate:.2f}",
            help="The share of the columns that each tree may use, picked at random.",
        ),
        "hidden": first.selectbox(
            "Node network",
            list(_NETWORKS),
            format_func=_NETWORKS.__getitem__,
            help="A small neural network in each node can draw curved borders, but it cannot be "
            "printed as an exact rule.",
        ),
        "base_kernel": second.selectbox(
            "Base kernel",
            list(_KERNELS),
            format_func=_KERNELS.__getitem__,
            help="How smoothly a tree's output turns into a prediction. RBF is the smoothest.",
        ),
        "random_state": _seed(third),
    }
    return {name: value for name, value in chosen.items() if value is not None}


def _seed(place: DeltaGenerator) -> int:
    return place.number_input(
        "Seed",
        min_value=0,
        max_value=LARGEST_SEED,
        value=0,
        help="The same table, settings and seed give the same model.",
    )


def _usual_name(source: Draft | Run, preset: str) -> str:
    file = source.name if isinstance(source, Draft) else source.source
    return f"{PurePath(file.removesuffix('.gz')).stem or file}, {_PRESETS[preset][0].lower()}"


def _identity(source: Draft | Run) -> str:
    return source.version if isinstance(source, Draft) else source.id


def _start(source: Draft | Run, settings: dict[str, Any], name: str) -> None:
    store, request = state.store(), (_identity(source), settings, name)
    # A double click runs this twice, perhaps at once. Both ask for the same id, and get one run.
    earlier, run_id = st.session_state.get("training-request", (None, ""))
    if earlier != request or Job(RunFolder(store.home, run_id)).state in _ENDED:
        run_id = new_id()
        st.session_state["training-request"] = (request, run_id)
    with st.spinner("Saving the table"):
        if isinstance(source, Draft):
            store.train(source, settings, name, run_id)
        else:
            store.retrain(source, name=name, settings=settings, run_id=run_id)
    state.select(run=run_id)
    st.rerun()
