"""A config gives the options of preprocess, and each file its own reading."""

import lzma
import re
import shutil
from pathlib import Path

import pytest
from graphs import names, spelled, write

from joiner import make_dataset
from joiner.base.errors import JoinerError, UsageError
from joiner.store.dataset import Dataset

STAFF = """\
id,person,boss,site,about,active,status
1,Ann,,7,Runs the firm,TRUE,ok
2,Bo,1,7,Keeps the books,TRUE,ok
3,Cy,1,1,,FALSE,ok
3,Cy,2,1,,TRUE,Wrong
"""
BOSSES = '[[source]]\ntriples = "staff.csv"\nrelation = "boss"\n'
COLUMNS = 'columns = { head = "id", tail = "boss" }\n'


@pytest.fixture
def made(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def make(config, files=(), folder="in", **options):
        given = {"staff.csv": STAFF, "c.toml": config, **dict(files)}
        write(tmp_path / folder, given)
        make_dataset(config=f"{folder}/c.toml", threads=1, overwrite=True, **options)
        return Dataset.open(Path("data"))

    return make


@pytest.mark.parametrize(
    ("keys", "true", "false"),
    [
        ("", ["2 boss 1", "3 boss 1", "3 boss 2"], []),
        ('where = { status = "OK" }', ["2 boss 1", "3 boss 1"], []),
        ("where = { active = true, id = [3, 4] }", ["3 boss 2"], []),
        ('false = { status = "wrong" }', ["2 boss 1", "3 boss 1"], ["3 boss 2"]),
        ('false = { 6 = false, Status = ["wrong"] }', ["2 boss 1"], []),
        ('prefix = { head = "p", tail = "p" }\nwhere = { id = 2 }', ["p2 boss p1"], []),
    ],
)
def test_rows_are_chosen_marked_and_prefixed(made, keys, true, false):
    dataset = made(BOSSES + COLUMNS + keys)
    assert (spelled(dataset), spelled(dataset, "false")) == (true, false)


def test_one_file_gives_two_relations_with_names_and_descriptions(made):
    dataset = made(
        f"""{BOSSES}columns = {{ head = 1, tail = 3, head_name = 2, head_description = "about" }}
        [[source]]
        triples = "staff.csv"
        relation = "at"
        columns = {{ head = "id", tail = "site" }}
        prefix = {{ tail = "site:" }}"""
    )
    assert spelled(dataset)[3:] == ["1 at site:7", "2 at site:7", "3 at site:1"]
    assert (names(dataset)["1"], names(dataset)["3"]) == (["Ann"], ["Cy"])
    assert dataset.descriptions[:2] == ["Keeps the books", "Runs the firm"]
    assert dataset.manifest.dropped["rows with no head, relation or tail"] == 1


def test_sources_of_names_and_descriptions_have_their_own_reading(made):
    dataset = made(
        f"""{BOSSES}{COLUMNS}
        [[source]]
        names = "noms.csv"
        encoding = "cp1252"
        columns = {{ id = "clé", name = "nom" }}
        where = {{ langue = "fr" }}
        [[source]]
        descriptions = "staff.csv"
        columns = {{ id = "id", description = "about" }}""",
        {"noms.csv": "nom;langue;clé\nAnne;en;1\nAnaïs;fr;1\n".encode("cp1252")},
    )
    assert (names(dataset)["1"], dataset.sizes.descriptions) == (["Anaïs"], 2)


def test_a_name_may_span_lines_or_be_missing(made):
    files = {"staff.csv": 'id\tname\tboss\n1\t"Ann\nLee"\t2\n2\t-\t1\n'}
    dataset = made(BOSSES + 'columns = { head = "id", head_name = "name", tail = "boss" }', files)
    assert (len(dataset.graph.train), names(dataset)) == (2, {"1": ["Ann Lee"], "2": ["2"]})


def test_a_column_may_give_the_splits(made):
    source = '[[source]]\n{} = "all"\nwhere = {{ split = "{}" }}\n'
    files = {"all": "head,relation,tail,split\na,r,b,train\nb,r,c,train\na,r,c,test\n"}
    dataset = made(source.format("triples", "train") + source.format("test", "test"), files)
    assert (spelled(dataset), spelled(dataset, "test")) == (["a r b", "b r c"], ["a r c"])


def test_large_blocks_give_the_same_as_single_rows(made, monkeypatch):
    monkeypatch.setattr("joiner.base.files.BLOCK_SIZE", 1 << 15)
    rows = "".join(f"{n},N{n},0,{n % 2},{'NOT' * (n % 3 == 0)}\n" for n in range(1, 9000))
    keys = "columns = { head = 1, head_name = 2, tail = 3 }\nwhere = { odd = 1 }"
    dataset = made(BOSSES + keys, {"staff.csv": f"id,name,boss,odd,qualifier\n{rows}"})
    assert spelled(dataset) == [f"{n} boss 0" for n in range(1, 9000, 2) if n % 3]
    assert names(dataset)["8999"] == ["N8999"]


def test_flags_override_the_files_options_and_add_to_its_inputs(made):
    config = 'triples = "a.csv"\nmin-count = 2\nseed = 3\nphrases = false\n'
    files = {"a.csv": "a,r,b\n", "b.csv": "b,r,c\n"}
    dataset = made(config, files, min_count=5, triples="in/b.csv")
    settings = dataset.manifest.settings
    assert (settings.min_count, settings.graph.seed, settings.phrases) == (5, 3, False)
    assert spelled(dataset) == ["a r b", "b r c"]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("min_cont = 2", "'min_cont' is not an option.*\nDid you mean min_count"),
        ('seed = "one"', "`seed` takes a whole number"),
        ("names = [1]", "`names` takes"),
        ('[source]\ntriples = "a"', "double brackets"),
        ('[[source]]\nrelation = "r"', "source 1: a source names one file"),
        (BOSSES + "colums = {}", "Did you mean columns"),
        (BOSSES + 'columns = { haed = "id" }', "Did you mean head"),
        (BOSSES + 'columns = "id,boss"', "`columns` takes headings"),
        (BOSSES + "columns = { head = 0, tail = 1 }", "numbers from 1"),
        (BOSSES + "columns = { head = 1 }", "needs tail"),
        (BOSSES + "columns = { head = 1, relation = 2, tail = 3 }", "not both"),
        ('[[source]]\ntriples = "staff.csv"\n' + COLUMNS, "there is no relation"),
        (BOSSES, "no header names the head, tail"),
        (BOSSES + COLUMNS.replace("boss", "chief"), "no column 'chief' among 'id', 'person'"),
        (BOSSES + COLUMNS + 'where = { state = "ok" }', "no column 'state'.*\nCorrect `where`"),
        (BOSSES + COLUMNS + 'where = { status = "okay" }', "no row meets `where`.*'ok', 'Wrong'"),
        (BOSSES + COLUMNS + 'false = "NOT"', "`false` takes"),
        (BOSSES.replace("staff.csv", "t.obo") + COLUMNS, "t.obo is not a table"),
    ],
)
def test_a_wrong_key_or_value_is_a_clear_error(made, config, message):
    with pytest.raises(UsageError, match=message) as error:
        made(config, {"t.obo": "format-version: 1.2\n\n[Term]\nid: X:1\nis_a: X:2\n"})
    assert str(error.value).count("\n") <= 1


