"""Probabilities, reasons and new facts, as `predict` gives them."""

import csv
import io
import re

import numpy as np
import pytest
from planted import fit
from planted_facts import TRUTHFUL, dataset_of, nonsense, spelt, unaware

from joiner.api import Embeddings
from joiner.evaluation.link_prediction import first_answers
from joiner.learn.calibration import calibration_error


def test_probabilities_come_true_as_often_as_they_say(tmp_path):
    """A corpus names the builder of most halls. The graph lacks as many as are held out."""
    random = np.random.default_rng(0)
    halls, builders = np.split(np.array(nonsense(1500, random)), [1200])
    facts = [(str(a), "built_by", str(b)) for a in halls for b in random.choice(builders, 2, False)]
    said = [tail if random.random() < TRUTHFUL else random.choice(builders) for _, _, tail in facts]
    text = [
        f"so {head} was built by {tail}." for (head, _, _), tail in zip(facts, said, strict=True)
    ]
    valid, missing, train = facts[:1200:4], facts[1200::4], set(facts)
    train = sorted(train - {*valid, *missing})
    dataset = dataset_of(tmp_path, train, valid=valid, text=text)
    run = fit("joiner", dataset, tmp_path / "run", {"epochs": 3, "graph_epochs": 20})
    listed = Embeddings(run).predict(relation="built_by", top=600)
    chances = np.array([answer.probability for answer in listed])
    truths = np.array([(a.head, a.relation, a.tail) in missing for a in listed])
    # The missing facts looked false in fitting, so probabilities err on the low side.
    assert 0.5 * truths.mean() < chances.mean() < truths.mean()
    unsaid = [fact for fact, tail in zip(facts, said, strict=True) if fact[2] != tail][-40:]
    guesses = [Embeddings(run).predict(*fact)[0] for fact in unsaid]
    assert max(guess.probability for guess in guesses if not guess.known) < 0.02
    # The list takes the mean of the log-odds that a fact has from its two ends.
    first = listed[0]
    asked = [
        Embeddings(run).predict(*x)
        for x in ((first.head, "built_by"), (None, "built_by", first.tail))
    ]
    both = [
        next(x.score for x in answers if x.id == end)
        for answers, end in zip(asked, (first.tail, first.head), strict=True)
    ]
    assert np.mean(both) == pytest.approx(first.score, abs=1e-3)

    conditional, right = first_answers(run, "valid", None, 1000)
    assert calibration_error(conditional, right) < 0.03


def test_a_new_term_is_placed_right_as_often_as_its_probability_says(tmp_path):
    """The last word of a name is its parent's, seven times in ten. Tags are there to mislead."""
    random = np.random.default_rng(0)
    adjectives, kinds, tags = np.split(np.array(nonsense(200, random)), [100, 150])
    names = random.permutation(
        [f"{adjective} {kind}" for adjective in adjectives for kind in kinds]
    )
    names, lasts = names[:3300].tolist(), [name.split()[1] for name in names[:3300]]
    parents = np.where(random.random(len(names)) < 0.7, lasts, random.choice(kinds, len(names)))
    facts = [(name, "is_a", parent) for name, parent in zip(names[:3000], parents, strict=False)]
    facts += [(name, "tag", tag) for name in names[:3000] for tag in random.choice(tags, 4, False)]
    dataset = dataset_of(tmp_path, facts, descriptions=[(name, name) for name in names[:3000]])
    loaded = Embeddings(fit("joiner", dataset, tmp_path / "run", {"graph_epochs": 20}))
    best = [loaded.predict(text=name, relation="is_a", top=1)[0] for name in names[3000:]]
    right = np.mean([answer.id for answer in best] == parents[3000:])
    assert right > 0.6
    assert np.mean([answer.probability for answer in best]) == pytest.approx(right, abs=0.1)


def test_known_facts_of_any_split_are_hidden_and_change_no_other_answer(composed):
    loaded = Embeddings(composed)
    for head, relation, tail in spelt(composed, composed.graph.test[:5]):
        marked = loaded.predict(head, relation, known="mark", top=1000)
        assert tail in [answer.id for answer in marked if answer.known]
        assert head not in [answer.id for answer in marked]
        assert loaded.predict(head, relation) == [a for a in marked if not a.known][:10]


def test_reasons_name_the_path(composed):
    facts = spelt(composed, composed.graph.train)
    for head, relation, tail in spelt(composed, composed.graph.test[:10]):
        (answer,) = unaware(composed).predict(head, relation, tail, explain=True)
        pattern = rf"{head} -\[visited\]-> (\w+) -\[speaks\]-> {tail} \(\d\d% of such paths"
        place = re.match(pattern, answer.reasons[0])[1]
        assert (head, "visited", place) in facts and (place, "speaks", tail) in facts


def test_reasons_quote_the_sentence_from_either_end(described):
    loaded, quoted = unaware(described), 0
    for head, relation, tail in spelt(described, described.graph.test[:10]):
        (answer,) = loaded.predict(head, relation, tail, explain=True)
        sentence = f"It was built by {answer.name}."
        if sentence in described.descriptions[described.graph.entities.index(head)]:
            heads = loaded.predict(None, relation, tail, known="mark", explain=True)
            (query_entity,) = (each for each in heads if each.id == head)
            quote = f'The description of {query_entity.name} says: "{sentence}"'
            assert quote == answer.reasons[0] == query_entity.reasons[0]
            quoted += 1
    assert quoted > 3


