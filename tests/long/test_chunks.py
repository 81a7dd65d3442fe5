import tempfile
from functools import partial

import numpy as np
import pytest

from ntk_core.chunks.base import itself, spans
from ntk_core.chunks.local import InMemory, OnDisk


def odd(number):
    return number if number % 2 else None


@pytest.mark.parametrize("kind", [InMemory, OnDisk, partial(OnDisk, threads=3)])
def test_chunks_keep_their_order_and_none_leaves_one_out(kind):
    chunks = kind(range(30))
    assert list(chunks.each(odd)) == list(range(1, 30, 2))
    for kept in (chunks.map(odd), chunks.view(odd)):
        count, (total,) = kept.total(lambda n: (1, [np.array([n, n * n])]))
        assert (count, total.tolist()) == (15, [225, 4495])
        assert kept.gathered(itself, sum).one(itself) == 225


def test_the_scratch_file_has_no_name(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    chunks = OnDisk([np.ones(100_000)])
    assert not list(tmp_path.iterdir())
    assert chunks.total(np.sum) == 100_000


@pytest.mark.parametrize("rows", [0, 1, 2500, 2501, 9999])
def test_spans_take_each_row_once(rows):
    assert [at for span in spans(rows, 10) for at in range(rows)[span]] == list(range(rows))
