"""Who is looking: the person at this machine, a signed-in user or a browser with a cookie."""

import hashlib
import ipaddress
import os
import re
import secrets
from collections.abc import Mapping
from urllib.parse import urlsplit

import streamlit as st
from streamlit import config

from ntk_core.errors import InputError
from ntk_core.runs.store import LOCAL

COOKIE = "ntk_visitor"
_TOKEN = re.compile(r"[0-9a-f]{64}")
_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-Ip")

# Streamlit cannot set a cookie, so the page does. Where another tab set one first, this tab
# reloads and takes that identity.
_SET_COOKIE = """<script>{{
const found = document.cookie.match(/(?:^|; ){cookie}=([0-9a-f]{{64}})(?:;|$)/);
if (found && found[1] !== "{token}" && !sessionStorage.ntkReloaded) {{
  sessionStorage.ntkReloaded = "yes";
  location.reload();
}} else {{
  document.cookie = "{cookie}={token}; path=/; max-age=34560000; samesite=lax"
    + (location.protocol === "https:" ? "; secure" : "");
}}
}}</script>"""


def identify() -> str:
    """Return the visitor's id, which names them as the owner of their runs."""
    if "visitor" not in st.session_state:
        st.session_state["visitor"] = _first_sight()
    return st.session_state["visitor"]


def remember() -> None:
    """Set or renew the cookie, for a visitor who is known by one."""
    identify()
    if token := st.session_state.get("visitor_token"):
        st.html(_SET_COOKIE.format(cookie=COOKIE, token=token), unsafe_allow_javascript=True)


def _first_sight() -> str:
    headers = st.context.headers
    if header := os.environ.get("NTK_USER_HEADER"):
        if not (user := headers.get(header)):
            raise InputError(
                "You are not signed in.\nOpen the dashboard through its sign-in address."
            )
        return _digest(f"user:{user}")
    # Streamlit's AppTest runs the script with no server and no request.
    at_hand = config.get_option("global.appTest") or is_local(
        config.get_option("server.address"), headers
    )
    if at_hand and not os.environ.get("NTK_SHARED"):
        return LOCAL
    token = str(st.context.cookies.get(COOKIE, ""))
    if not _TOKEN.fullmatch(token):
        token = secrets.token_hex(32)
    st.session_state["visitor_token"] = token
    return _digest(f"cookie:{token}")


def is_local(listening_on: str | None, headers: Mapping[str, str]) -> bool:
    """Say whether a request can only have come from the person at this machine.

    A proxy may rewrite ``Host`` and add no header of its own, but it passes on the browser's
    ``Origin``, which names the address that the visitor typed.
    """
    try:
        asked_for = urlsplit(f"//{headers.get('Host', '')}").hostname
        typed = urlsplit(headers.get("Origin", "")).hostname
    except ValueError:
        return False
    proxied = any(name in headers for name in _PROXY_HEADERS)
    return all(map(_is_loopback, (listening_on, asked_for, typed))) and not proxied


def _is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def _digest(secret: str) -> str:
    """Ids are written to disk, so they must not reveal the cookie."""
    return hashlib.sha256(secret.encode()).hexdigest()[:32]
