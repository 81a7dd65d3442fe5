"""The ``--scheduler`` option: send a command's joblib work to a Dask cluster."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from ntk_core.errors import InputError

CONNECT_SECONDS = 10


def add_scheduler_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--scheduler",
        metavar="ADDRESS",
        help="run independent work on the Dask cluster with this scheduler, e.g. tcp://host:8786",
    )


@contextmanager
def running_on(scheduler: str | None) -> Iterator[None]:
    """Make Dask joblib's backend inside the block. With no address, change nothing."""
    if scheduler is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError(
            "--scheduler needs Dask, which is not installed.\n"
            'Install it with: pip install "dask[distributed]"'
        ) from error
    from joblib import parallel_config

    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(
            f'No Dask scheduler answers at "{scheduler}".\n'
            "Give the address that `dask scheduler` printed, or leave --scheduler out."
        ) from error
    if not client.nthreads():
        print("The cluster has no worker yet. Waiting for one...", file=sys.stderr)
    with client, parallel_config(backend="dask", n_jobs=-1):
        yield
