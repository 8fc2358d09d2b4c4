"""Relations' names, the order of a hierarchy, and the calls that a gensim script makes."""

import numpy as np
import pytest

import joiner as api


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("named")
    facts = [f"town{n}\tP17\tland{n % 3}\ntown{n}\tis_a\ttown\n" for n in range(9)]
    files = {
        "triples": "".join(facts) + "land0\tis_a\tplace\n",
        "test": "town\tis_a\tplace\n",
        "names": "P17\tcountry\nP17\tstate\ntown0\tParis\n",
        "text": "paris lyon rome milan bern basel\n" * 20,
    }
    for name, content in files.items():
        (folder / name).write_text(content)
    made = api.make_dataset(
        folder / "data", **{name: folder / name for name in files}, keep_named=True
    )
    assert made["sizes"]["entities"] == 14 and "names" not in " ".join(made["dropped"])
    return api.train(data=folder / "data", out=folder / "run", settings={"threads": 1})


def test_a_relation_is_found_and_shown_by_its_name(run):
    (answer,) = run.predict("Paris", tail="land0", known="mark", top=1)
    assert (answer.id, answer.name) == ("P17", "country")
    assert run.predict("Paris", "Country") == run.predict("Paris", "P17")
    reasons = str([fact.reasons for fact in run.predict(relation="country", explain=True)])
    assert "[country]" in reasons and "P17" not in reasons
    with pytest.raises(api.JoinerError, match="country"):
        run.predict("Paris", "contry")


def test_a_held_out_parent_is_not_put_under_its_child(run):
    listed = {answer.id for answer in run.predict("place", "is_a", top=20)}
    assert listed == {"land1", "land2"}  # neither its child, nor the children of that


def test_terms_are_summed_compared_and_tested(run):
    assert run.nearest(["lyon", "rome"], minus="bern") == run.analogy("bern", "lyon", "rome")
    lyon, rome, bern = (x / np.linalg.norm(x) for x in map(run.vector, ("Lyon", "rome", "bern")))
    assert run.similarity("lyon", "rome") == pytest.approx(lyon @ rome, abs=1e-6)
    scores = {answer.id: answer.score for answer in run.nearest(["lyon", "rome"], among="words")}
    assert scores.keys() == {"paris", "milan", "bern", "basel"}
    assert scores["bern"] == pytest.approx(bern @ (lyon + rome) / np.linalg.norm(lyon + rome), 1e-4)
    assert "Lyon" in run and "town3" in run and "lyonn" not in run
    with pytest.raises(api.JoinerError, match="There is no word"):
        run.vector("lyonn")
    with pytest.raises(api.UsageError, match="must be a string"):
        run.nearest(3)
