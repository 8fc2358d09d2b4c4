import random
from collections import Counter

import pytest
from graphs import names, pages, read, spelled, write
from hypothesis import given
from hypothesis import strategies as st

from joiner.base import files as blocks
from joiner.base.errors import JoinerError, UsageError
from joiner.preprocess.graph import selection

OPENKE = {
    "kg/entity2id.txt": "3\nNew York\t2\n/m/a\t0\n/m/b\t1\n",
    "kg/relation2id.txt": "2\nin\t0\nnear\t1\n",
    "kg/train2id.txt": "2\r\n0 2 1\r\n2 1 0\r\n",
    "kg/valid2id.txt": "1\n1 0 0\n",
    "kg/test2id.txt": "1\n0 1 1\n",
    "kg/1-1.txt": "1\n0 1 1\n",
    "kg/n-n.py": "import os\n",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("graphs")


def test_each_triple_is_kept_once_and_held_out_triples_are_not_trained_on(tmp_path):
    train = "01 r 1\nb r c\n01 r 1\nc r d\nd r e\n"
    found = read(tmp_path, {"train": train, "valid": "c r d\nd r e\n", "test": "d r e\nx q b\n"})
    assert spelled(found) == ["01 r 1", "b r c"]
    assert spelled(found, "valid") == ["c r d"]
    assert spelled(found, "test") == ["d r e", "x q b"]
    assert found.graph.entities == ["01", "1", "b", "c", "d", "e", "x"]
    assert found.dropped == {
        "repeated triples": 1,
        "training triples that are also held out": 2,
        "validation triples that are also test triples": 1,
    }


def test_names_have_aliases_and_default_to_the_id(tmp_path):
    table = "a\tNew   York\nz\tZ\na\tNYC\na\tNYC\nb\t\n"
    found = read(tmp_path, {"train": "a r b\n", "names": table})
    assert names(found) == {"a": ["New York", "NYC"], "b": ["b"]}
    assert found.dropped == {"names of ids that are in no triple": 1, "empty names": 1}
    assert found.pages is None


def test_titles_may_be_addresses_and_a_shared_one_is_left_out(tmp_path):
    table = "Page title;ID\nhttps://en.wikipedia.org/wiki/AT%26T_Inc.;a\nx;a\nX;b\nY;c\n;b\n"
    found = read(tmp_path, {"train": "a r b\n", "titles": table})
    assert pages(found) == {"AT&T Inc.": "a"}
    assert list(found.dropped.values()) == [1, 1, 1]


@pytest.mark.parametrize("encoding", ["utf-16-le", "cp1252"])
def test_every_file_is_read_in_the_given_encoding(tmp_path, encoding):
    texts = {"train": "é,r,b\n", "test": "b,r,é\n", "names": "é,Café\n", "titles": "é,Café\n"}
    files = {name: text.encode(encoding) for name, text in texts.items()}
    found = read(tmp_path, files, encoding=encoding)
    assert (names(found)["é"], pages(found)) == (["Café"], {"Café": "é"})
    with pytest.raises(JoinerError, match=r"(?s)(train|names), line 1: .*--encoding"):
        read(tmp_path, files)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"train": "a r b\n", "names": "Paris\ta\n"}, "names no entity"),
        ({"train": "a r b\n", "titles": "Paris\ta\n"}, "names no entity"),
        ({"train": "head,relation,tail\n"}, "no triples"),
        ({"train": "a r b\n", "test": ""}, "no triples"),
        ({"train": "a r b\n", "test": "a r b\n"}, "none is left"),
        ({"test": "a r b\n"}, "also given as"),
        ({"train": "a in b\nc in d\nNew York in USA\n"}, r"found 4\.\nSeparate cells with tabs"),
    ],
)
def test_a_file_that_gives_nothing_is_an_error(tmp_path, files, message):
    with pytest.raises(JoinerError, match=message):
        read(tmp_path, files)


def test_a_folders_held_out_files_are_not_trained_on_unasked(tmp_path):
    files = {"kg/train.tsv": "a r b\n", "kg/wn-test.tsv": "b r c\n", "kg/latest.tsv": "c r d\n"}
    with pytest.raises(UsageError, match=r"Add --test \S+wn-test\.tsv, or"):
        read(tmp_path, files, triples=["kg"])
    assert len(spelled(read(tmp_path, files, triples=["kg", "kg/wn-test.tsv"]))) == 3


