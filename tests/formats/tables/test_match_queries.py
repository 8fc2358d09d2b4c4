"""Files of texts to match, and vocabularies to map."""

import pytest

from joiner.base.errors import JoinerError
from joiner.formats.graphs.vocabulary import read_vocabulary
from joiner.formats.tables.match_queries import read_text_rows


@pytest.fixture
def saved(tmp_path):
    def save(text, name="file"):
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return save


def test_each_line_of_a_list_is_one_text(saved):
    texts = ["pain, chest", '"open', 'a "so-called" fit', "# of teeth", "name, unknown", "a; b"]
    rows = read_text_rows(saved("\n\n".join(texts)), "utf-8")
    assert rows == [(2 * place + 1, text, {}) for place, text in enumerate(texts)]


@pytest.mark.parametrize("header", ["", "Term\n"])
def test_a_lone_column_may_be_quoted_or_not(saved, header):
    rows = read_text_rows(saved(f'{header}"pain, chest"\r\npain, back\r\n'), "utf-8")
    assert [row.text for row in rows] == ["pain, chest", "pain, back"]


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("heading", ["text", "Term", "NAME", "label"])
def test_other_columns_are_carried_along(saved, separator, heading):
    table = f'My terms\n\nid_{heading}_ward\n007_"pain, chest"_A\n8__B\n9_fit\n'
    assert read_text_rows(saved(table.replace("_", separator)), "utf-8") == [
        (4, "pain, chest", {"id": "007", "ward": "A"}),
        (5, "", {"id": "8", "ward": "B"}),
        (6, "fit", {"id": "9", "ward": ""}),
    ]


@pytest.mark.parametrize("table", ["code,diagnosis\n1,fit\n2,pain\n", "1\tfit\n2\tpain\n"])
def test_a_table_with_no_known_column_is_not_taken_for_a_list(saved, table):
    with pytest.raises(JoinerError, match="no column is headed text"):
        read_text_rows(saved(table), "utf-8")


def test_the_advice_for_a_list_that_looks_like_a_table_works(saved):
    rows = read_text_rows(saved("text\npain,chest\npain,back\n"), "utf-8")
    assert [row.text for row in rows] == ["pain,chest", "pain,back"]


VOCABULARIES = {
    "terms.csv": "ID,Label,Synonyms,Parents,Obsolete\nX:1,limb,,,\nX:2,arm,wing|fin,X:1,\n"
    "X:3,alone,,,\nX:4,old,,,TRUE\n",
    "long.tsv": "id\tname\tsynonym\tparent\nX:1\tlimb\nX:2\tarm\twing\tX:1\n"
    "X:2\t\tfin\nX:3\talone\n",
    "terms.obo": "format-version: 1.2\n[Term]\nid: X:1\nname: limb\n[Term]\nid: X:2\n"
    'synonym: "wing" EXACT []\nname: arm\nsynonym: "fin" RELATED []\nis_a: X:1\n'
    "[Term]\nid: X:3\nname: alone\n[Term]\nid: X:4\nname: old\nis_obsolete: true\n"
    "[Typedef]\nid: near\nname: near\n",
    "terms.ttl": "@prefix s: <http://www.w3.org/2004/02/skos/core#> .\n"
    '<X:0> a s:ConceptScheme; s:prefLabel "Body" .\n'
    '<X:1> a s:Concept; s:prefLabel "limb"@en, "Glied"@de; s:narrower <X:2>; s:inScheme <X:0> .\n'
    '<X:2> a s:Concept; s:altLabel "wing", "fin"; s:prefLabel "arm" .\n'
    '<X:3> a s:Concept; s:prefLabel "alone" .\n',
}


@pytest.mark.parametrize("name", VOCABULARIES)
def test_every_form_of_a_vocabulary_gives_the_same_terms(saved, name):
    terms = read_vocabulary(saved(VOCABULARIES[name], name), "en", "utf-8")
    assert terms.ids == ["X:1", "X:2", "X:3"]
    texts = [[text for _, text in own] for own in terms.texts]
    assert (texts, terms.links) == ([["limb"], ["arm", "wing", "fin"], ["alone"]], [(1, 0)])


@pytest.mark.parametrize("text", ["femoral vein\nleft lung\n", "a\tis_a\tb\nb\tis_a\tc\n"])
def test_a_list_of_names_or_of_triples_is_no_vocabulary(saved, text):
    with pytest.raises(JoinerError, match="no header names the columns id and name"):
        read_vocabulary(saved(text), "en", "utf-8")


def test_a_name_may_span_lines(saved):
    assert read_vocabulary(saved('id,name\n1,"left\nlung"\n'), "en", "utf-8").name(0) == "left lung"
