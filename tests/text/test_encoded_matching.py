"""Matching and searching with a real multilingual encoder. A language model wrote the names."""

import re
import sys

import numpy as np
import pytest
from planted_facts import dataset_of

import joiner
from joiner.store.run import Run
from joiner.text.matcher.matcher import Matcher

pytestmark = pytest.mark.models

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
KINDS = {
    "animal": """dog=perro, cat=gato, horse=caballo, cow=vaca, sheep=oveja, pig=cerdo, bird=pájaro,
        fish=pez, bear=oso, wolf=lobo, rabbit=conejo, snake=serpiente, bee=abeja, whale=ballena,
        spider=araña, monkey=mono, duck=pato, butterfly=mariposa, frog=rana, shark=tiburón""",
    "food": """bread=pan, cheese=queso, milk=leche, egg=huevo, apple=manzana, sugar=azúcar,
        red wine=vino tinto, beer=cerveza, rice=arroz, honey=miel, butter=mantequilla,
        ice cream=helado, orange juice=zumo de naranja, olive oil=aceite de oliva, onion=cebolla,
        strawberry=fresa, carrot=zanahoria, mushroom=champiñón, flour=harina, garlic=ajo""",
    "occupation": """teacher=profesor, nurse=enfermera, lawyer=abogado, farmer=agricultor,
        firefighter=bombero, cook=cocinero, judge=juez, writer=escritor, singer=cantante,
        truck driver=camionero, soldier=soldado, waiter=camarero, priest=sacerdote, mayor=alcalde,
        journalist=periodista, accountant=contable, dancer=bailarín, sailor=marinero,
        software developer=desarrollador de software, hairdresser=peluquero""",
    "illness": """headache=dolor de cabeza, fever=fiebre, cough=tos, back pain=dolor de espalda,
        high blood pressure=presión arterial alta, hearing loss=pérdida de audición,
        kidney failure=insuficiencia renal, heart attack=ataque al corazón, blindness=ceguera,
        broken leg=pierna rota, lung cancer=cáncer de pulmón, skin rash=erupción cutánea,
        sore throat=dolor de garganta, weight loss=pérdida de peso, dizziness=mareo, flu=gripe,
        memory loss=pérdida de memoria, tiredness=cansancio, burn=quemadura, bleeding=sangrado""",
    "place": """library=biblioteca, school=escuela, church=iglesia, bridge=puente, beach=playa,
        railway station=estación de tren, airport=aeropuerto, forest=bosque, river=río,
        swimming pool=piscina, kitchen=cocina, bedroom=dormitorio, prison=cárcel, island=isla,
        factory=fábrica, castle=castillo, mountain=montaña, car park=aparcamiento, lake=lago,
        post office=oficina de correos""",
}
# Every other entity has its English name, and the rest their Spanish one. None has both.
TERMS = [(kind, *x) for kind, own in KINDS.items() for x in re.findall(r"(\w[\w ]*)=([\w ]+)", own)]
NAMES = [pair[row % 2] for row, (_, *pair) in enumerate(TERMS)]
TRANSLATIONS = [pair[1 - row % 2] for row, (_, *pair) in enumerate(TERMS)]
IDS = np.array([f"T:{row}" for row in range(len(TERMS))])


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    folder = tmp_path_factory.mktemp("two-languages")
    facts = [(key, "is_a", kind) for key, (kind, *_) in zip(IDS, TERMS, strict=True)]
    dataset = dataset_of(folder, facts, names=[*zip(IDS, NAMES, strict=True)])
    joiner.train(data=dataset.path, out=folder / "run", settings={"encoder": MODEL, "threads": 1})
    return folder / "run"


@pytest.fixture(scope="module")
def run(path):
    return joiner.load(path)


def test_a_name_is_matched_across_languages(path, run):
    found = run.match(TRANSLATIONS, top=1)
    is_right = np.array([match.id for match in found]) == IDS
    is_likely = np.array([match.status == "match" for match in found])
    plain = Matcher.of(Run.open(path)).match(TRANSLATIONS, 1)
    keys = np.array(Run.open(path).keys("entities"))
    assert (keys[plain.entities] == IDS[plain.texts]).sum() < 30
    assert is_right.mean() > 0.75
    assert is_likely.mean() > 0.45
    assert is_right[is_likely].mean() > 0.9


def test_nonsense_and_other_subjects_match_nothing(run):
    texts = ["asdf qwer", "xyzzy", "12345", "quarterly tax return", "teorema de Pitágoras", "", "?"]
    assert run.match(texts).summary["matched"] == 0


def test_a_restriction_gets_candidates_of_its_own(run):
    assert run.match("perro", under="animal")[0].name == "dog"
    assert [match.status for match in run.match("perro", under="place")] == ["excluded"]


def test_a_vocabulary_is_mapped_across_languages(run, tmp_path):
    rows = [f"S:{row}\t{text}\n" for row, text in enumerate(TRANSLATIONS)]
    (source := tmp_path / "terms.tsv").write_text("id\tname\n" + "".join(rows), "utf-8")
    are_right = [m.source[2:] == m.id[2:] for m in run.match(source=source) if m.id]
    assert sum(are_right) > 45
    assert np.mean(are_right) > 0.9


def test_the_search_finds_a_text_that_shares_no_word(run):
    firsts = [run.nearest(text=text, among="entities", top=1)[0].id for text in TRANSLATIONS]
    assert np.mean(firsts == IDS) > 0.7
    assert run.nearest(text="dog", among="entities")[0].score == 1


def test_known_names_and_tagging_need_no_model(path, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    run = joiner.load(path)
    assert [match.name for match in run.match(["dog", "HORSE", "T:0"], top=1)] == [
        "dog", "horse", "dog",
    ]  # fmt: skip
    # The tagger asks the matcher about "loss of memory", which has the words of a name.
    tags = run.tag(iter(["The software developers spoke of a loss of memory."]))
    assert tags[0].name == "software developer"
    with pytest.raises(joiner.JoinerError, match="extra `models`"):
        run.match("perro")
