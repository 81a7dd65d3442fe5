"""Score files that are larger than the memory that `ntk predict` may use.

    python -m benchmarks.streaming

It repeats German Credit beside a long text column, and needs 8 GiB of disk. Linux only.
"""

import resource
import sys
import tempfile
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from benchmarks.measuring import cpu, peak_mebibytes
from ntk_core.cli.main import main as ntk
from ntk_core.runs.samples import DEFAULT_SAMPLE

CAP = 2 * 2**30
COPIES, NOTE_BYTES = 1000, 1500
WRITERS = {"csv": pyarrow.csv.CSVWriter, "parquet": pyarrow.parquet.ParquetWriter}


def write(path: Path) -> int:
    """Write the file, and return its number of rows."""
    loans, rng = pyarrow.csv.read_csv(DEFAULT_SAMPLE.path), np.random.default_rng(0)
    notes = pa.array([rng.bytes(NOTE_BYTES).hex() for _ in range(len(loans))])
    loans = loans.append_column("note", notes)
    with WRITERS[path.suffix[1:]](path, loans.schema) as writer:
        for _ in range(COPIES):
            writer.write_table(loans)
    return COPIES * len(loans)


def score(model: Path, data: Path, out: Path) -> tuple[float, int]:
    resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))
    if status := ntk(["predict", str(model), str(data), "--out", str(out)]):
        raise RuntimeError(f"ntk predict ended with status {status}")
    return cpu(), peak_mebibytes()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        model, out = Path(folder) / "model.ntk", Path(folder) / "scored.csv"
        ntk(["fit", str(DEFAULT_SAMPLE.path), "--target", DEFAULT_SAMPLE.target, f"--out={model}"])
        for suffix in WRITERS:
            rows = write(data := Path(folder) / f"loans.{suffix}")
            with get_context("spawn").Pool(1) as child:
                seconds, peak = child.apply(score, (model, data, out))
            with out.open("rb") as scored:
                if sum(1 for _ in scored) != rows + 1:
                    sys.exit(f"{suffix}: rows were lost")
            size = data.stat().st_size / 2**30
            print(f"{suffix}: {rows:,} rows, {size:.1f} GiB, {seconds:.0f} CPU s, peak {peak} MiB")
            data.unlink()
            out.unlink()


if __name__ == "__main__":
    main()
