"""Time the dashboard's own work on large tables, from the upload to the PDF.

    python -m benchmarks.large_tables [--shapes 100000x20 ...]

Each table gets a fresh process, which plays server and worker with no browser. Linux only.
"""

import argparse
import os
import tempfile
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import polars as pl
from streamlit.testing.v1 import AppTest

from benchmarks.measuring import peak_mebibytes, timed
from ntk_core.runs import jobs, worker
from ntk_core.runs.store import RunStore

MAIN = Path(__file__).parents[1] / "app" / "main.py"
PAGES = ("overview", "data", "trees", "simplify", "performance", "decisions", "report")


def write_table(rows: int, columns: int, path: Path) -> None:
    """Write numbers, with labels in every fourth column. Four columns decide the outcome."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(columns - 1, rows)).round(3)
    risk = x[1] - x[2] * (x[3] > 0) + (x[0] > 0.5) + rng.logistic(size=rows) / 2
    words = pl.Series(["car", "education", "repairs"])
    table = {
        f"x{i}": values if i % 4 else words[np.digitize(values, [-0.5, 0.5])]
        for i, values in enumerate(x)
    }
    pl.DataFrame(table | {"outcome": np.where(risk > 0, "bad", "good")}).write_csv(path)


def measure(path: Path) -> dict[str, float]:
    os.environ["NTK_HOME"] = str(home := path.with_suffix(".home"))
    store, results = RunStore(home), {}
    app = AppTest.from_file(MAIN, default_timeout=1800)

    def show(page: str) -> None:
        app.switch_page(f"../pages/{page}.py").run()
        if faults := [element.value for element in (*app.exception, *app.error)]:
            raise RuntimeError(f"{page}: {faults}")

    with patch.object(jobs, "keep_moving"):
        draft = store.new_draft(path.name, path.read_bytes())
        draft.update(target="outcome")
        app.run()
        results["Read and show the upload"] = timed(partial(show, "data"))
        results["Queue the run"] = timed(partial(store.train, draft))
        (run,) = store.own_runs()
        results["Train"] = timed(partial(worker.work, store.home))
        draft.discard()
        app = AppTest.from_file(MAIN, default_timeout=1800)
        app.query_params["run"] = run.id
        results["Overview"] = timed(app.run)
        results |= {page.title(): timed(partial(show, page)) for page in PAGES[1:]}
        make = next(button for button in app.button if button.label == "Make the report")
        results["The PDF"] = timed(make.click().run)
        if not app.get("download_button"):
            raise RuntimeError(f"No PDF was made: {app.exception or app.error}")
        results["The slowest page, a second time"] = max(timed(partial(show, p)) for p in PAGES)
    return results | {"Peak memory, GiB": peak_mebibytes() / 1024}


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--shapes", nargs="+", default=["100000x20", "1000000x20", "10000x2000"])
    results = {}
    for shape in parser.parse_args().shapes:
        with tempfile.TemporaryDirectory() as folder, get_context("spawn").Pool(1) as child:
            rows, columns = map(int, shape.split("x"))
            write_table(rows, columns, path := Path(folder) / "table.csv")
            results[f"{rows:,} x {columns:,}"] = child.apply(measure, (path,))
    print(pd.DataFrame(results).round(1).to_string())


if __name__ == "__main__":
    main()
