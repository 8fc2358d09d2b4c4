"""--among, --under and --false, and the false facts that a run stores."""

import json

import numpy as np
import pyarrow
import pytest
from planted import fit
from planted_facts import dataset_of

from joiner.api import Embeddings, JoinerError
from joiner.base import progress

HAS = "has_sign"
SIGNS = [f"sign{n}" for n in range(400)]
FALSE = [("illness0", HAS, "group5"), ("orphan", HAS, "group1")]


def branch(group):
    """Each of 20 groups has 20 signs."""
    return {f"group{group}", *SIGNS[20 * group : 20 * group + 20]}


def ids(answers):
    return [answer.id for answer in answers]


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    """An illness has signs of one of the first ten groups. The other signs are never answers."""
    random = np.random.default_rng(0)
    rows = [(sign, "is_a", f"group{n // 20}") for n, sign in enumerate(SIGNS)]
    rows += [(f"group{n}", "is_a", "root") for n in range(20)]
    for n in range(150):
        signs = 20 * (n % 10) + random.choice(20, 8, replace=False)
        rows += [(f"illness{n}", HAS, SIGNS[sign]) for sign in signs]
    names = [(sign, f"mark {sign}") for sign in SIGNS] + [("orphan", "new illness")]
    texts = [(f"illness{n}", f"An illness of kind{n % 10}.") for n in range(150)]
    folder = tmp_path_factory.mktemp("signs")
    return dataset_of(folder, rows, false=FALSE, names=names, descriptions=texts, keep_named=True)


@pytest.fixture(scope="module")
def reranked(dataset):
    return Embeddings(fit("joiner", dataset, dataset.path.parent / "reranked"))


@pytest.fixture(scope="module")
def plain(dataset):
    return Embeddings(fit("joiner", dataset, dataset.path.parent / "plain", {"rerank": False}))


