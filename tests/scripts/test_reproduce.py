"""The paper's comparison: what is planned, and what is shown."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import msgspec
import pytest

from joiner import JoinerError
from joiner.experiments.sweep.grid import plan_grid
from joiner.experiments.sweep.results import RunResult, Sweep, SweepManifest
from scripts.reproduce import figures, page, tables
from scripts.reproduce.tables import SweepRows
from scripts.reproduce.variants import METHODS, variants_for

ROOT = Path(__file__).parents[2]


def resized(dataset, **sizes):
    sizes = msgspec.structs.replace(dataset.manifest.sizes, **sizes)
    return replace(dataset, manifest=msgspec.structs.replace(dataset.manifest, sizes=sizes))


def cells(table, label):
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()]
    return [row[1:] for row in rows if row[0] == label]


def plan(dataset, seeds=1, given=None):
    variants = variants_for(dataset, seeds, given or {})
    return plan_grid(variants, dataset.manifest.sizes, flags=given)


def finished(grid, scores_of):
    """A sweep whose runs have these scores, or failed where they have none."""
    manifest = SweepManifest(
        dataset_path="", fingerprints={}, settings=grid.settings, trials=grid.trials
    )
    runs = [
        RunResult(t.model, t.beta, t.seed, Path(), found, 9, None if found else "Failed", 2, {})
        for t in grid.trials
        for found in [scores_of(t)]
    ]
    return Sweep(Path(), manifest, runs)


@pytest.mark.parametrize("given", [{}, {"epochs": 7}])
def test_graph_baselines_make_as_many_passes_as_the_joint_models(world, given):
    settings = plan(world, 1, given).settings
    passes = {(name.split("-")[0], s.graph.epochs) for name, s in settings.items() if s.graph}
    assert len(passes) == len({epochs for _, epochs in passes}) == 2


def test_at_the_papers_settings_the_couplings_differ_in_nothing_else(world):
    settings = plan(world).settings
    theirs, ours = settings["paper-score"], settings["paper-term"]
    assert (theirs.coupling.kind, ours.coupling.kind) == ("score", "term")
    assert (theirs.text, theirs.graph) == (ours.text, ours.graph)


def test_the_reranker_is_a_row_of_its_own(world):
    settings = plan(world).settings
    assert [name for name, each in settings.items() if each.rerank] == ["defaults-reranked"]
    assert settings["defaults-reranked"].graph == settings["defaults-term"].graph


def test_aa_needs_hyperlinks_and_the_comparison_both_sides(world):
    def methods(dataset):
        return {name.split("-")[1] for name in plan(dataset).settings}

    assert methods(world) == set(METHODS)
    assert set(METHODS) - methods(resized(world, links=0)) == {"aa", "both"}
    with pytest.raises(JoinerError, match="has no text"):
        plan(resized(world, tokens=0))


def test_a_table_has_means_published_figures_gaps_and_failures(world):
    def scores(trial):
        return {} if "glove" in trial.model else {"analogy_of_all": trial.seed / 10}

    results = SweepRows(finished(plan(resized(world, links=0), 3), scores))
    table, label = tables.analogy(results), METHODS["score"].label
    assert [row[0] for row in cells(table, label)] == ["10.0 (57.9)", "20.0 ± 10.0"]
    assert cells(table, "JointAS, AA")[0][0] == "not measured (50.7)"
    assert len(cells(table, "GloVe (a run failed)")) == 2
    assert [row[0] for row in cells(tables.betas(results), "β = 0.001")] == ["10.0", "20.0 ± 10.0"]
    assert [row[0] for row in cells(tables.betas(results), "β = 0.1")] == ["10.0", "10.0"]
    assert cells(tables.summary(results), label)[0] == ["10.0 (57.9)", "(56.2)", "(62.1)"]


def test_figures_name_their_panels_and_their_gaps(world):
    scores = {"extraction_of_all": 0.9, "extraction": 0.2, "extractor": 0.05}
    results = SweepRows(finished(plan(resized(world, links=0), 2), lambda _: scores))
    assert cells(tables.extraction(results), "TransE")[0][:2] == ["20.0", "90.0"]
    extraction, betas = (
        list(ElementTree.fromstring(draw(results)).itertext())
        for draw in (figures.extraction, figures.betas)
    )
    assert extraction.count("not measured") == 2
    assert "Relation extraction, %" in betas and "Analogies, %" not in betas


def test_the_page_says_what_is_overridden_and_what_is_missing(world, tmp_path):
    given = {"graph_epochs": 3}
    sweep = finished(plan(world, 1, given), lambda _: {"hits@10": 0.5, "head_hits@10": 0.25})
    text = page.write_results(sweep, world.manifest.sizes, given, tmp_path).read_text("utf-8")
    assert "| 25.0 (41.7) |" in text and "| 2 s (14.3 hours) |" in text
    assert page.NO_SENTENCES in text and "--graph-epochs 3" in text
    assert [path.name for path in (tmp_path / "figures").iterdir()] == ["betas.svg"]


def test_a_dry_run_lists_the_runs_and_writes_nothing(world, tmp_path):
    options = "--dataset", world.path, "--out", tmp_path / "out", "--dry-run"
    command = [sys.executable, "-m", "scripts.reproduce", *options]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    runs = done.stdout.split()
    assert len(set(runs)) == 59 and "defaults-term-beta0.001-seed3" in runs
    assert not (tmp_path / "out").exists()


def test_the_manual_has_a_place_for_the_summary():
    manual = (ROOT / "docs/results.md").read_text("utf-8")
    assert "<!-- reproduce:summary -->" in manual and "<!-- reproduce:times -->" in manual
