import bz2
import html
import json
import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import preprocess

from joiner.base import files
from joiner.base.errors import JoinerError
from joiner.formats.text import markdown, markup
from joiner.formats.text.documents import TextReader
from joiner.formats.text.hyperlinks import split_links
from joiner.formats.text.leads import Leads

PNG, PDF = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", b"%PDF-1.7\n"


def read(path, content, size=1000, **options):
    """Return the lines and the titles of the links."""
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    runs, titles = split_links("".join(TextReader(size, **options).read(path)))
    lines = "".join(runs).split("\n")
    return [" ".join(line.split()) for line in lines if line.strip()], titles


@pytest.mark.parametrize(
    ("name", "content", "lines"),
    [
        (
            "page",
            "<html><head><style>p{color:red}</style><script>var x=1;</script></head>"
            '<body><p class="lead">Ledger &amp; Vault&nbsp;sync</p></body></html>',
            ["Ledger & Vault sync"],
        ),
        (
            "a.htm",
            "<nav>Home</nav>a<p>New\n<b>Y</b>ork<br>b<td hidden><!--c-->",
            ["a", "New York", "b"],
        ),
        (
            "a.html",
            "<table><tr><td>a<td>b<td hidden>c</table><pre>d\ne</pre>",
            ["a", "b", "d", "e"],
        ),
        ("a.html", '<meta charset="windows-1251"><p>Привет'.encode("cp1251"), ["Привет"]),
        ("a.html", '<meta charset="iso-8859-1"><p>don’t œuvre'.encode("cp1252"), ["don’t œuvre"]),
        ("a.html", "<meta charset=gb2312><p>朱镕基".encode("gbk"), ["朱镕基"]),
        ("a.html", '\ufeff<meta charset="latin1"><p>café'.encode(), ["café"]),
        ("a.html", '<meta charset="utf-16"><p>café'.encode(), ["café"]),
        ("a.xhtml", '<?xml version="1.0" encoding="latin1"?><p>café'.encode("latin1"), ["café"]),
        ("a.txt", "\x1b[1;32mhe\x1b[0m\x1b[Kllo there", ["hello there"]),
        ("a.html", "<span>" * 3000 + "deep", ["deep"]),
        (
            "a.md",
            "# Billing\nSee [the runbook](https://example.com/ops). It\ncalls _Vault_.\n",
            ["Billing", "See the runbook. It calls Vault."],
        ),
        ("a.md", "---\ntitle: x\n---\nRun `ls`\n```sh\nrm\n```\n![logo](a.png)", ["Run ls"]),
        ("a.md", "id|text\n-|-\n1|a <https://example.com/b>\n", ["id", "text", "1", "a"]),
        ("a.md", "[a][1]\n\n[1]: https://example.com", ["a"]),
        ("a.txt", "a <b> *c*", ["a <b> *c*"]),
    ],
)
def test_markup_gives_its_prose(tmp_path, name, content, lines):
    assert read(tmp_path / name, content) == (lines, [])


def words(path, content, **options):
    return re.findall(r"\w+", " ".join(read(path, content, **options)[0]))


HIDING = "script style textarea title object iframe template select svg noscript plaintext xmp nav"


@pytest.mark.parametrize("tag", HIDING.split())
def test_an_unclosed_tag_hides_nothing(tmp_path, tag):
    sentence = f"A List<{tag}> here.\n\n## Next\n\nOne </{tag}> two."
    assert read(tmp_path / "a.md", sentence)[0] == [f"A List<{tag}> here.", "Next", "One two."]
    assert words(tmp_path / "a.md", f"a\n\n<{tag}> starts\n\n_it_")[-2:] == ["starts", "it"]
    assert read(tmp_path / "a.html", f"<p>a<{tag}><p>b")[0] == ["a", "b"]
    xhtml = f'<p>a</p><{tag} src="x"/><p>b</p><script>code</script>'
    assert read(tmp_path / "a.xhtml", xhtml)[0] == ["a", "b"]


@pytest.mark.parametrize(
    ("name", "content", "kept"),
    [
        ("a.md", "Pass <file name> or a Map<String>.", "Pass file name or a Map String"),
        ("a.md", 'a<br>b <img src="x"> <kbd>c</kbd> <button>no</button>', "a b c"),
        ("a.md", "a\n\n<!-- b\n\n```\ncode\n```\n_c_", "a b c"),
        ("a.md", "<?php a\n\nb", "php a b"),
        ("a.md", "<!-- no\n\nno -->\n<style>\nno\n\nno\n</style>\n\na", "a"),
        ("a.md", "".join(f"{'  ' * n}- a\n" for n in range(80)) + "\nb", "a " * 80 + "b"),
        ("a.md", ">" * 500 + " a\n\nb", "a b"),
        ("a.md", "---\ntitle: no\ntags:\n- no\n...\n\na\n\n---\n\nb", "a b"),
        ("a.md", '+++\ntitle = "no"\n[extra]\nkey = 1\n+++\na', "a"),
        ("a.md", "---\nNote: a\n\nb c.\n\n---\nd", "Note a b c d"),
        ("a.md", "|a|b|\n|-|-|\n|c|d|e|f|\n|g|\nh\\|i|j", "a b c d e f g h i j"),
        ("a.md", "> |a|b|\n> |-|-|\n> |c|d|e", "a b c d e"),
        ("a.html", "<p>a <!-- b<p>c", "a b c"),
        ("a.html", '<p><a href="#x>a</a> b <a href="#y">c</a> <i id=\'z>d', "a b c d"),
        ("a.html", '<p title="no > no">a<!-- <title> x=" --><script>"<!--"</script> b', "a b"),
        ("wiki_00", '<doc id="1" title="no">a b</doc>\n', "a b"),
    ],
)
def test_stray_markup_loses_no_prose(tmp_path, name, content, kept):
    assert words(tmp_path / name, content) == kept.split()