@pytest.fixture(params=["reranked", "plain"])
def run(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("query", [{"head": "illness1"}, {"text": "An illness of kind1."}])
def test_a_whole_list_is_ranked_however_poorly_it_scores(run, query):
    for listed in SIGNS[-40:], SIGNS[200:]:
        answers = run.predict(relation=HAS, among=listed, top=500, **query)
        assert sorted(ids(answers)) == listed
        assert (np.diff([answer.score for answer in answers]) <= 0).all()


def test_a_restriction_hardly_changes_probabilities(reranked):
    usual = reranked.predict("illness1", HAS, top=5)
    kept = reranked.predict("illness1", HAS, among=ids(usual) + SIGNS[-40:], top=45)
    assert ids(kept[:5]) == ids(usual)
    chances = [answer.probability for answer in usual]
    assert [answer.probability for answer in kept[:5]] == pytest.approx(chances, rel=0.1)
    assert sum(answer.probability for answer in kept[5:]) < chances[0]


def test_branches_add_up_and_a_list_narrows_them(run):
    for ask in lambda **k: run.predict("illness1", HAS, **k), lambda **k: run.nearest("root", **k):
        assert {*ids(ask(under="group12", top=99))} == branch(12)
        assert {*ids(ask(under=["group12", "group13"], top=99))} == branch(12) | branch(13)
        assert ids(ask(under="group12", among=["sign240", "sign399"])) == ["sign240"]
        with pytest.raises(JoinerError, match="Nothing in the list"):
            ask(under="group12", among=["sign399"])
        with pytest.raises(JoinerError, match="Leave out --among words"):
            ask(under="group12", among="words")


def test_a_branch_has_parts_and_instances_and_may_be_written_downwards(tmp_path):
    rows = [("a", "skos:narrower", "b"), ("c", "part_of", "b"), ("d", "instance_of", "c")]
    rows += [("top", "skos:narrower", "a"), ("a", "near", "far")]
    run = Embeddings(fit("joiner", dataset_of(tmp_path, rows), tmp_path / "run", {"rerank": False}))
    assert sorted(ids(run.nearest("far", under="a"))) == [*"abcd"]


def test_neighbours_in_a_list_keep_their_order_and_scores(run):
    listed = SIGNS[::7]
    for query in {"term": "sign0"}, {"text": "illness of kind1"}, {"term": run["sign1"]}:
        every = [a for a in run.nearest(among="entities", top=999, **query) if a.id in listed]
        kept = run.nearest(among=listed, top=999, **query)
        assert len(kept) >= len(listed) - 1 and ids(kept) == ids(every)
        assert [a.score for a in kept] == pytest.approx([a.score for a in every], abs=1e-5)
    mixed = run.nearest("sign0", among=["kind1", "mark sign3"])
    assert {(a.kind, a.id) for a in mixed} == {("word", "kind1"), ("entity", "sign3")}


def test_a_full_triple_is_ranked_within_the_list(run):
    for rank, answer in enumerate(run.predict("illness1", HAS, among=SIGNS[-3:]), 1):
        assert run.predict("illness1", HAS, answer.id, among=SIGNS[-3:])[0].rank == rank
    with pytest.raises(JoinerError, match="asks for a relation"):
        run.predict("illness1", None, "sign1", under="root")


@pytest.mark.parametrize(
    "content",
    [
        "sign398\nmark sign399\n",
        "\ufeffID\r\nSIGN398\r\n\r\nsign399\r\n",
        "# Mine\nsign398\nsign399\nsign399",
        "name,id,p\nx,sign398,1\ny,sign399,2\n,,\n",
        "My list\n\nGene symbol;p\nsign398;0,1\nsign399;0,2\n",
    ],
)
def test_a_list_may_be_any_ordinary_table(plain, tmp_path, content):
    (tmp_path / "list").write_text(content)
    assert sorted(ids(plain.nearest("root", among=tmp_path / "list"))) == SIGNS[-2:]


def test_unknown_terms_are_counted_and_named(plain):
    notes = []
    with progress.watching(notes.append):
        assert ids(plain.nearest("group1", among=pyarrow.table({"id": ["sign1", "zz"]}))) == [
            "sign1"
        ]
    assert "lacks 1 of the 2 terms in <among>: 'zz'" in notes[0]
    for among, message in (["zz"], "none of the terms"), ([], "no terms"), ("wrds", "not exist"):
        with pytest.raises(JoinerError, match=message):
            plain.nearest("group1", among=among)


def test_a_new_fact_needs_one_allowed_end(reranked):
    facts = reranked.predict(relation=HAS, under="group3", top=30)
    assert len(facts) == 30 and {fact.tail for fact in facts} <= branch(3)
    facts = reranked.predict(relation=HAS, among=["illness4"], top=30)
    assert len(facts) == 30 and {fact.head for fact in facts} == {"illness4"}
    false = [(fact.head, HAS, fact.tail) for fact in facts[:5]]
    after = reranked.predict(relation=HAS, among=["illness4"], false=false, top=30)
    assert len(after) == 30 and not {*ids(after)} & {*ids(facts[:5])}


def test_a_false_fact_rules_out_descendants_from_both_ends(run):
    given = [("illness2", HAS, "group7")]
    for (head, _, group), false in (FALSE[0], None), (FALSE[1], None), (given[0], given):
        ruled_out, options = branch(int(group[-1])), {"false": false, "top": 999}
        tails = {*ids(run.predict(head, HAS, **options))}
        assert "sign60" in tails and not tails & ruled_out
        for tail in sorted(ruled_out)[:3]:
            heads = ids(run.predict(None, HAS, tail, **options))
            assert "illness3" in heads and head not in heads
            assert ids(run.predict(head, None, tail, **options)) == ["is_a"]
    assert branch(7) <= {*ids(run.predict("illness2", HAS, top=999))}


def test_nothing_that_a_review_decided_is_listed_again(run, tmp_path):
    yes, no, blank = ids(run.predict("illness1", HAS, top=3))
    known = next(a.id for a in run.predict("illness1", HAS, known="mark", top=99) if a.known)
    labels = {yes: "Yes", no: "no", blank: "", known: "no"}
    for decided in labels, {yes: "yes"}, {blank: ""}:
        rows = "".join(f"illness1,{HAS},{tail},{label}\n" for tail, label in decided.items())
        (tmp_path / "review.csv").write_text(f"head,relation,tail,label\n{rows}")
        options = {"false": tmp_path / "review.csv", "top": 999}
        listed = ids(run.predict("illness1", HAS, **options))
        assert [tail in listed for tail in decided] == [not label for label in decided.values()]
        marked = {a.id: a.known for a in run.predict("illness1", HAS, known="mark", **options)}
        assert marked[yes] == (yes in decided) and (known in marked) == (known not in decided)


def test_the_command_line_restricts_a_file_of_queries(reranked, joiner, tmp_path):
    (tmp_path / "list").write_text("sign398\nsign399\nsign0\nzz\n")
    (tmp_path / "false").write_text(f"illness1\t{HAS}\tsign399\n")
    (tmp_path / "asked").write_text(f"illness1\t{HAS}\t?\nillness2\t{HAS}\t?\n")
    shared = "--run", reranked.path, "--among", "list", "--under", "group19", "--json"
    done = joiner("predict", "--queries", "asked", "--false", "false", *shared)
    found = {(row["line"], row["id"]) for row in json.loads(done.stdout)["results"]}
    assert found == {(1, "sign398"), (2, "sign398"), (2, "sign399")}
    assert "lacks 1 of the 4 terms" in done.stderr
    done = joiner("nearest", "sign398", *shared)
    assert [row["id"] for row in json.loads(done.stdout)["results"]] == ["sign399"]


def test_every_false_file_is_read_and_the_later_one_wins(plain, joiner, tmp_path):
    files = {"a": {"sign397": "no", "sign399": "no"}, "b": {"sign398": "no", "sign399": "yes"}}
    for name, labels in files.items():
        rows = "".join(f"illness1,{HAS},{tail},{label}\n" for tail, label in labels.items())
        (tmp_path / f"{name}.csv").write_text(f"head,relation,tail,label\n{rows}")
    (tmp_path / "list").write_text("\n".join(SIGNS[-4:]))
    query = "--run", plain.path, "--head", "illness1", "--relation", HAS, "--among", "list"
    done = joiner("predict", *query, "--false=a.csv", "--false=b.csv", "--known=mark", "--json")
    found = {row["id"]: row["known"] for row in json.loads(done.stdout)["results"]}
    assert found == {"sign396": False, "sign399": True}
    assert "b.csv overrules: 1" in done.stderr
    paths = [str(tmp_path / "b.csv"), tmp_path / "a.csv"]
    answers = plain.predict("illness1", HAS, among=SIGNS[-4:], false=paths, known="mark")
    assert ids(answers) == ["sign396"]


def test_no_false_file_is_overwritten(plain, tmp_path):
    paths, row = [tmp_path / "a.csv", tmp_path / "b.csv"], f"illness1,{HAS},sign1\n"
    for path in paths:
        path.write_text(row)
    options = {"false": paths, "out": paths[1], "overwrite": True}
    with pytest.raises(JoinerError, match=r"b\.csv"):
        plain.predict("illness1", HAS, **options)
    with pytest.raises(JoinerError, match=r"b\.csv"):
        plain.ask("predict", [("illness1", HAS, "?")], **options)
    assert paths[1].read_text() == row


@pytest.mark.parametrize(
    ("command", "option"),
    [("predict", option) for option in ("--among", "--queries")]
    + [("nearest", "--among"), ("embed", "--text")],
)
def test_an_option_for_one_file_refuses_a_second(joiner, command, option):
    done = joiner(command, option, "a", option, "b", status=2)
    assert f"{option} was given 2 times" in done.stderr
