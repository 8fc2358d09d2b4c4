import itertools
import re
import shutil
import sys
from html.parser import HTMLParser

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import fit

from joiner import load
from joiner.base.errors import JoinerError, UsageError
from joiner.evaluation import text_gain
from joiner.evaluation.link_prediction import evaluate_links, evaluate_rivals, first_answers
from joiner.evaluation.text_gain import run_without_text, uses_text
from joiner.evaluation.words import evaluate_alignment
from joiner.experiments.report.anchor_map import place_pairs, shorten
from joiner.experiments.report.write import write_report
from joiner.experiments.sweep.results import Outcome, SweepManifest, Trial, write_outcome
from joiner.store import storage

NAMES = ["</svg><script>x</script>", r"$\frac{$ $x^2$ --> &amp; '", "東京 القاهرة दिल्ली"]


class Parsed(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.source = path.read_text(encoding="utf-8")
        self.tags, self.attributes, self.texts = set(), [], []
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, text):
        self.texts.append(text)


@pytest.fixture(scope="module")
def run(world, tmp_path_factory):
    return fit("joiner", world, tmp_path_factory.mktemp("report") / "run")


@pytest.fixture
def copy(run, world, tmp_path):
    path = shutil.copytree(run.path, tmp_path / "copy")
    rewrite(run, path, dataset_path=str(world.path))
    return path


def rewrite(run, path, **changes):
    storage.write_manifest(path, msgspec.structs.replace(run.manifest, **changes))


def make_sweep(folder, run, outcomes):
    folder.mkdir()
    settings = {trial.model: run.manifest.settings for trial in outcomes}
    manifest = SweepManifest(
        dataset_path="", fingerprints={}, settings=settings, trials=[*outcomes]
    )
    storage.write_manifest(folder, manifest)
    for trial, outcome in outcomes.items():
        if outcome:
            write_outcome(trial.outcome_path(folder), outcome)
    return folder


def test_a_run_gets_every_part_in_one_self_contained_page(joiner, run, tmp_path):
    result = joiner.json("report", run.path, "--out", "new/page.html")
    assert result["parts"] == [
        "results",
        "text",
        "relations",
        "calibration",
        "facts",
        "audit",
        "loss",
        "map",
    ]
    page = Parsed(tmp_path / "new/page.html")
    assert f"{evaluate_links(run)['filtered']['mrr']:.3f}" in page.texts
    assert f"{evaluate_alignment(run)['hits@1']:.3f}" in page.texts
    assert not page.tags & {"script", "link", "img", "image", "iframe", "a"}
    targets = [value for name, value in page.attributes if name.endswith(("href", "src"))]
    targets += re.findall(r"url\((.*?)\)", page.source)
    assert targets and all(target.startswith("#") for target in targets)


def test_a_run_is_compared_with_the_same_settings_without_text(run, world, tmp_path):
    plain = fit("joiner", world, tmp_path / "plain", {"beta": 0})
    write_report(run.path, tmp_path / "page.html", baseline=plain.path)
    texts = Parsed(tmp_path / "page.html").texts
    own, other = (evaluate_links(each, by_relation=True) for each in (run, plain))
    assert (
        texts[texts.index("Added") + 1]
        == f"{own['filtered']['mrr'] - other['filtered']['mrr']:+.3f}"
    )
    for relation, figures in own["relations"].items():
        row = texts[texts.index(relation) :][:10]
        mrr, without = (x["filtered"]["mrr"] for x in (figures, other["relations"][relation]))
        assert (row[2], row[9]) == (f"{mrr:.3f}", f"{mrr - without:+.3f}")
    with pytest.raises(JoinerError, match="is no baseline"):
        write_report(run.path, tmp_path / "other.html", baseline=run.path)
    with run_without_text(run, None, None) as twin:
        assert uses_text(run) and not uses_text(twin) and not twin.has("words")
        assert twin.manifest.settings.graph == run.manifest.settings.graph


def test_the_page_has_the_rivals_and_the_audits_worst_fact(run, tmp_path):
    write_report(run.path, tmp_path / "page.html")
    texts, rivals = Parsed(tmp_path / "page.html").texts, evaluate_rivals(run, "test", None, 1000)
    assert rivals["vote"]["mrr"] > 2 * rivals["popularity"]["mrr"]
    place = texts.index("Links, test, a vote of similar entities")
    assert texts[place + 2] == f"{rivals['vote']['mrr']:.3f}"
    (worst,) = load(run.path).audit(top=1)
    assert texts[texts.index("Score") + 2 :][:3] == [
        worst.head_name,
        worst.relation_name,
        worst.tail_name,
    ]


def test_a_large_graph_is_not_trained_again_unasked(run, tmp_path, monkeypatch):
    monkeypatch.setattr(text_gain, "MOST_WORK", 1)
    result = write_report(run.path, tmp_path / "page.html")
    assert "text" not in result["parts"] and "--baseline" in result["notes"][0]


