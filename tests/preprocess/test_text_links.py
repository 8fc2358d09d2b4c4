import html
import json
from urllib.parse import quote

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import preprocess

from joiner.base.errors import JoinerError
from joiner.base.words import parts_of
from joiner.formats.text.titles import canonical_title
from joiner.store import storage
from joiner.store.dataset import BREAK, Dataset

GRAPH = ["--triples", "graph/train.tsv"]


def link(title, text):
    return f'<a href="{quote(title)}">{text}</a>'


def write_inputs(folder, text):
    (folder / "graph").mkdir(exist_ok=True)
    (folder / "graph/train.tsv").write_text("ny\tnear\tparis\natt\tin\tny\n")
    (folder / "graph/names.tsv").write_text("ny\tNew York\n")
    (folder / "graph/titles.tsv").write_text("ny\tNew York\nparis\tParis\natt\tAT&T\n")
    (folder / "text.txt").write_text(text, encoding="utf-8")


def build(folder, text, min_count=1, threads=1):
    write_inputs(folder, text)
    return preprocess(
        folder / "data",
        text=[folder / "text.txt"],
        triples=[folder / "graph"],
        names=folder / "graph/names.tsv",
        titles=folder / "graph/titles.tsv",
        min_count=min_count,
        threads=threads,
        overwrite=True,
    )


def words_of(dataset):
    """Return the text's words, with each merged token taken apart."""
    words = [*dataset.vocabulary.words, "/"]
    return [part for token in dataset.tokens for part in parts_of(words[token])]


def linked(dataset):
    words, entities = dataset.vocabulary.words, dataset.graph.entities
    return [
        (" ".join(words[word] for word in dataset.tokens[start:stop]), entities[entity])
        for start, stop, entity in dataset.hyperlinks
    ]


@pytest.mark.parametrize(
    "wrap",
    [
        lambda text: text,
        lambda text: html.escape(text, quote=False),
        lambda text: f'<doc id="1" url="u" title="T">\n{text}\n</doc>\n',
        lambda text: f'<doc id="1" url="u" title="T">\n{html.escape(text, quote=False)}\n</doc>\n',
        lambda text: "\ufeff" + json.dumps({"id": "1", "text": html.escape(text, False)}) + "\n\n",
    ],
)
def test_each_form_of_wikiextractor_output(tmp_path, wrap):
    text = (
        f"From {link('new_York#Port', 'New York')} ({link('AT&amp;T', 'the firm')}'s home)\n\n"
        f"to {link('Rome', 'Rome')}, {link('http://a.example', 'see ' + link('Paris', 'it'))}."
    )
    dataset = build(tmp_path, wrap(text))
    assert linked(dataset) == [("new_york", "ny"), ("the_firm", "att"), ("it", "paris")]
    assert dataset.manifest.dropped == {"links to pages with no entity": 1}
    assert (dataset.manifest.sizes.links, dataset.manifest.sizes.tokens) == (3, 9)
    assert dataset.hyperlinks.flags.c_contiguous
    assert not dataset.hyperlinks.flags.writeable


@pytest.mark.parametrize(
    ("text", "covered"),
    [
        ("two [bus]es left", "buses"),
        ("anti-[war]-film", "war"),
        ("in New [York] now", "new_york"),
        ("in [old New] York now", "old new_york"),
        ("我们都爱[北京]天安门", "北京"),
        ("e\u0301e\u0301\xad\xad-[x]-y", "x"),
    ],
)
def test_a_link_covers_the_tokens_that_it_touches(tmp_path, text, covered):
    text = text.replace("[", '<a href="Paris">').replace("]", "</a>")
    assert linked(build(tmp_path, text)) == [(covered, "paris")]


def test_a_rare_word_leaves_its_link_in_its_own_line(tmp_path):
    one, two, three, stop = (link("Paris", text) for text in ["one", "two", "three", "!"])
    dataset = build(tmp_path, f"a {one}\n{two}\n{three} a {stop}\n", min_count=2)
    assert dataset.tokens.tolist() == [0, BREAK, 0, BREAK]
    assert dataset.hyperlinks.tolist() == [[1, 1, 1], [2, 2, 1]]
    assert dataset.manifest.dropped["links in lines with no word left"] == 1
    assert dataset.manifest.dropped["links with no words"] == 1


@given(st.lists(st.tuples(st.text("aB北e\u0301’. -\n\xad", max_size=6), st.booleans()), max_size=8))
def test_links_never_change_the_words(tmp_path_factory, runs):
    folder = tmp_path_factory.mktemp("links")
    end = f" {link('AT&T', 'end')}"
    plain = build(folder, "".join(run for run, _ in runs) + end)
    expected = words_of(plain)
    dataset = build(folder, "".join(link("Paris", run) if on else run for run, on in runs) + end)
    assert words_of(dataset) == expected
    assert linked(dataset)[-1] == ("end", "att")
    assert all(BREAK not in dataset.tokens[start:stop] for start, stop, _ in dataset.hyperlinks)


def test_batches_and_workers_do_not_change_the_links(tmp_path, monkeypatch):
    text = "".join(f"w{n} to {link('Paris', 'the big city')} " + "\n" * (n % 3) for n in range(20))
    whole = build(tmp_path, text, min_count=2)
    assert linked(whole) == [("the_big_city", "paris")] * 20
    monkeypatch.setattr("joiner.preprocess.build.BATCH_SIZE", 30)
    for threads in (1, 2):
        assert build(tmp_path, text, 2, threads).manifest.fingerprint == whole.manifest.fingerprint


@pytest.mark.parametrize(
    "rows",
    [[[-1, 0, 0]], [[0, 4, 0]], [[1, 0, 0]], [[0, 1, 3]], [[1, 1, 0], [0, 1, 0]], [[0, 1]], [0]],
)
def test_damaged_links_are_refused(tmp_path, rows):
    path = build(tmp_path, "a b").path
    assert Dataset.open(path).hyperlinks.shape == (0, 3)
    np.save(path / "links.npy", np.array(rows, np.int64))
    storage.seal(path, Dataset.open(path).manifest)
    with pytest.raises(JoinerError, match=r"links\.npy is damaged"):
        len(Dataset.open(path).hyperlinks)


def test_a_bad_line_of_json_is_placed(tmp_path):
    with pytest.raises(JoinerError, match=r"text\.txt, line 2: "):
        build(tmp_path, '{"id": "1", "text": "a\\u0000b"}\n{"id": "2", "te')


@pytest.mark.parametrize(
    ("written", "title"),
    [
        (" :new__York _#History", "New York"),
        ("New york", "New york"),
        ("e\u0301cole\u200e&nbsp;normale", "École normale"),
        ("Rock&region", "Rock&region"),
        ("ß", "ß"),
        ("#History", ""),
    ],
)
def test_mediawiki_title_rules(written, title):
    assert canonical_title(written) == title


def test_command_line(joiner, tmp_path):
    write_inputs(tmp_path, f"to {link('Paris', 'Paris')}\n" * 5)
    command = ["preprocess", "--text", "text.txt", "--overwrite"]
    summary = joiner.json(*command, *GRAPH)
    assert (summary["links"], summary["dropped"]) == (0, {"links, which need --titles": 5})
    command += ["--titles", "graph/titles.tsv"]
    assert ["Links", "5"] in map(str.split, joiner(*command, *GRAPH).stdout.splitlines())
    assert "--titles needs a graph" in joiner(*command, status=2).stderr
    (tmp_path / "graph/titles.tsv").write_text("Q1\tParis\n")
    assert "names no entity of the graph" in joiner(*command, *GRAPH, status=1).stderr