PAIRS = [(f"d{n}", f"p{n % 4}") for n in range(12)]
TRIPLES = [f"{head} r{n % 2} {tail}" for n, (head, tail) in enumerate(PAIRS)]
EDGES = [f"{head} related_to {tail}" for head, tail in PAIRS]


def table(form, header=""):
    return header + "".join(form.format(*t.split(), n=n) + "\n" for n, t in enumerate(TRIPLES))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (table("{},{},{}", "Drug,Effect,Disease\n"), TRIPLES),
        (table("{0}\t{2}\t{1}"), TRIPLES),
        (table("{0} {2} 0.{n}"), EDGES),
        (table("{0},{2},Directed", "Source,Target,Type\n"), EDGES),
        (table("{0},{2},1", "head,tail,label\n") + "d1,p0,0\n", EDGES),
        (table("{0},{2},true") + "d1,p0,false\n", EDGES),
        (table("{0},x{n},{2},y", "#version: 1\ndisease_id,name,term_id,note\n"), EDGES),
        (
            "".join(f"{n} {n * 7 % 20} {n % 3 + 1}\n" for n in range(20)),
            [f"{n} related_to {n * 7 % 20}" for n in range(20)],
        ),
    ],
)
def test_the_suggested_source_gives_the_right_triples(made, text, expected):
    with pytest.raises(JoinerError) as error:
        made("", {"it's here": text}, ".", triples="it's here")
    suggested = error.value.__notes__[0].replace('"???"', "false")
    assert spelled(made(suggested, folder=".")) == expected
    assert spelled(made(suggested, folder=".", triples="it's here")) == expected


