"""What holds across pages: the visitor's runs, one selection, and computed results.

The selection is mirrored in the address bar, so it survives a reload and can be sent as a
link. Everything else that must last is on disk.
"""

from collections.abc import Callable, Hashable
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, TypeVar

import streamlit as st

from app import visitor
from app.job_status import run_status
from ntk_core.errors import InputError
from ntk_core.runs.disk import default_home
from ntk_core.runs.draft import Draft
from ntk_core.runs.memo import Memo
from ntk_core.runs.run import Run
from ntk_core.runs.samples import DEFAULT_SAMPLE
from ntk_core.runs.store import RunStore

T = TypeVar("T")

PERFORMANCE_VIEW = "performance-view"
"""The session key of the Performance page's view. Set it to open the page at one."""

_results = Memo(size=512)


@dataclass(frozen=True)
class Selection:
    """What is picked. It comes from a link, so a page checks it against the model.

    Attributes:
        node: A position in the tree, with the root at 1 and the children of q at 2q and 2q + 1.
        row: An index label of the run's table.
    """

    run: str = DEFAULT_SAMPLE.run_id
    tree: int | None = None
    node: int | None = None
    row: int | None = None


def store() -> RunStore:
    return RunStore(default_home(), visitor.identify())


def draft() -> Draft | None:
    return store().draft()


def selection() -> Selection:
    if "selection" not in st.session_state:
        link = st.query_params
        numbers = {
            name: int(link[name])
            for name in ("tree", "node", "row")
            if link.get(name, "").isdecimal() and len(link[name]) < 19
        }
        st.session_state["selection"] = Selection(link.get("run", Selection.run), **numbers)
    return st.session_state["selection"]


def select(**changes: Any) -> None:
    """Change some fields of the selection. A new run clears the rest, a new tree its node."""
    current = selection()
    if (run := changes.pop("run", current.run)) != current.run:
        current = Selection(run)
    numbers: dict[str, Any] = {
        name: None if value is None else int(value) for name, value in changes.items()
    }
    if numbers.get("tree", current.tree) != current.tree:
        current = replace(current, node=None)
    st.session_state["selection"] = replace(current, **numbers)
    show_in_address()


def show_in_address() -> None:
    """Write the selection into the address, which Streamlit clears at every change of page."""
    wanted = {name: str(value) for name, value in asdict(selection()).items() if value is not None}
    others = {key: value for key, value in st.query_params.items() if not hasattr(Selection, key)}
    if st.query_params.to_dict() != others | wanted:
        st.query_params.from_dict(others | wanted)


def current_run() -> Run | None:
    """Return the selected run in whatever state it is, or None where it cannot be opened."""
    try:
        return store().open(selection().run)
    except InputError:
        return None


def require_run(*, training: bool = False, held_out: bool = False) -> Run:
    """Return the selected run. Until it has a model, show why not and end the page there.

    Args:
        training, held_out: Whether the page needs such rows. A model that was opened from a
            file has only those that the table given with it held.
    """
    run = store().open(selection().run)
    if not run.finished:
        run_status(run)
        st.stop()
    if training and not len(run.training):
        st.info(
            "This needs the rows that the model was trained on, and this run's table has none "
            "of them. On the Train page, open the model again with its training table."
        )
        st.stop()
    if held_out and not len(run.held_out):
        st.info(
            "This needs rows that the model has never seen, and it was trained on every row of "
            "this run's table. On the Train page, open the model again with new rows."
        )
        st.stop()
    return run


def cached(
    run: Run,
    key: Hashable,
    compute: Callable[[], T],
    per: Literal["model", "trees", "run"] = "model",
) -> T:
    """Compute a result once for all visitors who see the same model.

    Args:
        per: What the result depends on: the model with its merges and cut-off, its trees alone,
            or only the run's table and settings.
    """
    version = {"model": run.version, "trees": run.trees_version, "run": run.id}[per]
    return _results.get((run.folder, version, key), compute)