def test_a_tiny_graph_has_reasons_too(tmp_path):
    rows = [("Ada", "born in", "Leeds"), ("Leeds", "lies in", "England"), ("Bo", "from", "Peru")]
    texts = [("Ada", "She sings. Her home is England, mostly. She is tall.")]
    run = fit("joiner", dataset_of(tmp_path, rows, descriptions=texts), tmp_path / "run")
    loaded = Embeddings(run)
    assert loaded.predict("Ada", "from", "England", explain=True)[0].reasons == [
        'The description of Ada says: "Her home is England, mostly."',
        "Ada -[born in]-> Leeds -[lies in]-> England",
    ]
    assert loaded.predict("Bo", "from", "Leeds", explain=True)[0].reasons == [
        "Only the vectors suggest it."
    ]


def test_a_relation_alone_lists_its_likeliest_new_facts(composed):
    loaded, held = Embeddings(composed), set(spelt(composed, composed.facts))
    marked = unaware(composed).predict(relation="knows", top=50)
    facts, chances = [(a.head, a.relation, a.tail) for a in marked], [a.probability for a in marked]
    assert len(set(facts) & held) >= 48
    assert chances == sorted(chances, reverse=True)
    hidden = loaded.predict(relation="knows", top=50)
    assert len({(a.head, a.relation, a.tail) for a in hidden} - held) == 50
    assert hidden[0].probability < chances[-1]


def test_only_a_transitive_relation_implies_facts(tmp_path):
    chain = [(f"n{i}", f"n{i + 1}") for i in range(30)]
    rows = [
        (a, relation, b) for relation in ("part_of", "parent_of", "likes") for a, b in chain[:9]
    ]
    rows += [(f"n{i}", "likes", f"n{i}") for i in range(31)]
    rows += [(a, relation, b) for relation in ("parent_of", "likes") for a, b in chain[10::2]]
    rows += [(f"n{a}", "before", f"n{b}") for b in range(12) for a in range(b) if (a, b) != (0, 3)]
    rows.remove(("n4", "likes", "n5"))
    loaded = Embeddings(fit("joiner", dataset_of(tmp_path, rows), tmp_path / "run"))

    def implied(*query):
        return {a.id for a in loaded.predict(*query, top=99, implied="mark") if a.implied}

    assert implied("n0", "part_of") == {f"n{i}" for i in range(2, 10)}
    assert implied(None, "part_of", "n3") == {"n0", "n1"}
    assert implied("n0", "before") == {"n3"}
    assert implied("n0", "parent_of") == implied("n0", "likes") == set()
    assert implied("n0", None, "n3") == {"part_of", "before"}


def test_a_file_of_queries_is_explained_and_its_text_stays_text(described, joiner):
    (joiner.folder / "q").write_text(
        "=Sum Total\tfollows\t?\nnobody\tfollows\t?\n?\tbuilt_by\te5\n"
    )
    call = "predict", "--run", described.path, "--queries", "q", "--explain", "--top", 700
    rows = list(csv.DictReader(io.StringIO(joiner(*call).stdout), delimiter="\t"))
    assert [row["line"] for row in rows if row["error"]] == ["2"]
    assert not any(cell.startswith("=") for row in rows for cell in row.values())
    assert any(row["reasons"].startswith("'=Sum Total -[") for row in rows)
    single = Embeddings(described).predict(None, "built_by", "e5", top=700, explain=True)
    assert [(row["id"], row["reasons"].lstrip("'")) for row in rows if row["line"] == "3"] == [
        (answer.id, " | ".join(answer.reasons)) for answer in single
    ]


def test_the_command_shows_new_facts_with_their_reasons(composed, joiner):
    call = "predict", "--run", composed.path, "--relation", "knows", "--explain"
    heading, reason, *_ = joiner(*call).stdout.splitlines()
    assert re.fullmatch(r"0\.\d+  person\d+ -\[knows\]-> tongue\d+", heading)
    assert reason.startswith("       ") and heading.split()[-1] in reason


def test_an_answer_that_would_close_a_cycle_is_left_out_and_an_implied_one_has_its_proof(tmp_path):
    facts = [(f"n{child}", "is_a", f"n{child // 2}") for child in range(2, 16)]
    run = Embeddings(fit("joiner", dataset_of(tmp_path, facts), tmp_path / "run"))
    answers = run.predict("n2", "is_a", top=20)
    descendants = {f"n{below}" for below in (4, 5, 8, 9, 10, 11)}
    assert len(answers) == 7 and not descendants & {a.id for a in answers}
    assert run.predict("n2", "is_a", "n9")[0].probability < 1e-9
    (answer,) = run.predict("n8", "is_a", "n2", explain=True)
    assert answer.reasons[0] == "It follows from known facts: n8 -[is_a]-> n4 -[is_a]-> n2"