def test_openke_by_folder_and_by_file(tmp_path):
    found = read(tmp_path, OPENKE, triples=["kg"])
    assert spelled(found) == ["/m/a near New York", "New York in /m/b"]
    assert spelled(found, "valid") + spelled(found, "test") == ["/m/b in /m/a", "/m/a near /m/b"]
    alone = read(tmp_path, OPENKE, triples=["kg/train2id.txt"])
    assert (spelled(alone), spelled(alone, "test")) == (spelled(found), [])
    with pytest.raises(UsageError, match="not hold OpenKE's training"):
        read(tmp_path, OPENKE, triples=["kg/train2id.txt", "kg/test2id.txt"])


@pytest.mark.parametrize(
    ("text", "message"),
    [("2\n0 1 0\n", "count is 2, but 1"), ("0 1 0\n", "starts with"), ("1\n0 1 2\n", "line 2")],
)
def test_a_damaged_openke_file_is_an_error(tmp_path, text, message):
    with pytest.raises(JoinerError, match=message):
        read(tmp_path, OPENKE | {"kg/train2id.txt": text}, triples=["kg"])


@given(st.text("012 \t\nx", max_size=20))
def test_any_openke_text_gives_its_count_of_triples_or_a_clear_error(folder, text):
    try:
        found = read(folder, OPENKE | {"kg/train2id.txt": "1\n" + text}, triples=["kg"])
        assert len(found.graph.train) == 1
    except JoinerError as error:
        assert "train2id.txt" in str(error) or "none is left" in str(error)


ids = st.sampled_from("abcdefgh")


@given(st.lists(st.tuples(ids, st.sampled_from("qr"), ids), min_size=1), st.integers(1, 9))
def test_selection_in_parts_agrees_with_plain_counting(folder, rows, limit):
    counts = Counter(entity for row in set(rows) for entity in row[::2])
    best = sorted(counts, key=lambda entity: (-counts[entity], entity))[:limit]
    expected = [" ".join(row) for row in dict.fromkeys(rows) if {*row[::2]} <= {*best}]
    files = {"train": "head relation tail\n" + "".join(" ".join(row) + "\n" for row in rows)}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(selection, "PART_TRIPLES", 3)
        if not expected:
            with pytest.raises(JoinerError, match="Raise --max-entities"):
                read(folder, files, max_entities=limit)
            return
        found = read(folder, files, max_entities=limit)
    assert spelled(found) == expected
    assert len(expected) + sum(n for why, n in found.dropped.items() if "triples" in why) == len(
        rows
    )


def test_splits_follow_the_seed_and_not_the_order_of_rows(tmp_path):
    rows = [f"e{n % 40} r{n % 3} f{n // 4}\n" for n in range(200)]

    def split(rows, seed):
        files = {"train": "".join(rows)}
        found = read(tmp_path, files, valid_share=0.1, test_share=0.25, seed=seed)
        assert {*found.graph.train[:, ::2].flat} == {*range(90)}
        return [set(spelled(found, name)) for name in ("train", "valid", "test")]

    splits = split(rows, 1)
    assert [*map(len, splits), len(set.union(*splits))] == [130, 20, 50, 200]
    assert split(random.Random(0).sample(rows * 2, 400), 1) == splits != split(rows, 2)


@pytest.mark.parametrize(
    "settings", [{"test_share": 0.1}, {"valid_share": 1.0}, {"max_entities": 0}, {"language": ""}]
)
def test_impossible_settings_are_usage_errors(tmp_path, settings):
    with pytest.raises(UsageError):
        read(tmp_path, {"train": "a r b\n", "test": "b r c\n"}, **settings)


def test_a_graph_from_standard_input_is_selected_and_split(joiner, tmp_path):
    rows = "".join(f"<x:{a}> <x:r> <x:{b}> .\n" for a in range(5) for b in range(5))
    write(tmp_path, {"names.csv": "<x:0>,Zero\n"})
    options = ["--names", "names.csv", "--max-entities", 4, "--test-share", 0.25, "--json"]
    done = joiner("preprocess", "--triples", "-", *options, input=rows)
    assert '"triples": {"train": 12, "valid": 0, "test": 4}' in done.stdout


def test_a_line_with_no_end_is_refused_before_it_is_all_read(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_SIZE", 10)
    monkeypatch.setattr(blocks, "LONGEST_LINE", 50)
    with pytest.raises(JoinerError, match="line 3: this line is over 50"):
        read(tmp_path, {"train": b"a r b\nc r d\n" + b"x" * 100 + b"\xff"})
