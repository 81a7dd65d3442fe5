"""python -m benchmarks.scale [memory] [file] [cluster]

`readable` on long tables of `weak_effects`: in memory beside XGBoost, from a Parquet file that
memory never holds, and on local Dask workers. It needs 7 GiB of disk. Linux only.
"""

from __future__ import annotations

import argparse
import contextlib
import io
import pickle
import tempfile
import time
from collections.abc import Callable
from multiprocessing import get_context
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from sklearn.metrics import roc_auc_score

import ntk_core
from benchmarks.measuring import peak_mebibytes, timed
from benchmarks.weak_effects import weak_effects
from ntk_core.cli.main import main as ntk

MILLION, GROUP_ROWS = 1_000_000, 250_000


def in_memory() -> None:
    from xgboost import XGBClassifier

    X_new, y_new, truth = weak_effects(300_000, seed=0)
    ntk_core.NeuralTreeClassifier().fit(X_new[:2000], y_new[:2000])  # Pays for the imports.
    print(f"The true chances have an AUC of {roc_auc_score(y_new, truth):.4f}.")
    for rows in (MILLION // 10, MILLION):
        X, y, _ = weak_effects(rows, seed=1)
        booster = XGBClassifier(n_jobs=1, enable_categorical=True)
        for name, model in {
            "readable": ntk_core.NeuralTreeClassifier(),
            "XGBoost": booster,
        }.items():
            given, new = (own.astype({"shop": "category"}) for own in (X, X_new))
            seconds = timed(lambda: model.fit(given, y))  # noqa: B023
            auc = roc_auc_score(y_new, model.predict_proba(new)[:, 1])
            print(f"{name}, {rows:,} rows: AUC {auc:.4f}, {seconds:.1f} CPU s")
    seconds = clocked(lambda: ntk_core.NeuralTreeClassifier(n_jobs=2).fit(given, y))
    print(f"readable, {rows:,} rows, n_jobs=2: {seconds:.1f} s")


def from_a_file(folder: Path) -> None:
    for rows in (4 * MILLION // 5, 8 * MILLION):
        data, out = write(folder, rows), folder / "model.ntk"
        with get_context("spawn").Pool(1) as child:
            seconds, peak = child.apply(fit, (data, out))
        size = out.stat().st_size / 2**20
        print(f"{rows:,} rows: {seconds:.0f} s, peak {peak} MiB, a model of {size:.1f} MiB")
        data.unlink()


def on_workers(folder: Path) -> None:
    from distributed import Client, LocalCluster

    from ntk_core.chunks.cluster import OnCluster

    data, out, X_new = write(folder, 4 * MILLION), folder / "model.ntk", weak_effects(10**5, 0)[0]
    print(f"Here: {fit(data, out)[0]:.0f} s")
    here, of_parts = ntk_core.load(out).predict_proba(X_new), OnCluster.total
    for workers in (1, 2):
        passes: list[tuple[float, int, int]] = []

        def watched(self: Any, function: Any, passes: list[Any] = passes) -> Any:
            start, found = time.perf_counter(), of_parts(self, function)
            sizes = (len(pickle.dumps(own)) for own in (function, found))
            passes.append((time.perf_counter() - start, *sizes))
            return found

        with (
            LocalCluster(
                n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
            ) as cluster,
            Client(cluster),
            patch.object(OnCluster, "total", watched),
        ):
            seconds = fit(data, out, "--scheduler", cluster.scheduler_address)[0]
        gap = np.abs(ntk_core.load(out).predict_proba(X_new) - here).max()
        print(f"{workers} workers: {seconds:.0f} s, answers within {gap:.1g}, {len(passes)} sums")
        for name, own in zip(
            ("seconds", "bytes out", "bytes back"), np.transpose(passes), strict=True
        ):
            print(f"  {name}: median {np.median(own):,.1f}, most {own.max():,.1f}", end="")
            print(f", all {own.sum():,.1f}")


def write(folder: Path, rows: int) -> Path:
    def group(start: int) -> pa.Table:
        X, y, _ = weak_effects(min(GROUP_ROWS, rows - start), seed=1 + start)
        return pa.Table.from_pandas(X.assign(outcome=y))

    with pq.ParquetWriter(path := folder / "table.parquet", group(0).schema) as writer:
        for start in range(0, rows, GROUP_ROWS):
            writer.write_table(group(start))
    return path


def fit(data: Path, out: Path, *flags: str) -> tuple[float, int]:
    """Return the seconds that `ntk fit` takes, and this process's peak memory."""
    start, said = time.perf_counter(), io.StringIO()
    with contextlib.redirect_stdout(said), contextlib.redirect_stderr(said):
        status = ntk(["fit", str(data), "--target", "outcome", "--out", str(out), *flags])
    if status:
        raise RuntimeError(said.getvalue())
    return time.perf_counter() - start, peak_mebibytes()


def clocked(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("parts", nargs="*", default=["memory", "file", "cluster"])
    wanted = parser.parse_args().parts
    with tempfile.TemporaryDirectory() as folder:
        if "memory" in wanted:
            in_memory()
        if "file" in wanted:
            from_a_file(Path(folder))
        if "cluster" in wanted:
            on_workers(Path(folder))


if __name__ == "__main__":
    main()
