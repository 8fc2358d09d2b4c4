"""The tables that graph tools write are read by their headers."""

from pathlib import Path

import pytest
from graphs import names, spelled, write

from joiner import make_dataset
from joiner.base.errors import JoinerError
from joiner.store.dataset import Dataset

NEO4J = {
    "nodes": "readerId:ID(Reader){label:Reader},name:string,:LABEL\n1,Ann,Reader\n",
    "books": ":ID(Book),title,description\n1,Tides,A book of tides\n",
    "edges": ":START_ID(Reader),since:int,:END_ID(Book),:TYPE\n1,2001,1,READ\n",
}
KGX = {
    "nodes": "id\tcategory\tname\tsynonym\nA:1\tbiolink:Drug\taspirin\tASA|Aspro\nB:1\tb\t\t\n",
    "edges": "id\tsubject\tpredicate\tobject\trelation\tnegated\n"
    "e1\tA:1\tbiolink:treats\tB:1\t\t\ne2\tA:1\tbiolink:treats\tA:1\tRO:1\tTrue\n",
}


@pytest.fixture
def made(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def make(files, **options):
        write(tmp_path, files)
        make_dataset(**{"triples": [*files], **options}, threads=1, overwrite=True)
        return Dataset.open(Path("data"))

    return make


@pytest.mark.parametrize("options", [{}, {"triples": ["edges", "books"], "names": "nodes"}])
def test_neo4js_id_spaces_keep_ids_apart(made, options):
    dataset = made(NEO4J, **options)
    assert spelled(dataset) == ["Reader:1 READ Book:1"]
    assert names(dataset) == {"Reader:1": ["Ann"], "Book:1": ["Tides"]}
    assert dataset.descriptions == ["", "A book of tides"]


def test_neo4js_relationships_with_no_type_need_a_relation(made):
    files = {"READ.csv": ":START_ID(Reader),:END_ID(Book)\n1,1\n"}
    with pytest.raises(JoinerError, match="no column holds the relation") as error:
        made(files)
    dataset = made({"c.toml": error.value.__notes__[0]}, triples=(), config="c.toml")
    assert spelled(dataset) == ["Reader:1 READ Book:1"]


def test_neo4js_nodes_and_relationships_in_one_table(made):
    text = """"_id","_labels","name","title","_start","_end","_type"
"0",":Film","","Tides",,,
"1",":Person","Ann","",,,
,,,,"1","0","ACTED_IN"
"""
    dataset = made({"all": text})
    assert (spelled(dataset), dataset.manifest.dropped) == (["1 ACTED_IN 0"], {})
    assert names(dataset) == {"1": ["Ann"], "0": ["Tides"]}


@pytest.mark.parametrize("options", [{}, {"triples": "edges", "names": "nodes"}])
def test_kgx(made, options):
    dataset = made(KGX, **options)
    assert spelled(dataset) == ["A:1 biolink:treats B:1"]
    assert spelled(dataset, "false") == ["A:1 biolink:treats A:1"]
    assert names(dataset) == {"A:1": ["aspirin", "ASA", "Aspro"], "B:1": ["B:1"]}


def test_kgtks_labels_are_names_and_its_literals_are_no_entities(made):
    rows = [
        "id node1 label node2",
        "e1 Q1 alias 'Inn'@en",
        r"e2 Q1 label 'Ann\'s'@en-gb",
        "e3 Q1 label 'Gasthof'@de",
        "e4 Q1 description 'lodging'@en",
        "e5 Q1 P31 Q2",
        'e6 Q2 label "hotel"',
        "e7 Q1 P571 ^1990-01-01T00:00:00Z/9",
        "e8 Q1 P2048 +12Q11573",
        "e9 e5 P642 Q2",
    ]
    dataset = made({"kgtk": "\n".join(rows).replace(" ", "\t")})
    assert (spelled(dataset), dataset.descriptions) == (["Q1 P31 Q2"], ["lodging", ""])
    assert names(dataset) == {"Q1": ["Ann's", "Inn"], "Q2": ["hotel"]}


def test_kgtks_columns_of_labels(made):
    text = "id\tnode1\trelation\tnode2\tnode1;label\tnode2;label\n1\ta\tIsA\tb\tcar|auto\t\n"
    assert names(made({"cskg": text})) == {"a": ["car", "auto"], "b": ["b"]}


@pytest.mark.parametrize("prefixes", [1, 30, 700])
def test_sssom_below_any_length_of_metadata(made, prefixes):
    metadata = "Mappings\n#curie_map:\n" + "".join(
        f"#  P{n}: http://a.example/{n}\n" for n in range(prefixes)
    )
    rows = [
        "subject_id subject_label predicate_id predicate_modifier object_id object_label",
        "A:1 fin skos:exactMatch  B:1 flipper",
        "A:1 fin skos:broadMatch  B:2 limb",
        "A:1 fin skos:exactMatch Not B:2 limb",
        "A:2 gill skos:exactMatch  sssom:NoTermFound ",
    ]
    dataset = made({"sssom": metadata + "\n".join(rows).replace(" ", "\t")})
    assert names(dataset) == {"A:1": ["fin"], "B:1": ["flipper"], "B:2": ["limb"]}
    assert (len(dataset.graph.train), spelled(dataset, "false")) == (2, ["A:1 skos:exactMatch B:2"])


@pytest.mark.parametrize(
    "text",
    [
        "source,target,weight\na,b,0.5\nb,c,3\n",
        "My edges\nWeight;From;To\n0,5;a;b\n3;b;c\n",
        "Source,Target,Type,Id,Label,Weight\na,b,Directed,0,,1\nb,c,Directed,1,,2\n",
    ],
)
def test_a_weighted_edge_list(made, text):
    assert spelled(made({"edges": text})) == ["a related_to b", "b related_to c"]


def test_a_weight_that_may_deny_its_edge_is_asked_about(made):
    with pytest.raises(JoinerError, match="--columns"):
        made({"edges": "source,target,weight\na,b,2\nb,c,-3\n"})


@pytest.mark.parametrize(
    ("text", "fact"),
    [
        (":START_ID(A),:END_ID(B),:TYPE,ok:boolean\n1,1,R,true\n1,2,R,false\n", "A:1 R B:1"),
        ("node1,node2,label\na,b,yes\na,c,no\n", "a related_to b"),
    ],
)
def test_a_known_header_does_not_hide_a_column_of_true_and_false(made, text, fact):
    with pytest.raises(JoinerError) as error:
        made({"edges": text})
    suggested = error.value.__notes__[0].replace('"???"', "false")
    assert spelled(made({"c.toml": suggested}, triples=(), config="c.toml")) == [fact]


def test_ids_that_differ_only_in_leading_zeros_are_reported(made):
    dataset = made({"facts": "2139,in,MA\nMIT,at,02139\nX,at,007\n"})
    assert dataset.manifest.case_variants == [["2139", "02139"]]
