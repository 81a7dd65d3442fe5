"""The ``ntk`` command.

Each command is a module with ``add_parser(subparsers)`` and ``run(args)``. They import
NumPy, pandas and PyTorch inside ``run``, so that ``--help`` answers at once.
"""

import argparse
import io
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from ntk_core import __version__
from ntk_core.cli.cluster import running_on
from ntk_core.errors import InputError

COMMANDS = (
    "app",
    "inspect",
    "fit",
    "correct",
    "predict",
    "evaluate",
    "report",
    "export",
    "monitor",
    "tune",
)


class _Once(argparse.Action):
    """Refuse a second value for a flag, where argparse would drop the first in silence."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: Any,
        option: str | None = None,
    ) -> None:
        given = vars(namespace).setdefault("given_flags", {})
        if given.setdefault(self.dest, values) != values:
            parser.error(
                f"{option} is given twice. Give it once, or run the command once for each."
            )
        setattr(namespace, self.dest, values)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.register("action", None, _Once)


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="ntk",
        description="Train, read and report on Gaussian processes over soft decision trees.",
    )
    parser.add_argument("--version", action="version", version=f"ntk {__version__}")
    parser.set_defaults(scheduler=None)
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        command = import_module(f"ntk_core.cli.{name}")
        command.add_parser(subparsers)
        subparsers.choices[name].set_defaults(command=command.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status: 2 for anything the user can mend."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # As stderr does: a label that the terminal's encoding lacks is escaped.
        sys.stdout.reconfigure(errors="backslashreplace")
    args = build_parser().parse_args(argv)
    try:
        with _stopping_cleanly(), running_on(args.scheduler):
            args.command(args)
    except InputError as error:
        print(error, file=sys.stderr)
        return 2
    except BrokenExecutor:
        print(
            "A worker process was killed, perhaps because memory ran out.\nTry fewer --jobs.",
            file=sys.stderr,
        )
        return 2
    except MemoryError:
        print("Memory ran out.\nUse fewer rows or columns, or a smaller model.", file=sys.stderr)
        return 2
    except BrokenPipeError:
        # The reader left early, as `head` does. Closing stderr silences Python's last flush.
        sys.stderr.close()
        return 141
    except OSError as error:
        where = f' "{error.filename}"' if error.filename else " a file"
        print(
            f"Cannot use{where}: {error.strerror or error}.\n"
            "Check the path, its permissions and the free space on the disk.",
            file=sys.stderr,
        )
        return 2
    except KeyboardInterrupt as stop:
        print("Stopped.", file=sys.stderr)
        return 128 + (signal.SIGTERM if isinstance(stop, _Terminated) else signal.SIGINT)
    return 0


class _Terminated(KeyboardInterrupt):
    """SIGTERM, raised so that half-written files and workers are cleaned up as after Ctrl-C."""


@contextmanager
def _stopping_cleanly() -> Iterator[None]:
    def terminate(*_: object) -> None:
        raise _Terminated

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, terminate)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