def test_a_column_that_is_mostly_empty_is_not_suggested_as_the_relation(made):
    rows = "".join(f"s{n}\tt{n % 7}\t{'in light' * (n % 5 == 0)}\t{900 + n}\n" for n in range(20))
    _, suggested = asked(made, {"r.tsv": rows})
    assert len(spelled(made(suggested, folder="."))) == 20


def test_a_heading_that_ends_in_relation_is_suggested_as_the_relation(made):
    rows = "".join(f"d{n},paper{n % 2},m{n % 7},0.{n},treats\n" for n in range(20))
    _, suggested = asked(
        made, {"r.csv": f"disease_id,citation,drug_id,correlation,drug_relation\n{rows}"}
    )
    assert spelled(made(suggested, folder="."))[0] == "d0 treats m0"


def test_a_suggestion_keeps_the_files_role_and_does_not_guess_which_rows_are_false(made):
    files = {"a": "a,r,b\n", "b": "head,relation,tail,retracted\na,r,c,N\nb,r,c,Y\n"}
    with pytest.raises(JoinerError) as error:
        made("", files, ".", triples="a", test="b")
    (suggested,) = error.value.__notes__
    with pytest.raises(UsageError, match=re.escape('replace "???"')):
        made(suggested, folder=".", triples="a")
    dataset = made(suggested.replace('"???"', "true"), folder=".", triples="a")
    assert (spelled(dataset), spelled(dataset, "test")) == (["a r b"], ["a r c"])


ANNOTATIONS = """\
#version: 1
database_id|disease_name|qualifier|hpo_id|frequency|aspect
OMIM:1|First syndrome||HP:2|1/2|P
OMIM:1|First syndrome|NOT|HP:1||P
OMIM:2|Second syndrome||HP:1||I
OMIM:1|First syndrome||HP:3|0/4|P
"""


