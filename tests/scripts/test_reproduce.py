"""The paper's comparison: what is planned, what is shown, and one small whole run."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import msgspec
import pytest
from planted import DIM, place

from joiner.base.errors import JoinerError
from scripts.reproduce import figures, pages, tables
from scripts.reproduce.description import describe
from scripts.reproduce.methods import METHODS, plan
from scripts.reproduce.overlap import Overlap, overlap_of
from scripts.reproduce.results import Results
from scripts.reproduce.running import Runner
from scripts.reproduce.tasks import Tasks

ROOT = Path(__file__).parents[2]
QUICK = {"dim": DIM, "epochs": 1, "graph_epochs": 3, "threads": 1}


def resized(dataset, **sizes):
    sizes = msgspec.structs.replace(dataset.manifest.sizes, **sizes)
    return replace(dataset, manifest=msgspec.structs.replace(dataset.manifest, sizes=sizes))


def cells(table, label):
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()]
    return [row[1:] for row in rows if row[0] == label]


@pytest.mark.parametrize("given", [{}, {"epochs": 7}])
def test_graph_baselines_make_as_many_passes_as_the_joint_models(world, given):
    jobs = [job for job in plan(world, 1, given) if job.settings.graph]
    passes = {(job.schedule, job.settings.graph.epochs) for job in jobs}
    assert len(passes) == len({epochs for _, epochs in passes}) == 2


def test_at_the_papers_settings_the_couplings_differ_in_nothing_else(world):
    paper = {job.method: job.settings for job in plan(world, 1, {}) if job.schedule == "paper"}
    theirs, ours = paper["score"], paper["term"]
    assert (theirs.coupling.kind, ours.coupling.kind) == ("score", "term")
    assert (theirs.text, theirs.graph) == (ours.text, ours.graph)


def test_aa_needs_hyperlinks_and_the_comparison_both_sides(world):
    assert {job.method for job in plan(world, 1, {})} == set(METHODS)
    unlinked = {job.method for job in plan(resized(world, links=0), 1, {})}
    assert set(METHODS) - unlinked == {"aa", "both"}
    with pytest.raises(JoinerError, match="has no text"):
        plan(resized(world, tokens=0), 1, {})


def test_a_table_has_means_published_figures_gaps_and_failures(world):
    jobs = plan(resized(world, links=0), 3, {})
    scores = [None if job.method == "glove" else {"analogy": job.seed / 10} for job in jobs]
    table = tables.analogy(Results(list(zip(jobs, scores, strict=True))))
    assert [row[0] for row in cells(table, METHODS["score"].label)] == [
        "10.0 (57.9)",
        "20.0 ± 10.0",
    ]
    assert cells(table, "JointAS, AA")[0][0] == "not measured (50.7)"
    assert cells(table, "GloVe")[1][0] == "a run failed"


def test_figures_name_their_panels_and_their_gaps(world):
    jobs = plan(resized(world, links=0), 2, {})
    scores = {"extraction": 0.9, "extraction, unlinked": 0.2, "extractor, unlinked": 0.05}
    results = Results([(job, scores | {"seconds": 1}) for job in jobs])
    assert cells(tables.summary(results), "TransE") == [["", "", "20.0 ± 0.0"]]
    assert cells(tables.extraction(results), "TransE")[0][:2] == ["20.0", "90.0"]
    extraction, betas = (
        list(ElementTree.fromstring(draw(results)).itertext())
        for draw in (figures.extraction, figures.betas)
    )
    assert extraction.count("not measured") == 2
    assert "Relation extraction, %" in betas and "Analogies, %" not in betas


def test_runs_are_scored_once_and_other_settings_are_refused(world, tmp_path):
    def some(given):
        return [job for job in plan(world, 1, given) if job.method == "apart"]

    questions = tmp_path / "questions.txt"
    asked = " ".join(place(topic, number) for topic in (0, 1) for number in (0, 1))
    questions.write_text(f": towns\n{asked}\nno such words here\n")
    runner, jobs = Runner(world, Tasks(world.path, (questions,), ()), tmp_path), some(QUICK)
    runner.finish(jobs[:1], runner.expect(jobs[:1]))
    assert [bool(seconds) for seconds in runner.expect(jobs)] == [False, True]
    results = runner.finish(jobs, runner.expect(jobs))
    assert runner.finish(jobs, runner.expect(jobs)) == results
    for _, scores in results.runs:
        assert scores["analogy"] == scores["answerable"] / 2
        assert 0 < scores["raw tail"] <= scores["filtered tail"]

    described = describe(jobs, world, [questions], QUICK)
    page = pages.write_results(results, described, tmp_path).read_text("utf-8")
    assert f"| {100 * results.runs[0][1]['filtered head']:.1f} |" in page
    assert pages.NO_SENTENCES in page and "--graph-epochs 3" in page
    assert [path.name for path in (tmp_path / "figures").iterdir()] == ["betas.svg"]
    with pytest.raises(JoinerError, match=r"differs in text\.epochs"):
        runner.expect(some(QUICK | {"epochs": 2}))


def test_semantic_analogies_that_are_facts_are_counted(world, tmp_path):
    pairs = ([world.graph.entities[end] for end in ends] for ends in world.graph.train[:, ::2])
    head, tail = next(pair for pair in pairs if set(pair) <= set(world.vocabulary.words))
    linked, apart = f"atown0 atown1 {tail} {head}", "atown0 atown1 btown0 ctown0"
    path = tmp_path / "questions.txt"
    path.write_text(f": towns\n{linked}\n{apart}\nno such words here\n: gram1\n{linked}\n")
    assert overlap_of(world, [path]) == Overlap(questions=4, asked=3, semantic=2, facts=1)


def test_the_expected_time_comes_first(world, tmp_path):
    options = "--dataset", world.path, "--out", tmp_path / "out", "--dry-run"
    command = [sys.executable, "-m", "scripts.reproduce", *options]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    assert "runs to do. Expect about" in done.stderr.splitlines()[0]
    assert not (tmp_path / "out").exists()


def test_the_manual_has_a_place_for_every_table():
    page = (ROOT / "docs/reproduction.md").read_text("utf-8")
    assert all(f"<!-- reproduce:{name} -->" in page for name in pages.HEADINGS)