def test_the_calibration_curve_is_of_the_first_answers(run):
    chances, right = first_answers(run, "test", None, 1)
    assert right.any()
    assert len(chances) <= 20 and chances.max() < 1 and not right.all()


def test_a_sweep_shows_means_the_best_beta_and_what_is_missing(run, tmp_path):
    outcomes = {
        Trial("joiner", beta, seed): Outcome({"valid_mrr": mrr + seed / 100, "alignment": 0.9})
        for beta, mrr in {0.0: 0.1, 0.001: 0.3, 0.1: 0.2}.items()
        for seed in (1, 3)
    }
    outcomes[Trial("transe", None, 1)] = Outcome({"valid_mrr": 0.25})
    outcomes[Trial("transe", None, 2)] = Outcome(error="No <b>room</b>.\nFree some.")
    outcomes[Trial("transe", None, 3)] = None
    sweep = make_sweep(tmp_path / "sweep", run, outcomes)
    shutil.copytree(run.path, Trial("joiner", 0.001, 1).run_path(sweep))
    result = write_report(sweep, sweep / "page.html")
    assert result["parts"] == ["results", "failures", "beta", "loss", "map"]
    assert "2 of 9 runs" in result["notes"][0]
    page = Parsed(sweep / "page.html")
    best = page.texts.index("joiner ★")
    assert page.texts[best + 1 : best + 4] == ["0.001", "2", "0.320 ± 0.014"]
    assert "No <b>room</b>. Free some." in page.texts
    chart = page.source.split('id="beta"')[1].split("</section>")[0]
    assert {"0", "0.001", "0.1", "transe"} <= set(re.findall(">([^<]*)</text>", chart))
    write_report(sweep, sweep / "page.html", overwrite=True)
    assert Parsed(sweep / "page.html").source == page.source


def test_parts_that_do_not_apply_are_left_out(run, copy, tmp_path):
    sweep = make_sweep(tmp_path / "s", run, {Trial("joiner", 0.1, 1): Outcome({"mrr": 0.2})})
    assert write_report(sweep, tmp_path / "sweep.html")["parts"] == ["results"]
    rewrite(run, copy, vectors=["words"])
    assert write_report(copy, tmp_path / "words.html")["parts"] == ["loss"]


@pytest.mark.filterwarnings("error")
def test_names_stay_text(run, copy, tmp_path):
    names = itertools.cycle([*NAMES, "bell\x07"])
    storage.write_list(copy / "names.txt", itertools.islice(names, len(run.graph.entities)))
    storage.seal(copy, msgspec.structs.replace(run.manifest))
    folder = copy.rename(tmp_path / "<b>&lt;")
    write_report(folder, tmp_path / "page.html")
    page = Parsed(tmp_path / "page.html")
    assert {*NAMES, "bell\ufffd", "Run <b>&lt;"} <= set(page.texts)
    assert not page.tags & {"script", "b"}


def test_a_moved_dataset_is_noted_or_named(run, world, copy, tmp_path):
    rewrite(run, copy, dataset_path="../gone")
    assert "--data" in write_report(copy, tmp_path / "a.html")["notes"][0]
    assert "Links, test, reranked" not in Parsed(tmp_path / "a.html").texts
    assert write_report(copy, tmp_path / "b.html", data=world.path)["notes"] == []
    assert "Links, test, reranked" in Parsed(tmp_path / "b.html").texts


def test_nothing_is_lost(copy, tmp_path):
    out = tmp_path / "page.html"
    out.write_text("mine")
    with pytest.raises(JoinerError, match="--overwrite"):
        write_report(copy, out)
    (copy / "log.html").symlink_to("log.jsonl")
    with pytest.raises(JoinerError, match="belongs to the run"):
        write_report(copy, copy / "log.html", overwrite=True)
    (copy / "log.jsonl").write_text("{")
    with pytest.raises(JoinerError, match=r"log\.jsonl is damaged"):
        write_report(copy, out, overwrite=True)
    assert out.read_text() == "mine"
    assert {path.name for path in tmp_path.iterdir()} == {"copy", "page.html"}


def test_wrong_calls_name_the_cause(run, world, tmp_path, monkeypatch):
    out = tmp_path / "page.html"
    causes = {tmp_path / "no": "no run or sweep", tmp_path: "not a joiner", world.path: "a dataset"}
    for source, cause in causes.items():
        with pytest.raises(JoinerError, match=cause):
            write_report(source, out)
    with pytest.raises(UsageError, match=r"\.html"):
        write_report(run.path, tmp_path / "page.PDF")
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(JoinerError, match="needs matplotlib"):
        write_report(run.path, out)


label = st.tuples(st.text().map(shorten), st.tuples(st.floats(0, 300), st.floats(0, 200)))


@given(st.lists(st.tuples(label, label), max_size=15))
def test_labels_never_overlap_or_leave_the_map(pairs):
    boxes = [box for both in place_pairs(pairs, (300, 200), 10).values() for box in both]
    assert all(box.fits((300, 200)) for box in boxes)
    assert not any(a.meets(b) for a, b in itertools.combinations(boxes, 2))
