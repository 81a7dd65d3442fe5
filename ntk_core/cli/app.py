"""``ntk app``: serve the dashboard."""

import argparse
import gc
import os
import socket
import sys
from importlib import import_module
from runpy import run_path
from threading import Lock, Thread

from ntk_core.errors import InputError

warming_up = Lock()
"""Held until the libraries and the first sample are ready. Two threads must not import at once."""

_PRELOADED = (
    "ntk_core.estimators.model_file",
    "ntk_core.figures.engine.highlight",
    "ntk_core.figures.influence",
    "ntk_core.figures.tree_diagram",
)


def add_parser(subparsers: argparse._SubParsersAction) -> None:
    parser = subparsers.add_parser(
        "app",
        help="open the dashboard",
        description="Open the dashboard. Runs are kept in $NTK_HOME, or else your data folder.",
    )
    parser.add_argument("--port", type=int, help="default: the first free one from 8501")
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        help="the address to listen on (default: %(default)s, this machine only)",
    )
    parser.add_argument("--no-browser", action="store_true", help="do not open a browser")
    parser.add_argument(
        "--shared",
        action="store_true",
        help="give each browser its own runs, as any --host beyond loopback does",
    )
    parser.add_argument(
        "--storage",
        metavar="URL",
        help="an Optuna storage for the Tuning page to open; every visitor sees its studies",
    )


def run(args: argparse.Namespace) -> None:
    _check_address(args.host, args.port)
    if args.shared:
        os.environ["NTK_SHARED"] = "1"
    if args.storage:
        os.environ["NTK_STORAGE"] = args.storage

    from ntk_core.runs.samples import bundle

    # Streamlit's other settings, telemetry among them, are in app/.streamlit/config.toml.
    sys.argv = ["streamlit", "run", str(bundle() / "app" / "main.py")]
    sys.argv.append(f"--server.address={args.host}")
    if args.host not in ("0.0.0.0", "::", "127.0.0.1"):
        sys.argv.append(f"--browser.serverAddress={args.host}")
    if args.port is not None:
        sys.argv.append(f"--server.port={args.port}")
    if args.no_browser:
        sys.argv.append("--server.headless=true")
    # Every collection would scan the modules loaded so far, and find nothing.
    gc.disable()
    serve = run_path(str(bundle() / "app" / "serve.py"))["serve"]
    # The server answers at once, so the browser loads its scripts while this process loads its own.
    warming_up.acquire()
    Thread(target=_warm_up, daemon=True).start()
    serve()


def _warm_up() -> None:
    try:
        from ntk_core.runs.disk import default_home
        from ntk_core.runs.samples import DEFAULT_SAMPLE
        from ntk_core.runs.store import RunStore

        for module in _PRELOADED:
            import_module(module)
        # These objects live as long as the server.
        gc.freeze()
        print(f"Runs are kept in {default_home()}", file=sys.stderr)
        RunStore(default_home()).resume(DEFAULT_SAMPLE)
    except InputError as error:
        # On a full disk, finished runs can still be read.
        print(error, file=sys.stderr)
    finally:
        gc.enable()
        warming_up.release()


def _check_address(host: str, port: int | None) -> None:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    if port is not None and not 0 < port < 65536:
        raise InputError(f"There is no port {port}.\nGive --port a number from 1 to 65535.")
    try:
        socket.create_server((host, port or 0), family=family).close()
    except OSError as error:
        where = host if port is None else f"{host}, port {port}"
        raise InputError(
            f"Cannot listen on {where}: {os.strerror(error.errno or 0).lower()}.\n"
            "Choose another --port or --host, or stop the program that uses it."
        ) from error