@pytest.mark.parametrize(
    ("name", "genes"),
    [
        (
            "genes_to_phenotype.txt",
            "ncbi_gene_id|gene_symbol|frequency|disease_id\n9|AB|0/3|OMIM:2",
        ),
        ("phenotype_to_genes.txt", "hpo_id|ncbi_gene_id|gene_symbol|disease_id\nHP:1|9|AB|OMIM:2"),
    ],
)
def test_the_shipped_config_loads_a_release_of_hpo(tmp_path, name, genes):
    terms = "".join(f"\n[Term]\nid: HP:{n}\nis_a: HP:1\n" for n in (2, 3))
    files = {
        "hp.obo": f"format-version: 1.2\n{terms}",
        "phenotype.hpoa.xz": lzma.compress(ANNOTATIONS.replace("|", "\t").encode()),
        name: genes.replace("|", "\t"),
    }
    write(tmp_path, files)
    config = shutil.copy(Path(__file__).parents[2] / "configs" / "hpo.toml", tmp_path)
    make_dataset(tmp_path / "data", config=config, threads=1)
    dataset = Dataset.open(tmp_path / "data")
    assert spelled(dataset)[2:] == ["OMIM:1 has_phenotype HP:2", "OMIM:2 has_gene NCBIGene:9"]
    assert sorted(spelled(dataset, "false")) == [f"OMIM:1 has_phenotype HP:{n}" for n in (1, 3)]
    assert (names(dataset)["OMIM:2"], names(dataset)["NCBIGene:9"]) == (["Second syndrome"], ["AB"])


REVIEW = "Drug ID;Drug name;Effect;Disease ID;Disease name;Status;Retracted\n" + "".join(
    f"{n};Drug{n};{'treats' if n % 2 else 'eases'};{n % 3 + 1};Ill{n % 3 + 1};"
    f"{'done' if n % 4 else 'draft'};{'yes' if n == 8 else 'no'}\n"
    for n in range(1, 9)
)
REVIEW += "8;Drug8;treats;1;Ill1;done;no\n"
REVIEWED = """[[source]]
triples = "r.csv"
relation = "r"
columns = { head = "Drug ID", head_name = 2, tail = "Disease ID", tail_name = 5 }
"""
APART = 'prefix = { head = "d", tail = "i" }\n'


def asked(made, files, **options):
    with pytest.raises(JoinerError) as error:
        made("", files, ".", triples=[*files], **options)
    return str(error.value), error.value.__notes__[0]


@pytest.mark.parametrize("value", ["true", '"true"', '"TRUE"', '"yes"', '["yes", "maybe"]'])
def test_a_quoted_word_for_true_means_true(made, value):
    dataset = made(f"{REVIEWED}{APART}false = {{ Retracted = {value} }}", {"r.csv": REVIEW})
    assert spelled(dataset, "false") == ["d8 r i3"]


def test_a_letter_is_a_code_and_not_a_word_for_false(made):
    files = {"staff.csv": "id,boss,grade\n1,2,F\n2,3,N\n"}
    assert spelled(made(BOSSES + COLUMNS + 'where = { grade = "F" }', files)) == ["1 boss 2"]


@pytest.mark.parametrize("value", ['"ye"', '"Y"', "1"])
def test_a_false_value_that_a_column_of_truths_lacks_is_an_error(made, value):
    with pytest.raises(UsageError, match=r"no row has .* in 'Retracted', which holds 'no', 'yes'"):
        made(f"{REVIEWED}{APART}false = {{ Retracted = {value} }}", {"r.csv": REVIEW})


@pytest.mark.parametrize("condition", ['Retracted = "yes"', 'Status = "drfat"'])
def test_another_false_value_that_no_row_has_is_reported(made, monkeypatch, condition):
    notes = []
    monkeypatch.setattr("joiner.formats.tables.source_checks.note", notes.append)
    files = {"r.csv": REVIEW.replace("yes", "no")}
    assert len(made(f"{REVIEWED}{APART}false = {{ {condition} }}", files).graph.train) == 9
    assert len(notes) == 1 and "no row has" in notes[0]


def test_ids_with_other_names_as_heads_than_as_tails_need_a_prefix(made):
    with pytest.raises(UsageError, match=r"'1' is both 'Drug1' and 'Ill1'.*\n.*prefix ="):
        made(REVIEWED, {"r.csv": REVIEW})
    shared = REVIEWED + 'prefix = { head = "", tail = "" }'
    assert made(shared, {"r.csv": REVIEW}).sizes.entities == 8
    one_slip = REVIEW.replace("Ill1", "Drug1").replace("Ill2", "DRUG2")
    assert made(REVIEWED, {"r.csv": one_slip}).sizes.entities == 8


