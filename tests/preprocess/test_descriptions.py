import gzip
import json
import subprocess
import sys

import pytest
from planted import preprocess

from joiner import api
from joiner.base.errors import JoinerError, UsageError
from joiner.formats.text import documents
from joiner.preprocess import build as building
from joiner.store.dataset import BREAK, DESCRIPTIONS, Dataset
from joiner.store.run import Run

TRIPLES = "/m/01\tnear\tQ2\nQ2\tnear\t007\n"
NAMES = "/m/01\tNew York\nQ2\tParis\n007\tAT&T\n"
GRAPH = {"train.tsv": TRIPLES, "names.tsv": NAMES}
RDFS, DBO = "http://www.w3.org/2000/01/rdf-schema#", "http://dbpedia.org/ontology/"
RDF = "<urn:a> <urn:near> <urn:b> .\n<urn:b> <urn:near> <urn:c> .\n"


@pytest.fixture
def build(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def build(files, **options):
        for name, text in (GRAPH | files).items():
            data = text.encode()
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        usual = {"triples": "train.tsv", "names": "names.tsv", "min_count": 1, "threads": 1}
        return preprocess(tmp_path / "data", **usual | options, overwrite=True)

    return build


def corpus(dataset):
    words = [
        "\n" if token == BREAK else dataset.vocabulary.words[token] for token in dataset.tokens
    ]
    return [line.strip() for line in " ".join(words).split("\n")[:-1]]


PROSE = ['A "big" city, by the sea; old', "On the Seine; small", ""]


@pytest.mark.parametrize(
    "text",
    [
        '/m/01\tA "big" city, by the sea; old\nQ2\tOn  the Seine; small\n007\t\n',
        '/m/01,"A ""big"" city, by the sea; old"\nQ2,On the Seine; small\n',
        '/m/01,"A ""big"" city,\nby the sea;\n\nold"\nQ2,On the Seine; small\n',
        'Gloss;n;ID\n"A ""big"" city,\n\nby the sea; old";1;/m/01\n"On the Seine; small";2;Q2\n',
        'id\tabstract\tn\n/m/01\t"A ""big""\ncity, by the sea; old"\t1\nQ2\t'
        "On the Seine; small\t2\n",
        '/m/01;"A ""big""\ncity, by\nthe sea; old"\nQ2;"On\nthe Seine; small"\n',
        '/m/01,"A\n""big"" city,\nby the\nsea; old"\nQ2,"On\nthe Seine;\nsmall"\n',
        'm.01|A "big" city, by the sea; old\nwd:Q2|On the Seine; small\n',
        "".join(
            json.dumps({"title": "x", "id": key, "Definition": text or None}) + "\n"
            for key, text in zip(["/m/01", "Q2", "007"], PROSE, strict=True)
        ),
    ],
)
def test_a_table_of_any_layout_gives_the_same_prose(build, text):
    dataset = build({"about": text}, descriptions="about")
    assert dataset.descriptions == PROSE
    assert dataset.sizes.descriptions == 2


@pytest.mark.parametrize("option", ["descriptions", "names"])
def test_a_quote_that_prose_leaves_open_swallows_no_row(build, option):
    texts = ['"An epic tale, it begins.', 'A record of 12"', '"Bell" was its name. "So']
    rows = (f"{row}\t{text}\n" for row, text in zip(NAMES.splitlines(), texts, strict=True))
    table = "id\tname\tdescription\n" + "".join(rows)
    if option == "descriptions":
        table = "".join("\t".join(row.split("\t")[::2]) for row in table.splitlines(True)[1:])
    assert build({"about": table}, **{option: "about"}).descriptions == texts


def test_descriptions_alone_are_a_corpus_whose_lines_start_with_names(build):
    rows = '/m/01\tNew York is big\nQ2\tParisians love <a href="New%20York">it</a>\nQ9\tnone\n'
    files = {"about.tsv": rows, "titles.tsv": "/m/01\tNew York\n"}
    dataset = build(files, descriptions="about.tsv", titles="titles.tsv")
    assert corpus(dataset) == ["new_york is big", "paris parisians love it"]
    assert dataset.descriptions == ["New York is big", "Parisians love it", ""]
    assert dataset.sizes.links == 1
    assert dataset.manifest.dropped == {"descriptions of ids that are in no triple": 1}


def test_sources_are_joined_in_order_without_repeats(build):
    said = {f"{RDFS}comment": "An old town.", f"{DBO}abstract": r"An old town.\nIt is\u0000big."}
    rdf = RDF + "".join(f'<urn:a> <{key}> "{text}"@en .\n' for key, text in said.items())
    rdf += f'<urn:b> <{RDFS}comment> "Eine Stadt."@de .\n'
    files = {
        "graph.nt": rdf,
        "names.csv": "id,summary,name\nurn:a,Second.,A\nurn:a,First.,Alias\nurn:c,,C\n",
        "about.tsv": "urn:a\tFirst.\n",
    }
    options = {"triples": "graph.nt", "names": "names.csv", "descriptions": "about.tsv"}
    dataset = build(files, **options)
    assert dataset.descriptions == ["First. Second. An old town. It is big.", "", ""]
    assert dataset.names == ["A\tAlias", "urn:b", "C"]
    assert len(corpus(dataset)) == 3
    german = build(files, **options, language="de", max_entities=3)
    assert german.descriptions == ["First. Second.", "Eine Stadt.", ""]


def test_a_long_description_is_cut_only_if_all_are_too_large(build, monkeypatch):
    files = {"about.tsv": "Q2\t" + "abcdef " * 30_000}
    assert build(files, descriptions="about.tsv").descriptions[1].count("abcdef") == 30_000
    monkeypatch.setattr("joiner.preprocess.graph.descriptions.MOST_BYTES", 200_000)
    dataset = build(files, descriptions="about.tsv")
    assert dataset.descriptions[1] == " ".join(["abcdef"] * 1428)
    assert dataset.sizes.tokens == 30_001


@pytest.mark.parametrize("name", ["m/01.txt", "%2Fm%2F01.md.gz", "m.01", "part/m.01.txt"])
def test_a_folder_holds_documents_named_by_id(build, name):
    files = {f"docs/{name}": "Big.\n\nVery big.", "docs/007": "Phones", "docs/logo.png": "\0"}
    dataset = build(files | {"docs/more.tsv": "Q2\tSmall"}, descriptions="docs")
    assert dataset.descriptions == ["Big. Very big.", "Small", "Phones"]
    assert dataset.manifest.dropped == {"descriptions of ids that are in no triple": 1}


@pytest.mark.parametrize("text", ["all", "all/docs"])
def test_documents_that_are_text_too_are_in_the_corpus_once(build, text):
    files = {"all/docs/Q2.txt": "a small town", "all/docs/other.txt": "more text"}
    dataset = build(files, descriptions="all/docs", text=text)
    assert corpus(dataset) == ["a small town", "more text"]
    assert dataset.descriptions == ["", "a small town", ""]


def test_stray_comments_make_no_corpus_but_a_described_graph_does(build):
    one, two = (f'<urn:{key}> <{RDFS}comment> "a town" .\n' for key in "ab")
    few = build({"graph.nt": RDF + one}, triples="graph.nt", names=None)
    assert (few.descriptions, few.sizes.tokens) == (["a town", "", ""], 0)
    most = build({"graph.nt": RDF + one + two}, triples="graph.nt", names=None)
    assert corpus(most) == ["urn_a a town", "urn_b a town"]


def test_annotating_an_ontology_keeps_its_definitions_in_the_corpus(tmp_path):
    terms = "".join(f'[Term]\nid: X:{n}\ndef: "a sign" []\nis_a: X:0\n' for n in range(1, 101))
    (tmp_path / "x.obo").write_text(terms)
    (tmp_path / "facts.tsv").write_text("".join(f"D:{n}\thas\tX:1\n" for n in range(1000)))
    triples = [tmp_path / "x.obo", tmp_path / "facts.tsv"]
    dataset = preprocess(tmp_path / "data", triples=triples, threads=1)
    assert (dataset.sizes.entities, len(corpus(dataset))) == (1101, 100)


@pytest.mark.parametrize("min_count", [1, 5])
def test_a_run_keeps_the_descriptions_even_if_no_word_is_frequent(build, tmp_path, min_count):
    dataset = build({"about.tsv": "Q2\ta town\n"}, descriptions="about.tsv", min_count=min_count)
    assert dataset.sizes.words == (3 if min_count == 1 else 0)
    api.train(data=dataset.path, out=tmp_path / "run")
    (dataset.path / DESCRIPTIONS).unlink()
    assert Run.open(tmp_path / "run").descriptions == ["", "a town", ""]
    assert api.describe(tmp_path / "run")["sizes"]["descriptions"] == 1


def test_a_dataset_without_descriptions_has_no_file_of_them(build):
    dataset = build({})
    assert dataset.descriptions == ["", "", ""]
    assert DESCRIPTIONS not in dataset.manifest.files


LEAD = "is a town on a river, with many bridges and a long history"


def page(title, link):
    return f"{title}\n\n{title} {LEAD}.\nIt is near {link}, as the maps show.\nHistory.\nLater on."


def wiki(kind, titles):
    url, link = "https://en.wikipedia.org/wiki?curid=1", '<a href="Rome">the capital</a>'
    if kind == "json":
        records = ({"url": url, "title": title, "text": page(title, link)} for title in titles)
        return "".join(json.dumps(record) + "\n" for record in records)
    titles = [title.replace("&", "&amp;") for title in titles]
    if kind == "doc":
        return "".join(
            f'<doc id="1" url="{url}" title="{title}">\n{page(title, link)}\n</doc>\n'
            for title in titles
        )
    pages = (
        f"<page><title>{title}</title><ns>0</ns><revision><text>{{{{Infobox}}}}\n'''{title}''' "
        f"{LEAD}.\n\nIt is near [[Rome|the capital]], as the maps show.\n== History ==\nLater on."
        "</text></revision></page>"
        for title in titles
    )
    return f"<mediawiki>{''.join(pages)}</mediawiki>"


@pytest.mark.parametrize("size", [120, building.BATCH_SIZE])
@pytest.mark.parametrize("kind", ["doc", "json", "dump"])
def test_a_lead_describes_an_entity_that_nothing_else_does(build, monkeypatch, kind, size):
    monkeypatch.setattr(building, "TextReader", lambda _, *rest: documents.TextReader(size, *rest))
    files = {
        "wiki": wiki(kind, ["AT&T", "Rome", "Paris", "New York", "Gotham"]),
        "titles.tsv": "/m/01\tgotham\n007\tAT&T\n",
        "about.tsv": "Q2\tOwn words\n",
    }
    lead = f" {LEAD}. It is near the capital, as the maps show."
    titled = build(files, text="wiki", titles="titles.tsv")
    assert titled.descriptions == ["Gotham" + lead, "", "AT&T" + lead]
    named = build(files, text="wiki", descriptions="about.tsv")
    assert named.descriptions == ["New York" + lead, "Own words", "AT&T" + lead]
    assert sum(line.count("bridges") for line in corpus(named)) == 5


def test_a_page_is_not_guessed_from_an_uncertain_name(build):
    files = {"names.tsv": "/m/01\tParis\nQ2\tParis\n007\trome\n"}
    assert not any(
        build(files | {"wiki": wiki("doc", ["Paris", "Rome"])}, text="wiki").descriptions
    )
    news = json.dumps({"title": "Paris", "text": "Our critic went there."})
    assert not any(build({"news": news}, text="news").descriptions)
    senses = '<doc id="1" title="Paris">\nParis\n\nParis may refer to:\nA prince of Troy\n</doc>\n'
    assert not any(build({"wiki": senses}, text="wiki").descriptions)


def test_a_page_with_no_heading_gives_its_first_paragraphs(build):
    paragraph = " ".join(["word"] * 120)
    text = '<doc id="1" title="Paris">\nParis\n\n' + f"{paragraph}\n" * 20 + "</doc>\n"
    assert build({"wiki": text}, text="wiki").descriptions[1] == f"{paragraph} {paragraph}"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"about": "Q9\tno such\n"}, "about describes no entity.*\n.*'/m/01'"),
        ({"about": ""}, "about describes no entity"),
        ({"about/Paris.txt": "A city"}, "files must be named by id"),
        ({"about": '{"id": "Q2", "blurb": "x"}\n'}, "line 1: there is no id and description"),
        ({"about": '{"id": "Q2", "text": ["x"]}\n'}, "line 1: .* is not a string"),
        ({"about": "Q2\tParis\tA city\n"}, "line 1: expected 2 cells"),
    ],
)
def test_a_misread_file_is_an_error(build, files, message):
    with pytest.raises(JoinerError, match=message):
        build(files, descriptions="about")


def test_descriptions_are_not_trained_on_as_triples(build):
    files = {"graph/train.tsv": TRIPLES, "graph/descriptions.tsv": "Q2\ta town\n"}
    with pytest.raises(UsageError, match=r"Add --descriptions graph/descriptions\.tsv"):
        build(files, triples="graph")
    dataset = build(files, triples="graph", descriptions="graph/descriptions.tsv")
    assert (dataset.sizes.triples["train"], dataset.sizes.descriptions) == (2, 1)


def test_standard_input_may_hold_descriptions(tmp_path):
    (tmp_path / "train.tsv").write_text(TRIPLES)
    command = "-m joiner_cli preprocess --triples train.tsv --descriptions - --json"
    done = subprocess.run(
        [sys.executable, *command.split()], input=b"Q2\ta town\n", cwd=tmp_path, capture_output=True
    )
    assert json.loads(done.stdout)["descriptions"] == 1
    assert Dataset.open(tmp_path / "data").descriptions == ["", "a town", ""]
