import bz2
import gzip
import lzma

import pytest
from hypothesis import given
from hypothesis import strategies as st

from joiner.base.errors import JoinerError
from joiner.base.files import expand, open_bytes, read_lines
from joiner.base.progress import metering, watching

TEXT = b"".join(b"line %d\n" % (number * number) for number in range(5000))
PACKERS = pytest.mark.parametrize(
    ("ending", "pack"), [("gz", gzip.compress), ("bz2", bz2.compress), ("xz", lzma.compress)]
)


def test_folders_give_their_visible_files_sorted_and_once(tmp_path):
    for name in ["b", "a/z", "a/.hidden", ".git/config"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a/loop").symlink_to(tmp_path)
    assert expand([tmp_path, tmp_path / "b"]) == [tmp_path / "a/z", tmp_path / "b"]


def test_a_path_that_gives_no_file_is_an_error(tmp_path):
    with pytest.raises(JoinerError, match="does not exist"):
        expand([tmp_path / "absent"])
    with pytest.raises(JoinerError, match="holds no files"):
        expand([tmp_path])


@PACKERS
def test_archives_are_unpacked(tmp_path, ending, pack):
    path = tmp_path / f"text.{ending}"
    path.write_bytes(pack(TEXT))
    with open_bytes(path) as file:
        assert file.read() == TEXT


@PACKERS
@pytest.mark.parametrize("spoil", [lambda b: b[:-40], lambda b: b[:30] + bytes(50) + b[80:]])
def test_a_spoilt_archive_is_an_error(tmp_path, ending, pack, spoil):
    path = tmp_path / f"text.{ending}"
    path.write_bytes(spoil(pack(TEXT)))
    with pytest.raises(JoinerError, match="cut short or corrupt"), open_bytes(path) as file:
        file.read()


def test_an_open_file_is_not_blamed_for_other_failures(tmp_path):
    (tmp_path / "text").write_bytes(TEXT)
    with pytest.raises(OSError, match="disk full"), open_bytes(tmp_path / "text"):
        raise OSError("disk full")


def test_undecodable_bytes_are_placed_on_their_line(tmp_path):
    (tmp_path / "text").write_bytes(TEXT + "Zürich".encode("latin-1"))
    with pytest.raises(JoinerError, match="line 5001: this is not UTF-8"):
        list(read_lines(tmp_path / "text"))


def test_an_encoding_gets_past_them(tmp_path):
    path = tmp_path / "text"
    path.write_text("Zürich\r\n北京", "utf-16")
    assert list(read_lines(path, "utf-16")) == [(1, "Zürich"), (2, "北京")]
    assert list(read_lines(path, "cp1252")) == list(read_lines(path, "utf-16"))  # by its mark
    path.write_text("Zürich\r\n", "utf-16-be")
    with pytest.raises(JoinerError, match=r"line 1: this is not UTF-8.*\n.*--encoding \S+text="):
        list(read_lines(path))
    for option in "utf-16-be", f"{path}=utf-16-be":
        assert list(read_lines(path, option)) == [(1, "Zürich")]
    with pytest.raises(JoinerError, match="not a text encoding"):
        list(read_lines(path, "base64"))


def test_an_endless_line_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("joiner.base.files.LONGEST_LINE", 10)
    (tmp_path / "text").write_text("short\n" + "x" * 100)
    with pytest.raises(JoinerError, match="line 2: this line is over 10"):
        list(read_lines(tmp_path / "text"))


def test_progress_counts_stored_bytes_once(tmp_path):
    files = [tmp_path / "a.gz", tmp_path / "b"]
    size = files[0].write_bytes(gzip.compress(TEXT)) + files[1].write_bytes(TEXT)
    reports = []
    with watching(reports.append), metering(files):
        for path in [*files, files[0]]:
            list(read_lines(path))
    assert reports[0].done < reports[-1].done == reports[-1].total == size


@given(
    st.lists(st.text("aé北 ", max_size=9), min_size=1),
    st.sampled_from(["\n", "\r\n", "\r", "\n\ufeff"]),
    st.integers(1, 30),
)
def test_lines_do_not_depend_on_where_blocks_end(tmp_path_factory, lines, end, size):
    path = tmp_path_factory.mktemp("lines") / "text"
    path.write_bytes(end.join([*lines, "last"]).encode("utf-8-sig"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("joiner.base.files.BLOCK_SIZE", size)
        assert list(read_lines(path)) == list(enumerate([*lines, "last"], 1))