@pytest.mark.parametrize("order", [1, -1])
def test_the_suggestion_beside_another_table_gives_the_right_graph(made, order):
    files = dict([("m.tsv", "a\tr\tb\n"), ("r.csv", REVIEW)][::order])
    message, suggested = asked(made, files)
    assert message.splitlines()[1].startswith("Give this file the source below")
    assert '# "yes" or "no", as the false rows have' in suggested
    dataset = made(suggested.replace('"???"', '"yes"'), folder=".", triples=[*files])
    assert {"a r b", "drug:1 treats disease:2", "drug:2 eases disease:3"} < {*spelled(dataset)}
    assert spelled(dataset, "false") == ["drug:8 eases disease:3"]
    assert (names(dataset)["drug:1"], names(dataset)["disease:1"]) == (["Drug1"], ["Ill1"])


def test_columns_that_do_not_fit_one_of_two_tables_lead_to_a_source(made):
    files, columns = {"m.tsv": "a\tr\tb\n", "n.tsv": "c\tx\tr\td\n"}, "1,3,4"
    _, suggested = asked(made, files, columns=columns)
    dataset = made(suggested, folder=".", triples=[*files], columns=columns)
    assert spelled(dataset) == ["a r b", "c r d"]


def test_a_suggestion_asks_where_only_the_user_knows_the_prefix_or_the_relation(made):
    rows = "".join(f"{n},{n % 3},{'ab'[n % 2]},x{n}\n" for n in range(9))
    _, suggested = asked(made, {"r.csv": f"Staff ID,Boss ID,Tie,Note\n{rows}"})
    assert 'may be in "Tie"' in suggested
    suggested = suggested.replace('relation = "???"', 'relation = "Tie"')
    with pytest.raises(UsageError, match=re.escape('replace "???"')):
        made(suggested, folder=".")
    assert spelled(made(suggested.replace('"???"', '""'), folder="."))[4] == "4 a 1"


def test_a_suggestion_has_no_prefix_where_names_show_one_kind_of_thing(made):
    rows = "".join(f"{n},P{n},{n % 3},P{n % 3}\n" for n in range(9))
    _, suggested = asked(made, {"r.csv": f"Staff ID,Staff name,Boss ID,Boss name\n{rows}"})
    assert made(suggested, folder=".").sizes.entities == 9


def test_ids_that_may_mean_a_term_of_an_ontology_are_reported(made):
    terms = """format-version: 1.2\n\n[Term]\nid: UO:1\nname: length unit\n
[Term]\nid: UO:2\nname: meter\nalt_id: UO:9\nis_a: UO:1
synonym: "metre" EXACT []\nsynonym: "m" RELATED []\n"""
    meant = {"Length_unit": "UO:1", "UO_1": "UO:1", "metre": "UO:2", "m": "UO:2", "UO_9": "UO:2"}
    rows = "".join(f"ruler,r,{key}\n" for key in [*meant, "UO:2", "inch", "UO_7"])
    files = {"uo.obo": terms, "t.csv": f"head,relation,tail\n{rows}"}
    dataset = made('triples = ["uo.obo", "t.csv"]', files)
    assert dict(dataset.manifest.possible_duplicates) == meant


def test_ids_that_are_the_local_name_of_an_iri_are_reported(made):
    obo = "http://purl.obolibrary.org/obo/GO_3"
    meant = {"MA:1": "http://m.owl#MA_1", "MA_2": "http://m.org/a/MA_2", "GO:3": obo}
    rows = "".join(f"{key},r,{iri}\n" for key, iri in meant.items())
    files = {"t.csv": f"head,relation,tail\n{rows}MA:4,r,http://other.org/MA_2/\n"}
    dataset = made('triples = ["t.csv"]', files)
    assert dict(dataset.manifest.possible_duplicates) == meant
