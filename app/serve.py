"""Start Streamlit for ``ntk app``. This loads before pandas and the rest, so it needs none."""

from pathlib import Path

import streamlit as st
from streamlit import net_util
from streamlit.web import cli

from ntk_core.cli.app import warming_up


def stay_offline() -> None:
    """Turn off the look-up of this machine's external address, which no setting does.

    Streamlit asks a web service for it when a page of another site tries to connect.
    """
    net_util.get_external_ip = lambda: None  # type: ignore[assignment]


def wait_until_warm() -> None:
    """Hold a page until the server has warmed up, and let the browser load Plotly meanwhile."""
    # The slot is there in every run: a page whose parts moved would lose what is unfolded.
    notice = st.empty()
    if not warming_up.locked():
        return
    scripts = (Path(st.__file__).parent / "static" / "static" / "js").glob("PlotlyChart.*.js")
    imports = ";".join(f'import("./static/js/{script.name}")' for script in scripts)
    notice.html(f"<p>Starting…</p><script>{imports}</script>", unsafe_allow_javascript=True)
    with warming_up:
        notice.empty()


def serve() -> None:
    stay_offline()
    cli.main(prog_name="streamlit")
