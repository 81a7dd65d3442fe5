import os
import stat

import pytest

from ntk_core import InputError
from ntk_core.files import MODEL, check_destination, write_atomically


def test_a_private_file_is_private_while_it_is_written_and_after(tmp_path):
    out = tmp_path / "out"
    out.touch(0o600)

    def parts():
        assert [stat.S_IMODE(file.stat().st_mode) for file in tmp_path.iterdir()] == [0o600] * 2
        yield b"new"

    write_atomically(out, parts())
    assert (out.read_bytes(), stat.S_IMODE(out.stat().st_mode)) == (b"new", 0o600)


def test_a_link_is_followed_even_to_a_file_that_is_not_there_yet(tmp_path):
    link = tmp_path / "link"
    link.symlink_to("real")
    for content in (b"first", b"second"):
        write_atomically(link, content)
        assert link.is_symlink() and (tmp_path / "real").read_bytes() == content


def test_a_pipe_is_written_to_and_stays_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        check_destination(pipe, MODEL)
        write_atomically(pipe, [b"a", b"b"])
        assert (reader.read(), pipe.is_fifo()) == (b"ab", True)


def test_an_input_is_refused_under_any_of_its_names(tmp_path):
    (model := tmp_path / "model").touch()
    (tmp_path / "soft").symlink_to(model)
    (tmp_path / "hard").hardlink_to(model)
    for name in ("model", "soft", "hard"):
        with pytest.raises(InputError, match="would overwrite"):
            check_destination(tmp_path / name, None, model)
