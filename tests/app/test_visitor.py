from unittest.mock import Mock

import pytest
from streamlit import net_util
from streamlit.testing.v1 import AppTest
from streamlit.web.server.server_util import is_url_from_allowed_origins

from app.visitor import is_local
from ntk_core.cli.app import warming_up
from ntk_core.cli.main import main


@pytest.mark.parametrize(
    ("listening_on", "headers", "local"),
    [
        ("127.0.0.1", {}, True),
        ("::1", {"Host": "[::1]:8501", "Origin": "http://[::1]:8501"}, True),
        ("0.0.0.0", {}, False),
        (None, {}, False),
        ("127.0.0.1", {"Host": "models.example.test"}, False),
        ("127.0.0.1", {"Host": "127.0.0.1:8501", "Origin": "https://models.example.test"}, False),
        ("127.0.0.1", {"X-Forwarded-For": "::1"}, False),
        ("127.0.0.1", {"Host": "[::1"}, False),
        ("127.0.0.1", {"Host": ""}, False),
        ("127.0.0.1", {"Origin": ""}, False),
        ("127.0.0.1", {"Origin": "null"}, False),
    ],
)
def test_only_a_direct_request_to_a_loopback_server_is_local(listening_on, headers, local):
    direct = {"Host": "localhost:8501", "Origin": "http://localhost:8501"}
    assert is_local(listening_on, direct | headers) == local


def test_ntk_app_refuses_a_foreign_page_without_looking_up_an_address(monkeypatch):
    look_up, allowed = Mock(return_value=None), []
    monkeypatch.setattr(net_util, "get_external_ip", look_up)
    monkeypatch.setattr(net_util, "get_internal_ip", lambda: None)

    def connect(**_):
        allowed.append(is_url_from_allowed_origins("https://other.example.test"))

    connect()
    look_up.assert_called_once()
    monkeypatch.setattr("ntk_core.cli.app._warm_up", warming_up.release)
    monkeypatch.setattr("gc.disable", lambda: None)
    monkeypatch.setattr("sys.argv", [])
    monkeypatch.setattr("streamlit.web.cli.main", connect)
    assert main(["app", "--no-browser"]) == 0
    assert allowed == [False, False]
    look_up.assert_called_once()


def test_behind_a_sign_in_the_header_names_the_visitor(monkeypatch):
    def visit(headers):
        monkeypatch.setattr("streamlit.runtime.context.ContextProxy.headers", headers)
        return AppTest.from_string(
            "import streamlit as st\nfrom app import visitor\nst.text(visitor.identify())",
            default_timeout=60,
        ).run()

    monkeypatch.setenv("NTK_USER_HEADER", "X-User")
    ann, again, bob = (visit({"X-User": name}).text[0].value for name in ("ann", "ann", "bob"))
    assert ann == again != bob
    assert "not signed in" in visit({"Host": "localhost"}).exception[0].message