def test_what_is_not_prose_is_counted(tmp_path):
    dropped = Counter()
    content = "---\ntitle: no\n---\n<nav>no</nav><p hidden>no</p><!-- no --><svg></svg>\n\na"
    assert words(tmp_path / "a.md", content, dropped=dropped) == ["a"]
    assert dropped == {"blocks of front matter": 1, markup.UNSEEN_PARTS: 3}


@pytest.mark.parametrize("name", ["a.html", "a.md"])
def test_links_to_pages_stay_links(tmp_path, name):
    content = 'In <a class=x href="New%20York"><i>the</i> city</a>, <a href="#top">up</a>'
    assert read(tmp_path / name, content) == (["In the city, up"], ["New York"])


@given(st.lists(st.text('aé北<>&" \n', max_size=20), max_size=8), st.integers(1, 60))
def test_each_paragraph_is_a_line(tmp_path_factory, paragraphs, size):
    page = "".join(f"<p>{html.escape(text)}</p>" for text in paragraphs)
    lines, _ = read(tmp_path_factory.getbasetemp() / "a.html", page, size)
    assert lines == [" ".join(text.split()) for text in paragraphs if text.strip()]


@pytest.mark.parametrize("size", range(40, 50))
def test_long_markdown_is_cut_between_its_blocks(tmp_path, monkeypatch, size):
    monkeypatch.setattr(files, "BLOCK_SIZE", size)
    monkeypatch.setattr(markdown, "MARKDOWN_PART", 1)
    assert read(tmp_path / "a.md", "a\nb\n\n```\nx\n\ny\n```\n\n" * 30)[0] == ["a b"] * 30


def test_a_huge_or_undecodable_page_is_refused(tmp_path, monkeypatch):
    with pytest.raises(JoinerError, match=r"line 2: .*not UTF-8"):
        read(tmp_path / "a.html", b'<meta charset="utf-8">\ncaf\xe9 noir')
    monkeypatch.setattr(markup, "LARGEST_PAGE", 10)
    with pytest.raises(JoinerError, match="over 10 bytes of HTML"):
        read(tmp_path / "a.html", "<p>a long page")


EXTRACTED = (
    "&lt;b&gt;Tom&lt;/b&gt; is&amp;nbsp;here, a &lt; b.\n<h2>History</h2>\n"
    '<ol>\n<li>in &lt;a href="Oslo"&gt;Oslo&lt;/a&gt;</<li>\n</ol>\n'
)


@pytest.mark.parametrize(
    "content",
    [
        f'<doc id="1" url="?curid=1" title="Tom">\n{EXTRACTED}</doc>\n',
        json.dumps({"url": "?curid=1", "title": "Tom", "text": EXTRACTED}),
    ],
)
def test_wikiextractors_html_is_not_text(tmp_path, content):
    found = {}
    text = read(tmp_path / "wiki_00", content, leads=Leads({"Tom": 0}, found.__setitem__))
    assert text == (["Tom is here, a < b.", "History", "in Oslo"], ["Oslo"])
    assert found[0].split() == ["Tom", "is", "here,", "a", "<", "b."]


@pytest.fixture
def build(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "docs").mkdir()
    (tmp_path / "train.tsv").write_text("Q1\tnear\tQ2\nQ2\tnear\tQ3\n")

    def build(contents, **options):
        for name, content in contents.items():
            (tmp_path / "docs" / name).write_bytes(content)
        return preprocess(tmp_path / "data", triples="train.tsv", min_count=1, threads=1, **options)

    return build


@pytest.mark.parametrize("roles", [["text"], ["descriptions"], ["text", "descriptions"]])
def test_a_folders_other_files_are_counted_once_by_kind(build, roles):
    contents = {"Q1.html": b"<p>big &amp; old", "Q2.md": b"**small**\n\n    code", "Q1.png": PNG}
    contents |= {"Q3.pdf": PDF, "logo.svg": b'<?xml version="1.0"?>\n<svg>', "a.db": b"\1\0\2"}
    dataset = build(contents, **dict.fromkeys(roles, "docs"))
    assert set(dataset.vocabulary.words) - {"q1", "q2"} == {"big", "old", "small"}
    skipped = {"images": 2, "PDF files": 1, "other binary files": 1, "blocks of code": 1}
    assert dataset.manifest.dropped == skipped
    if "descriptions" in roles:
        assert dataset.descriptions == ["big & old", "small", ""]


def test_a_dumps_index_and_a_pages_parts_are_skipped(build):
    index = {"xwiki-pages-articles-multistream-index1.txt-p1p9.bz2": bz2.compress(b"612:1:Tom\n")}
    dataset = build(index | {"a.txt": b"prose", "a.css": b"p{color:red}"}, text="docs")
    assert dataset.vocabulary.words == ["prose"]
    assert dataset.manifest.dropped == {"indexes of a dump": 1, "style sheets and scripts": 1}


@pytest.mark.parametrize(
    ("contents", "options", "message"),
    [
        ({"a.png": PNG}, {"text": "docs/a.png"}, "a.png is an image, not text"),
        ({"a.pdf": PDF}, {"descriptions": "docs/a.pdf"}, "a.pdf is a PDF, not text"),
        ({"a.pdf": PDF}, {"text": "docs"}, "no text, only PDF files"),
        ({"a": b"fine", "b.txt": "да нет\n".encode("utf-16-le")}, {"text": "docs"}, "not UTF-8"),
    ],
)
def test_what_is_refused_and_not_skipped(build, contents, options, message):
    with pytest.raises(JoinerError, match=message):
        build(contents, **options)
